/* The schema in memory, and the catalog that stores it. */
#include "types/schema.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define BYTES(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

static const struct type point = {
    .kind = TYPE_USER,
    .is_multi_cell = true,
    .parameter_count = 2,
    .parameters = (const struct type *const[]){TYPE_SCALAR(TYPE_DOUBLE), &type_text_map},
    .keyspace = "site",
    .name = "point",
    .field_names = (const char *const[]){"height", "Tags"},
};

static const struct table *create_table(const char *name) {
    const struct column columns[] = {
        {.name = "where", .type = &point, .kind = COLUMN_KIND_REGULAR, .id = 4},
        {.name = "station", .type = TYPE_SCALAR(TYPE_TEXT), .kind = COLUMN_KIND_PARTITION},
        {.name = "day", .type = TYPE_SCALAR(TYPE_DATE), .kind = COLUMN_KIND_PARTITION},
        {.name = "amount", .type = TYPE_SCALAR(TYPE_INT), .kind = COLUMN_KIND_REGULAR, .id = 7},
        {.name = "owner", .type = TYPE_SCALAR(TYPE_TEXT), .kind = COLUMN_KIND_STATIC, .id = 6},
        {.name = "price",
         .type = TYPE_SCALAR(TYPE_DECIMAL),
         .kind = COLUMN_KIND_CLUSTERING,
         .descending = true},
    };
    const struct dropped_column dropped = {
        {.name = "old", .type = TYPE_SCALAR(TYPE_BLOB), .kind = COLUMN_KIND_REGULAR, .id = 5},
        -3,
        7};
    const struct table_index index = {"by_amount", "amount", INDEX_TARGET_SIMPLE, {0}};

    const struct table draft = {
        .keyspace = "site",
        .name = name,
        .id = {0xAB},
        .settings = {.storage_id = 300, .window_seconds = 3600, .drop_count = 1},
        .columns = columns,
        .column_count = ARRAY_LENGTH(columns),
        .dropped_columns = &dropped,
        .next_column_id = 8,
        .indexes = &index,
        .index_count = 1,
        .options[TABLE_OPTION_DEFAULT_TIME_TO_LIVE] = BYTES("\0\0\1\0"),
    };
    return table_create(&draft);
}

static const struct schema *create_schema(void) {
    const struct table *tables[] = {create_table("a"), create_table("c")};
    const struct type *types[] = {&point};
    struct keyspace draft = {.name = "site",
                             .replication = BYTES("\0\0\0\0"),
                             .replication_factor = 3,
                             .tables = tables,
                             .table_count = 2,
                             .types = types,
                             .type_count = 1};
    const struct keyspace *site = keyspace_create(&draft);
    draft.name = "built_in";
    draft.kind = KEYSPACE_SYSTEM;
    const struct keyspace *built_in = keyspace_create(&draft);

    const struct schema *schema = schema_create(&(struct schema){.host_id = {1}, .version = {2}});
    assert_true(schema_add_keyspace(&schema, site) && schema_add_keyspace(&schema, built_in));
    table_release(tables[0]);
    table_release(tables[1]);
    keyspace_release(site);
    keyspace_release(built_in);
    return schema;
}

static struct buffer create_catalog(void) {
    const struct schema *schema = create_schema();
    struct buffer catalog = {0};
    schema_encode(schema, &catalog);
    schema_release(schema);
    return catalog;
}

static void assert_table_is_as_drafted(const struct table *table) {
    static const char *const names[] = {"station", "day", "price", "owner", "amount", "where"};
    assert_int_equal(table->column_count, ARRAY_LENGTH(names));
    for (size_t index = 0; index < ARRAY_LENGTH(names); index++) {
        assert_string_equal(table->columns[index].name, names[index]);
    }

    assert_int_equal(table->partition_count, 2);
    assert_true(table_clustering_columns(table)->descending && table->needs_key_spelling);
    assert_string_equal(table->columns_by_id[4]->type->field_names[1], "Tags");
    assert_string_equal(type_name(table->columns_by_id[4]->type->parameters[1]).text,
                        "frozen<map<text, text>>");
    assert_null(table->columns_by_id[5]);
    assert_int_equal(table->settings.drops[0].column_id, 5);
    assert_int_equal(table_find_dropped_column(table, "old")->dropped_microseconds, -3);
    assert_non_null(table_find_index_on(table, "amount", INDEX_TARGET_SIMPLE, false));
    assert_int_equal(table->settings.drops[0].timestamp, DROPPED_FOR_GOOD);
    assert_int_equal(table->settings.drops[0].last_lost_timestamp, 7);

    assert_int_equal(table->id[0], 0xAB);
    assert_int_equal(table->settings.storage_id, 300);
    assert_int_equal(table->settings.window_seconds, 3600);
    assert_int_equal(table->settings.gc_grace_seconds, 864000);
    assert_int_equal(table->default_ttl_seconds, 256);
}

static void a_catalog_holds_all_but_the_system_keyspaces(void **state) {
    (void)state;
    struct buffer catalog = create_catalog();
    const struct schema *schema;
    struct error error;
    assert_int_equal(schema_decode(buffer_bytes(&catalog), &schema, &error), STATUS_OK);
    buffer_free(&catalog);

    assert_int_equal(schema->host_id[0], 1);
    assert_int_equal(schema->version[0], 2);
    assert_int_equal(schema->keyspace_count, 1);
    assert_int_equal(schema->keyspaces[0]->replication_factor, 3);
    assert_true(type_equal(keyspace_find_type(schema->keyspaces[0], "point"), &point));
    assert_table_is_as_drafted(schema_find_table(schema, "site", "c"));
    schema_release(schema);
}

static void a_damaged_catalog_is_refused_or_harmless(void **state) {
    (void)state;
    struct buffer catalog = create_catalog();
    const struct schema *schema;
    struct error error;
    for (size_t offset = 0; offset < catalog.length; offset++) {
        assert_int_equal(schema_decode((struct bytes){catalog.data, offset}, &schema, &error),
                         STATUS_CORRUPT);

        for (unsigned bit = 0; bit < 8; bit++) {
            catalog.data[offset] ^= 1U << bit;
            enum status status = schema_decode(buffer_bytes(&catalog), &schema, &error);
            assert_true(status == STATUS_OK || status == STATUS_CORRUPT);
            schema_release(status == STATUS_OK ? schema : NULL);
            catalog.data[offset] ^= 1U << bit;
        }
    }
    buffer_free(&catalog);
}

static void a_change_shares_what_it_leaves_alone(void **state) {
    (void)state;
    const struct schema *before = create_schema();
    const struct keyspace *site = schema_find_keyspace(before, "site");
    const struct table *added = create_table("b");
    const struct keyspace *larger = keyspace_with_table(site, "b", added);
    const struct keyspace *smaller = keyspace_with_table(larger, "a", NULL);
    const struct schema *after = schema_with_keyspace(before, "site", smaller, before->version);

    assert_null(schema_find_table(before, "site", "b"));
    assert_null(schema_find_table(after, "site", "a"));
    assert_ptr_equal(schema_find_table(after, "site", "b"), added);
    assert_ptr_equal(schema_find_table(after, "site", "c"), keyspace_find_table(site, "c"));

    keyspace_release(larger);
    keyspace_release(smaller);
    schema_release(before);
    schema_release(after);
    assert_table_is_as_drafted(added);
    table_release(added);
}

static void the_default_options_are_valid_values(void **state) {
    (void)state;
    struct error error;
    for (int option = 0; option < TABLE_OPTION_COUNT; option++) {
        const struct table_option_definition *definition = &table_options[option];
        assert_int_equal(value_validate(definition->type, definition->default_value, &error),
                         STATUS_OK);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_catalog_holds_all_but_the_system_keyspaces),
        cmocka_unit_test(a_damaged_catalog_is_refused_or_harmless),
        cmocka_unit_test(a_change_shares_what_it_leaves_alone),
        cmocka_unit_test(the_default_options_are_valid_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
