#include "tests/support/readings.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>

struct encoded_number {
    uint8_t data[1 + sizeof(uint32_t)];
};

/* As a clustering key of one int, which serves as a partition key too. */
static struct bytes encode_number(unsigned number, struct encoded_number *room) {
    room->data[0] = KEY_TAG_FIXED + sizeof(uint32_t);
    store_u32(room->data + 1, number);
    return (struct bytes){room->data, sizeof(room->data)};
}

static struct bytes make_value(unsigned station, unsigned number, uint8_t *room) {
    struct seeded random = {(uint64_t)station << 32 | number, 0};
    for (size_t offset = 0; offset < READING_VALUE_BYTES; offset += sizeof(uint32_t)) {
        store_u32(room + offset, (uint32_t)seeded_next(&random));
    }
    return (struct bytes){room, READING_VALUE_BYTES};
}

struct readings *readings_create(uint64_t seed) {
    struct readings *readings = calloc(1, sizeof(*readings));
    assert(readings != NULL);
    simulation_start(&readings->simulation, seed);
    readings->table.window_seconds = READINGS_WINDOW_SECONDS;
    readings->table.gc_grace_seconds = READINGS_GRACE_SECONDS;
    return readings;
}

void readings_destroy(struct readings *readings) {
    simulation_end(&readings->simulation);
    free(readings);
}

int readings_set_up(void **state) {
    struct readings *readings = readings_create(1);
    *state = readings;
    return simulation_open(&readings->simulation) != STATUS_OK ||
           readings_truncate(readings) != STATUS_OK;
}

int readings_tear_down(void **state) {
    readings_destroy(*state);
    return 0;
}

enum status readings_use_one_segment(struct readings *readings) {
    simulation_kill(&readings->simulation);
    readings->simulation.options.log_segment_bytes = (size_t)1 << 20;
    return simulation_open(&readings->simulation);
}

enum status readings_truncate(struct readings *readings) {
    struct simulation *simulation = &readings->simulation;
    struct table_settings table = readings->table;
    table.storage_id = engine_new_storage_id(simulation->engine);

    struct awaited awaited;
    struct bytes catalog = {(const uint8_t *)&table.storage_id, sizeof(table.storage_id)};
    enum status status = engine_change_schema(simulation->engine, catalog, &table, 1,
                                              awaited_start(&awaited), &simulation->error);
    if (status != STATUS_OK) {
        return status;
    }
    readings->table = table;
    return simulation_await(simulation, &awaited);
}

static void add_rows(struct readings *readings, struct batch batch, struct stamp stamp) {
    struct encoded_number station;
    struct encoded_number key;
    struct encoded_number end;
    uint8_t value[READING_VALUE_BYTES];
    for (unsigned index = 0; index < (batch.is_deletion ? 1 : batch.count); index++) {
        unsigned number = batch.first + index;
        struct cell cell = {.stamp = stamp,
                            .column_id = COLUMN_FIRST_USER,
                            .value = make_value(batch.station, number, value)};
        struct row row = {ROW_REGULAR, encode_number(number, &key), &cell, 1};
        if (batch.is_deletion) {
            row.kind = ROW_RANGE_DELETION;
            cell = (struct cell){.stamp = stamp,
                                 .column_id = COLUMN_DELETION,
                                 .kind = CELL_TOMBSTONE,
                                 .value = encode_number(number + batch.count, &end)};
        }
        if (batch.is_deletion && batch.count == UINT_MAX) {
            row = (struct row){ROW_HEAD, {0}, &cell, 1};
            cell.value = (struct bytes){0};
        }
        engine_write_row(readings->simulation.engine, readings->table.storage_id,
                         encode_number(batch.station, &station), &row);
    }
}

enum status readings_write(struct readings *readings, struct batch batch) {
    struct simulation *simulation = &readings->simulation;
    int64_t now_seconds = simulation->wall_seconds;
    struct stamp stamp = {batch.timestamp, EXPIRY_NEVER, batch.ttl_seconds};
    if (batch.timestamp == 0) {
        stamp.timestamp = now_seconds * MICROSECONDS_PER_SECOND;
    }
    if (batch.ttl_seconds > 0 || batch.is_deletion) {
        stamp.expiry_seconds = now_seconds + batch.ttl_seconds;
    }

    add_rows(readings, batch, stamp);
    return simulation_commit(simulation);
}

static enum status count_rows(struct simulation *simulation, struct batch batch,
                              unsigned *count_out) {
    uint8_t room[READING_VALUE_BYTES];
    for (unsigned lowest = batch.first;; ++*count_out) {
        const struct row *row;
        enum status status = reader_next_row(simulation->reader, &row, &simulation->error);
        if (status != STATUS_OK || row == NULL) {
            return status;
        }

        unsigned number = load_u32(row->clustering.data + 1);
        assert(number >= lowest && number - batch.first < batch.count && row->cell_count == 1);
        assert(bytes_equal(row->cells[0].value, make_value(batch.station, number, room)));
        lowest = number + 1;
    }
}

enum status readings_read(struct readings *readings, struct batch batch, unsigned *count_out) {
    struct simulation *simulation = &readings->simulation;
    struct encoded_number station;
    struct encoded_number start;
    struct encoded_number end;
    struct slice slice = {encode_number(batch.first, &start),
                          encode_number(batch.first + batch.count, &end)};
    struct snapshot snapshot = engine_snapshot(simulation->engine, readings->table.storage_id);
    reader_begin(simulation->reader, snapshot,
                 &(struct read_options){.now_seconds = simulation->wall_seconds});

    *count_out = 0;
    struct partition_key key = partition_key_of(encode_number(batch.station, &station));
    enum status status = reader_open_partition(simulation->reader, key, &simulation->error);
    if (status == STATUS_OK) {
        status = reader_open_slice(simulation->reader, slice, false, &simulation->error);
    }
    if (status == STATUS_OK) {
        status = count_rows(simulation, batch, count_out);
    }
    reader_end(simulation->reader);
    snapshot_release(&snapshot);
    return status;
}

enum status readings_find_newest(struct readings *readings, unsigned station,
                                 unsigned *number_out) {
    struct simulation *simulation = &readings->simulation;
    struct snapshot snapshot = engine_snapshot(simulation->engine, readings->table.storage_id);
    reader_begin(simulation->reader, snapshot,
                 &(struct read_options){.now_seconds = simulation->wall_seconds});

    struct encoded_number room;
    const struct row *row = NULL;
    struct partition_key key = partition_key_of(encode_number(station, &room));
    enum status status = reader_open_partition(simulation->reader, key, &simulation->error);
    if (status == STATUS_OK) {
        status = reader_open_slice(simulation->reader, SLICE_ALL, true, &simulation->error);
    }
    if (status == STATUS_OK) {
        status = reader_next_row(simulation->reader, &row, &simulation->error);
    }
    *number_out = row != NULL ? load_u32(row->clustering.data + 1) : UINT_MAX;
    reader_end(simulation->reader);
    snapshot_release(&snapshot);
    return status;
}

int readings_count(struct readings *readings, unsigned station) {
    unsigned count;
    struct batch all = {.station = station, .count = UINT_MAX};
    return readings_read(readings, all, &count) == STATUS_OK ? (int)count : -1;
}

void readings_wait(struct readings *readings, int64_t seconds) {
    for (; seconds > 0; seconds--) {
        simulation_pass_time(&readings->simulation, 1);
        simulation_settle(&readings->simulation);
    }
}

struct table_usage readings_usage(const struct readings *readings) {
    return engine_table_usage(readings->simulation.engine, readings->table.storage_id);
}
