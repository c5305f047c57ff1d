#include "tests/support/random_rows.h"

#include "tests/support/faults.h"

#include <sys/param.h>

static unsigned below(struct random_rows *rows, unsigned limit) {
    return seeded_below(&rows->simulation->random, limit);
}

static bool one_in(struct random_rows *rows, unsigned odds) {
    return below(rows, odds) == 0;
}

void random_rows_start(struct random_rows *rows, struct simulation *simulation) {
    *rows = (struct random_rows){.simulation = simulation};
    rows->timestamp_scale = one_in(rows, 4) ? 1000 : MICROSECONDS_PER_SECOND;
    rows->lasting_odds = 1 + below(rows, one_in(rows, 2) ? 4 : 300);
    rows->deletion_odds = 3 + below(rows, one_in(rows, 2) ? 8 : 100);
}

void random_rows_free(struct random_rows *rows) {
    buffer_free(&rows->changes);
    buffer_free(&rows->key);
    for (size_t index = 0; index < MODEL_CELL_COUNT; index++) {
        buffer_free(&rows->values[index]);
    }
}

void random_rows_forget(struct random_rows *rows, uint64_t first_number, uint64_t last_number) {
    struct change *changes = BUFFER_ITEMS(&rows->changes, struct change);
    size_t kept = 0;
    for (size_t index = 0; index < BUFFER_COUNT(&rows->changes, struct change); index++) {
        if (changes[index].write_number < first_number ||
            changes[index].write_number > last_number) {
            changes[kept++] = changes[index];
        }
    }
    rows->changes.length = kept * sizeof(*changes);
}

/* What may have left the disk no longer hides a later write, so new ones must be above it. */
static int64_t lowest_safe_timestamp(const struct random_rows *rows, const struct change *target) {
    int64_t lowest = INT64_MIN;
    for (size_t index = 0; index < BUFFER_COUNT(&rows->changes, struct change); index++) {
        const struct change *change = &BUFFER_ITEMS(&rows->changes, struct change)[index];
        int64_t ttl_seconds = change->stamp.ttl_seconds;
        int64_t wait_seconds = ttl_seconds > 0 ? MIN(ttl_seconds, RANDOM_ROWS_GRACE_SECONDS)
                                               : RANDOM_ROWS_GRACE_SECONDS;
        if (change->storage_id == target->storage_id && change->partition == target->partition &&
            change->stamp.expiry_seconds <=
                rows->simulation->wall_seconds - (change->is_tombstone ? wait_seconds : 0)) {
            lowest = MAX(lowest, change->stamp.timestamp + 1);
        }
    }
    return lowest;
}

static struct change start_change(struct random_rows *rows, uint64_t storage_id,
                                  uint64_t write_number) {
    static const uint32_t ttls[] = {3, 20, 20, 20, 90, 400};
    int64_t now_seconds = rows->simulation->wall_seconds;
    struct change change = {.write_number = write_number,
                            .storage_id = storage_id,
                            .partition = (int)below(rows, MODEL_PARTITION_COUNT),
                            .row = (int)below(rows, MODEL_ROW_COUNT + 2) - 2};
    change.row = MAX(change.row, MODEL_HEAD);
    change.end_row = change.row + 1;

    int64_t skew_seconds = one_in(rows, 6) ? (int64_t)below(rows, 100) - 80 : 0;
    int64_t timestamp = (now_seconds + skew_seconds) * rows->timestamp_scale + below(rows, 3);
    change.stamp.timestamp = MAX(timestamp, lowest_safe_timestamp(rows, &change));
    change.stamp.ttl_seconds =
        one_in(rows, rows->lasting_odds) ? 0 : ttls[below(rows, ARRAY_LENGTH(ttls))];
    return change;
}

/* Records the change, and returns its cell, whose bytes are put in `bytes`. */
static struct cell record(struct random_rows *rows, struct change change, struct buffer *bytes) {
    static const uint8_t paths[MODEL_ELEMENT_COUNT + 1] = {0, 1, 2, 3};
    int64_t now_seconds = rows->simulation->wall_seconds;
    uint32_t ttl_seconds = change.stamp.ttl_seconds;
    change.stamp.expiry_seconds = ttl_seconds > 0 ? now_seconds + ttl_seconds : EXPIRY_NEVER;
    if (change.is_tombstone) {
        change.stamp.expiry_seconds = now_seconds;
    } else if (change.column_id != COLUMN_MARKER) {
        change.value = below(rows, one_in(rows, 2) ? 4 : 100000);
    }

    buffer_append(&rows->changes, &change, sizeof(change));
    model_value_bytes(change.value, bytes);
    return (struct cell){change.stamp,
                         change.column_id,
                         change.is_tombstone ? CELL_TOMBSTONE : CELL_VALUE,
                         {&paths[change.element], change.element > 0},
                         buffer_bytes(bytes)};
}

static size_t make_cells(struct random_rows *rows, struct change change, struct cell *cells,
                         struct buffer *values) {
    size_t count = 0;
    uint32_t first_column = change.row == MODEL_HEAD ? COLUMN_FIRST_USER : COLUMN_MARKER;
    for (change.column_id = first_column; change.column_id <= MODEL_LAST_COLUMN;
         change.column_id++) {
        bool is_collection = change.column_id == MODEL_COLLECTION;
        for (change.element = 0; change.element <= (is_collection ? MODEL_ELEMENT_COUNT : 0);
             change.element++) {
            bool clears = is_collection && change.element == 0;
            change.is_tombstone =
                clears || (change.column_id != COLUMN_MARKER && one_in(rows, rows->deletion_odds));
            if (one_in(rows, clears ? rows->deletion_odds : 2)) {
                cells[count] = record(rows, change, &values[count]);
                count++;
            }
        }
    }
    return count;
}

void random_rows_write(struct random_rows *rows, uint64_t storage_id, uint64_t write_number) {
    struct cell cells[MODEL_CELL_COUNT];
    struct buffer *values = rows->values;
    buffer_clear(&rows->key);
    buffer_clear(&values[1]);
    struct change change = start_change(rows, storage_id, write_number);
    struct row row = {change.row == MODEL_HEAD ? ROW_HEAD : ROW_REGULAR, {0}, cells, 1};
    if (row.kind == ROW_REGULAR) {
        model_clustering(change.row, &rows->key);
    }

    if (!one_in(rows, rows->deletion_odds)) {
        row.cell_count = make_cells(rows, change, cells, values);
    } else {
        change.is_tombstone = true;
        change.stamp.ttl_seconds = 0;
        if (row.kind == ROW_REGULAR && one_in(rows, 2)) {
            row.kind = ROW_RANGE_DELETION;
            change.end_row += (int)below(rows, (unsigned)(MODEL_ROW_COUNT - change.row));
            model_bound(change.row, below(rows, 6), &rows->key);
            model_bound(change.end_row, below(rows, 6), &values[1]);
        }
        cells[0] = record(rows, change, &values[0]);
        cells[0].value = buffer_bytes(&values[1]);
    }

    row.clustering = buffer_bytes(&rows->key);
    ALLOCATIONS_MAY_FAIL(true);
    engine_write_row(rows->simulation->engine, change.storage_id,
                     model_partition_key(change.partition).bytes, &row);
}
