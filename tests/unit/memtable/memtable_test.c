/* Orders of events between the memtable's writer and its readers, played out on one thread. */
#include "memtable/sorted_view.h"
#include "tests/support/testing.h"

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

static struct slot *slot_of(const struct memtable *memtable, const struct partition *partition) {
    struct slot *slot = memtable->slots;
    while (slot->partition != partition) {
        slot++;
    }
    return slot;
}

static bool scan_finds(struct memtable *memtable, const struct partition *partition) {
    struct error error;
    struct sorted_view *view;
    assert_ok(sorted_view_of_partitions(memtable, SORTING_SHARED, &view, &error));

    bool is_found = false;
    for (size_t index = 0; index < view->count; index++) {
        is_found |= view->items[index] == partition;
    }
    sorted_view_release(memtable, view);
    return is_found;
}

static void a_view_made_during_writes_hides_no_partition_from_a_later_scan(void **state) {
    (void)state;
    struct memtable *memtable = memtable_create(NULL, 0);
    struct partition *first = add_partition(memtable, "first");
    struct partition *second = add_partition(memtable, "second");

    /* One scan began before both, passed the first's slot too early, and met the second. */
    struct slot *slot = slot_of(memtable, first);
    slot->partition = NULL;
    memtable->partition_count = 0;
    assert_true(scan_finds(memtable, second));

    /* Another took its count between the two writes, and must see the first. */
    slot->partition = first;
    memtable->partition_count = 1;
    assert_true(scan_finds(memtable, first));
    memtable_destroy(memtable);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_view_made_during_writes_hides_no_partition_from_a_later_scan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
