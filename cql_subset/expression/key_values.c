#include "cql_subset/expression/key_values.h"

enum {
    KEY_MAX_BYTES = 65535
};

static bool check_length(struct execution *execution, size_t length) {
    return length <= KEY_MAX_BYTES ||
           cql_invalid(
               execution->error,
               "Key length of %zu is longer than maximum of %d: keep large values in columns "
               "outside the key",
               length, KEY_MAX_BYTES);
}

static size_t total_length(const struct wire_value *values, size_t count) {
    size_t length = 0;
    for (size_t index = 0; index < count; index++) {
        length += (size_t)values[index].length;
    }
    return length;
}

bool key_values_check_length(struct execution *execution, const struct wire_value *values,
                             size_t count) {
    return check_length(execution, total_length(values, count));
}

bool key_values_join_partition(struct execution *execution, const struct wire_value *values,
                               size_t count, struct buffer *storage, struct bytes *key_out) {
    size_t length = total_length(values, count);
    if (!check_length(execution, length)) {
        return false;
    }
    if (count == 1) {
        *key_out = wire_value_bytes(values[0]);
        return true;
    }

    buffer_clear(storage);
    uint8_t *target = buffer_extend(storage, length + count * (sizeof(uint16_t) + 1));
    if (target == NULL) {
        return cql_no_memory(execution->error);
    }

    for (size_t index = 0; index < count; index++) {
        store_u16(target, (uint16_t)values[index].length);
        target = bytes_copy_to(target + sizeof(uint16_t), wire_value_bytes(values[index]));
        *target++ = 0;
    }
    *key_out = buffer_bytes(storage);
    return check_length(execution, key_out->length);
}
