#include "tests/support/model_check.h"

#include "tests/support/faults.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct check {
    struct simulation *simulation;
    struct model_query query;
    struct model_row rows[1 + MODEL_ROW_COUNT];
    uint64_t earlier_fault_count;
    bool has_failed; /* By a cued fault. Nothing more is read. */
    struct buffer start;
    struct buffer end;
    struct buffer expected;
};

struct partition_key model_partition_key(int partition) {
    static const char *const keys[MODEL_PARTITION_COUNT] = {"a",         "b",         "station-1",
                                                            "station-2", "station-3", "\xC3\xA9"};
    return partition_key_of(bytes_of_text(keys[partition]));
}

static void expect(const struct check *check, bool holds, int row, const char *claim) {
    if (!holds) {
        fprintf(stderr,
                "seed %" PRIu64 ", table %" PRIu64 ", partition %d, row %d: not so that %s\n",
                check->simulation->random.seed, check->query.storage_id, check->query.partition,
                row, claim);
        abort();
    }
}

static bool succeeds(struct check *check, enum status status) {
    check->has_failed = status != STATUS_OK;
    bool is_excused = faults.count > check->earlier_fault_count ||
                      (status == STATUS_CORRUPT && faults.is_file_damaged);
    if (check->has_failed && !is_excused) {
        fprintf(stderr, "%s\n", check->simulation->error.message);
        expect(check, false, 0, "the read succeeds");
    }
    return !check->has_failed;
}

static bool next_row(struct check *check, const struct row **row_out) {
    ALLOCATIONS_MAY_FAIL(true);
    struct simulation *simulation = check->simulation;
    return !check->has_failed &&
           succeeds(check, reader_next_row(simulation->reader, row_out, &simulation->error));
}

static bool next_partition(struct check *check, const struct partition_key **key_out) {
    ALLOCATIONS_MAY_FAIL(true);
    struct simulation *simulation = check->simulation;
    return !check->has_failed &&
           succeeds(check, reader_next_partition(simulation->reader, key_out, &simulation->error));
}

static bool open_slice(struct check *check, bool reversed) {
    ALLOCATIONS_MAY_FAIL(true);
    struct simulation *simulation = check->simulation;
    struct slice slice = {buffer_bytes(&check->start), buffer_bytes(&check->end)};
    return !check->has_failed && succeeds(check, reader_open_slice(simulation->reader, slice,
                                                                   reversed, &simulation->error));
}

static bool open_at(struct check *check, struct partition_key key, bool scans) {
    ALLOCATIONS_MAY_FAIL(true);
    struct simulation *simulation = check->simulation;
    return succeeds(check, (scans ? reader_scan_from : reader_open_partition)(
                               simulation->reader, key, &simulation->error));
}

static bool is_same_cell(struct check *check, const struct cell *cell,
                         const struct change *change) {
    model_value_bytes(change->value, &check->expected);
    return cell->column_id == change->column_id &&
           (cell->path.length == 0 ? 0 : cell->path.data[0]) == change->element &&
           stamp_equal(&cell->stamp, &change->stamp) &&
           bytes_equal(cell->value, buffer_bytes(&check->expected));
}

static void check_cells(struct check *check, int row, const struct row *found) {
    const struct model_row *expected = &check->rows[1 + row];
    expect(check, found->cell_count == expected->cell_count, row, "it has the model's cell count");
    for (size_t index = 0; index < found->cell_count; index++) {
        expect(check, is_same_cell(check, &found->cells[index], expected->cells[index]), row,
               "its cells are equal");
    }
}

/* Takes the next row from the reader if the model has one here. */
static void check_row(struct check *check, int row) {
    const struct row *found;
    if (check->rows[1 + row].cell_count > 0 && next_row(check, &found)) {
        model_clustering(row, &check->expected);
        expect(check,
               found != NULL && bytes_equal(found->clustering, buffer_bytes(&check->expected)), row,
               "it is the next row");
        check_cells(check, row, found);
    }
}

static void check_slice(struct check *check, int start_row, int end_row) {
    struct seeded *random = &check->simulation->random;
    model_bound(start_row, seeded_below(random, 6), &check->start);
    model_bound(end_row, seeded_below(random, 6), &check->end);
    bool reversed = seeded_one_in(random, 2);
    if (!open_slice(check, reversed)) {
        return;
    }

    bool is_whole = end_row - start_row == MODEL_ROW_COUNT;
    bool leaves_early = !is_whole && seeded_one_in(random, 4);
    for (int step = 0; step < (end_row - start_row) / (leaves_early ? 2 : 1); step++) {
        check_row(check, reversed ? end_row - 1 - step : start_row + step);
    }

    const struct row *found;
    if (!leaves_early && next_row(check, &found)) {
        expect(check, found == NULL, end_row, "the slice ends");
    }
}

static void check_open_partition(struct check *check) {
    struct seeded *random = &check->simulation->random;
    while (seeded_one_in(random, 3)) {
        int start_row = (int)seeded_below(random, MODEL_ROW_COUNT);
        check_slice(check, start_row, 1 + (int)seeded_below(random, MODEL_ROW_COUNT));
    }
    check_slice(check, 0, MODEL_ROW_COUNT);
    if (!check->has_failed) {
        check_cells(check, MODEL_HEAD, reader_static_row(check->simulation->reader));
    }
}

static struct check begin_check(struct simulation *simulation, struct snapshot snapshot,
                                struct model_query query) {
    reader_begin(simulation->reader, snapshot,
                 &(struct read_options){.now_seconds = query.now_seconds});
    return (struct check){simulation, query, .earlier_fault_count = faults.count};
}

static void end_check(struct check *check) {
    reader_end(check->simulation->reader);
    buffer_free(&check->start);
    buffer_free(&check->end);
    buffer_free(&check->expected);
}

void model_check_partition(struct simulation *simulation, struct snapshot snapshot,
                           const struct buffer *changes, struct model_query query) {
    struct check check = begin_check(simulation, snapshot, query);
    model_read(changes, &query, check.rows);
    if (open_at(&check, model_partition_key(query.partition), false)) {
        check_open_partition(&check);
    }
    end_check(&check);
}

/* The partition with the lowest token at or above this one, or -1. */
static int partition_from(int64_t token) {
    int found = -1;
    int64_t found_token = INT64_MAX;
    for (int partition = 0; partition < MODEL_PARTITION_COUNT; partition++) {
        int64_t own = model_partition_key(partition).token;
        if (own >= token && own < found_token) {
            found = partition;
            found_token = own;
        }
    }
    return found;
}

static void check_absent_partition(const struct check *check) {
    for (int row = MODEL_HEAD; row < MODEL_ROW_COUNT; row++) {
        expect(check, check->rows[1 + row].cell_count == 0, row, "the scan may skip it");
    }
}

void model_check_scan(struct simulation *simulation, struct snapshot snapshot,
                      const struct buffer *changes, struct model_query query) {
    struct check check = begin_check(simulation, snapshot, query);
    struct partition_key start = query.partition == MODEL_ALL_PARTITIONS
                                     ? (struct partition_key){INT64_MIN, {0}}
                                     : model_partition_key(query.partition);
    const struct partition_key *found = NULL;
    bool is_reading = open_at(&check, start, true) && next_partition(&check, &found);

    for (int partition = partition_from(start.token); is_reading && partition >= 0;
         partition = partition_from(model_partition_key(partition).token + 1)) {
        check.query.partition = partition;
        model_read(changes, &check.query, check.rows);
        if (found == NULL || partition_key_compare(*found, model_partition_key(partition)) != 0) {
            check_absent_partition(&check);
            continue;
        }
        check_open_partition(&check);
        is_reading = next_partition(&check, &found);
    }
    expect(&check, !is_reading || found == NULL, 0, "the scan ends");
    end_check(&check);
}
