/* What every part of compiling one statement shares. Its calls set the error when they fail. */
#ifndef CQL_SUBSET_EXPRESSION_COMPILER_H
#define CQL_SUBSET_EXPRESSION_COMPILER_H

#include "cql_subset/schema/catalog.h"
#include "cql_subset/syntax/tree.h"

/* What a value is for. A marker takes its name and type from it, and so does a result column. */
struct receiver {
    const char *name;
    const struct type *type;
    const struct column *column; /* If the value is this column's, whole. */
};

struct marker {
    struct receiver receiver;
    const struct table *table;

    /* For the marker of INSERT JSON: where the values of the table's columns are, after binding. */
    bool holds_row;
    bool defaults_to_unset;
    uint32_t first_column_value;
};

struct compiler {
    const struct catalog *catalog;
    const char *session_keyspace;
    struct arena *arena; /* The statement's. Nothing in it may borrow from the syntax. */
    struct cql_error *error;
    struct marker *markers; /* Filled in as they are met. */
    size_t value_count; /* One for each marker, and then those that binding takes out of JSON. */

    const char *objection; /* As in a statement's syntax. */

    /* Of the last compiler_enter_table. */
    const struct keyspace *keyspace;
    const struct table *table;
    bool uses_session_keyspace;

    /* The aggregate calls met so far, as `const struct term *`. */
    struct buffer aggregates;
    const struct column *first_column; /* That a selector has named. */
    bool in_selector;
    bool in_aggregate;
};

bool compiler_enter_table(struct compiler *compiler, struct qualified_name name);
const struct column *compiler_find_column(struct compiler *compiler, const char *name);

/* The names of neighbouring columns, for a message. */
struct syntax_text compiler_list_columns(const struct column *first, size_t count);

/* What the timestamp 'now' stands for. */
int64_t compiler_now_milliseconds(const struct compiler *compiler);

/* A zeroed array in the arena. */
void *compiler_allocate(struct compiler *compiler, size_t count, size_t item_bytes);
const char *compiler_format(struct compiler *compiler, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A frozen collection or tuple. Gives NULL if a parameter is NULL. */
const struct type *compiler_make_type(struct compiler *compiler, enum type_kind kind,
                                      const struct type *const *parameters, size_t count);

static inline struct receiver receiver_of_column(const struct column *column) {
    return (struct receiver){column->name, column->type, column};
}

/* The receiver called `part(whole)`, as in `value(tags)`. Its name is NULL on failure. */
struct receiver compiler_part_receiver(struct compiler *compiler, const char *part,
                                       const char *whole, const struct type *type);

/* For a collection's elements: `key(m)` at 0 and `value(m)` at 1 for a map, else `value(c)`. */
struct receiver compiler_element_receiver(struct compiler *compiler, struct receiver collection,
                                          size_t index);

/* For what goes in the brackets of `list[...]` or `map[...]`. */
struct receiver compiler_subscript_receiver(struct compiler *compiler, struct receiver collection);

/* For a field of a user type or a tuple. */
struct receiver compiler_field_receiver(struct compiler *compiler, struct receiver whole,
                                        size_t index);

#endif
