#include "protocol/handshake.h"

#include "protocol/notation.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    OLDEST_CQL_MAJOR = 3,
    QUOTED_BYTES = 64, /* Of a client's word, in a message. */
};

#define QUOTE(word)                                                                                \
    (int)((word).length < QUOTED_BYTES ? (word).length : QUOTED_BYTES), (const char *)(word).data

static bool is_word(struct bytes text, const char *word) {
    return text.length == strlen(word) &&
           strncasecmp((const char *)text.data, word, text.length) == 0;
}

static void append_choices(struct buffer *out, const char *key, const char *const *choices) {
    uint16_t count = 0;
    while (choices[count] != NULL) {
        count++;
    }

    wire_append_text(out, key);
    buffer_append_u16(out, count);
    for (uint16_t i = 0; i < count; i++) {
        wire_append_text(out, choices[i]);
    }
}

void handshake_append_supported(struct buffer *out) {
    buffer_append_u16(out, 3);
    append_choices(out, "PROTOCOL_VERSIONS", (const char *const[]){"3/v3", "4/v4", "5/v5", NULL});
    append_choices(out, "COMPRESSION", (const char *const[]){"snappy", "lz4", NULL});
    append_choices(out, "CQL_VERSION", (const char *const[]){PROTOCOL_CQL_VERSION, NULL});
}

void handshake_append_startup(struct buffer *out, uint8_t version, int16_t stream) {
    size_t start = frame_begin(out, version, stream, OPCODE_STARTUP);
    buffer_append_u16(out, 1);
    wire_append_text(out, "CQL_VERSION");
    wire_append_text(out, "3.0.0");
    frame_end(out, start);
}

static bool check_cql_version(struct bytes text, struct cql_error *error) {
    if (text.data == NULL) {
        return cql_fail(error, CQL_PROTOCOL_ERROR, "Missing value CQL_VERSION in STARTUP message");
    }

    char digits[8] = "";
    memcpy(digits, text.data, text.length < sizeof(digits) ? text.length : sizeof(digits) - 1);
    char *end = NULL;
    long major = strtol(digits, &end, 10);
    if (!isdigit((unsigned char)digits[0]) || *end != '.') {
        return cql_fail(error, CQL_PROTOCOL_ERROR, "Invalid version value: %.*s; send 3.0.0",
                        QUOTE(text));
    }
    return major >= OLDEST_CQL_MAJOR ||
           cql_fail(error, CQL_PROTOCOL_ERROR,
                    "CQL version %.*s is not supported by the binary protocol (supported version "
                    "are >= 3.0.0)",
                    QUOTE(text));
}

static bool choose_compression(uint8_t version, struct bytes name,
                               enum compression *compression_out, struct cql_error *error) {
    if (name.data == NULL) {
        *compression_out = COMPRESSION_NONE;
    } else if (is_word(name, "lz4")) {
        *compression_out = COMPRESSION_LZ4;
    } else if (!is_word(name, "snappy")) {
        return cql_fail(error, CQL_PROTOCOL_ERROR,
                        "Unknown compression algorithm: %.*s; use lz4 or snappy", QUOTE(name));
    } else if (version >= PROTOCOL_V5) {
        return cql_fail(error, CQL_PROTOCOL_ERROR,
                        "Snappy compression is not supported in protocol V5; use lz4");
    } else {
        *compression_out = COMPRESSION_SNAPPY;
    }
    return true;
}

static bool check_complete(const struct byte_reader *reader, struct cql_error *error) {
    return !reader->failed ||
           cql_fail(error, CQL_PROTOCOL_ERROR,
                    "Not enough bytes to read an UTF8 string: the body ends too soon");
}

bool handshake_decode_startup(uint8_t version, struct bytes body, enum compression *compression_out,
                              struct bytes *driver_name_out, struct cql_error *error) {
    *driver_name_out = (struct bytes){0};
    struct byte_reader reader = byte_reader_of(body);
    struct bytes cql_version = {0};
    struct bytes compression = {0};
    for (unsigned count = byte_reader_take_u16(&reader); count > 0 && !reader.failed; count--) {
        struct bytes key = wire_take_string(&reader);
        struct bytes value = wire_take_string(&reader);
        if (is_word(key, "CQL_VERSION")) {
            cql_version = value;
        } else if (is_word(key, "COMPRESSION")) {
            compression = value;
        } else if (is_word(key, "DRIVER_NAME")) {
            *driver_name_out = value;
        }
    }

    return check_complete(&reader, error) && check_cql_version(cql_version, error) &&
           choose_compression(version, compression, compression_out, error);
}

/* Drivers choose how to answer by this name, and some refuse any that they do not know. */
void handshake_append_authenticate(struct buffer *out) {
    wire_append_text(out, "org.apache.cassandra.auth.PasswordAuthenticator");
}

/* The token is that of SASL PLAIN: whom to act as, NUL, the user, NUL, the password. */
void handshake_append_credentials(struct buffer *out, uint8_t version, int16_t stream,
                                  const char *user, const char *password) {
    size_t start = frame_begin(out, version, stream, OPCODE_AUTH_RESPONSE);
    buffer_append_u32(out, (uint32_t)(strlen(user) + strlen(password) + 2));
    buffer_append_u8(out, 0);
    buffer_append(out, user, strlen(user) + 1);
    buffer_append(out, password, strlen(password));
    frame_end(out, start);
}

/* Cuts off and returns what follows the last NUL. Empty if there is no NUL. */
static struct bytes take_last_part(struct bytes *token) {
    const uint8_t *nul = token->length == 0 ? NULL : memrchr(token->data, 0, token->length);
    if (nul == NULL) {
        return (struct bytes){0};
    }

    struct bytes part = {nul + 1, (size_t)(token->data + token->length - nul - 1)};
    token->length -= part.length + 1;
    return part;
}

bool handshake_decode_credentials(struct bytes body, struct credentials *credentials,
                                  struct cql_error *error) {
    struct byte_reader reader = byte_reader_of(body);
    struct bytes token = wire_value_bytes(wire_take_bytes(&reader));
    if (reader.failed) {
        return cql_fail(error, CQL_PROTOCOL_ERROR, "The body of AUTH_RESPONSE ends too soon");
    }

    credentials->password = take_last_part(&token);
    credentials->user = take_last_part(&token);
    if (credentials->password.length == 0) {
        return cql_fail(error, CQL_BAD_CREDENTIALS, "Password must not be null");
    }
    if (credentials->user.length == 0) {
        return cql_fail(error, CQL_BAD_CREDENTIALS, "Authentication ID must not be null");
    }
    return token.length == 0 || memchr(token.data, 0, token.length) == NULL ||
           cql_fail(error, CQL_BAD_CREDENTIALS,
                    "Credential format error: username or password is empty or contains NUL(\\0) "
                    "character");
}

bool handshake_decode_register(struct bytes body, bool *wants_schema_changes_out,
                               struct cql_error *error) {
    struct byte_reader reader = byte_reader_of(body);
    *wants_schema_changes_out = false;
    for (unsigned count = byte_reader_take_u16(&reader); count > 0 && !reader.failed; count--) {
        struct bytes name = wire_take_string(&reader);
        if (is_word(name, "SCHEMA_CHANGE")) {
            *wants_schema_changes_out = true;
        } else if (!reader.failed && !is_word(name, "TOPOLOGY_CHANGE") &&
                   !is_word(name, "STATUS_CHANGE")) {
            return cql_fail(error, CQL_PROTOCOL_ERROR,
                            "Invalid value '%.*s' for Type: the events are TOPOLOGY_CHANGE, "
                            "STATUS_CHANGE and SCHEMA_CHANGE",
                            QUOTE(name));
        }
    }
    return check_complete(&reader, error);
}

static bool has_short_header(uint8_t version) {
    return version == 1 || version == 2;
}

size_t handshake_header_bytes(uint8_t version_byte) {
    return has_short_header(version_byte) ? FRAME_HEADER_BYTES - 1 : FRAME_HEADER_BYTES;
}

/* It goes on stream 0, the only one on which every driver heeds it. */
void handshake_append_version_refusal(struct buffer *out, uint8_t version) {
    struct cql_error error;
    cql_error_format(&error, CQL_PROTOCOL_ERROR,
                     "Invalid or unsupported protocol version (%u); supported versions are "
                     "(3/v3, 4/v4, 5/v5)",
                     version);

    uint8_t answer_version = has_short_header(version) ? version : PROTOCOL_V5;
    size_t start = frame_begin(out, answer_version | FRAME_RESPONSE_BIT, 0, OPCODE_ERROR);
    cql_error_append(out, PROTOCOL_V5, &error);
    frame_end(out, start);

    if (has_short_header(version) && !out->failed) {
        uint8_t *stream = out->data + start + 2;
        out->length--;
        memmove(stream, stream + 1, out->length - start - 2);
    }
}
