/*
 * Runs each line of the input as a statement. After the text, each byte 0x01 starts a bound value.
 * Then every table must be readable, and must hold the same after a restart.
 */
#include "tests/support/database.h"

#include <assert.h>
#include <stdlib.h>

enum {
    MOST_VALUES = 16,
    MOST_PAGES = 8,
    VALUE_MARK = 0x01,
};

/* In a block of its own, so that the sanitizer sees a read past its end. */
static struct bytes isolate(struct bytes source) {
    uint8_t *copy = malloc(source.length + (source.length == 0));
    assert(copy != NULL);
    bytes_copy_to(copy, source);
    return (struct bytes){copy, source.length};
}

static void run_pages(struct database *database, struct request request) {
    struct buffer state = {0};
    struct response response;
    request.parameters.page_size = 2;
    for (int page = 0; page < MOST_PAGES && database_run(database, &request, &response) &&
                       response.has_more_pages;
         page++) {
        buffer_assign(&state, response.paging_state);
        request.parameters.has_paging_state = true;
        request.parameters.paging_state = buffer_bytes(&state);
    }
    buffer_free(&state);
}

static void run_line(struct database *database, struct bytes line) {
    struct byte_reader reader = byte_reader_of(line);
    struct bytes text = isolate(byte_reader_take_until(&reader, VALUE_MARK));
    struct wire_value values[MOST_VALUES];
    size_t count = 0;
    while (reader.remaining_bytes > 0 && count < MOST_VALUES) {
        struct bytes value = byte_reader_take_until(&reader, VALUE_MARK);
        bool is_null = bytes_equal(value, bytes_of_text("null"));
        bool is_unset = bytes_equal(value, bytes_of_text("unset"));
        values[count++] = is_null || is_unset
                              ? (struct wire_value){NULL, is_null ? WIRE_NULL : WIRE_UNSET}
                              : wire_value_of(isolate(value));
    }

    struct request request = database_query(text);
    request.parameters.values = (struct bound_values){values, NULL, count};
    if (wire_is_utf8(text)) {
        struct request prepare = request;
        struct response response;
        prepare.opcode = OPCODE_PREPARE;
        if (count == 0 || database_run(database, &prepare, &response)) {
            run_pages(database, request);
        }
    }

    free((void *)text.data);
    for (size_t i = 0; i < count; i++) {
        free((void *)values[i].data);
    }
}

/* Appends the rows of every table that is not the system's. */
static void read_everything(struct database *database, struct buffer *contents) {
    struct buffer queries = {0};
    struct response tables =
        database_expect(database, "SELECT keyspace_name, table_name FROM system_schema.tables");
    for (uint32_t row = 0; row < tables.row_count; row++) {
        struct wire_value keyspace = wire_take_bytes(&tables.rest);
        struct wire_value table = wire_take_bytes(&tables.rest);
        if (keyspace.length < 6 || memcmp(keyspace.data, "system", 6) != 0) {
            buffer_append_format(&queries, "SELECT * FROM \"%.*s\".\"%.*s\"", keyspace.length,
                                 (const char *)keyspace.data, table.length,
                                 (const char *)table.data);
            buffer_append_u8(&queries, 0);
        }
    }

    for (size_t offset = 0; offset < queries.length;) {
        const char *query = (const char *)queries.data + offset;
        database_expect(database, query);
        buffer_append_bytes(contents, buffer_bytes(&database->reply));
        offset += strlen(query) + 1;
    }
    buffer_free(&queries);
}

static void check_restart(struct database *database) {
    struct buffer before = {0};
    struct buffer after = {0};
    read_everything(database, &before);
    database_restart(database);
    read_everything(database, &after);
    assert(bytes_equal(buffer_bytes(&before), buffer_bytes(&after)));
    buffer_free(&before);
    buffer_free(&after);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    struct database *database = database_take();
    struct byte_reader reader = byte_reader_of((struct bytes){data, length});
    while (reader.remaining_bytes > 0) {
        run_line(database, byte_reader_take_until(&reader, '\n'));
    }

    if (database_has_changed(database)) {
        check_restart(database);
    }
    return 0;
}
