/*
 * The bytes that go into a component. Fixed-width types: see value_order.h. Text, blobs and
 * addresses: the value. Varints and decimals: see value_number.c. A composite: its elements, each
 * as ELEMENT_NULL or as ELEMENT_PRESENT and an ascending component, without the nulls at the end;
 * then ELEMENTS_END.
 */
#include "types/value_key.h"

#include "types/value_number.h"
#include "types/value_order.h"

enum {
    ELEMENTS_END,
    ELEMENT_NULL,
    ELEMENT_PRESENT,
};

static void append_ordered_composite(struct buffer *ordered, const struct type *type,
                                     struct bytes value) {
    struct byte_reader elements = value_elements(type, value);
    size_t significant_bytes = 0;
    for (size_t index = 0; elements.remaining_bytes > 0; index++) {
        struct element element = value_take_part(type, &elements);
        buffer_append_u8(ordered, element.is_null ? ELEMENT_NULL : ELEMENT_PRESENT);
        if (!element.is_null) {
            value_append_key(ordered, type_of_element(type, index), element.bytes, false);
            significant_bytes = ordered->length;
        }
    }

    ordered->length = significant_bytes;
    buffer_append_u8(ordered, ELEMENTS_END);
}

static void append_irreversible(struct buffer *key, const struct type *type, struct bytes value,
                                bool descending) {
    struct buffer ordered = {0};
    if (type->kind == TYPE_VARINT) {
        varint_append_ordered(&ordered, value);
    } else if (type->kind == TYPE_DECIMAL) {
        decimal_append_ordered(&ordered, value);
    } else {
        append_ordered_composite(&ordered, type, value);
    }

    key_append_variable(key, buffer_bytes(&ordered), descending);
    key->failed |= ordered.failed;
    buffer_free(&ordered);
}

void value_append_key(struct buffer *key, const struct type *type, struct bytes value,
                      bool descending) {
    if (value.length > 0 && type_fixed_bytes(type) > 0) {
        uint8_t ordered[KEY_FIXED_MAX_BYTES];
        value_order_fixed(type->kind, value, ordered);
        key_append_fixed(key, (struct bytes){ordered, value.length}, descending);
    } else if (value.length == 0 || value_key_is_reversible(type)) {
        key_append_variable(key, value, descending);
    } else {
        append_irreversible(key, type, value, descending);
    }
}

static void restore_uuid(uint8_t *uuid, uint64_t tail_mask) {
    uint64_t head = load_u64(uuid);
    uint64_t tail = load_u64(uuid + 8) ^ tail_mask;
    uint64_t version = head >> 60;
    if (version == 1) {
        timeuuid_store(uuid, head, tail);
    } else {
        store_u64(uuid, head >> 12 << 16 | version << 12 | (head & 0xFFF));
        store_u64(uuid + 8, tail);
    }
}

static void restore_real(uint8_t *real, size_t width_bytes) {
    uint64_t bits = value_order_load_real((struct bytes){real, width_bytes});
    value_order_store_real(real, bits & ORDER_SIGN_BIT ? bits ^ ORDER_SIGN_BIT : ~bits,
                           width_bytes);
}

size_t value_from_key(const struct type *type, struct bytes component, bool descending,
                      uint8_t *target) {
    size_t length = key_decode_component(component, descending, target);
    if (length == 0 || length != type_fixed_bytes(type)) {
        return length;
    }

    switch (type->kind) {
    case TYPE_TIMEUUID:
    case TYPE_UUID:
        restore_uuid(target, type->kind == TYPE_TIMEUUID ? ORDER_SIGNED_BYTES : 0);
        break;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        restore_real(target, length);
        break;
    case TYPE_BOOLEAN:
    case TYPE_DATE:
    case TYPE_TIME:
        break;
    default:
        target[0] ^= 0x80;
    }
    return length;
}
