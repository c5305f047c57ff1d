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

    bool takes_runs;
    bool reversed;
    struct run *run; /* The one whose rows are being handed out, or NULL. */
    size_t taken_count;
};

/* Those without elements. */
static const uint32_t plain_columns[] = {COLUMN_FIRST_USER, COLUMN_FIRST_USER + 1,
                                         MODEL_LAST_COLUMN};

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

static bool open_slice(struct check *check, bool reversed) {
    ALLOCATIONS_MAY_FAIL(true);
    struct simulation *simulation = check->simulation;
    struct slice slice = {buffer_bytes(&check->start), buffer_bytes(&check->end)};
    check->reversed = reversed;
    check->run = NULL;
    return !check->has_failed && succeeds(check, reader_open_slice(simulation->reader, slice,
                                                                   reversed, &simulation->error));
}

static void check_number(struct check *check, uint32_t column_id, size_t index,
                         struct bytes value) {
    static struct run_numbers numbers;
    struct run *run = check->run;
    struct number_form form = {column_id == COLUMN_FIRST_USER ? HINT_INTEGER : HINT_REAL,
                               sizeof(uint32_t)};
    if (!succeeds(check,
                  run->operations->numbers(run, column_id, form, (struct stretch){0, run->count},
                                           &numbers, &check->simulation->error))) {
        return;
    }

    bool is_number = value.length == form.width_bytes;
    expect(check, numbers.are_sound ? is_number == (value.data != NULL) : true, 0,
           "an odd value is told");
    expect(check, !numbers.are_sound || bitmap_get(numbers.present, index) == is_number, 0,
           "a null is told");
    if (!numbers.are_sound || !is_number) {
        return;
    }

    union number number = number_from_bytes(form, value.data);
    int64_t rank = form.hint == HINT_REAL ? real_rank(number.real) : number.integer;
    struct column_statistics statistics;
    expect(check, numbers.items[index].bits == number.bits, 0, "the number is the value");
    if (run->operations->statistics(run, column_id, &statistics)) {
        expect(check, statistics.count > 0, 0, "the statistics count it");
        expect(check,
               !run->is_whole_block ||
                   statistics.count == bitmap_count(numbers.present, run->count),
               0, "the count is right");
        expect(check,
               statistics.form.hint == HINT_BYTES ||
                   (rank >= statistics.extremes.lowest && rank <= statistics.extremes.highest),
               0, "it lies between the extremes");
    }
}

/* The run's columns must say what its row does. */
static void check_columns(struct check *check, size_t index, const struct row *row) {
    struct arena arena = {0};
    for (size_t column = 0; column < ARRAY_LENGTH(plain_columns) && !check->has_failed; column++) {
        struct bytes expected = {0};
        for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++) {
            expected = cell->column_id == plain_columns[column] ? cell->value : expected;
        }

        struct bytes value;
        if (succeeds(check, check->run->operations->values(check->run, plain_columns[column],
                                                           (struct stretch){index, 1}, &arena,
                                                           &value, &check->simulation->error))) {
            expect(check,
                   bytes_equal(value, expected) && (value.data == NULL) == (expected.data == NULL),
                   0, "the column has the row's value");
            check_number(check, plain_columns[column], index, value);
        }
    }
    arena_free(&arena);
}

static bool next_row_of_run(struct check *check, const struct row **row_out) {
    struct simulation *simulation = check->simulation;
    size_t index =
        check->reversed ? check->run->count - 1 - check->taken_count : check->taken_count;
    if (succeeds(check, reader_run_row(simulation->reader, check->run, index, row_out,
                                       &simulation->error))) {
        check_columns(check, index, *row_out);
    }
    check->run = ++check->taken_count == check->run->count ? NULL : check->run;
    return !check->has_failed;
}

static bool resume(struct check *check) {
    ALLOCATIONS_MAY_FAIL(false);
    reader_find_rest(check->simulation->reader, check->reversed ? &check->end : &check->start);
    return open_slice(check, check->reversed);
}

static enum status take_next(struct check *check, const struct row **row_out) {
    struct simulation *simulation = check->simulation;
    check->taken_count = 0;
    return check->takes_runs ? reader_next(simulation->reader,
                                           1 + seeded_below(&simulation->random, MODEL_ROW_COUNT),
                                           row_out, &check->run, &simulation->error)
                             : reader_next_row(simulation->reader, row_out, &simulation->error);
}

static bool next_row(struct check *check, const struct row **row_out) {
    ALLOCATIONS_MAY_FAIL(true);
    if (!check->has_failed && check->run == NULL) {
        enum status status = take_next(check, row_out);
        while (status == STATUS_TIMEOUT && resume(check)) {
            status = take_next(check, row_out);
        }
        if (!check->has_failed) {
            succeeds(check, status);
        }
    }
    return !check->has_failed && (check->run == NULL || next_row_of_run(check, row_out));
}

static bool next_partition(struct check *check, const struct partition_key **key_out) {
    ALLOCATIONS_MAY_FAIL(true);
    struct simulation *simulation = check->simulation;
    return !check->has_failed &&
           succeeds(check, reader_next_partition(simulation->reader, key_out, &simulation->error));
}

static bool open_at(struct check *check, struct partition_key key, bool scans) {
    ALLOCATIONS_MAY_FAIL(true);
    struct simulation *simulation = check->simulation;
    return succeeds(check,
                    scans ? reader_scan_from(simulation->reader, key, INT64_MAX, &simulation->error)
                          : reader_open_partition(simulation->reader, key, &simulation->error));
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
    /* With a clock and turns of no length, it pauses often. */
    reader_begin(simulation->reader, snapshot,
                 &(struct read_options){
                     .now_seconds = query.now_seconds,
                     .clock = seeded_one_in(&simulation->random, 3) ? &simulation->clock : NULL,
                     .column_ids = plain_columns,
                     .column_count = ARRAY_LENGTH(plain_columns)});
    return (struct check){simulation, query, .earlier_fault_count = faults.count,
                          .takes_runs = !seeded_one_in(&simulation->random, 3)};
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
