#include "types/value.h"

#include "types/value_number.h"
#include "types/value_order.h"

double value_to_real(struct bytes value) {
    if (value.length == sizeof(float)) {
        uint32_t bits = load_u32(value.data);
        float number;
        memcpy(&number, &bits, sizeof(number));
        return number;
    }

    uint64_t bits = value.length == 0 ? 0 : load_u64(value.data);
    double number;
    memcpy(&number, &bits, sizeof(number));
    return number;
}

void value_append_integer(struct buffer *value, int64_t number, size_t width_bytes) {
    uint8_t wide[sizeof(number)];
    store_u64(wide, (uint64_t)number);
    buffer_append(value, wide + sizeof(wide) - width_bytes, width_bytes);
}

void value_append_real(struct buffer *value, double number, size_t width_bytes) {
    if (width_bytes == sizeof(float)) {
        float narrow = (float)number;
        uint32_t bits;
        memcpy(&bits, &narrow, sizeof(bits));
        buffer_append_u32(value, bits);
    } else {
        uint64_t bits;
        memcpy(&bits, &number, sizeof(bits));
        buffer_append_u64(value, bits);
    }
}

uint64_t value_take_vint(struct byte_reader *reader) {
    uint8_t first = byte_reader_take_u8(reader);
    unsigned extra_bytes = 0;
    while (extra_bytes < 8 && (first & 0x80U >> extra_bytes) != 0) {
        extra_bytes++;
    }

    uint64_t number = first & 0xFFU >> extra_bytes;
    for (; extra_bytes > 0; extra_bytes--) {
        number = number << 8 | byte_reader_take_u8(reader);
    }
    return number;
}

void value_append_vint(struct buffer *value, uint64_t number) {
    unsigned extra_bytes = 0;
    while (extra_bytes < 8 && number >> 7 * (extra_bytes + 1) != 0) {
        extra_bytes++;
    }

    uint8_t bytes[1 + sizeof(number)] = {0};
    store_u64(bytes + 1, number);
    uint8_t *first = bytes + sizeof(number) - extra_bytes;
    *first |= (uint8_t)(0xFF00U >> extra_bytes);
    buffer_append(value, first, extra_bytes + 1);
}

struct element value_take_part(const struct type *whole, struct byte_reader *reader) {
    if (whole->kind != TYPE_VECTOR) {
        return value_take_element(reader);
    }

    size_t width_bytes = type_packed_bytes(whole->parameters[0]);
    size_t length = width_bytes > 0 ? width_bytes : value_take_vint(reader);
    return (struct element){byte_reader_take(reader, length), false};
}

void value_append_part(struct buffer *value, const struct type *whole, struct element part) {
    if (whole->kind != TYPE_VECTOR) {
        value_append_element(value, part);
        return;
    }

    if (type_packed_bytes(whole->parameters[0]) == 0) {
        value_append_vint(value, part.bytes.length);
    }
    buffer_append_bytes(value, part.bytes);
}

/* A field that was left out reads as null. */
static struct element take_field(const struct type *whole, struct byte_reader *fields) {
    return fields->remaining_bytes > 0 ? value_take_part(whole, fields)
                                       : (struct element){.is_null = true};
}

struct element value_field(struct bytes value, size_t index) {
    static const struct type tuple = {.kind = TYPE_TUPLE};
    struct byte_reader fields = byte_reader_of(value);
    for (; index > 0; index--) {
        take_field(&tuple, &fields);
    }
    return take_field(&tuple, &fields);
}

/* A collection that has run out of elements compares like a null, which puts a prefix first. */
static int compare_composites(const struct type *type, struct bytes left, struct bytes right) {
    struct byte_reader lefts = value_elements(type, left);
    struct byte_reader rights = value_elements(type, right);
    int order = 0;
    for (size_t index = 0; order == 0 && lefts.remaining_bytes + rights.remaining_bytes > 0;
         index++) {
        struct element first = take_field(type, &lefts);
        struct element second = take_field(type, &rights);
        order = first.is_null || second.is_null
                    ? second.is_null - first.is_null
                    : value_compare(type_of_element(type, index), first.bytes, second.bytes);
    }
    return order;
}

int value_compare(const struct type *type, struct bytes left, struct bytes right) {
    if (left.length == 0 || right.length == 0) {
        return (left.length > 0) - (right.length > 0);
    }

    if (type_fixed_bytes(type) > 0) {
        uint8_t first[UUID_BYTES];
        uint8_t second[UUID_BYTES];
        value_order_fixed(type->kind, left, first);
        value_order_fixed(type->kind, right, second);
        return memcmp(first, second, left.length);
    }

    switch (type->kind) {
    case TYPE_VARINT:
        return varint_compare(left, right);
    case TYPE_DECIMAL:
        return decimal_compare(left, right);
    default:
        return type_is_scalar(type) ? bytes_compare(left, right)
                                    : compare_composites(type, left, right);
    }
}
