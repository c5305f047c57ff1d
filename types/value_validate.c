#include "types/value.h"
#include "types/value_time.h"

#include <stdio.h>
#include <sys/param.h>

#define HIGH_BITS UINT64_C(0x8080808080808080)

/* The compiler gives this the machine's vector registers, or plain words where it has none. */
typedef uint64_t word_pair __attribute__((vector_size(16), aligned(1), may_alias));

/* The offset of the first byte from `offset` on that is not ASCII, or the length. */
static size_t skip_ascii(struct bytes text, size_t offset) {
    for (; text.length - offset >= 8 * sizeof(word_pair); offset += 8 * sizeof(word_pair)) {
        const word_pair *pairs = (const word_pair *)(text.data + offset);
        word_pair merged =
            pairs[0] | pairs[1] | pairs[2] | pairs[3] | pairs[4] | pairs[5] | pairs[6] | pairs[7];
        if (((merged[0] | merged[1]) & HIGH_BITS) != 0) {
            break;
        }
    }

    for (; text.length - offset >= sizeof(uint64_t); offset += sizeof(uint64_t)) {
        if ((load_u64(text.data + offset) & HIGH_BITS) != 0) {
            break;
        }
    }

    while (offset < text.length && text.data[offset] < 0x80) {
        offset++;
    }
    return offset;
}

/*
 * The length of the sequence of several bytes at `start`, or 0. The rule is Cassandra's, which is
 * laxer than Unicode's: it lets through surrogates, code points past U+10FFFF, and C0 80 for NUL.
 */
static size_t sequence_length(const uint8_t *start, size_t available_bytes) {
    uint8_t first = start[0];
    size_t length = 2U + (first >= 0xE0) + (first >= 0xF0);
    if (first < 0xC0 || first >= 0xF8 || length > available_bytes) {
        return 0;
    }

    for (size_t index = 1; index < length; index++) {
        if ((start[index] & 0xC0) != 0x80) {
            return 0;
        }
    }

    bool is_overlong = (first == 0xC0 && start[1] != 0x80) || first == 0xC1 ||
                       (first == 0xE0 && start[1] < 0xA0) || (first == 0xF0 && start[1] < 0x90);
    return is_overlong ? 0 : length;
}

static enum status validate_text(struct bytes text, struct error *error) {
    for (size_t offset = skip_ascii(text, 0); offset < text.length;) {
        size_t length = sequence_length(text.data + offset, text.length - offset);
        if (length == 0) {
            return error_set(error, STATUS_INVALID,
                             "String didn't validate. Byte %zu is not UTF-8: use a blob for binary "
                             "data",
                             offset);
        }

        offset += length;
        if (offset < text.length && text.data[offset] < 0x80) {
            offset = skip_ascii(text, offset);
        }
    }
    return STATUS_OK;
}

static enum status validate_ascii(struct bytes text, struct error *error) {
    size_t offset = skip_ascii(text, 0);
    if (offset < text.length) {
        return error_set(error, STATUS_INVALID, "Invalid byte for ascii: %d",
                         text.data[offset] - 256);
    }
    return STATUS_OK;
}

static enum status validate_inet(struct bytes value, struct error *error) {
    if (value.length == 0 || value.length == 4 || value.length == 16) {
        return STATUS_OK;
    }

    char hex[65];
    for (size_t index = 0; index < MIN(value.length, sizeof(hex) / 2); index++) {
        (void)snprintf(hex + 2 * index, 3, "%02x", value.data[index]);
    }
    return error_set(error, STATUS_INVALID, "Expected 4 or 16 byte inetaddress; got %s", hex);
}

static enum status validate_odd_length(enum type_kind kind, size_t length, struct error *error) {
    static const struct {
        const char *expectation;
        bool may_be_empty;
    } rules[TYPE_SCALAR_END] = {
        [TYPE_BIGINT] = {"Expected 8 or 0 byte long", true},
        [TYPE_BOOLEAN] = {"Expected 1 or 0 byte value", true},
        [TYPE_COUNTER] = {"Expected 8 or 0 byte long", true},
        [TYPE_DATE] = {"Expected 4 byte long for date", false},
        [TYPE_DECIMAL] = {"Expected 0 or at least 4 bytes", true},
        [TYPE_DOUBLE] = {"Expected 8 or 0 byte value for a double", true},
        [TYPE_FLOAT] = {"Expected 4 or 0 byte value for a float", true},
        [TYPE_INT] = {"Expected 4 or 0 byte int", true},
        [TYPE_SMALLINT] = {"Expected 2 bytes for a smallint", false},
        [TYPE_TIME] = {"Expected 8 byte long for time", false},
        [TYPE_TIMESTAMP] = {"Expected 8 or 0 byte long for date", true},
        [TYPE_TIMEUUID] = {"UUID should be 16 or 0 bytes", true},
        [TYPE_TINYINT] = {"Expected 1 byte for a tinyint", false},
        [TYPE_UUID] = {"UUID should be 16 or 0 bytes", true},
    };

    if (length == 0 && rules[kind].may_be_empty) {
        return STATUS_OK;
    }
    return error_set(error, STATUS_INVALID, "%s (%zu)", rules[kind].expectation, length);
}

static enum status validate_collection(const struct type *type, struct bytes value,
                                       struct error *error) {
    const char *kind = type_kind_name(type->kind);
    struct byte_reader reader = byte_reader_of(value);
    int32_t count = (int32_t)byte_reader_take_u32(&reader);
    if (count < 0) {
        return error_set(error, STATUS_INVALID, "The data cannot be deserialized as a %s", kind);
    }

    for (size_t index = 0; index < (size_t)count * type->parameter_count; index++) {
        struct element element = value_take_element(&reader);
        if (reader.failed) {
            break;
        }
        if (element.is_null && type->kind == TYPE_LIST) {
            continue;
        }
        if (element.is_null) {
            return error_set(error, STATUS_INVALID,
                             "Null value read when not allowed: a %s cannot hold null", kind);
        }

        enum status status = value_validate(type_of_element(type, index), element.bytes, error);
        if (status != STATUS_OK) {
            return status;
        }
    }

    if (reader.failed) {
        return error_set(error, STATUS_INVALID, "Not enough bytes to read a %s", kind);
    }
    if (reader.remaining_bytes > 0) {
        return error_set(error, STATUS_INVALID, "Unexpected extraneous bytes after %s value", kind);
    }
    return STATUS_OK;
}

static enum status validate_fields(const struct type *type, struct bytes value,
                                   struct error *error) {
    bool is_user = type->kind == TYPE_USER;
    struct byte_reader reader = byte_reader_of(value);
    for (size_t index = 0; index < type->parameter_count && reader.remaining_bytes > 0; index++) {
        bool has_size = reader.remaining_bytes >= sizeof(uint32_t);
        struct element field = value_take_element(&reader);
        if (reader.failed) {
            return error_set(error, STATUS_INVALID, "Not enough bytes to read %s%zuth %s%s",
                             has_size ? "" : "size of ", index, is_user ? "field " : "component",
                             is_user ? type->field_names[index] : "");
        }

        if (!field.is_null &&
            value_validate(type->parameters[index], field.bytes, error) != STATUS_OK) {
            return STATUS_INVALID;
        }
    }

    if (reader.remaining_bytes > 0) {
        return error_set(error, STATUS_INVALID, "Invalid remaining data after end of %s value",
                         is_user ? "UDT" : "tuple");
    }
    return STATUS_OK;
}

static enum status validate_vector(const struct type *type, struct bytes value,
                                   struct error *error) {
    if (value.length == 0) {
        return error_set(error, STATUS_INVALID, "Invalid empty vector value");
    }

    struct byte_reader reader = byte_reader_of(value);
    for (uint32_t index = 0; index < type->dimension; index++) {
        struct element element = value_take_part(type, &reader);
        if (reader.failed) {
            return error_set(error, STATUS_INVALID, "Not enough bytes to read a %s",
                             type_name(type).text);
        }
        if (value_validate(type->parameters[0], element.bytes, error) != STATUS_OK) {
            return STATUS_INVALID;
        }
    }

    if (reader.remaining_bytes > 0) {
        return error_set(error, STATUS_INVALID, "Unexpected %zu extraneous bytes after %s value",
                         reader.remaining_bytes, type_name(type).text);
    }
    return STATUS_OK;
}

static enum status validate_fixed(const struct type *type, struct bytes value,
                                  struct error *error) {
    if (value.length != type_fixed_bytes(type)) {
        return validate_odd_length(type->kind, value.length, error);
    }
    if (type->kind == TYPE_TIMEUUID && uuid_version(value.data) != 1) {
        return error_set(error, STATUS_INVALID,
                         "Invalid version for TimeUUID type: it holds only version 1 UUIDs");
    }
    return STATUS_OK;
}

enum status value_validate(const struct type *type, struct bytes value, struct error *error) {
    struct duration duration;
    switch (type->kind) {
    case TYPE_TEXT:
        return validate_text(value, error);
    case TYPE_ASCII:
        return validate_ascii(value, error);
    case TYPE_BLOB:
    case TYPE_VARINT:
        return STATUS_OK;
    case TYPE_DECIMAL:
        return value.length >= sizeof(int32_t)
                   ? STATUS_OK
                   : validate_odd_length(TYPE_DECIMAL, value.length, error);
    case TYPE_INET:
        return validate_inet(value, error);
    case TYPE_DURATION:
        return duration_decode(value, &duration, error);
    case TYPE_LIST:
    case TYPE_MAP:
    case TYPE_SET:
        return validate_collection(type, value, error);
    case TYPE_TUPLE:
    case TYPE_USER:
        return validate_fields(type, value, error);
    case TYPE_VECTOR:
        return validate_vector(type, value, error);
    default:
        return validate_fixed(type, value, error);
    }
}
