/* CREATE and DROP INDEX. An index is only recorded. */
#include "cql_subset/schema/ddl_run.h"
#include "cql_subset/syntax/literal.h"

#include <ctype.h>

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

static bool resolve_target(const struct ddl *ddl, const struct table *table,
                           struct table_index *index, struct cql_error *error) {
    if (ddl->items.count != 1) {
        return cql_invalid(error, "Only CUSTOM indexes %s",
                           ddl->items.count == 0
                               ? "can be created without specifying a target column"
                               : "support multiple columns");
    }

    const struct ddl_item *item = &ddl->items.items[0];
    const struct column *column = table_find_column(table, item->name);
    if (column == NULL) {
        catalog_lack_column(table, item->name, error);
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
        (index.name == NULL && !make_name(table, &index, run))) {
        return false;
    }

    const struct table_index *twin = table_find_index_on(table, index.column_name, index.target);
    if (twin != NULL) {
        return ddl->is_optional ||
               cql_invalid(run->error, "Index %s is a duplicate of existing index %s", index.name,
                           twin->name);
    }
    if (!ddl_is_plain_name(index.name)) {
        return cql_misconfigured(run->error, "Illegal index name %s", index.name);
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
    if (!ddl_check_keyspace(run)) {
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
