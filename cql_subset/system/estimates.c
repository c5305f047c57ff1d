/* system.size_estimates and table_estimates, by which Spark and its like split a scan. */
#include "cql_subset/system/definitions.h"
#include "cql_subset/system/rows.h"

/* Cassandra cuts the range that wraps in two, at the lowest token. */
enum {
    RANGE_COUNT = SYSTEM_TOKEN_COUNT + 1
};

static int64_t range_start(int range) {
    return range == 0 || range == RANGE_COUNT ? INT64_MIN : system_token(range - 1);
}

/* Tokens are hashes, so each range has its share. The shares add up to the whole. */
static int64_t count_before(int range, uint64_t whole_count) {
    uint64_t half_ranges = range == 0 ? 0 : 2 * (uint64_t)range - 1 - (range == RANGE_COUNT);
    return (int64_t)(whole_count * half_ranges / (2 * (uint64_t)SYSTEM_TOKEN_COUNT));
}

static void add_ranges(struct system_rows *rows, const struct table *table, const char *range_type,
                       struct table_size size) {
    for (int range = 0; range < RANGE_COUNT; range++) {
        system_rows_set_text(rows, "keyspace_name", table->keyspace);
        system_rows_set_text(rows, "table_name", table->name);
        if (range_type != NULL) {
            system_rows_set_text(rows, "range_type", range_type);
        }
        system_rows_set_text(rows, "range_start", system_token_text(range_start(range)).text);
        system_rows_set_text(rows, "range_end", system_token_text(range_start(range + 1)).text);

        uint64_t count = size.partition_count;
        system_rows_set_number(rows, "partitions_count",
                               count_before(range + 1, count) - count_before(range, count));
        system_rows_set_number(rows, "mean_partition_size",
                               count == 0 ? 0 : (int64_t)(size.row_bytes / count));
        system_rows_end(rows);
    }
}

static void add_table(struct system_rows *rows, const struct table *table) {
    struct table_size size;
    if (!engine_estimate_size(rows->system->catalog->engine, table->settings.storage_id, &size)) {
        rows->status = error_no_memory(rows->error);
    } else if (table_find_column(rows->table, "range_type") == NULL) {
        add_ranges(rows, table, NULL, size);
    } else {
        add_ranges(rows, table, "local_primary", size);
        add_ranges(rows, table, "primary", size);
    }
}

void system_estimates_fill(struct system_rows *rows) {
    system_rows_for_each_user_table(rows, add_table);
}
