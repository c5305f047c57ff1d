/*
 * Values, which are held everywhere in the native protocol's encoding:
 *
 *   list, set          a 32-bit count, then that many elements
 *   map                a 32-bit count, then that many pairs of elements
 *   tuple, user type   one element per field; the last ones may be left out, and read as null
 *   element            a 32-bit length, negative for null, then the bytes
 *   vector             its values, each after its length as a vint unless type_packed_bytes knows
 * it vint               big-endian; the first byte starts with a one bit for each byte after it
 *
 * Of the collections only a list may hold null, and it must be frozen to be stored so.
 * Most types also have a zero-length value, which is not null and sorts first.
 * Except in value_validate, every value passed in must be valid for its type.
 */
#ifndef TYPES_VALUE_H
#define TYPES_VALUE_H

#include "base/byte_reader.h"
#include "base/status.h"
#include "types/type.h"

enum {
    UUID_BYTES = 16
};

/* A date is an unsigned count of days, in which this is 1970-01-01. */
#define DATE_EPOCH_DAY (INT64_C(1) << 31)

struct element {
    struct bytes bytes;
    bool is_null;
};

/* STATUS_INVALID, with Cassandra's message, unless a client may send these bytes for the type. */
enum status value_validate(const struct type *type, struct bytes value, struct error *error);

/* Negative, zero or positive, in Cassandra's order. */
int value_compare(const struct type *type, struct bytes left, struct bytes right);

/*
 * Sorts every set and map in *value and drops repeats, of which a map keeps the last value. Points
 * *value into the arena, unless that changes nothing.
 */
enum status value_normalize(const struct type *type, struct bytes *value, struct arena *arena,
                            struct error *error);

/* Whether a zero-length value of the type is a value like any other, rather than a kind of null. */
static inline bool type_has_meaningful_empty(const struct type *type) {
    return type->kind == TYPE_TEXT || type->kind == TYPE_ASCII || type->kind == TYPE_BLOB;
}

/* Whether it is such a kind of null, which no vector may be built from. */
static inline bool value_is_void(const struct type *type, struct bytes value) {
    return value.length == 0 && !type_has_meaningful_empty(type);
}

/* A tinyint, smallint, int, bigint, counter, time or timestamp. 0 if it is empty. */
static inline int64_t value_to_integer(struct bytes value) {
    uint64_t number = value.length > 0 && value.data[0] >= 0x80 ? UINT64_MAX : 0;
    for (size_t index = 0; index < value.length; index++) {
        number = number << 8 | value.data[index];
    }
    return (int64_t)number;
}

/* A float or a double. 0 if it is empty. */
double value_to_real(struct bytes value);

/* The low `width_bytes` of the number, for any of the types of value_to_integer or a date. */
void value_append_integer(struct buffer *value, int64_t number, size_t width_bytes);

/* A float if `width_bytes` is 4, a double if it is 8. */
void value_append_real(struct buffer *value, double number, size_t width_bytes);

/* Fails the reader if there is no whole element. */
static inline struct element value_take_element(struct byte_reader *reader) {
    int32_t length = (int32_t)byte_reader_take_u32(reader);
    return (struct element){byte_reader_take(reader, length < 0 ? 0 : (size_t)length), length < 0};
}

static inline void value_append_element(struct buffer *value, struct element element) {
    buffer_append_u32(value, element.is_null ? UINT32_MAX : (uint32_t)element.bytes.length);
    buffer_append_bytes(value, element.bytes);
}

uint64_t value_take_vint(struct byte_reader *reader);
void value_append_vint(struct buffer *value, uint64_t number);

/* As the two for elements, but for a part of any composite of the type `whole`, a vector too. */
struct element value_take_part(const struct type *whole, struct byte_reader *reader);
void value_append_part(struct buffer *value, const struct type *whole, struct element part);

/* A reader at the first element of a composite value. Take parts while bytes remain. */
static inline struct byte_reader value_elements(const struct type *type, struct bytes value) {
    struct byte_reader reader = byte_reader_of(value);
    if (type_is_collection(type) && value.length > 0) {
        byte_reader_take_u32(&reader);
    }
    return reader;
}

/* A field of a tuple or user type. */
struct element value_field(struct bytes value, size_t index);

#endif
