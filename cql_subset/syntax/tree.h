/*
 * Statements as they are written, before any name in them is looked up. The tree lives in the
 * parser's arena, and means nothing if the parser has failed.
 */
#ifndef CQL_SUBSET_SYNTAX_TREE_H
#define CQL_SUBSET_SYNTAX_TREE_H

#include "cql_subset/syntax/parser.h"
#include "protocol/request.h"
#include "types/type.h"

struct backup_syntax;
struct control;
struct ddl;
struct describe;
struct term;
struct type_syntax;

enum {
    SYNTAX_MAX_MARKERS = 65535
};

enum expression_kind {
    EXPRESSION_NULL,
    EXPRESSION_CONSTANT,
    EXPRESSION_MARKER,    /* ? or :name */
    EXPRESSION_LIST,      /* [items] */
    EXPRESSION_SET,       /* {items}, which may stand for a map when it is empty. */
    EXPRESSION_MAP,       /* Keys and values alternate. */
    EXPRESSION_FIELDS,    /* {label: item} */
    EXPRESSION_TUPLE,     /* (items). With one item it may be mere parentheses. */
    EXPRESSION_HINT,      /* (type) item */
    EXPRESSION_CALL,      /* name(items) */
    EXPRESSION_OPERATION, /* The name is + - * / or %. With one item it is a negation. */

    /* Only in a selector. */
    EXPRESSION_COLUMN,
    EXPRESSION_CAST,    /* CAST(item AS hint). Outside a selector that is a call, with a hint. */
    EXPRESSION_FIELD,   /* item.name */
    EXPRESSION_ELEMENT, /* item[item] */
    EXPRESSION_SLICE,   /* item[item..item], where a bound that is left out is NULL. */
    EXPRESSION_STAMP,   /* The name is ttl, writetime or maxwritetime. */
};

struct expression {
    enum expression_kind kind;
    uint32_t marker_index;
    const char *name;
    const char *label;        /* Its field's name, as an item of EXPRESSION_FIELDS. */
    struct constant constant; /* It has a `name` too if Cassandra would read it as that column. */
    struct type_syntax *hint;
    struct expression **items;
    size_t count;
    bool in_selector;
    unsigned height; /* At most PARSER_MAX_DEPTH, so walking the tree is safe for the stack. */

    /* What typing has worked out. Without it, nested overloads would take exponential time. */
    bool is_inferred;
    const struct type *inferred_type;
    uint8_t scalar_fits[TYPE_SCALAR_END];
    bool is_needless; /* A CAST to the type that its item has, which no column's name shows. */
    const struct term *term; /* Set if it stands for a term that is compiled already. */
};

enum comparison {
    COMPARISON_EQUAL,
    COMPARISON_LESS,
    COMPARISON_LESS_OR_EQUAL,
    COMPARISON_GREATER,
    COMPARISON_GREATER_OR_EQUAL,
    COMPARISON_NOT_EQUAL,
    COMPARISON_IN,
    COMPARISON_CONTAINS,
    COMPARISON_CONTAINS_KEY,
    COMPARISON_LIKE,
    COMPARISON_IS_NOT,
};

/* A column, or one element or field of it. */
struct target_syntax {
    const char *column;
    struct expression *element;
    const char *field;
};

enum relation_kind {
    RELATION_SINGLE,
    RELATION_TUPLE, /* (columns) */
    RELATION_TOKEN, /* token(columns) */
};

/* One part of a WHERE or an IF clause. */
struct relation_syntax {
    enum relation_kind kind;
    struct target_syntax target; /* RELATION_SINGLE. */
    const char **columns;        /* The other kinds. */
    size_t column_count;
    enum comparison comparison;
    struct expression *value; /* For IN: a marker, or an EXPRESSION_LIST. */
};

struct relation_list {
    struct relation_syntax *items;
    size_t count;
};

struct selector_syntax {
    struct expression *expression;
    const char *alias;
};

struct ordering_syntax {
    const char *column;
    bool descending;
};

struct select_syntax {
    struct qualified_name table;
    struct selector_syntax *selectors; /* None for `*`. */
    size_t selector_count;
    struct relation_list where;
    struct expression *groups; /* Its items are those of GROUP BY. NULL without the clause. */
    struct ordering_syntax *orderings;
    size_t ordering_count;
    struct expression *partition_limit;
    struct expression *limit;
    bool is_json;
    bool is_distinct;
    bool allows_filtering;
};

enum write_kind {
    WRITE_INSERT,
    WRITE_UPDATE,
    WRITE_DELETE,
};

enum change_kind {
    CHANGE_SET,
    CHANGE_ADD,
    CHANGE_SUBTRACT,
    CHANGE_PREPEND,
    CHANGE_DELETE, /* Has no value. */
};

/* A column of an INSERT, an assignment of an UPDATE or a target of a DELETE. */
struct change_syntax {
    enum change_kind kind;
    struct target_syntax target;
    struct expression *value;
};

enum guard {
    GUARD_NONE,
    GUARD_EXISTS,
    GUARD_NOT_EXISTS,
    GUARD_COLUMNS,
};

struct using_syntax {
    struct expression *ttl;
    struct expression *timestamp;
};

struct write_syntax {
    enum write_kind kind;
    struct qualified_name table;
    struct change_syntax *changes;
    size_t change_count;
    size_t value_count;      /* Of an INSERT, where it may differ from the above by mistake. */
    struct expression *json; /* Of INSERT JSON, which has no changes: a string or a marker. */
    bool defaults_to_unset;
    struct relation_list where;
    enum guard guard;
    struct relation_list conditions;
    struct using_syntax using;
};

enum statement_kind {
    STATEMENT_SELECT,
    STATEMENT_WRITE,
    STATEMENT_BATCH,
    STATEMENT_USE,
    STATEMENT_DDL,
    STATEMENT_DESCRIBE,
    STATEMENT_FLUSH,
    STATEMENT_COMPACT,
    STATEMENT_BACKUP,
    STATEMENT_UNDROP,
    STATEMENT_CONTROL,
};

struct statement_syntax {
    enum statement_kind kind;
    size_t marker_count;
    const char *objection; /* Why Cassandra could not parse it, as a static string, or NULL. */

    struct select_syntax select;

    struct write_syntax *writes; /* One, unless it is a batch. */
    size_t write_count;
    enum batch_type batch_type;
    struct using_syntax batch_using;

    const char *keyspace; /* USE. */
    const struct ddl *ddl;
    const struct describe *describe;
    const struct backup_syntax *backup;
    const struct undrop_syntax *undrop;
    const struct control *control;
};

/* The tree borrows nothing of the text. */
bool syntax_parse(struct bytes text, struct arena *arena, struct statement_syntax *syntax,
                  struct cql_error *error);

/* As CQL spells them. */
const char *comparison_name(enum comparison comparison);
const char *write_kind_name(enum write_kind kind);

static inline bool comparison_is_lower_bound(enum comparison comparison) {
    return comparison == COMPARISON_GREATER || comparison == COMPARISON_GREATER_OR_EQUAL;
}

static inline bool comparison_is_slice(enum comparison comparison) {
    return comparison >= COMPARISON_LESS && comparison <= COMPARISON_GREATER_OR_EQUAL;
}

static inline bool comparison_is_contains(enum comparison comparison) {
    return comparison == COMPARISON_CONTAINS || comparison == COMPARISON_CONTAINS_KEY;
}

/* What Cassandra's messages call a function: an operator has a name such as `_add`. */
const char *function_internal_name(const char *name, size_t argument_count);

/* The type that a function such as `cast_as_int` gives, or NULL for any other name. */
const struct type *function_cast_type(const char *name);

/* The name that Cassandra gives to the result column of a selector. */
void expression_append_column_name(struct buffer *text, const struct expression *expression);

/* For a message, cut short if need be. Use them as `expression_text(expression).text`. */
struct syntax_text {
    char text[256];
};

struct syntax_text expression_text(const struct expression *expression);
struct syntax_text type_syntax_text(const struct type_syntax *type);
struct syntax_text relation_text(const struct relation_syntax *relation);
struct syntax_text change_text(const struct change_syntax *change);

/* Frees the buffer. */
struct syntax_text syntax_text_from(struct buffer *text);

#endif
