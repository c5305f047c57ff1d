/*
 * A duration is months, days and nanoseconds. Each is zigzag-coded, then written big-endian in one
 * to nine bytes; the first byte starts with as many one bits as there are bytes after it.
 */
#include "types/value_time.h"

static int64_t take_part(struct byte_reader *reader) {
    uint8_t first = byte_reader_take_u8(reader);
    unsigned extra_bytes = 0;
    while (extra_bytes < 8 && (first & 0x80U >> extra_bytes) != 0) {
        extra_bytes++;
    }

    uint64_t zigzag = first & 0xFFU >> extra_bytes;
    for (; extra_bytes > 0; extra_bytes--) {
        zigzag = zigzag << 8 | byte_reader_take_u8(reader);
    }
    return (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

static void append_part(struct buffer *value, int64_t part) {
    uint64_t zigzag = (uint64_t)part << 1 ^ (part < 0 ? UINT64_MAX : 0);
    unsigned extra_bytes = 0;
    while (extra_bytes < 8 && zigzag >> 7 * (extra_bytes + 1) != 0) {
        extra_bytes++;
    }

    uint8_t bytes[1 + sizeof(zigzag)] = {0};
    store_u64(bytes + 1, zigzag);
    uint8_t *first = bytes + sizeof(zigzag) - extra_bytes;
    *first |= (uint8_t)(0xFF00U >> extra_bytes);
    buffer_append(value, first, extra_bytes + 1);
}

enum status duration_decode(struct bytes value, struct duration *duration_out,
                            struct error *error) {
    struct byte_reader reader = byte_reader_of(value);
    int64_t months = take_part(&reader);
    int64_t days = take_part(&reader);
    int64_t nanoseconds = take_part(&reader);
    if (reader.failed) {
        return error_set(error, STATUS_INVALID, "Expected at least 3 bytes for a duration (%zu)",
                         value.length);
    }
    if (months != (int32_t)months || days != (int32_t)days) {
        bool is_months = months != (int32_t)months;
        return error_set(error, STATUS_INVALID,
                         "The duration %s must be a 32 bits integer but was: %lld",
                         is_months ? "months" : "days", (long long)(is_months ? months : days));
    }
    if ((months < 0 || days < 0 || nanoseconds < 0) &&
        (months > 0 || days > 0 || nanoseconds > 0)) {
        return error_set(error, STATUS_INVALID,
                         "The duration months, days and nanoseconds must be all of the same sign "
                         "(%lld, %lld, %lld)",
                         (long long)months, (long long)days, (long long)nanoseconds);
    }

    *duration_out = (struct duration){(int32_t)months, (int32_t)days, nanoseconds};
    return STATUS_OK;
}

void duration_append(struct buffer *value, struct duration duration) {
    append_part(value, duration.months);
    append_part(value, duration.days);
    append_part(value, duration.nanoseconds);
}
