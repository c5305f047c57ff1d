/* Orders of events between the memtable's writer and its readers, played out on one thread. */
#include "memtable/memtable_cursor.h"
#include "tests/support/testing.h"

#include <stdio.h>

static struct partition *add_partition(struct memtable *memtable, const char *name) {
    struct cell marker = {.stamp.expiry_seconds = EXPIRY_NEVER, .column_id = COLUMN_MARKER};
    struct partition_key key = partition_key_of(bytes_of_text(name));
    struct buffer encoded = {0};
    mutation_append(&encoded, 1, key.bytes, &(struct row){ROW_REGULAR, {0}, &marker, 1});

    struct error error;
    struct byte_reader reader = byte_reader_of(buffer_bytes(&encoded));
    assert_ok(memtable_add(memtable, key, mutation_take(&reader).row, 0, &error));
    buffer_free(&encoded);
    return memtable_find_partition(memtable, key);
}

static size_t count_recent(const struct sorted_items *items) {
    return BUFFER_COUNT(&items->recent, void *);
}

static void add_numbered(struct memtable *memtable, unsigned first, unsigned count) {
    for (unsigned number = first; number < first + count; number++) {
        char name[16];
        snprintf(name, sizeof(name), "%u", number);
        assert_non_null(add_partition(memtable, name));
    }
}

static void expect_sorted(const void *const *partitions, size_t count) {
    for (size_t index = 1; index < count; index++) {
        assert_true(partition_key_compare(partition_key_in(partitions[index - 1]),
                                          partition_key_in(partitions[index])) < 0);
    }
}

static void a_scan_during_writes_sorts_only_the_new_partitions(void **state) {
    (void)state;
    struct memtable *memtable = memtable_create(NULL, 0);
    struct sorted_items items = {0};
    struct error error;
    add_numbered(memtable, 0, 20000);
    assert_int_equal(sorted_view_of_partitions(memtable, SORTING_BRIEF, &items, &error),
                     STATUS_WOULD_BLOCK);
    assert_ok(sorted_view_of_partitions(memtable, SORTING_SHARED, &items, &error));
    const struct sorted_view *first = items.view;

    add_numbered(memtable, 20000, 10);
    assert_ok(sorted_view_of_partitions(memtable, SORTING_BRIEF, &items, &error));
    assert_ptr_equal(items.view, first);
    assert_int_equal(count_recent(&items), 10);
    expect_sorted(BUFFER_ITEMS(&items.recent, const void *), 10);

    add_numbered(memtable, 20010, 990);
    assert_ok(sorted_view_of_partitions(memtable, SORTING_BRIEF, &items, &error));
    assert_int_equal(items.view->count, 21000);
    assert_int_equal(count_recent(&items), 0);
    expect_sorted(items.view->items, items.view->count);

    sorted_view_release(memtable, items.view);
    buffer_free(&items.recent);
    buffer_free(&items.scratch);
    memtable_destroy(memtable);
}

/* Merging them in pairs would build every prefix of the collection, and hand it out whole. */
static void appends_to_one_collection_are_each_handled_once(void **state) {
    enum {
        APPEND_COUNT = 100000,
        PIECE_COUNT = 1000,
    };
    (void)state;
    struct memtable *memtable = memtable_create(NULL, 0);
    struct partition_key key = partition_key_of(bytes_of_text("p"));
    struct buffer encoded = {0};
    struct error error;
    for (uint32_t index = 0; index < APPEND_COUNT; index++) {
        uint8_t path[sizeof(uint32_t)];
        store_u32(path, index * 7919 % APPEND_COUNT);
        struct cell cell = {.stamp.expiry_seconds = EXPIRY_NEVER,
                            .column_id = COLUMN_FIRST_USER,
                            .path = {path, sizeof(path)}};
        buffer_clear(&encoded);
        mutation_append(&encoded, 1, key.bytes, &(struct row){ROW_REGULAR, {0}, &cell, 1});
        struct byte_reader reader = byte_reader_of(buffer_bytes(&encoded));
        assert_ok(memtable_add(memtable, key, mutation_take(&reader).row, 0, &error));
    }

    struct memtable_cursor own = {0};
    struct cursor *cursor = &own.cursor;
    memtable_cursor_open(&own, memtable, (struct memtable_reading){0, SORTING_ONCE, PIECE_COUNT});
    assert_ok(cursor->operations->find_partition(cursor, key, &error));
    assert_ok(cursor->operations->open_slice(cursor, SLICE_ALL, false, &error));
    for (uint32_t count = 0; count < APPEND_COUNT;) {
        assert_ok(cursor->operations->read_cells(cursor, &error));
        assert_int_equal(cursor->row.row.cell_count, PIECE_COUNT);
        for (size_t index = 0; index < PIECE_COUNT; index++) {
            assert_int_equal(load_u32(cursor->row.row.cells[index].path.data), count++);
        }
        assert_int_equal(versions_count(&own.versions), APPEND_COUNT - count);
    }
    assert_false(cursor->has_more_cells);

    memtable_cursor_close(&own);
    memtable_cursor_free(&own);
    buffer_free(&encoded);
    memtable_destroy(memtable);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_during_writes_sorts_only_the_new_partitions),
        cmocka_unit_test(appends_to_one_collection_are_each_handled_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
