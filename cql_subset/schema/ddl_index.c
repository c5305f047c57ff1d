/* CREATE and DROP INDEX. An index is only recorded. */
#include "cql_subset/schema/attached_index.h"
#include "cql_subset/syntax/literal.h"

#include <ctype.h>

enum {
    ATTACHED_COLUMN_NAME_MAX_BYTES = 48
};

static bool check_no_duration(const struct type *type, struct cql_error *error) {
    const char *kind = type->kind == TYPE_TUPLE ? "tuples" : "UDTs";
    if (type->kind == TYPE_DURATION) {
        return cql_invalid(error, "Secondary indexes are not supported on duration columns");
    }
    return !type_shows_duration(type) ||
           cql_invalid(error, "Secondary indexes are not supported on %s containing durations",
                       type_is_collection(type) ? "collections" : kind);
}

static bool check_target(const struct column *column, enum index_target target,
                         struct cql_error *error) {
    const struct type *type = column->type;
    const char *function = index_target_name(target);
    bool is_frozen_collection = type_is_collection(type) && !type->is_multi_cell;
    if (is_frozen_collection && target != INDEX_TARGET_FULL) {
        return cql_invalid(error,
                           "Cannot create %s() index on frozen column %s. Frozen collections are "
                           "immutable and must be fully indexed by using the 'full(%s)' modifier",
                           function, column->name, identifier_quoted(column->name).text);
    }
    if (!is_frozen_collection && target == INDEX_TARGET_FULL) {
        return cql_invalid(error, "full() indexes can only be created on frozen collections");
    }
    if (!type_is_collection(type) && target != INDEX_TARGET_SIMPLE) {
        return cql_invalid(error,
                           "Cannot create %s() index on %s. Non-collection columns only support "
                           "simple indexes",
                           function, column->name);
    }
    if (type->kind != TYPE_MAP && (target == INDEX_TARGET_KEYS || target == INDEX_TARGET_ENTRIES)) {
        return cql_invalid(error, "Cannot create index on %s of column %s with non-map type",
                           function, column->name);
    }
    return type->kind != TYPE_USER || !type->is_multi_cell ||
           cql_invalid(error, "Cannot create index on non-frozen UDT column %s", column->name);
}

static bool check_target_count(const struct ddl *ddl, const struct table *table,
                               struct cql_error *error) {
    for (size_t index = 0; index < ddl->items.count; index++) {
        if (table_find_column(table, ddl->items.items[index].name) == NULL) {
            return catalog_lack_column(table, ddl->items.items[index].name, error);
        }
    }

    if (ddl->items.count == 1) {
        return true;
    }
    if (ddl->index_class == NULL) {
        return cql_invalid(error, "Only CUSTOM indexes %s",
                           ddl->items.count == 0
                               ? "can be created without specifying a target column"
                               : "support multiple columns");
    }
    if (ddl->items.count == 0) {
        return cql_invalid(error, "Failed to retrieve target column for: the list is empty");
    }

    struct buffer names = {0};
    for (size_t index = 0; index < ddl->items.count; index++) {
        buffer_append_format(&names, "%s%s", index > 0 ? ", " : "", ddl->items.items[index].name);
    }
    return cql_invalid(error,
                       "A storage-attached index cannot be created over multiple columns: %s",
                       short_text_take(&names).text);
}

static bool check_attached_name(const char *name, struct cql_error *error) {
    if (!ddl_is_plain_name(name)) {
        return cql_invalid(error, "Column '%.200s' contains non-alphanumeric-underscore characters",
                           name);
    }
    return strlen(name) <= ATTACHED_COLUMN_NAME_MAX_BYTES ||
           cql_invalid(
               error, "Column '%.200s' is longer than the permissible name length of %d characters",
               name, ATTACHED_COLUMN_NAME_MAX_BYTES);
}

static bool resolve_target(const struct ddl *ddl, const struct table *table,
                           struct table_index *index, struct cql_error *error) {
    if (!check_target_count(ddl, table, error)) {
        return false;
    }

    const struct ddl_item *item = &ddl->items.items[0];
    const struct column *column = table_find_column(table, item->name);
    if (ddl->index_class != NULL && !check_attached_name(column->name, error)) {
        return false;
    }
    if (column->kind == COLUMN_KIND_PARTITION && table->partition_count == 1) {
        return cql_invalid(error,
                           "Cannot create secondary index on the only partition key column %s",
                           column->name);
    }

    bool means_values = item->target == INDEX_TARGET_SIMPLE && type_is_collection(column->type);
    index->column_name = column->name;
    index->target = means_values ? INDEX_TARGET_VALUES : item->target;
    return check_no_duration(column->type, error) && check_target(column, index->target, error);
}

/* What Cassandra checks before it looks for the table. */
static bool check_properties(const struct ddl *ddl, struct cql_error *error) {
    struct short_text unknown =
        properties_unknown_names(ddl->properties, properties_is_listed, "options");
    if (unknown.text[0] != 0) {
        return cql_fail(error, CQL_SYNTAX_ERROR, "Unknown property '%s'", unknown.text);
    }

    const struct property *options = properties_find(ddl->properties, "options");
    if (options == NULL) {
        return true;
    }
    if (ddl->index_class == NULL) {
        return cql_invalid(error, "Cannot specify options for a non-CUSTOM index");
    }

    const char *reserved =
        properties_find(options->entries, "class_name") != NULL ? "class_name" : "target";
    return property_check_map(options, error) &&
           (properties_find(options->entries, reserved) == NULL ||
            cql_invalid(error, "Cannot specify %s as a CUSTOM option", reserved));
}

static bool take_options(const struct ddl *ddl, struct table_index *index, struct ddl_run *run) {
    const struct property *options = properties_find(ddl->properties, "options");
    struct buffer map = {0};
    text_map_put(&map, "class_name", ddl->index_class);
    text_map_put_all(&map, options != NULL ? options->entries : (struct properties){0});
    return text_map_finish(&map, run->arena, &index->options, run->error);
}

static bool is_taken(const char *name, const struct ddl_run *run) {
    const struct table *table;
    return keyspace_find_index(run->keyspace, name, &table) != NULL;
}

/* table_column_idx, without odd characters, and with a number after it if that is taken. */
static bool make_name(const struct table *table, struct table_index *index, struct ddl_run *run) {
    struct buffer stem = {0};
    for (const char *next = index->column_name; *next != 0; next++) {
        if (isalnum((uint8_t)*next) || *next == '_') {
            buffer_append_u8(&stem, (uint8_t)*next);
        }
    }
    struct short_text column = short_text_take(&stem);

    for (unsigned number = 0; index->name == NULL || is_taken(index->name, run); number++) {
        struct buffer name = {0};
        buffer_append_format(&name, "%s_%s_idx", table->name, column.text);
        if (number > 0) {
            buffer_append_format(&name, "_%u", number);
        }

        struct bytes kept;
        if (!literal_keep(&name, run->arena, &kept, run->error)) {
            return false;
        }
        index->name = (const char *)kept.data;
    }
    return true;
}

static bool add_index(const struct ddl *ddl, const struct table *table, struct ddl_run *run) {
    struct table_index index = {.name = ddl->index_name};
    if (!resolve_target(ddl, table, &index, run->error) ||
        (ddl->index_class != NULL && !take_options(ddl, &index, run)) ||
        (index.name == NULL && !make_name(table, &index, run))) {
        return false;
    }

    const struct table_index *twin =
        table_find_index_on(table, index.column_name, index.target, index_is_attached(&index));
    if (twin != NULL && bytes_equal(twin->options, index.options)) {
        return ddl->is_optional ||
               cql_invalid(run->error, "Index %s is a duplicate of existing index %s", index.name,
                           twin->name);
    }
    if (!ddl_is_plain_name(index.name)) {
        return cql_misconfigured(run->error, "Illegal index name %s", index.name);
    }
    if (index_is_attached(&index) && !(attached_index_check_class(ddl, run->error) &&
                                       attached_index_check(table, &index, run))) {
        return false;
    }

    struct table_index *indexes =
        ddl_copy_array(run, table->indexes, table->index_count, 1, sizeof(index));
    if (indexes == NULL) {
        return false;
    }

    struct table draft = table_draft(table);
    indexes[draft.index_count++] = index;
    draft.indexes = indexes;
    return ddl_put_table(run, &draft);
}

bool ddl_create_index(const struct ddl *ddl, struct ddl_run *run) {
    if (!check_properties(ddl, run->error) || !ddl_check_keyspace(run)) {
        return false;
    }

    const struct table *table = ddl_find_table(ddl, run);
    if (table == NULL) {
        return cql_invalid(run->error, "Table '%s' doesn't exist", ddl->name.name);
    }
    if (ddl->index_name != NULL && is_taken(ddl->index_name, run)) {
        return ddl->is_optional ||
               cql_invalid(run->error, "Index '%s' already exists", ddl->index_name);
    }
    if (table->is_counter) {
        return cql_invalid(run->error, "Secondary indexes on counter tables aren't supported");
    }
    return add_index(ddl, table, run);
}

bool ddl_drop_index(const struct ddl *ddl, struct ddl_run *run) {
    const struct table *table = NULL;
    const struct table_index *index =
        run->keyspace == NULL ? NULL : keyspace_find_index(run->keyspace, ddl->name.name, &table);
    if (index == NULL) {
        return ddl->is_optional || cql_invalid(run->error, "Index '%s.%s' doesn't exist'",
                                               run->keyspace_name, ddl->name.name);
    }

    struct table_index *indexes =
        ddl_copy_array(run, table->indexes, table->index_count, 0, sizeof(*index));
    if (indexes == NULL) {
        return false;
    }

    struct table draft = table_draft(table);
    indexes[index - table->indexes] = indexes[--draft.index_count];
    draft.indexes = indexes;
    return ddl_put_table(run, &draft);
}
