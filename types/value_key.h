/*
 * Values as the key components of key.h, which sort as bytes the way that value_compare sorts the
 * values. One ascending component is also the cell path of a set element or a map key.
 */
#ifndef TYPES_VALUE_KEY_H
#define TYPES_VALUE_KEY_H

#include "row/key.h"
#include "types/value.h"

/* `value` must be valid and normalised, and must not lie inside `key`. */
void value_append_key(struct buffer *key, const struct type *type, struct bytes value,
                      bool descending);

/*
 * False where several values share a component: decimals, varints and composites. Whoever stores
 * such a component must store the value too, as COLUMN_KEY_SPELLING does.
 */
static inline bool value_key_is_reversible(const struct type *type) {
    return type_is_scalar(type) && type->kind != TYPE_DECIMAL && type->kind != TYPE_VARINT;
}

/*
 * Writes the value that a component of a reversible type was made from, and returns its length.
 * `target` needs room for `component.length` bytes.
 */
size_t value_from_key(const struct type *type, struct bytes component, bool descending,
                      uint8_t *target);

#endif
