/* Data that is wrong behind a good checksum, as a faulty writer would leave it, gets an error. */
#include "sstable/block_builder.h"
#include "sstable/layout.h"
#include "sstable/sstable_cursor.h"
#include "sstable/writer.h"
#include "tests/support/database.h"
#include "tests/support/testing.h"
#include "types/schema.h"

enum {
    KEY_COUNT = 3
};

static void expect_static_refused(struct bytes path, struct bytes value, const char *query) {
    struct database *database = database_take();
    const struct schema *schema;
    assert_ok(schema_decode(engine_catalog(database->simulation.engine), &schema,
                            &database->simulation.error));
    const struct table *table = keyspace_find_table(schema_find_keyspace(schema, "k"), "series");
    uint64_t storage_id = table->settings.storage_id;
    uint32_t column_id = table_find_column(table, "s")->id;
    schema_release(schema);

    struct cell cell = {{1, EXPIRY_NEVER, 0}, column_id, CELL_VALUE, path, value};
    uint64_t ticket;
    engine_write_row(database->simulation.engine, storage_id, bytes_of_text("four"),
                     &(struct row){ROW_HEAD, {0}, &cell, 1});
    assert_ok(engine_end_write(database->simulation.engine, &ticket, &database->simulation.error));
    simulation_settle(&database->simulation);

    struct request request = database_query(bytes_of_text(query));
    struct response response;
    database->is_damaged = true;
    assert_false(database_run(database, &request, &response));
    assert_mentions(database->error.error.message, "column s in k.series is not of its type");
}

static void test_a_cell_that_does_not_fit_its_column(void **state) {
    (void)state;
    struct bytes none = {0};
    struct bytes too_long = bytes_of_text("far more bytes than any number has");
    expect_static_refused(none, too_long, "SELECT * FROM series WHERE s > 0 ALLOW FILTERING");
    expect_static_refused(none, too_long, "SELECT max(s) FROM series");
    expect_static_refused(bytes_of_text("path"), none, "SELECT * FROM series");
}

/* Writes three partitions in the order given. */
static enum status write_partitions(const char *const keys[KEY_COUNT], struct error *error) {
    struct seeded random = {1, 0};
    struct simulated_disk *disk = simulated_disk_create(&random);
    struct sstable_writer *writer = sstable_writer_create(
        &(struct sstable_writer_options){.filesystem = &disk->filesystem,
                                         .settings = &(struct table_settings){0},
                                         .number = 1,
                                         .block_bytes = FILE_PAGE_BYTES});
    struct cell marker = {{1, EXPIRY_NEVER, 0}, COLUMN_MARKER, CELL_VALUE, {0}, {0}};
    enum status status = STATUS_OK;
    for (size_t index = 0; index < KEY_COUNT && status == STATUS_OK; index++) {
        sstable_writer_begin_partition(writer, partition_key_of(bytes_of_text(keys[index])));
        status = sstable_writer_add_row(writer, &(struct row){ROW_REGULAR, {0}, &marker, 1}, error);
    }
    sstable_writer_destroy(writer);
    simulated_disk_destroy(disk);
    return status;
}

static void test_a_writer_refuses_partitions_out_of_order(void **state) {
    (void)state;
    struct error error;
    assert_ok(write_partitions((const char *[]){"a", "c", "b"}, &error)); /* The order of tokens. */
    assert_int_equal(write_partitions((const char *[]){"a", "b", "c"}, &error), STATUS_CORRUPT);
    assert_int_equal(write_partitions((const char *[]){"a", "a", "a"}, &error), STATUS_CORRUPT);
    assert_mentions(error.message, "out of order");
}

static struct extent append_frame(struct buffer *file, enum frame_kind kind,
                                  const struct buffer *numbers, const struct buffer *text) {
    size_t offset = file->length;
    frame_append(&(struct frame_packer){FRAME_LZ4, NULL}, (struct cache_key){1, offset}, kind,
                 (struct bytes[]){buffer_bytes(numbers), buffer_bytes(text)}, file);
    return (struct extent){offset, file->length - offset};
}

static struct extent append_parent(struct buffer *file, struct extent child) {
    struct index_builder index = {0};
    index_builder_add(&index, &(struct index_entry){.first.partition.bytes = bytes_of_text("a"),
                                                    .extent = child});
    struct extent extent = append_frame(file, FRAME_INDEX, &(struct buffer){0}, &index.encoded);
    index_builder_free(&index);
    return extent;
}

/* A file that no writer would make: one block, which holds the same partition three times. */
static struct sstable_summary forge_repeats(struct buffer *file) {
    static struct block_builder rows;
    struct value_encoder encoder = {0};
    struct block_facts facts;
    struct cell marker = {{1, EXPIRY_NEVER, 0}, COLUMN_MARKER, CELL_VALUE, {0}, {0}};
    for (size_t index = 0; index < KEY_COUNT; index++) {
        block_builder_add_partition(&rows, bytes_of_text("a"));
        assert_true(block_builder_add_row(&rows, &(struct row){ROW_REGULAR, {0}, &marker, 1}));
    }
    assert_true(block_builder_finish(&rows, &(struct table_settings){0}, &encoder, &facts));

    file_signature_store(buffer_extend(file, FILE_SIGNATURE_BYTES), SSTABLE_MAGIC);
    struct extent root = append_parent(
        file, append_parent(file, append_frame(file, FRAME_ROWS, &encoder.numbers, &encoder.text)));
    block_builder_free(&rows);
    value_encoder_free(&encoder);
    return (struct sstable_summary){.root_offset = (int64_t)root.offset,
                                    .root_bytes = (int64_t)root.length};
}

static void test_a_scan_of_a_repeated_partition_ends(void **state) {
    (void)state;
    struct error error;
    struct seeded random = {1, 0};
    struct simulated_disk *disk = simulated_disk_create(&random);
    struct buffer file = {0};
    struct sstable_summary summary = forge_repeats(&file);
    assert_ok(file_write_whole(&disk->filesystem, file_family_path(&sstable_files, 1).text,
                               buffer_bytes(&file), &error));

    struct sstable_folder folder = {.filesystem = &disk->filesystem};
    struct sstable table = {.folder = &folder, .number = 1};
    struct block_loader loader = {0};
    struct sstable_cursor scan = {0};
    sstable_cursor_open(&scan, &table, &summary, &loader);
    struct cursor *cursor = &scan.cursor;
    assert_ok(cursor->operations->seek_partition(cursor, PARTITION_KEY_FIRST, &error));
    assert_int_equal(cursor->operations->next_partition(cursor, &error), STATUS_CORRUPT);
    assert_mentions(error.message, "out of order");

    sstable_cursor_close(&scan);
    sstable_cursor_free(&scan);
    block_loader_free(&loader);
    sstable_close(&table);
    buffer_free(&file);
    simulated_disk_destroy(disk);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_cell_that_does_not_fit_its_column),
        cmocka_unit_test(test_a_writer_refuses_partitions_out_of_order),
        cmocka_unit_test(test_a_scan_of_a_repeated_partition_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
