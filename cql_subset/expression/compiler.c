#include "cql_subset/expression/compiler.h"

#include "types/identifier.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    /* Bounds the names of nested parts, each of which repeats the name of its whole. */
    FORMATTED_MAX_BYTES = 1024
};

bool compiler_enter_table(struct compiler *compiler, struct qualified_name name) {
    compiler->table =
        catalog_find_table(compiler->catalog, name, compiler->session_keyspace, compiler->error);
    if (compiler->table == NULL) {
        return false;
    }

    compiler->keyspace = schema_find_keyspace(compiler->catalog->schema, compiler->table->keyspace);
    compiler->uses_session_keyspace |= name.keyspace == NULL;
    return true;
}

const struct column *compiler_find_column(struct compiler *compiler, const char *name) {
    const struct table *table = compiler->table;
    const struct column *column = table_find_column(table, name);
    if (column == NULL) {
        cql_error_format(
            compiler->error, CQL_INVALID,
            "Undefined column name %s in table %s.%s: DESCRIBE TABLE lists its columns",
            identifier_quoted(name).text, identifier_quoted(table->keyspace).text,
            identifier_quoted(table->name).text);
    }
    return column;
}

struct syntax_text compiler_list_columns(const struct column *first, size_t count) {
    struct buffer text = {0};
    for (size_t index = 0; index < count; index++) {
        buffer_append_format(&text, "%s%s", index > 0 ? ", " : "", first[index].name);
    }
    return syntax_text_from(&text);
}

int64_t compiler_now_milliseconds(const struct compiler *compiler) {
    struct clock *clock = compiler->catalog->clock;
    return clock->wall_microseconds(clock) / 1000;
}

static void *check_allocation(struct compiler *compiler, void *memory) {
    if (memory == NULL) {
        (void)cql_no_memory(compiler->error);
    } else if (compiler->arena->total_bytes > PARSER_MAX_TREE_BYTES) {
        cql_error_format(compiler->error, CQL_INVALID, "The statement is too large: split it");
        return NULL;
    }
    return memory;
}

void *compiler_allocate(struct compiler *compiler, size_t count, size_t item_bytes) {
    return check_allocation(compiler, arena_allocate_zeroed(compiler->arena, count, item_bytes));
}

const char *compiler_format(struct compiler *compiler, const char *format, ...) {
    char text[FORMATTED_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    return check_allocation(compiler, arena_copy(compiler->arena, bytes_of_text(text)));
}

const struct type *compiler_make_type(struct compiler *compiler, enum type_kind kind,
                                      const struct type *const *parameters, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (parameters[index] == NULL) {
            return NULL;
        }
    }
    return check_allocation(compiler,
                            (void *)type_create(compiler->arena, kind, false, parameters, count));
}

struct receiver compiler_part_receiver(struct compiler *compiler, const char *part,
                                       const char *whole, const struct type *type) {
    const char *name = type == NULL ? NULL : compiler_format(compiler, "%s(%s)", part, whole);
    return (struct receiver){name, type, NULL};
}

struct receiver compiler_element_receiver(struct compiler *compiler, struct receiver collection,
                                          size_t index) {
    bool is_key = collection.type->kind == TYPE_MAP && index == 0;
    return compiler_part_receiver(compiler, is_key ? "key" : "value", collection.name,
                                  type_of_element(collection.type, index));
}

struct receiver compiler_subscript_receiver(struct compiler *compiler, struct receiver collection) {
    if (collection.type->kind == TYPE_LIST) {
        return compiler_part_receiver(compiler, "idx", collection.name, TYPE_SCALAR(TYPE_INT));
    }
    return compiler_element_receiver(compiler, collection, 0);
}

struct receiver compiler_field_receiver(struct compiler *compiler, struct receiver whole,
                                        size_t index) {
    if (compiler->in_selector) {
        return (struct receiver){whole.name, whole.type->parameters[index], NULL};
    }

    const char *name =
        whole.type->kind == TYPE_USER
            ? compiler_format(compiler, "%s.%s", whole.name, whole.type->field_names[index])
            : compiler_format(compiler, "%s[%zu]", whole.name, index);
    return (struct receiver){name, whole.type->parameters[index], NULL};
}
