/*
 * The catalog. A number is a varint, `bytes` is a number and that many bytes, a name is `bytes`
 * that end with their only NUL, and `X*` is a number and that many of X.
 *
 *   catalog    magic "SCAT", format version, host id (16), schema version (16),
 *              datacenter name, rack name, cluster name, (keyspace as bytes, (table as bytes)*)*
 *   keyspace   name, kind, durable writes, replication factor, replication as bytes, type*
 *   table      keyspace name, name, id (16), storage id, window seconds, next column id,
 *              column*, dropped column*, index*, option*, additions
 *   additions  for each dropped column its last lost timestamp; for each index its options as bytes
 *   column     name, kind, descending, id, type
 *   dropped    column, the time of the drop in microseconds
 *   index      name, column name, target
 *   option     its number, value as bytes; only those that differ from their defaults
 *   type       kind; then, unless it is a scalar: multi-cell, [name], (type, [field name])*
 *              where the parts in brackets are a user type's; a vector ends with its dimension
 *
 * Version 1 has no names of the node and no additions. A table that it stored stays without them.
 *
 * The manifest that holds the catalog checksums it. A table spells out the user types that it uses,
 * so it stands alone and keeps its encoding from one catalog to the next. Every table and keyspace
 * in memory is made by decoding, even a new one: what runs is exactly what a restart will load.
 */
#include "row/row.h"
#include "types/schema.h"
#include "types/value_key.h"

#include <bsd/string.h>
#include <stdlib.h>

enum {
    CATALOG_MAGIC = 0x53434154,
    CATALOG_FORMAT_VERSION = 2,
};

/* Encoding */

static void append_name(struct buffer *out, const char *name) {
    buffer_append_sized(out, (struct bytes){(const uint8_t *)name, strlen(name) + 1});
}

static void append_type(struct buffer *out, const struct type *type) {
    buffer_append_varint(out, type->kind);
    if (type_is_scalar(type)) {
        return;
    }

    buffer_append_varint(out, type->is_multi_cell);
    if (type->kind == TYPE_USER) {
        append_name(out, type->name);
    }

    buffer_append_varint(out, type->parameter_count);
    for (size_t index = 0; index < type->parameter_count; index++) {
        append_type(out, type->parameters[index]);
        if (type->kind == TYPE_USER) {
            append_name(out, type->field_names[index]);
        }
    }
    if (type->kind == TYPE_VECTOR) {
        buffer_append_varint(out, type->dimension);
    }
}

static void append_column(struct buffer *out, const struct column *column) {
    append_name(out, column->name);
    buffer_append_varint(out, column->kind);
    buffer_append_varint(out, column->descending);
    buffer_append_varint(out, column->id);
    append_type(out, column->type);
}

static void append_options(struct buffer *out, const struct table *table) {
    size_t count = 0;
    for (int option = 0; option < TABLE_OPTION_COUNT; option++) {
        count += !table_option_is_default(table, option);
    }

    buffer_append_varint(out, count);
    for (int option = 0; option < TABLE_OPTION_COUNT; option++) {
        if (!table_option_is_default(table, option)) {
            buffer_append_varint(out, (uint64_t)option);
            buffer_append_sized(out, table->options[option]);
        }
    }
}

static void append_additions(struct buffer *out, const struct table *table) {
    for (size_t index = 0; index < table->settings.drop_count; index++) {
        buffer_append_signed(out, table->dropped_columns[index].last_lost_timestamp);
    }
    for (size_t index = 0; index < table->index_count; index++) {
        buffer_append_sized(out, table->indexes[index].options);
    }
}

static void append_table(struct buffer *out, const struct table *table) {
    append_name(out, table->keyspace);
    append_name(out, table->name);
    buffer_append(out, table->id, UUID_BYTES);
    buffer_append_varint(out, table->settings.storage_id);
    buffer_append_varint(out, (uint64_t)table->settings.window_seconds);
    buffer_append_varint(out, table->next_column_id);

    buffer_append_varint(out, table->column_count);
    for (size_t index = 0; index < table->column_count; index++) {
        append_column(out, &table->columns[index]);
    }

    buffer_append_varint(out, table->settings.drop_count);
    for (size_t index = 0; index < table->settings.drop_count; index++) {
        append_column(out, &table->dropped_columns[index].column);
        buffer_append_varint(out, (uint64_t)table->dropped_columns[index].dropped_microseconds);
    }

    buffer_append_varint(out, table->index_count);
    for (size_t index = 0; index < table->index_count; index++) {
        append_name(out, table->indexes[index].name);
        append_name(out, table->indexes[index].column_name);
        buffer_append_varint(out, table->indexes[index].target);
    }
    append_options(out, table);
    append_additions(out, table);
}

static void append_keyspace(struct buffer *out, const struct keyspace *keyspace) {
    append_name(out, keyspace->name);
    buffer_append_varint(out, keyspace->kind);
    buffer_append_varint(out, keyspace->durable_writes);
    buffer_append_varint(out, keyspace->replication_factor);
    buffer_append_sized(out, keyspace->replication);

    buffer_append_varint(out, keyspace->type_count);
    for (size_t index = 0; index < keyspace->type_count; index++) {
        append_type(out, keyspace->types[index]);
    }
}

static bool is_stored(const struct keyspace *keyspace) {
    return keyspace->kind == KEYSPACE_USER || keyspace->kind == KEYSPACE_REPLICATED;
}

void schema_encode(const struct schema *schema, struct buffer *catalog) {
    buffer_append_u32(catalog, CATALOG_MAGIC);
    buffer_append_varint(catalog, CATALOG_FORMAT_VERSION);
    buffer_append(catalog, schema->host_id, UUID_BYTES);
    buffer_append(catalog, schema->version, UUID_BYTES);
    append_name(catalog, schema->node.datacenter);
    append_name(catalog, schema->node.rack);
    append_name(catalog, schema->node.cluster);

    size_t count = 0;
    for (size_t index = 0; index < schema->keyspace_count; index++) {
        count += is_stored(schema->keyspaces[index]);
    }

    buffer_append_varint(catalog, count);
    for (size_t index = 0; index < schema->keyspace_count; index++) {
        const struct keyspace *keyspace = schema->keyspaces[index];
        size_t table_count = keyspace->kind == KEYSPACE_USER ? keyspace->table_count : 0;
        if (is_stored(keyspace)) {
            buffer_append_sized(catalog, keyspace->encoded);
            buffer_append_varint(catalog, table_count);
            for (size_t table = 0; table < table_count; table++) {
                buffer_append_sized(catalog, keyspace->tables[table]->encoded);
            }
        }
    }
}

/* Decoding */

/* After a failure every count reads as 0, every name as empty and every type as a blob. */
struct decoder {
    struct byte_reader reader;
    bool out_of_memory;
    struct arena *arena;
    const char *keyspace;
};

static void *allocate(struct decoder *decoder, size_t count, size_t item_bytes) {
    void *memory = arena_allocate_zeroed(decoder->arena, count, item_bytes);
    if (memory == NULL) {
        decoder->out_of_memory = true;
        byte_reader_fail(&decoder->reader);
    }
    return memory;
}

/* Reads a count, and makes an array of that many. */
static void *take_array(struct decoder *decoder, size_t item_bytes, size_t *count_out) {
    size_t count = byte_reader_take_count(&decoder->reader);
    void *items = allocate(decoder, count, item_bytes);
    *count_out = items == NULL ? 0 : count;
    return items;
}

static uint32_t take_number(struct decoder *decoder, uint32_t highest) {
    uint64_t number = byte_reader_take_varint(&decoder->reader);
    if (number > highest) {
        byte_reader_fail(&decoder->reader);
        return 0;
    }
    return (uint32_t)number;
}

static const char *take_name(struct decoder *decoder) {
    struct bytes name = byte_reader_take_sized(&decoder->reader);
    if (name.length == 0 || strnlen((const char *)name.data, name.length) != name.length - 1) {
        byte_reader_fail(&decoder->reader);
        return "";
    }
    return (const char *)name.data;
}

static struct bytes take_value(struct decoder *decoder, const struct type *type) {
    struct error ignored;
    struct bytes value = byte_reader_take_sized(&decoder->reader);
    if (value_validate(type, value, &ignored) != STATUS_OK) {
        byte_reader_fail(&decoder->reader);
    }
    return value;
}

static bool has_right_parameter_count(const struct type *type) {
    if (type_is_collection(type)) {
        return type->parameter_count == (type->kind == TYPE_MAP ? 2 : 1);
    }
    return type->kind == TYPE_VECTOR ? type->parameter_count == 1 && type->dimension > 0
                                     : type->parameter_count > 0;
}

static const struct type *take_type(struct decoder *decoder, unsigned depth) {
    unsigned kind = take_number(decoder, TYPE_VECTOR);
    if ((kind != TYPE_USER && type_kind_name(kind) == NULL) || depth > TYPE_MAX_DEPTH) {
        byte_reader_fail(&decoder->reader);
        return TYPE_SCALAR(TYPE_BLOB);
    }
    if (kind < TYPE_SCALAR_END) {
        return TYPE_SCALAR(kind);
    }

    struct type type = {.kind = kind, .is_multi_cell = take_number(decoder, 1)};
    if (kind == TYPE_USER) {
        type.keyspace = decoder->keyspace;
        type.name = take_name(decoder);
    }

    const struct type **parameters = take_array(decoder, sizeof(void *), &type.parameter_count);
    const char **field_names = allocate(decoder, type.parameter_count, sizeof(char *));
    for (size_t index = 0; index < type.parameter_count && field_names != NULL; index++) {
        parameters[index] = take_type(decoder, depth + 1);
        field_names[index] = kind == TYPE_USER ? take_name(decoder) : NULL;
    }
    type.dimension = kind == TYPE_VECTOR ? take_number(decoder, INT32_MAX) : 0;
    type.parameters = parameters;
    type.field_names = field_names;

    struct type *copy = allocate(decoder, 1, sizeof(*copy));
    if (copy == NULL || decoder->reader.failed || !has_right_parameter_count(&type)) {
        byte_reader_fail(&decoder->reader);
        return TYPE_SCALAR(TYPE_BLOB);
    }
    *copy = type;
    return copy;
}

static void take_column(struct decoder *decoder, const struct table *table, struct column *column) {
    column->name = take_name(decoder);
    column->kind = take_number(decoder, COLUMN_KIND_REGULAR);
    column->descending = take_number(decoder, 1);
    column->id = take_number(decoder, table->next_column_id - 1);
    column->type = take_type(decoder, 1);
}

static void take_columns(struct decoder *decoder, struct table *table) {
    struct column *columns = take_array(decoder, sizeof(*columns), &table->column_count);
    for (uint32_t index = 0; index < table->column_count; index++) {
        take_column(decoder, table, &columns[index]);
        columns[index].index = index;
    }

    const struct column **by_id = allocate(decoder, table->next_column_id, sizeof(void *));
    if (decoder->reader.failed) {
        return;
    }
    qsort(columns, table->column_count, sizeof(*columns), column_compare);

    uint32_t counts[COLUMN_KIND_REGULAR + 1] = {0};
    for (uint32_t index = 0; index < table->column_count; index++) {
        struct column *column = &columns[index];
        column->index = index;
        column->position = counts[column->kind]++;
        by_id[column->id] = column_is_key(column) ? NULL : column;
        table->is_counter |= column->type->kind == TYPE_COUNTER;
        table->needs_key_spelling |=
            column->kind == COLUMN_KIND_CLUSTERING && !value_key_is_reversible(column->type);
    }

    table->columns = columns;
    table->columns_by_id = by_id;
    table->partition_count = counts[COLUMN_KIND_PARTITION];
    table->clustering_count = counts[COLUMN_KIND_CLUSTERING];
    table->static_count = counts[COLUMN_KIND_STATIC];
}

static struct dropped_column *take_dropped_columns(struct decoder *decoder, struct table *table) {
    struct dropped_column *dropped =
        take_array(decoder, sizeof(*dropped), &table->settings.drop_count);
    for (size_t index = 0; index < table->settings.drop_count; index++) {
        take_column(decoder, table, &dropped[index].column);
        dropped[index].dropped_microseconds = (int64_t)byte_reader_take_varint(&decoder->reader);
        dropped[index].last_lost_timestamp = DROPPED_FOR_GOOD;
        table->is_counter |= dropped[index].column.type->kind == TYPE_COUNTER;
    }

    table->dropped_columns = dropped;
    return dropped;
}

static void derive_drops(struct decoder *decoder, struct table *table) {
    struct column_drop *drops = allocate(decoder, table->settings.drop_count, sizeof(*drops));
    for (size_t index = 0; drops != NULL && index < table->settings.drop_count; index++) {
        const struct dropped_column *dropped = &table->dropped_columns[index];
        bool is_back = table->columns_by_id[dropped->column.id] != NULL;
        drops[index] = (struct column_drop){.column_id = dropped->column.id,
                                            .timestamp = is_back ? dropped->last_lost_timestamp
                                                                 : DROPPED_FOR_GOOD,
                                            .last_lost_timestamp = dropped->last_lost_timestamp};
    }
    table->settings.drops = drops;
}

static void derive_hints(struct decoder *decoder, struct table *table) {
    uint8_t *hints = allocate(decoder, table->next_column_id, sizeof(*hints));
    size_t count = 0;
    for (size_t index = 0; hints != NULL && index < table->column_count; index++) {
        const struct column *column = &table->columns[index];
        if (column->kind >= COLUMN_KIND_STATIC && type_hint(column->type) != HINT_BYTES) {
            hints[column->id] = (uint8_t)type_hint(column->type);
            count = column->id < count ? count : column->id + 1;
        }
    }
    table->settings.hints = (struct bytes){hints, count};
}

static int compare_indexes(const void *left, const void *right) {
    return strcmp(((const struct table_index *)left)->name,
                  ((const struct table_index *)right)->name);
}

static struct table_index *take_indexes(struct decoder *decoder, struct table *table) {
    struct table_index *indexes = take_array(decoder, sizeof(*indexes), &table->index_count);
    for (size_t index = 0; index < table->index_count; index++) {
        indexes[index].name = take_name(decoder);
        indexes[index].column_name = take_name(decoder);
        indexes[index].target = take_number(decoder, INDEX_TARGET_FULL);
    }
    table->indexes = indexes;
    return indexes;
}

static void take_additions(struct decoder *decoder, const struct table *table,
                           struct dropped_column *dropped, struct table_index *indexes) {
    for (size_t index = 0; index < table->settings.drop_count; index++) {
        dropped[index].last_lost_timestamp = byte_reader_take_signed(&decoder->reader);
    }

    for (size_t index = 0; index < table->index_count; index++) {
        struct error ignored;
        struct bytes options = byte_reader_take_sized(&decoder->reader);
        if (options.length > 0 && value_validate(&type_text_map, options, &ignored) != STATUS_OK) {
            byte_reader_fail(&decoder->reader);
        }
        indexes[index].options = options;
    }
}

static void take_id(struct byte_reader *reader, uint8_t id[UUID_BYTES]) {
    bytes_copy_to(id, byte_reader_take(reader, UUID_BYTES));
}

static void take_table(struct decoder *decoder, struct table *table) {
    table->keyspace = take_name(decoder);
    decoder->keyspace = table->keyspace;
    table->name = take_name(decoder);
    take_id(&decoder->reader, table->id);
    table->settings.storage_id = byte_reader_take_varint(&decoder->reader);
    table->settings.window_seconds = (int64_t)byte_reader_take_varint(&decoder->reader);
    table->next_column_id = take_number(decoder, TABLE_MAX_COLUMN_IDS);
    if (table->next_column_id == 0) {
        byte_reader_fail(&decoder->reader);
    }

    take_columns(decoder, table);
    struct dropped_column *dropped = take_dropped_columns(decoder, table);
    struct table_index *indexes = take_indexes(decoder, table);
    for (size_t count = byte_reader_take_count(&decoder->reader); count > 0; count--) {
        unsigned option = take_number(decoder, TABLE_OPTION_COUNT - 1);
        table->options[option] = take_value(decoder, table_options[option].type);
    }
    if (decoder->reader.remaining_bytes > 0) {
        take_additions(decoder, table, dropped, indexes);
    }
    if (decoder->reader.failed) {
        return;
    }

    qsort(indexes, table->index_count, sizeof(*indexes), compare_indexes);
    derive_hints(decoder, table);
    derive_drops(decoder, table);
    table->is_system = table->settings.storage_id == 0;
    table->default_ttl_seconds =
        (uint32_t)value_to_integer(table_option(table, TABLE_OPTION_DEFAULT_TIME_TO_LIVE));
    table->settings.gc_grace_seconds =
        value_to_integer(table_option(table, TABLE_OPTION_GC_GRACE_SECONDS));
}

static void take_keyspace(struct decoder *decoder, struct keyspace *keyspace) {
    keyspace->name = take_name(decoder);
    decoder->keyspace = keyspace->name;
    keyspace->kind = take_number(decoder, KEYSPACE_REPLICATED);
    keyspace->durable_writes = take_number(decoder, 1);
    keyspace->replication_factor = take_number(decoder, UINT32_MAX);
    keyspace->replication = take_value(decoder, &type_text_map);

    const struct type **types = take_array(decoder, sizeof(void *), &keyspace->type_count);
    for (size_t index = 0; index < keyspace->type_count; index++) {
        types[index] = take_type(decoder, 1);
        if (types[index]->kind != TYPE_USER) {
            byte_reader_fail(&decoder->reader);
        }
    }
    keyspace->types = types;
}

/* A zeroed structure, followed by a copy of its encoding for its names and values to point into. */
static void *allocate_with_encoding(size_t size_bytes, struct bytes *encoded) {
    uint8_t *memory = calloc(1, size_bytes + encoded->length);
    if (memory != NULL) {
        bytes_copy_to(memory + size_bytes, *encoded);
        encoded->data = memory + size_bytes;
    }
    return memory;
}

static enum status decoder_status(const struct decoder *decoder) {
    if (decoder->out_of_memory) {
        return STATUS_NO_MEMORY;
    }
    return decoder->reader.failed || decoder->reader.remaining_bytes > 0 ? STATUS_CORRUPT
                                                                         : STATUS_OK;
}

/* Like the next: NULL on failure, for which *status_out gives the reason. */
static const struct table *decode_table(struct bytes encoded, enum status *status_out) {
    struct table *table = allocate_with_encoding(sizeof(*table), &encoded);
    *status_out = STATUS_NO_MEMORY;
    if (table == NULL) {
        return NULL;
    }

    atomic_init(&table->references, 1);
    table->encoded = encoded;
    struct decoder decoder = {.reader = byte_reader_of(encoded), .arena = &table->arena};
    take_table(&decoder, table);

    *status_out = decoder_status(&decoder);
    if (*status_out != STATUS_OK) {
        table_release(table);
        return NULL;
    }
    return table;
}

static const struct keyspace *decode_keyspace(struct bytes encoded,
                                              const struct table *const *tables, size_t table_count,
                                              enum status *status_out) {
    struct keyspace *keyspace = allocate_with_encoding(sizeof(*keyspace), &encoded);
    *status_out = STATUS_NO_MEMORY;
    if (keyspace == NULL) {
        return NULL;
    }

    atomic_init(&keyspace->references, 1);
    keyspace->encoded = encoded;
    struct decoder decoder = {.reader = byte_reader_of(encoded), .arena = &keyspace->arena};
    take_keyspace(&decoder, keyspace);

    const struct table **shared = allocate(&decoder, table_count, sizeof(void *));
    for (; shared != NULL && keyspace->table_count < table_count; keyspace->table_count++) {
        shared[keyspace->table_count] = table_retain(tables[keyspace->table_count]);
    }
    keyspace->tables = shared;

    *status_out = decoder_status(&decoder);
    if (*status_out != STATUS_OK) {
        keyspace_release(keyspace);
        return NULL;
    }
    return keyspace;
}

const struct table *table_create(const struct table *draft) {
    struct buffer encoded = {0};
    append_table(&encoded, draft);

    enum status status;
    const struct table *table =
        encoded.failed ? NULL : decode_table(buffer_bytes(&encoded), &status);
    buffer_free(&encoded);
    return table;
}

const struct keyspace *keyspace_create(const struct keyspace *draft) {
    struct buffer encoded = {0};
    append_keyspace(&encoded, draft);

    enum status status;
    const struct keyspace *keyspace =
        encoded.failed
            ? NULL
            : decode_keyspace(buffer_bytes(&encoded), draft->tables, draft->table_count, &status);
    buffer_free(&encoded);
    return keyspace;
}

static bool is_sound_column(const struct column *column) {
    return column_is_key(column) ? !column->type->is_multi_cell : column->id >= COLUMN_FIRST_USER;
}

/* What DDL guarantees of a table, and the statements rely on. */
static bool is_sound_table(const struct table *table, const char *keyspace) {
    bool is_sound = strcmp(table->keyspace, keyspace) == 0 && !table->is_system &&
                    table->partition_count > 0 && table->settings.window_seconds >= 0;
    for (size_t index = 0; index < table->column_count; index++) {
        is_sound &= is_sound_column(&table->columns[index]);
    }
    for (size_t index = 0; index < table->index_count; index++) {
        is_sound &= table_find_column(table, table->indexes[index].column_name) != NULL;
    }
    return is_sound;
}

static bool is_sound_keyspace(const struct keyspace *keyspace) {
    bool is_sound = keyspace->kind == KEYSPACE_USER ||
                    (keyspace->kind == KEYSPACE_REPLICATED && keyspace->table_count == 0);
    for (size_t index = 0; index < keyspace->table_count; index++) {
        is_sound &= is_sound_table(keyspace->tables[index], keyspace->name);
    }
    return is_sound;
}

/* Adds the next keyspace of the catalog to *schema, which it replaces. */
static enum status add_keyspace(struct byte_reader *reader, const struct schema **schema) {
    struct bytes encoded = byte_reader_take_sized(reader);
    size_t count = byte_reader_take_count(reader);
    const struct table **tables = calloc(count + 1, sizeof(void *));
    if (tables == NULL) {
        return STATUS_NO_MEMORY;
    }

    enum status status = STATUS_OK;
    for (size_t index = 0; index < count && status == STATUS_OK; index++) {
        tables[index] = decode_table(byte_reader_take_sized(reader), &status);
    }

    const struct keyspace *keyspace =
        status == STATUS_OK ? decode_keyspace(encoded, tables, count, &status) : NULL;
    if (keyspace != NULL && !is_sound_keyspace(keyspace)) {
        status = STATUS_CORRUPT;
    } else if (keyspace != NULL) {
        status = schema_add_keyspace(schema, keyspace) ? STATUS_OK : STATUS_NO_MEMORY;
    }

    keyspace_release(keyspace);
    for (size_t index = 0; index < count; index++) {
        table_release(tables[index]);
    }
    free(tables);
    return status;
}

static void take_node_name(struct byte_reader *reader, char name[NODE_NAME_BYTES]) {
    struct decoder decoder = {.reader = *reader};
    if (strlcpy(name, take_name(&decoder), NODE_NAME_BYTES) >= NODE_NAME_BYTES) {
        byte_reader_fail(&decoder.reader);
    }
    *reader = decoder.reader;
}

enum status schema_decode(struct bytes catalog, const struct schema **schema_out,
                          struct error *error) {
    struct byte_reader reader = byte_reader_of(catalog);
    uint64_t version =
        byte_reader_take_u32(&reader) == CATALOG_MAGIC ? byte_reader_take_varint(&reader) : 0;
    if (version == 0 || version > CATALOG_FORMAT_VERSION) {
        return error_set(error, STATUS_CORRUPT,
                         "the schema catalog is not of format version 1 to %d: use the release of "
                         "stationdb that wrote it",
                         CATALOG_FORMAT_VERSION);
    }

    struct schema draft = {.node = NODE_NAMES_DEFAULT};
    take_id(&reader, draft.host_id);
    take_id(&reader, draft.version);
    if (version > 1) {
        take_node_name(&reader, draft.node.datacenter);
        take_node_name(&reader, draft.node.rack);
        take_node_name(&reader, draft.node.cluster);
    }

    const struct schema *schema = schema_create(&draft);
    enum status status = schema == NULL ? STATUS_NO_MEMORY : STATUS_OK;
    for (size_t count = byte_reader_take_count(&reader); count > 0 && status == STATUS_OK;
         count--) {
        status = add_keyspace(&reader, &schema);
    }

    if (status == STATUS_OK && !reader.failed && reader.remaining_bytes == 0) {
        *schema_out = schema;
        return STATUS_OK;
    }

    schema_release(schema);
    if (status == STATUS_NO_MEMORY) {
        return error_no_memory(error);
    }
    return error_set(error, STATUS_CORRUPT, "the schema catalog is damaged before byte %zu",
                     catalog.length - reader.remaining_bytes);
}
