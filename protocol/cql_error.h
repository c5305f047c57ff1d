/* A failure as a client sees it: the body of an ERROR response. */
#ifndef PROTOCOL_CQL_ERROR_H
#define PROTOCOL_CQL_ERROR_H

#include "base/buffer.h"
#include "base/status.h"
#include "protocol/consistency.h"

enum cql_code {
    CQL_SERVER_ERROR = 0x0000,
    CQL_PROTOCOL_ERROR = 0x000A, /* Python's driver closes the connection on it. */
    CQL_BAD_CREDENTIALS = 0x0100,
    CQL_UNAVAILABLE = 0x1000,
    CQL_OVERLOADED = 0x1001,
    CQL_TRUNCATE_ERROR = 0x1003,
    CQL_WRITE_TIMEOUT = 0x1100,
    CQL_READ_TIMEOUT = 0x1200,
    CQL_READ_FAILURE = 0x1300,
    CQL_FUNCTION_FAILURE = 0x1400,
    CQL_WRITE_FAILURE = 0x1500,
    CQL_SYNTAX_ERROR = 0x2000,
    CQL_UNAUTHORIZED = 0x2100,
    CQL_INVALID = 0x2200,
    CQL_CONFIG_ERROR = 0x2300,
    CQL_ALREADY_EXISTS = 0x2400,
    CQL_UNPREPARED = 0x2500,
};

enum write_type {
    WRITE_TYPE_SIMPLE,
    WRITE_TYPE_BATCH,
    WRITE_TYPE_UNLOGGED_BATCH,
    WRITE_TYPE_COUNTER,
    WRITE_TYPE_CAS,
    WRITE_TYPE_BATCH_LOG,
    WRITE_TYPE_COUNT,
};

/* As the protocol spells it, such as "UNLOGGED_BATCH". */
const char *write_type_name(enum write_type type);

enum {
    CQL_ERROR_NAME_BYTES = 256
};

/* Written only on failure, so it needs no initialising. It borrows nothing. */
struct cql_error {
    enum cql_code code;
    struct error
        error; /* The message. Pass it to a layer below, then call cql_error_from_status. */

    /* Set these after cql_fail, which gives them harmless values. */
    enum consistency consistency;        /* Unavailable, timeouts, read and write failures. */
    int32_t required_count;              /* The same: replicas needed. */
    int32_t answered_count;              /* The same: replicas alive, or that answered. */
    bool is_data_present;                /* Read timeout and failure. */
    enum write_type write_type;          /* Write timeout and failure. */
    char keyspace[CQL_ERROR_NAME_BYTES]; /* AlreadyExists, function failure. */
    char name[CQL_ERROR_NAME_BYTES];     /* The table (empty for a keyspace), or the function. */
    uint8_t id[CQL_ERROR_NAME_BYTES];    /* Unprepared. */
    size_t id_length;
};

void cql_error_format(struct cql_error *error, enum cql_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sets the code and resets the extra fields, keeping the message. */
void cql_error_set_code(struct cql_error *error, enum cql_code code);

/* These yield false, for functions that return whether they succeeded. */
#define cql_fail(error, code, ...) (cql_error_format((error), (code), __VA_ARGS__), false)
#define cql_invalid(error, ...) cql_fail((error), CQL_INVALID, __VA_ARGS__)
#define cql_no_memory(error) cql_fail((error), CQL_OVERLOADED, "The server is out of memory")

/*
 * Gives the message in `error->error` the code for `status`: Invalid for STATUS_INVALID,
 * Overloaded for STATUS_NO_MEMORY, ReadTimeout for STATUS_TIMEOUT, and otherwise a server error.
 */
void cql_error_from_status(struct cql_error *error, enum status status);

/* With Cassandra's messages. `table` is "" for a keyspace. */
void cql_error_already_exists(struct cql_error *error, const char *keyspace, const char *table);
void cql_error_unprepared(struct cql_error *error, struct bytes id);
void cql_error_unavailable(struct cql_error *error, enum consistency consistency,
                           int32_t required_count, int32_t alive_count);

/* Appends the body of an ERROR response. v3 lacks the failure codes and gets its nearest. */
void cql_error_append(struct buffer *out, uint8_t version, const struct cql_error *error);

#endif
