/*
 * The input is a byte that picks a query, one that picks the page size, and a paging state. The
 * state is refused, or else the pages from there on end, with no more rows than the query has.
 * With the second byte's top bit, the rest is instead XORed onto a state that the server gave out.
 */
#include "tests/support/database.h"

#include <assert.h>

static const char *const queries[] = {
    "SELECT * FROM series",
    "SELECT * FROM series LIMIT 4",
    "SELECT * FROM series PER PARTITION LIMIT 2",
    "SELECT * FROM series WHERE p = 1",
    "SELECT * FROM series WHERE p = 1 ORDER BY c ASC",
    "SELECT * FROM series WHERE p IN (1, 2, 3)",
    "SELECT * FROM series WHERE p = 1 AND c IN (1, 2) AND d >= 'a'",
    "SELECT * FROM series WHERE p = 1 AND (c, d) > (1, 'a') ORDER BY c ASC",
    "SELECT * FROM series WHERE token(p) > -5000000000000000000",
    "SELECT * FROM series WHERE v > 'g' ALLOW FILTERING",
    "SELECT DISTINCT p, s FROM series",
    "SELECT count(*), max(v) FROM series",
    "SELECT * FROM odd",
    "SELECT * FROM odd WHERE p = 'a' AND q IN (1, 2) AND c < 7",
    "SELECT * FROM counts",
    "SELECT * FROM system_schema.keyspaces",
    "SELECT * FROM system_schema.columns WHERE keyspace_name = 'k'",
    "DESCRIBE KEYSPACE k",
    "DESCRIBE TYPES",
    "SELECT c, count(*) FROM series GROUP BY p, c",
    "SELECT max(v) FROM series WHERE p IN (1, 2, 3) GROUP BY p PER PARTITION LIMIT 1",
};

static void damage_true_state(struct database *database, struct request request,
                              struct bytes damage, struct buffer *state) {
    struct response response;
    bool succeeded = database_run(database, &request, &response);
    assert(succeeded);
    buffer_assign(state, response.paging_state);
    for (size_t i = 0; i < damage.length && i < state->length; i++) {
        state->data[i] ^= damage.data[i];
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    struct database *database = database_take();
    static uint32_t row_counts[ARRAY_LENGTH(queries)];
    if (row_counts[0] == 0) {
        for (size_t i = 0; i < ARRAY_LENGTH(queries); i++) {
            row_counts[i] = database_expect(database, queries[i]).row_count;
        }
    }
    if (length < 2) {
        return 0;
    }

    size_t choice = data[0] % ARRAY_LENGTH(queries);
    struct request request = database_query(bytes_of_text(queries[choice]));
    request.parameters.page_size = data[1] % 4;
    struct bytes sent = {data + 2, length - 2};
    static struct buffer state;
    if (data[1] & 0x80) {
        damage_true_state(database, request, sent, &state);
        sent = buffer_bytes(&state);
    }
    request.parameters.has_paging_state = true;
    request.parameters.paging_state = sent;

    struct response response;
    if (!database_run(database, &request, &response)) {
        return 0;
    }

    /* A state may claim more rows than a LIMIT leaves, so there the bound is the whole table. */
    uint32_t most_rows = row_counts[strstr(queries[choice], "LIMIT") != NULL ? 0 : choice];
    uint32_t row_count = response.row_count;
    for (uint32_t page = 0; response.has_more_pages; page++) {
        buffer_assign(&state, response.paging_state);
        request.parameters.paging_state = buffer_bytes(&state);
        bool takes_own_state = database_run(database, &request, &response);
        assert(takes_own_state && page <= most_rows);
        row_count += response.row_count;
    }

    assert(row_count <= most_rows);
    return 0;
}
