/*
 * CQL's types. A type is immutable, and borrows its parts from whatever made it: static storage for
 * a scalar, otherwise a table, a keyspace or an arena.
 */
#ifndef TYPES_TYPE_H
#define TYPES_TYPE_H

#include "base/arena.h"
#include "row/table_settings.h"
#include "types/identifier.h"

/* The numbers are the native protocol's, and the catalog stores them. */
enum type_kind {
    TYPE_ASCII = 0x01,
    TYPE_BIGINT = 0x02,
    TYPE_BLOB = 0x03,
    TYPE_BOOLEAN = 0x04,
    TYPE_COUNTER = 0x05,
    TYPE_DECIMAL = 0x06,
    TYPE_DOUBLE = 0x07,
    TYPE_FLOAT = 0x08,
    TYPE_INT = 0x09,
    TYPE_TIMESTAMP = 0x0B,
    TYPE_UUID = 0x0C,
    TYPE_TEXT = 0x0D,
    TYPE_VARINT = 0x0E,
    TYPE_TIMEUUID = 0x0F,
    TYPE_INET = 0x10,
    TYPE_DATE = 0x11,
    TYPE_TIME = 0x12,
    TYPE_SMALLINT = 0x13,
    TYPE_TINYINT = 0x14,
    TYPE_DURATION = 0x15,
    TYPE_SCALAR_END,
    TYPE_LIST = 0x20,
    TYPE_MAP = 0x21,
    TYPE_SET = 0x22,
    TYPE_USER = 0x30,
    TYPE_TUPLE = 0x31,
    TYPE_VECTOR = 0x32, /* The protocol has no number for it, and sends it as a custom type. */
};

/* No column's type exceeds these, so walking one is safe for the stack and quick. */
enum {
    TYPE_MAX_DEPTH = 128,
    TYPE_MAX_PARTS = 16384,
};

struct type {
    enum type_kind kind;
    /* A collection or user type that is not frozen: it is stored as one cell per element. */
    bool is_multi_cell;
    /* A list's, set's or vector's element; a map's key and value; a tuple's or user type's fields.
     */
    size_t parameter_count;
    const struct type *const *parameters;

    uint32_t dimension; /* How many elements a vector has. */

    /* User types only. */
    const char *keyspace;
    const char *name;
    const char *const *field_names;
};

extern const struct type type_scalars[TYPE_SCALAR_END];

/* A constant expression. */
#define TYPE_SCALAR(kind) (&type_scalars[kind])

/* By its CQL name in any case, or NULL. */
const struct type *type_find_scalar(struct bytes name);

/* A collection or tuple. Copies the array, but not the types in it. NULL when out of memory. */
const struct type *type_create(struct arena *arena, enum type_kind kind, bool is_multi_cell,
                               const struct type *const *parameters, size_t parameter_count);

/* NULL when out of memory. */
const struct type *type_create_vector(struct arena *arena, const struct type *element,
                                      uint32_t dimension);

/* The type itself unless it is multi-cell. NULL when out of memory. */
const struct type *type_freeze(struct arena *arena, const struct type *type);

/* With the fields of `changed` in each user type of its name. NULL when out of memory. */
const struct type *type_with_user_type(struct arena *arena, const struct type *type,
                                       const struct type *changed);

/* With a tuple in the place of each user type. NULL when out of memory. */
const struct type *type_without_user_types(struct arena *arena, const struct type *type);

static inline bool type_is_scalar(const struct type *type) {
    return type->kind < TYPE_SCALAR_END;
}

static inline bool type_is_collection(const struct type *type) {
    return type->kind == TYPE_LIST || type->kind == TYPE_MAP || type->kind == TYPE_SET;
}

/* The type of the element at `index` in a composite value, where a map's keys and values alternate.
 */
static inline const struct type *type_of_element(const struct type *type, size_t index) {
    return type->parameters[index % type->parameter_count];
}

/* The width of every value that is not empty, or 0 if it varies. */
size_t type_fixed_bytes(const struct type *type);

/*
 * The width of a value where Cassandra stores it without a length, as inside a vector, or 0. That
 * leaves out five scalars of a fixed width, and takes in vectors of the others.
 */
size_t type_packed_bytes(const struct type *type);

/* What storage is told of a column's cells. For a list or a map that is of its values. */
enum column_hint type_hint(const struct type *type);

/* Whether the values are alike, frozen or not. */
bool type_equal(const struct type *left, const struct type *right);

/* Cassandra's rule for whether any value of `source` may be read as a value of `target`. */
bool type_accepts(const struct type *target, const struct type *source);

/* These look at the type itself and at every type inside it. */
bool type_contains(const struct type *type, enum type_kind kind);
bool type_contains_user_type(const struct type *type, const char *name);

/* Whether Cassandra finds a duration in it: it looks into no vector, set or key of a map. */
bool type_shows_duration(const struct type *type);
bool type_is_within_limits(const struct type *type);

/* The position of a user type's field, or -1. */
int type_find_field(const struct type *type, const char *name);

/* Such as "int" or "list". NULL for TYPE_USER, or a number that is no kind. */
const char *type_kind_name(unsigned kind);

/* As in a CREATE statement: `frozen<map<text, int>>`. */
void type_append_name(struct buffer *text, const struct type *type);
struct short_text type_name(const struct type *type);

/* The [option] that describes the type in the native protocol. */
void type_append_option(struct buffer *body, const struct type *type, int protocol_version);

#endif
