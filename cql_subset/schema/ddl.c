#include "cql_subset/schema/ddl_run.h"

#include <ctype.h>

static const struct {
    const char *verb;
    const char *noun;
    void (*parse)(struct parser *parser, struct ddl *ddl);
} statements[] = {
    {"create", "keyspace", ddl_parse_create_keyspace},
    {"alter", "keyspace", ddl_parse_alter_keyspace},
    {"drop", "keyspace", ddl_parse_drop_keyspace},
    {"create", "table", ddl_parse_create_table},
    {"alter", "table", ddl_parse_alter_table},
    {"drop", "table", ddl_parse_drop_table},
    {"create", "columnfamily", ddl_parse_create_table},
    {"alter", "columnfamily", ddl_parse_alter_table},
    {"drop", "columnfamily", ddl_parse_drop_table},
    {"create", "type", ddl_parse_create_type},
    {"alter", "type", ddl_parse_alter_type},
    {"drop", "type", ddl_parse_drop_type},
    {"create", "index", ddl_parse_create_index},
    {"drop", "index", ddl_parse_drop_index},
};

static const struct {
    const char *noun;
    const char *refusal;
} unsupported[] = {
    {"custom", "custom indexes: use a plain CREATE INDEX, or a lookup table"},
    {"materialized", "materialized views: write to a second table in the same batch"},
    {"function", "user-defined functions: compute in the application"},
    {"aggregate", "user-defined aggregates: compute in the application"},
    {"or", "user-defined functions or aggregates: compute in the application"},
    {"trigger", "triggers: make the extra writes in the same batch"},
    {"role", "role statements"},
    {"user", "role statements"},
    {"identity", "role statements"},
};

bool ddl_is_next(const struct parser *parser) {
    return parser_at(parser, "create") || parser_at(parser, "alter") || parser_at(parser, "drop") ||
           parser_at(parser, "truncate");
}

static void parse_statement(struct parser *parser, struct ddl *ddl) {
    struct token verb = parser->token;
    parser_advance(parser);
    if (token_is(verb, "truncate")) {
        ddl_parse_truncate(parser, ddl);
        return;
    }

    for (size_t index = 0; index < ARRAY_LENGTH(statements); index++) {
        if (token_is(verb, statements[index].verb) &&
            parser_accept(parser, statements[index].noun)) {
            statements[index].parse(parser, ddl);
            return;
        }
    }

    for (size_t index = 0; index < ARRAY_LENGTH(unsupported); index++) {
        if (parser_at(parser, unsupported[index].noun)) {
            parser_fail(parser, CQL_INVALID, "stationdb does not support %s",
                        unsupported[index].refusal);
        }
    }
    parser_fail_expected(parser, "KEYSPACE, TABLE, TYPE or INDEX");
}

const struct ddl *ddl_parse(struct parser *parser) {
    struct ddl *ddl = parser_allocate(parser, sizeof(*ddl));
    if (ddl != NULL) {
        parse_statement(parser, ddl);
    }
    return ddl;
}

const char *ddl_check_name(struct parser *parser, const char *name) {
    if (strlen(name) > DDL_MAX_NAME_BYTES) {
        parser_fail(parser, CQL_INVALID, "The name '%.40s...' is too long: the limit is %d bytes",
                    name, DDL_MAX_NAME_BYTES);
    }
    return name;
}

void ddl_add_item(struct parser *parser, struct ddl_items *list, struct ddl_item item) {
    if (list->count == DDL_MAX_ITEMS) {
        parser_fail(parser, CQL_INVALID, "A statement may list at most %d columns or fields",
                    DDL_MAX_ITEMS);
    }

    struct ddl_item *items = parser_grow(parser, list->items, list->count, sizeof(item));
    if (items != NULL) {
        list->items = items;
        items[list->count++] = item;
    }
}

struct ddl_item ddl_take_item(struct parser *parser) {
    const char *name = parser_take_name(parser, "the name of a column or field");
    return (struct ddl_item){.name = ddl_check_name(parser, name)};
}

struct ddl_item ddl_take_column(struct parser *parser) {
    struct ddl_item column = ddl_take_item(parser);
    column.type = type_syntax_parse(parser);
    column.is_static = parser_accept(parser, "static");
    if (parser_at(parser, "masked")) {
        parser_fail(parser, CQL_INVALID, "stationdb does not support masking: remove MASKED WITH");
    }
    return column;
}

bool ddl_accept_separator(struct parser *parser) {
    bool has_comma = false;
    while (parser_accept(parser, ",")) {
        has_comma = true;
    }
    return has_comma && !parser_at(parser, ")");
}

void ddl_parse_renamings(struct parser *parser, struct ddl *ddl) {
    ddl->are_items_optional = parser_accept_if_exists(parser);
    do {
        struct ddl_item renaming = ddl_take_item(parser);
        parser_expect(parser, "to");
        renaming.new_name = ddl_take_item(parser).name;
        ddl_add_item(parser, &ddl->items, renaming);
    } while (parser_accept(parser, "and"));
}

const struct ddl_item *ddl_find_item(struct ddl_items list, const char *name) {
    for (size_t index = 0; index < list.count; index++) {
        if (strcmp(list.items[index].name, name) == 0) {
            return &list.items[index];
        }
    }
    return NULL;
}

bool ddl_is_plain_name(const char *name) {
    while (isalnum((uint8_t)*name) || *name == '_') {
        name++;
    }
    return *name == 0;
}

bool ddl_check_keyspace(struct ddl_run *run) {
    return run->keyspace != NULL ||
           cql_invalid(run->error, "Keyspace '%s' doesn't exist", run->keyspace_name);
}

const struct table *ddl_find_table(const struct ddl *ddl, const struct ddl_run *run) {
    return run->keyspace == NULL ? NULL : keyspace_find_table(run->keyspace, ddl->name.name);
}

bool ddl_lack_table(const struct ddl *ddl, struct ddl_run *run) {
    return ddl->is_optional || cql_invalid(run->error, "Table '%s.%s' doesn't exist",
                                           run->keyspace_name, ddl->name.name);
}

void *ddl_copy_array(struct ddl_run *run, const void *items, size_t count, size_t extra_count,
                     size_t item_bytes) {
    uint8_t *copy = arena_allocate_zeroed(run->arena, count + extra_count, item_bytes);
    if (copy == NULL) {
        (void)cql_no_memory(run->error);
        return NULL;
    }

    bytes_copy_to(copy, (struct bytes){items, count * item_bytes});
    return copy;
}

bool ddl_put_keyspace(struct ddl_run *run, const struct keyspace *keyspace,
                      enum schema_change_kind kind, enum schema_change_target target,
                      const char *name) {
    struct ddl_call *call = run->call;
    uint8_t version[UUID_BYTES];
    if (run->outcome == DDL_TRUNCATED) {
        memcpy(version, call->catalog->schema->version, UUID_BYTES);
    } else {
        catalog_random_uuid(version);
        run->outcome = DDL_CHANGED;
    }

    /* The name is copied first, because it may belong to what the change replaces. */
    call->change = (struct schema_change){kind, target, run->keyspace_name,
                                          arena_copy(run->arena, bytes_of_text(name))};
    const struct schema *schema = NULL;
    if (keyspace != NULL || (kind == SCHEMA_DROPPED && target == SCHEMA_TARGET_KEYSPACE)) {
        schema = schema_with_keyspace(call->catalog->schema, run->keyspace_name, keyspace, version);
    }

    enum status status =
        schema == NULL || call->change.name == NULL
            ? error_no_memory(&run->error->error)
            : catalog_change(call->catalog, schema, call->request, &run->error->error);
    if (status != STATUS_OK) {
        cql_error_from_status(run->error, status);
    }

    schema_release(schema);
    keyspace_release(keyspace);
    return status == STATUS_OK;
}

/* The old one is encoded anew, since its columns were sorted after it was first encoded. */
static bool is_unchanged(const struct table *old, const struct table *table) {
    const struct table *sorted = table_create(old);
    if (sorted == NULL) {
        return false;
    }

    bool is_equal = bytes_equal(sorted->encoded, table->encoded);
    table_release(sorted);
    return is_equal;
}

bool ddl_put_table(struct ddl_run *run, const struct table *draft) {
    const struct table *table = table_create(draft);
    if (table == NULL) {
        return cql_no_memory(run->error);
    }

    const struct table *old = keyspace_find_table(run->keyspace, table->name);
    bool is_put = (old != NULL && is_unchanged(old, table)) ||
                  ddl_put_keyspace(run, keyspace_with_table(run->keyspace, table->name, table),
                                   old == NULL ? SCHEMA_CREATED : SCHEMA_UPDATED,
                                   SCHEMA_TARGET_TABLE, table->name);
    table_release(table);
    return is_put;
}

enum ddl_outcome ddl_execute(const struct ddl *ddl, struct ddl_call *call) {
    struct ddl_run run = {
        .call = call,
        .keyspace_name = catalog_keyspace_name(ddl->name, call->session_keyspace, call->error),
        .arena = call->arena,
        .error = call->error,
        .outcome = DDL_UNCHANGED,
    };
    if (run.keyspace_name == NULL) {
        return DDL_FAILED;
    }

    run.keyspace = schema_find_keyspace(call->catalog->schema, run.keyspace_name);
    if (run.keyspace != NULL && run.keyspace->kind != KEYSPACE_USER && !ddl->creates_keyspace) {
        catalog_refuse_change(run.keyspace_name, call->error);
        return DDL_FAILED;
    }
    return ddl->apply(ddl, &run) ? run.outcome : DDL_FAILED;
}
