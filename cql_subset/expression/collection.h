/*
 * The parts of collections and user types: inside a value, and as cells when they are not frozen.
 *
 *              the cell's path                        its value
 *   list       8 bytes that rise along the list       the element
 *   set        the element as a key component         nothing
 *   map        the key as a key component             the value
 *   user type  the field's position, in 2 bytes       the field
 *
 * Where a key component cannot be turned back into its value, the cell's value starts with that
 * value as the client spelled it, after a 32-bit length.
 */
#ifndef CQL_SUBSET_EXPRESSION_COLLECTION_H
#define CQL_SUBSET_EXPRESSION_COLLECTION_H

#include "cql_subset/expression/execution.h"
#include "types/value.h"

/* Walks a list, set or map. The key and the value of a list's or set's entry are one. */
struct collection_cursor {
    struct byte_reader rest;
    bool is_map;
    bool is_null; /* The element of a list, whose bytes are then empty. */
    struct bytes key;
    struct bytes value;
};

/* Null reads as empty. */
static inline struct collection_cursor collection_cursor_of(const struct type *type,
                                                            struct wire_value value) {
    return (struct collection_cursor){.rest = value_elements(type, wire_value_bytes(value)),
                                      .is_map = type->kind == TYPE_MAP};
}

static inline bool collection_next(struct collection_cursor *cursor) {
    if (cursor->rest.remaining_bytes == 0) {
        return false;
    }

    struct element first = value_take_element(&cursor->rest);
    cursor->is_null = first.is_null;
    cursor->key = first.bytes;
    cursor->value = cursor->is_map ? value_take_element(&cursor->rest).bytes : cursor->key;
    return true;
}

static inline size_t collection_count(struct wire_value value) {
    return value.length > 0 ? load_u32(value.data) : 0;
}

void collection_append_entry(struct buffer *out, const struct type *type, struct bytes key,
                             struct bytes value);

/* The value under a key, or null. The key of a list is an int, its index. */
struct wire_value collection_find(const struct type *type, struct wire_value collection,
                                  struct bytes key);

/* A field of a tuple or a user type, or null. */
struct wire_value collection_field(struct wire_value whole, size_t index);

/* The cells of one column in one row. */
struct cell_run {
    const struct cell *cells;
    size_t count;
};

/* Each sets the path and the value of a cell, which may lie in the arena. */
bool collection_make_keyed_cell(struct execution *execution, const struct type *type,
                                struct bytes key, struct bytes value, struct cell *cell);
bool collection_make_numbered_cell(struct execution *execution, const struct type *type,
                                   uint64_t number, struct bytes value, struct cell *cell);

/* Walks the cells of a column, and those inside any CELL_PACKED. */
struct element_cursor {
    struct cell_run rest;
    size_t most_count; /* It ends after that many more. */
    struct byte_reader pack;
    struct cell cell; /* The one that it has moved to. */
};

static inline struct element_cursor element_cursor_of(struct cell_run run) {
    return (struct element_cursor){.rest = run, .most_count = SIZE_MAX};
}

bool element_next(struct element_cursor *cursor);

/* Walks one of the cells, or none. */
struct element_cursor element_cursor_of_field(struct element_cursor fields, size_t index);

/* The value that live cells, at least one, add up to. It lies in the arena. */
bool collection_assemble(struct execution *execution, const struct type *type, struct cell_run run,
                         struct wire_value *value_out);

#endif
