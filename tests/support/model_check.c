#include "tests/support/model_check.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct check {
    struct simulation *simulation;
    struct model_query query;
    struct buffer selected;
};

struct partition_key model_partition_key(int partition) {
    static const char *const keys[MODEL_PARTITION_COUNT] = {"a",         "b",         "station-1",
                                                            "station-2", "station-3", "\xC3\xA9"};
    return partition_key_of(bytes_of_text(keys[partition]));
}

static void expect(const struct check *check, bool holds, int row, const char *claim) {
    if (!holds) {
        fail_msg("seed %" PRIu64 ", table %" PRIu64 ", partition %d, row %d: not so that %s (%s)",
                 check->simulation->random.seed, check->query.storage_id, check->query.partition,
                 row, claim, check->simulation->error.message);
    }
}

static void expect_success(const struct check *check, enum status status) {
    expect(check, status == STATUS_OK, 0, "the read succeeds");
}

static size_t list_live_cells(const struct check *check, int row, const struct change **cells) {
    size_t count = 0;
    for (uint32_t column_id = COLUMN_MARKER; column_id <= MODEL_LAST_COLUMN; column_id++) {
        int last_element = column_id == MODEL_COLLECTION ? MODEL_ELEMENT_COUNT : 0;
        for (int element = 0; element <= last_element; element++) {
            cells[count] = model_live_cell(&check->selected, row, column_id, element,
                                           check->query.now_seconds);
            count += cells[count] != NULL;
        }
    }
    return count;
}

static bool is_same_cell(const struct cell *cell, const struct change *change) {
    struct buffer value = {0};
    model_value_bytes(change->value, &value);
    bool is_same = cell->column_id == change->column_id &&
                   (cell->path.length == 0 ? 0 : cell->path.data[0]) == change->element &&
                   stamp_equal(&cell->stamp, &change->stamp) &&
                   bytes_equal(cell->value, buffer_bytes(&value));
    buffer_free(&value);
    return is_same;
}

/* Takes the next row from the reader if the model has one here. */
static void check_row(const struct check *check, int row) {
    const struct change *cells[MODEL_LAST_COLUMN + MODEL_ELEMENT_COUNT + 1];
    size_t count = list_live_cells(check, row, cells);
    const struct row *found = reader_static_row(check->simulation->reader);
    if (row != MODEL_HEAD && count == 0) {
        return;
    }

    if (row != MODEL_HEAD) {
        expect_success(
            check, reader_next_row(check->simulation->reader, &found, &check->simulation->error));
        struct buffer key = {0};
        model_clustering(row, &key);
        expect(check, found != NULL && bytes_equal(found->clustering, buffer_bytes(&key)), row,
               "it is the next row");
        buffer_free(&key);
    }

    expect(check, found != NULL && found->cell_count == count, row,
           "it has the model's cell count");
    for (size_t index = 0; found != NULL && index < count; index++) {
        expect(check, is_same_cell(&found->cells[index], cells[index]), row, "its cells are equal");
    }
}

static void check_slice(const struct check *check, int start_row, int end_row) {
    struct simulation *simulation = check->simulation;
    struct buffer start = {0};
    struct buffer end = {0};
    model_bound(start_row, seeded_below(&simulation->random, 6), &start);
    model_bound(end_row, seeded_below(&simulation->random, 6), &end);
    bool reversed = seeded_one_in(&simulation->random, 2);
    struct slice slice = {buffer_bytes(&start), buffer_bytes(&end)};
    expect_success(check,
                   reader_open_slice(simulation->reader, slice, reversed, &simulation->error));

    bool leaves_early = seeded_one_in(&simulation->random, 8);
    for (int step = 0; step < (end_row - start_row) / (leaves_early ? 2 : 1); step++) {
        check_row(check, reversed ? end_row - 1 - step : start_row + step);
    }
    if (!leaves_early) {
        const struct row *found;
        expect_success(check, reader_next_row(simulation->reader, &found, &simulation->error));
        expect(check, found == NULL, end_row, "the slice ends");
    }
    buffer_free(&start);
    buffer_free(&end);
}

static void check_open_partition(const struct check *check) {
    struct seeded *random = &check->simulation->random;
    for (unsigned count = seeded_below(random, 3); count > 0; count--) {
        check_slice(check, (int)seeded_below(random, MODEL_ROW_COUNT),
                    1 + (int)seeded_below(random, MODEL_ROW_COUNT));
    }
    check_slice(check, 0, MODEL_ROW_COUNT);
    check_row(check, MODEL_HEAD);
}

static struct check begin_check(struct simulation *simulation, struct snapshot snapshot,
                                struct model_query query) {
    reader_begin(simulation->reader, snapshot,
                 &(struct read_options){.now_seconds = query.now_seconds});
    return (struct check){simulation, query, {0}};
}

static void end_check(struct check *check) {
    reader_end(check->simulation->reader);
    buffer_free(&check->selected);
}

void model_check_partition(struct simulation *simulation, struct snapshot snapshot,
                           const struct buffer *changes, struct model_query query) {
    struct check check = begin_check(simulation, snapshot, query);
    model_select(changes, &query, &check.selected);
    expect_success(&check,
                   reader_open_partition(simulation->reader, model_partition_key(query.partition),
                                         &simulation->error));
    check_open_partition(&check);
    end_check(&check);
}

/* The partition with the lowest token at or above this one, or -1. */
static int partition_from(int64_t token) {
    int found = -1;
    for (int partition = 0; partition < MODEL_PARTITION_COUNT; partition++) {
        int64_t own = model_partition_key(partition).token;
        if (own >= token && (found < 0 || own < model_partition_key(found).token)) {
            found = partition;
        }
    }
    return found;
}

static void check_absent_partition(const struct check *check) {
    const struct change *cells[MODEL_LAST_COLUMN + MODEL_ELEMENT_COUNT + 1];
    for (int row = MODEL_HEAD; row < MODEL_ROW_COUNT; row++) {
        expect(check, list_live_cells(check, row, cells) == 0, row, "the scan may skip it");
    }
}

void model_check_scan(struct simulation *simulation, struct snapshot snapshot,
                      const struct buffer *changes, struct model_query query) {
    struct check check = begin_check(simulation, snapshot, query);
    struct partition_key start = seeded_one_in(&simulation->random, 3)
                                     ? model_partition_key(query.partition)
                                     : (struct partition_key){INT64_MIN, {0}};
    const struct partition_key *found;
    expect_success(&check, reader_scan_from(simulation->reader, start, &simulation->error));
    expect_success(&check, reader_next_partition(simulation->reader, &found, &simulation->error));

    for (int partition = partition_from(start.token); partition >= 0;
         partition = partition_from(model_partition_key(partition).token + 1)) {
        check.query.partition = partition;
        model_select(changes, &check.query, &check.selected);
        if (found == NULL || partition_key_compare(*found, model_partition_key(partition)) != 0) {
            check_absent_partition(&check);
            continue;
        }
        check_open_partition(&check);
        expect_success(&check,
                       reader_next_partition(simulation->reader, &found, &simulation->error));
    }
    expect(&check, found == NULL, 0, "the scan ends");
    end_check(&check);
}
