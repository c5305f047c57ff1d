#include "cql_subset/test_controls/statement_log.h"

#include "cql_subset/system/rows.h"
#include "types/value_text.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    KEPT_COUNT = 10000,
    KEPT_BYTES = 8 << 20,
    TEXT_MAX_BYTES = 8 << 10,
    VALUE_MAX_BYTES = 1 << 10,
};

/*
 * A value becomes text only when the log is read, since that costs more than the write itself. Its
 * bytes follow this head, which may be unaligned.
 */
struct value_head {
    const struct type *type; /* NULL if the bytes are the text already. */
    int32_t length;
};

struct logged_statement {
    TAILQ_ENTRY(logged_statement) link;
    size_t size_bytes;
    uint64_t request;
    size_t part;
    int64_t wall_microseconds;
    int64_t delay_microseconds;
    const char *kind;               /* NULL if the text tells it. */
    const struct table *type_owner; /* Retained if some value has a type of that table. */
    enum consistency consistency;
    bool is_prepared;
    struct logged_outcome outcome;

    /* These lie in `storage`. The first two are empty for a change of the schema. */
    struct bytes keyspace;
    struct bytes table;
    struct bytes text;
    struct bytes values; /* Each after its head. */
    uint8_t storage[];
};

void statement_log_start(struct statement_log *log) {
    *log = (struct statement_log){0};
    TAILQ_INIT(&log->entries);
}

static void drop_oldest_until(struct statement_log *log, size_t count, size_t size_bytes) {
    struct logged_statement *next = TAILQ_FIRST(&log->entries);
    while (next != NULL && (log->count > count || log->size_bytes > size_bytes)) {
        struct logged_statement *entry = next;
        next = TAILQ_NEXT(entry, link);
        TAILQ_REMOVE(&log->entries, entry, link);
        log->count--;
        log->size_bytes -= entry->size_bytes;
        table_release(entry->type_owner);
        free(entry);
    }

    /* A full log is larger than the processor's cache, and the next drop relinks this one. */
    if (next != NULL) {
        __builtin_prefetch(TAILQ_NEXT(next, link), 1);
    }
}

void statement_log_clear(struct statement_log *log) {
    drop_oldest_until(log, 0, 0);
    log->cleared_request_count = log->request_count;
    buffer_free(&log->value_text);
    buffer_free(&log->values);
}

/* Adding */

/* Cuts between characters, so that the result is UTF-8 too. */
static struct bytes cut_text(struct bytes text, size_t max_bytes) {
    if (text.length > max_bytes) {
        text.length = max_bytes;
        while (text.length > 0 && (text.data[text.length] & 0xC0) == 0x80) {
            text.length--;
        }
    }
    return text;
}

static const char *find_kind(struct bytes text) {
    static const char *const kinds[] = {"select", "insert", "update", "delete",
                                        "create", "alter",  "drop",   "truncate"};
    struct token first = lexer_next(&text);
    for (size_t index = 0; index < ARRAY_LENGTH(kinds); index++) {
        if (token_is(first, kinds[index])) {
            return kinds[index];
        }
    }
    return "batch";
}

/* It lasts until the buffer is next used. */
static struct bytes describe_value(struct buffer *text, const struct type *type,
                                   struct wire_value value) {
    buffer_clear(text);
    if (value.length == WIRE_UNSET) {
        return bytes_of_text("unset");
    }

    value_text_append(text, type, (struct element){wire_value_bytes(value), value.length < 0},
                      VALUE_MAX_BYTES);
    return cut_text(buffer_bytes(text), VALUE_MAX_BYTES);
}

static bool is_type_of_table(const struct receiver *receiver, const struct table *table) {
    const struct column *column = receiver->column;
    return table != NULL && column != NULL && column->index < table->column_count &&
           table->columns[column->index].type == receiver->type;
}

/*
 * A value that is long, or whose type goes with its statement, is made text now. Returns whether
 * any needs the table.
 */
static bool gather_values(struct statement_log *log, const struct sighted_statement *sighted,
                          const struct table *table) {
    bool needs_table = false;
    buffer_clear(&log->values);
    for (size_t index = 0; index < sighted->marker_count; index++) {
        const struct receiver *receiver = &sighted->markers[index].receiver;
        struct wire_value value = sighted->values[index];
        const struct type *type = receiver->type;
        if (type->kind == TYPE_TEXT || type->kind == TYPE_BLOB) {
            value.length = MIN(value.length, VALUE_MAX_BYTES);
        }

        if (value.length <= VALUE_MAX_BYTES && type_is_scalar(type)) {
            type = TYPE_SCALAR(type->kind);
        } else if (value.length <= VALUE_MAX_BYTES && is_type_of_table(receiver, table)) {
            needs_table = true;
        } else {
            value = wire_value_of(describe_value(&log->value_text, type, value));
            log->values.failed |= log->value_text.failed;
            type = NULL;
        }

        buffer_append(&log->values, &(struct value_head){type, value.length},
                      sizeof(struct value_head));
        buffer_append_bytes(&log->values, wire_value_bytes(value));
    }
    return needs_table;
}

static struct bytes store(uint8_t **next, struct bytes source) {
    struct bytes stored = {*next, source.length};
    *next = bytes_copy_to(*next, source);
    return stored;
}

/* NULL when out of memory. */
static struct logged_statement *create_entry(struct statement_log *log,
                                             const struct sighted_statement *sighted) {
    const struct table *table = sighted_table(sighted, 0);
    struct bytes keyspace = bytes_of_text(table == NULL ? "" : table->keyspace);
    struct bytes name = bytes_of_text(table == NULL ? "" : table->name);
    struct bytes text = cut_text(sighted->text, TEXT_MAX_BYTES);
    bool needs_table = gather_values(log, sighted, table);

    size_t size_bytes = sizeof(struct logged_statement) + keyspace.length + name.length +
                        text.length + log->values.length;
    struct logged_statement *entry = log->values.failed ? NULL : malloc(size_bytes);
    if (entry == NULL) {
        return NULL;
    }

    *entry = (struct logged_statement){
        .size_bytes = size_bytes,
        .kind = text.length < sighted->text.length ? find_kind(sighted->text) : NULL,
        .type_owner = needs_table ? table_retain(table) : NULL,
        .is_prepared = sighted->is_prepared,
        .outcome.name = "running"};
    uint8_t *next = entry->storage;
    entry->keyspace = store(&next, keyspace);
    entry->table = store(&next, name);
    entry->text = store(&next, text);
    entry->values = store(&next, buffer_bytes(&log->values));
    return entry;
}

uint64_t statement_log_add(struct statement_log *log, const struct sighting *sighting,
                           const struct verdict *verdict, int64_t wall_microseconds) {
    log->request_count++;
    for (size_t part = 0; part < sighting->count; part++) {
        struct logged_statement *entry = create_entry(log, &sighting->statements[part]);
        if (entry == NULL) {
            return 0;
        }

        entry->request = log->request_count;
        entry->part = part;
        entry->wall_microseconds = wall_microseconds;
        entry->delay_microseconds = verdict->delay_microseconds;
        entry->consistency = sighting->parameters->consistency;
        TAILQ_INSERT_TAIL(&log->entries, entry, link);
        log->count++;
        log->size_bytes += entry->size_bytes;
        drop_oldest_until(log, KEPT_COUNT, KEPT_BYTES);
    }
    return log->request_count;
}

/* Outcomes */

const char *statement_log_error_name(enum cql_code code) {
    switch (code) {
    case CQL_READ_TIMEOUT:
        return "read_timeout";
    case CQL_READ_FAILURE:
        return "read_failure";
    case CQL_WRITE_TIMEOUT:
        return "write_timeout";
    case CQL_WRITE_FAILURE:
        return "write_failure";
    case CQL_UNAVAILABLE:
        return "unavailable";
    case CQL_OVERLOADED:
        return "overloaded";
    case CQL_SERVER_ERROR:
        return "server_error";
    default:
        return "refused";
    }
}

void statement_log_settle(struct statement_log *log, uint64_t request,
                          struct logged_outcome outcome) {
    struct logged_statement *entry = TAILQ_LAST(&log->entries, logged_statements);
    for (; entry != NULL && entry->request >= request;
         entry = TAILQ_PREV(entry, logged_statements, link)) {
        if (entry->request == request) {
            entry->outcome = outcome;
        }
    }
}

void statement_log_fail_commit(struct statement_log *log, uint64_t ticket, enum cql_code code) {
    struct logged_statement *entry;
    TAILQ_FOREACH(entry, &log->entries, link) {
        if (entry->outcome.ticket == ticket) {
            entry->outcome.name = statement_log_error_name(code);
        }
    }
}

/* Reading */

static void set_values(struct system_rows *rows, struct bytes values) {
    struct buffer scratch = {0};
    uint32_t count = 0;
    buffer_append_u32(&rows->value, count);
    for (const uint8_t *next = values.data; next < values.data + values.length; count++) {
        struct value_head head;
        memcpy(&head, next, sizeof(head));
        struct wire_value value = {next + sizeof(head), head.length};
        next = value.data + MAX(value.length, 0);
        wire_append_bytes(&rows->value, head.type == NULL
                                            ? wire_value_bytes(value)
                                            : describe_value(&scratch, head.type, value));
        rows->value.failed |= scratch.failed;
    }

    if (!rows->value.failed) {
        store_u32(rows->value.data, count);
    }
    buffer_free(&scratch);
    system_rows_set_built(rows, "bound_values");
}

static void add_row(struct system_rows *rows, const struct statement_log *log,
                    const struct logged_statement *entry) {
    system_rows_set_text(rows, "key", "local");
    system_rows_set_number(rows, "request", (int64_t)(entry->request - log->cleared_request_count));
    system_rows_set_number(rows, "part", (int64_t)entry->part);

    if (entry->table.length > 0) {
        system_rows_set(rows, "keyspace_name", entry->keyspace);
        system_rows_set(rows, "table_name", entry->table);
    }
    system_rows_set_number(rows, "received_at", entry->wall_microseconds / 1000);
    system_rows_set_text(rows, "kind", entry->kind != NULL ? entry->kind : find_kind(entry->text));
    system_rows_set(rows, "statement", entry->text);
    set_values(rows, entry->values);
    system_rows_set_text(rows, "consistency", consistency_name(entry->consistency));
    system_rows_set_number(rows, "prepared", entry->is_prepared);
    system_rows_set_text(rows, "outcome", entry->outcome.name);
    system_rows_set_number(rows, "injected", entry->outcome.is_injected);
    system_rows_set_number(rows, "delay_milliseconds", entry->delay_microseconds / 1000);
    system_rows_end(rows);
}

void statement_log_fill(struct system_rows *rows, const void *context) {
    const struct statement_log *log = context;
    const struct logged_statement *entry;
    TAILQ_FOREACH(entry, &log->entries, link) {
        add_row(rows, log, entry);
    }
}
