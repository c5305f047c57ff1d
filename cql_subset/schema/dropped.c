/*
 * The note that the engine stores with a dropped table. Numbers are varints.
 *
 *   the statement's id, its kind, its sender as sized text, a sized catalog (types/schema_codec.c)
 *
 * The catalog has one keyspace with one table, so each table can go or come back alone.
 */
#include "cql_subset/schema/dropped.h"

#include "base/log.h"

#include <inttypes.h>

const char *removal_kind_name(enum removal_kind kind) {
    static const char *const names[] = {[REMOVAL_DROP_KEYSPACE] = "DROP KEYSPACE",
                                        [REMOVAL_DROP_TABLE] = "DROP TABLE",
                                        [REMOVAL_TRUNCATE] = "TRUNCATE"};
    return names[kind];
}

/* Reading notes */

static enum status decode_note(struct removal *removal, struct error *error) {
    struct byte_reader reader = byte_reader_of(removal->dropped.note);
    removal->id = byte_reader_take_varint(&reader);
    uint64_t kind = byte_reader_take_varint(&reader);
    removal->sender = byte_reader_take_sized(&reader);

    const struct schema *schema = NULL;
    enum status status = schema_decode(byte_reader_take_sized(&reader), &schema, error);
    if (status != STATUS_OK) {
        return status;
    }

    if (kind > REMOVAL_TRUNCATE || schema->keyspace_count != 1 ||
        schema->keyspaces[0]->table_count != 1 ||
        schema->keyspaces[0]->tables[0]->settings.storage_id != removal->dropped.storage_id) {
        status = error_set(error, STATUS_CORRUPT, "it is malformed");
    } else {
        removal->kind = (enum removal_kind)kind;
        removal->keyspace = keyspace_retain(schema->keyspaces[0]);
        removal->table = removal->keyspace->tables[0];
    }
    schema_release(schema);
    return status;
}

enum status removals_list(const struct engine *engine, struct buffer *removals,
                          struct error *error) {
    struct removal removal = {0};
    while (kept_next_dropped(engine, &removal.dropped)) {
        enum status status = buffer_reserve(removals, sizeof(removal)) == NULL
                                 ? error_no_memory(error)
                                 : decode_note(&removal, error);
        if (status != STATUS_OK) {
            return error_wrap(error, status, "reading the record of a dropped table");
        }
        buffer_append(removals, &removal, sizeof(removal));
    }
    return STATUS_OK;
}

void removals_free(struct buffer *removals) {
    for (size_t index = 0; index < BUFFER_COUNT(removals, struct removal); index++) {
        keyspace_release(BUFFER_ITEMS(removals, struct removal)[index].keyspace);
    }
    buffer_free(removals);
}

/* Writing notes */

static bool needs_type(const struct table *table, const struct type *type) {
    for (size_t index = 0; index < table->column_count; index++) {
        if (type_contains_user_type(table->columns[index].type, type->name)) {
            return true;
        }
    }
    return false;
}

/* NULL when out of memory. */
static const struct keyspace *narrow_keyspace(const struct removal *removal, bool has_all_types) {
    struct buffer types = {0};
    for (size_t index = 0; index < removal->keyspace->type_count; index++) {
        if (has_all_types || needs_type(removal->table, removal->keyspace->types[index])) {
            buffer_append(&types, &removal->keyspace->types[index], sizeof(void *));
        }
    }

    struct keyspace draft = keyspace_draft(removal->keyspace);
    draft.tables = &removal->table;
    draft.table_count = 1;
    draft.types = BUFFER_ITEMS(&types, const struct type *);
    draft.type_count = BUFFER_COUNT(&types, void *);
    const struct keyspace *narrowed = types.failed ? NULL : keyspace_create(&draft);
    buffer_free(&types);
    return narrowed;
}

static void encode_note(const struct removal *removal, bool has_all_types, struct buffer *note) {
    const struct keyspace *keyspace = narrow_keyspace(removal, has_all_types);
    struct buffer catalog = {0};
    if (keyspace != NULL) {
        schema_encode(&(struct schema){.node = NODE_NAMES_DEFAULT,
                                       .keyspaces = &keyspace,
                                       .keyspace_count = 1},
                      &catalog);
    }

    buffer_append_varint(note, removal->id);
    buffer_append_varint(note, removal->kind);
    buffer_append_sized(note, removal->sender);
    buffer_append_sized(note, buffer_bytes(&catalog));
    note->failed |= keyspace == NULL || catalog.failed;
    buffer_free(&catalog);
    keyspace_release(keyspace);
}

static bool is_worth_keeping(const struct engine *engine, const struct removal *removal) {
    const struct table *table = removal->table;
    struct table_usage usage = engine_table_usage(engine, table->settings.storage_id);
    return value_to_integer(table_option(table, TABLE_OPTION_ALLOW_AUTO_SNAPSHOT)) != 0 &&
           (removal->kind != REMOVAL_TRUNCATE || usage.file_count + usage.memtable_bytes > 0);
}

static bool find_kind(enum ddl_kind statement_kind, enum removal_kind *kind_out) {
    *kind_out = statement_kind == DDL_DROP_KEYSPACE ? REMOVAL_DROP_KEYSPACE
                : statement_kind == DDL_DROP_TABLE  ? REMOVAL_DROP_TABLE
                                                    : REMOVAL_TRUNCATE;
    return *kind_out != REMOVAL_TRUNCATE || statement_kind == DDL_TRUNCATE_TABLE;
}

bool removals_prepare(const struct ddl *ddl, const struct ddl_call *call,
                      const struct keyspace *keyspace, uint64_t *id_out) {
    struct engine *engine = call->catalog->engine;
    struct removal removal = {.keyspace = keyspace};
    if (keyspace == NULL || keyspace->kind != KEYSPACE_USER || kept_seconds(engine) == 0 ||
        !find_kind(ddl->kind, &removal.kind)) {
        return true;
    }

    removal.id = engine_new_storage_id(engine);
    removal.sender = bytes_of_text(call->sender);
    bool is_of_keyspace = removal.kind == REMOVAL_DROP_KEYSPACE;
    bool has_memory = true;
    for (size_t index = 0; has_memory && index < keyspace->table_count; index++) {
        removal.table = keyspace->tables[index];
        if (!is_of_keyspace && strcmp(removal.table->name, ddl->name.name) != 0) {
            continue;
        }

        /* The types that no table uses go with the first. */
        struct buffer note = {0};
        if (is_worth_keeping(engine, &removal)) {
            encode_note(&removal, is_of_keyspace && *id_out == 0, &note);
            *id_out = removal.id;
        }
        has_memory = !note.failed &&
                     kept_mark(engine, removal.table->settings.storage_id, buffer_bytes(&note));
        buffer_free(&note);
    }
    return has_memory || cql_no_memory(call->error);
}

/* The log */

/* NULL for a statement that removes nothing. */
static const char *name_statement(enum ddl_kind statement_kind) {
    enum removal_kind kind;
    switch (statement_kind) {
    case DDL_DROP_TYPE:
        return "DROP TYPE";
    case DDL_DROP_INDEX:
        return "DROP INDEX";
    case DDL_DROP_COLUMNS:
        return "ALTER TABLE";
    default:
        return find_kind(statement_kind, &kind) ? removal_kind_name(kind) : NULL;
    }
}

void removals_log(const struct ddl *ddl, const struct ddl_call *call, const char *keyspace_name,
                  uint64_t id) {
    const char *verb = name_statement(ddl->kind);
    if (verb == NULL) {
        return;
    }

    struct buffer line = {0};
    buffer_append_format(&line, "%s ", verb);
    identifier_append(&line, keyspace_name);
    if (ddl->kind != DDL_DROP_KEYSPACE) {
        buffer_append_u8(&line, '.');
        identifier_append(&line, ddl->name.name);
    }
    for (size_t index = 0; ddl->kind == DDL_DROP_COLUMNS && index < ddl->items.count; index++) {
        buffer_append_format(&line, "%s", index == 0 ? " DROP " : ", ");
        identifier_append(&line, ddl->items.items[index].name);
    }

    buffer_append_format(&line, ", from %s", call->sender);
    if (id != 0) {
        buffer_append_format(&line, "; `stationdb undrop` can bring it back, with the id %" PRIu64,
                             id);
    }
    log_info("%.*s", (int)line.length, line.length > 0 ? (const char *)line.data : "");
    buffer_free(&line);
}
