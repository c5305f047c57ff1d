/* ALTER TABLE. No form of it touches a row: cells know their columns by id. */
#include "cql_subset/schema/ddl_run.h"
#include "cql_subset/schema/table_properties.h"

#include <sys/param.h>

/* A draft, and its arrays in a form that can be changed. They have room for every item. */
struct alteration {
    struct table draft;
    struct column *columns;
    struct dropped_column *dropped;
};

static const char *kind_name(const struct column *column) {
    return column->kind == COLUMN_KIND_STATIC ? "STATIC" : "REGULAR";
}

/* Whether Cassandra could read the old cells in its files as cells of the new type. */
static bool could_read(const struct type *type, const struct type *old) {
    if (!type_accepts(type, old) || type->is_multi_cell != old->is_multi_cell ||
        type_is_collection(type) != type_is_collection(old) ||
        type_packed_bytes(type) != type_packed_bytes(old)) {
        return false;
    }

    size_t last = type->parameter_count - 1;
    return !type_is_collection(type) || could_read(type->parameters[last], old->parameters[last]);
}

/* Cassandra could still meet the old cells under the name, so it limits what may take it. */
static bool check_against_dropped(const struct table *draft, const struct column *column,
                                  struct cql_error *error) {
    const struct dropped_column *dropped = table_find_dropped_column(draft, column->name);
    if (dropped == NULL) {
        return true;
    }

    const struct type *old = dropped->column.type;
    if (!could_read(column->type, old)) {
        return cql_invalid(error,
                           "Cannot add a column '%s' of type %s, incompatible with previously "
                           "dropped column '%s' of type %s",
                           column->name, type_name(column->type).text, column->name,
                           type_name(old).text);
    }
    if (dropped->column.kind != column->kind) {
        return cql_invalid(error,
                           "Cannot re-add previously dropped column '%s' of kind %s, incompatible "
                           "with previous kind %s",
                           column->name, kind_name(column), kind_name(&dropped->column));
    }
    return !draft->is_counter ||
           cql_invalid(error, "Cannot re-add previously dropped counter column %s", column->name);
}

/* Keys that are composites lie in the cells' paths in a form that only their own type reads. */
static bool keeps_paths(const struct type *type, const struct type *old) {
    return !type->is_multi_cell || type->kind == TYPE_LIST || type_is_scalar(type->parameters[0]) ||
           type_equal(type->parameters[0], old->parameters[0]);
}

/* A column that comes back has its old id, and with it the cells that are later than its drop. */
static uint32_t choose_id(struct table *draft, const struct column *column) {
    const struct dropped_column *dropped = table_find_dropped_column(draft, column->name);
    bool is_back = dropped != NULL && dropped->last_lost_timestamp != DROPPED_FOR_GOOD &&
                   keeps_paths(column->type, dropped->column.type);
    return is_back ? dropped->column.id : draft->next_column_id++;
}

static bool add_column(const struct ddl *ddl, const struct ddl_item *item,
                       struct alteration *alteration, struct ddl_run *run) {
    struct table *draft = &alteration->draft;
    struct column column;
    if (!ddl_resolve_column(item, run, &column)) {
        return false;
    }
    if (table_find_column(draft, item->name) != NULL) {
        return ddl->are_items_optional ||
               cql_invalid(run->error, "Column with name '%s' already exists", item->name);
    }

    if (!ddl_check_static(draft, &column, run->error) ||
        !check_against_dropped(draft, &column, run->error)) {
        return false;
    }

    column.id = choose_id(draft, &column);
    alteration->columns[draft->column_count++] = column;
    return true;
}

static bool check_unindexed(const struct table *draft, const char *name, const char *refusal,
                            struct cql_error *error) {
    struct buffer indexes = {0};
    for (size_t index = 0; index < draft->index_count; index++) {
        if (strcmp(draft->indexes[index].column_name, name) == 0) {
            buffer_append_format(&indexes, "%s%s", indexes.length > 0 ? ", " : "",
                                 draft->indexes[index].name);
        }
    }

    bool is_unindexed = indexes.length == 0 && !indexes.failed;
    struct short_text names = short_text_take(&indexes);
    return is_unindexed ||
           cql_invalid(error, "%s column %s because it has dependent secondary indexes (%s)",
                       refusal, name, names.text);
}

/* An id has one drop. What an earlier one lost stays lost, as merges may have left it out. */
static void note_drop(struct alteration *alteration, struct dropped_column dropped) {
    struct table *draft = &alteration->draft;
    const struct dropped_column *earlier = table_find_dropped_column(draft, dropped.column.name);
    if (earlier == NULL || earlier->column.id != dropped.column.id) {
        alteration->dropped[draft->settings.drop_count++] = dropped;
        return;
    }

    dropped.last_lost_timestamp = MAX(dropped.last_lost_timestamp, earlier->last_lost_timestamp);
    alteration->dropped[earlier - draft->dropped_columns] = dropped;
}

static bool drop_column(const struct ddl *ddl, const struct ddl_item *item,
                        struct alteration *alteration, struct ddl_run *run) {
    struct table *draft = &alteration->draft;
    const struct column *column = table_find_column(draft, item->name);
    if (column == NULL) {
        return ddl->are_items_optional ||
               cql_invalid(run->error, "Column %s was not found in table '%s.%s'", item->name,
                           identifier_quoted(draft->keyspace).text,
                           identifier_quoted(draft->name).text);
    }
    if (column_is_key(column)) {
        return cql_invalid(run->error, "Cannot drop PRIMARY KEY column %s", item->name);
    }
    if (column->type->kind == TYPE_USER && column->type->is_multi_cell) {
        return cql_invalid(run->error, "Cannot drop non-frozen column %s of user type %s",
                           item->name, type_name(column->type).text);
    }
    if (!check_unindexed(draft, item->name, "Cannot drop", run->error)) {
        return false;
    }

    int64_t timestamp = ddl->has_timestamp ? ddl->timestamp : run->call->timestamp;
    struct dropped_column dropped = {*column, timestamp, MIN(timestamp, DROPPED_FOR_GOOD - 1)};
    dropped.column.type = type_without_user_types(run->arena, column->type);
    note_drop(alteration, dropped);
    alteration->columns[column - draft->columns] = draft->columns[--draft->column_count];
    return dropped.column.type != NULL || cql_no_memory(run->error);
}

static bool rename_column(const struct ddl *ddl, const struct ddl_item *item,
                          struct alteration *alteration, struct ddl_run *run) {
    (void)ddl;
    struct table *draft = &alteration->draft;
    const struct column *column = table_find_column(draft, item->name);
    if (column == NULL) {
        /* Cassandra says so even after RENAME IF EXISTS. */
        return catalog_lack_column(draft, item->name, run->error);
    }
    if (!column_is_key(column)) {
        return cql_invalid(run->error, "Cannot rename non PRIMARY KEY column %s", item->name);
    }
    if (table_find_column(draft, item->new_name) != NULL) {
        return cql_invalid(run->error,
                           "Cannot rename column %s to %s in table '%s.%s'; another column with "
                           "that name already exists",
                           item->name, item->new_name, identifier_quoted(draft->keyspace).text,
                           identifier_quoted(draft->name).text);
    }

    alteration->columns[column - draft->columns].name = item->new_name;
    return check_unindexed(draft, item->name, "Can't rename", run->error);
}

static bool alter_columns(const struct ddl *ddl, struct ddl_run *run,
                          bool (*alter)(const struct ddl *ddl, const struct ddl_item *item,
                                        struct alteration *alteration, struct ddl_run *run)) {
    const struct table *table = ddl_find_table(ddl, run);
    if (table == NULL) {
        return ddl_lack_table(ddl, run);
    }

    struct alteration alteration = {
        table_draft(table),
        ddl_copy_array(run, table->columns, table->column_count, ddl->items.count,
                       sizeof(struct column)),
        ddl_copy_array(run, table->dropped_columns, table->settings.drop_count, ddl->items.count,
                       sizeof(struct dropped_column)),
    };
    alteration.draft.columns = alteration.columns;
    alteration.draft.dropped_columns = alteration.dropped;

    bool is_valid = alteration.columns != NULL && alteration.dropped != NULL;
    for (size_t index = 0; is_valid && index < ddl->items.count; index++) {
        is_valid = alter(ddl, &ddl->items.items[index], &alteration, run);
    }
    return is_valid && ddl_check_table(&alteration.draft, run) &&
           ddl_put_table(run, &alteration.draft);
}

bool ddl_add_columns(const struct ddl *ddl, struct ddl_run *run) {
    return alter_columns(ddl, run, add_column);
}

bool ddl_drop_columns(const struct ddl *ddl, struct ddl_run *run) {
    return alter_columns(ddl, run, drop_column);
}

bool ddl_rename_columns(const struct ddl *ddl, struct ddl_run *run) {
    return alter_columns(ddl, run, rename_column);
}

bool ddl_alter_options(const struct ddl *ddl, struct ddl_run *run) {
    if (!table_properties_check_forms(ddl->properties, run->arena, run->error)) {
        return false;
    }

    const struct table *table = ddl_find_table(ddl, run);
    if (table == NULL) {
        return ddl_lack_table(ddl, run);
    }
    if (properties_find(ddl->properties, "id") != NULL) {
        return cql_misconfigured(run->error, "Cannot alter table id.");
    }

    /* The options must agree with the defaults as well as with the table's own. */
    struct table blank = {0};
    struct table draft = table_draft(table);
    return table_properties_apply(ddl->properties, &blank, run->arena, run->error) &&
           table_properties_apply(ddl->properties, &draft, run->arena, run->error) &&
           ddl_check_table(&draft, run) && ddl_put_table(run, &draft);
}

bool ddl_alter_column_type(const struct ddl *ddl, struct ddl_run *run) {
    if (ddl_find_table(ddl, run) == NULL) {
        return ddl_lack_table(ddl, run);
    }
    return cql_invalid(run->error,
                       "Altering column types is no longer supported: add a new column");
}
