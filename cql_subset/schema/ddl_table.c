/* CREATE TABLE, DROP TABLE and TRUNCATE. */
#include "cql_subset/schema/ddl_run.h"
#include "cql_subset/schema/table_properties.h"
#include "cql_subset/syntax/literal.h"
#include "types/lexer.h"

#include <stdlib.h>

enum {
    TABLE_NAME_MAX_BYTES = 222
};

bool ddl_check_static(const struct table *draft, const struct column *column,
                      struct cql_error *error) {
    return column->kind != COLUMN_KIND_STATIC || draft->clustering_count > 0 ||
           cql_invalid(error, "Static columns are only useful (and thus allowed) if the table "
                              "has at least one clustering column");
}

static bool check_counters(const struct table *draft, struct cql_error *error) {
    for (size_t index = 0; index < draft->column_count; index++) {
        const struct column *column = &draft->columns[index];
        if (!column_is_key(column) && (column->type->kind == TYPE_COUNTER) != draft->is_counter) {
            return cql_misconfigured(
                error, "%s.%s: Cannot have a %scounter column (\"%s\") in a %scounter table",
                draft->keyspace, draft->name, draft->is_counter ? "non " : "", column->name,
                draft->is_counter ? "" : "non ");
        }
    }
    return true;
}

bool ddl_check_table(const struct table *draft, struct ddl_run *run) {
    if (draft->column_count > DDL_MAX_ITEMS || draft->next_column_id > TABLE_MAX_COLUMN_IDS) {
        return cql_invalid(run->error,
                           "A table may have %d columns at once, and %d over its life: use a map",
                           DDL_MAX_ITEMS, TABLE_MAX_COLUMN_IDS - COLUMN_FIRST_USER);
    }
    if (draft->is_counter && !table_option_is_default(draft, TABLE_OPTION_DEFAULT_TIME_TO_LIVE)) {
        return cql_invalid(run->error, "Cannot set default_time_to_live on a table with counters");
    }

    const struct type **types = ddl_copy_array(run, NULL, 0, draft->column_count, sizeof(void *));
    if (types == NULL || !check_counters(draft, run->error)) {
        return false;
    }
    for (size_t index = 0; index < draft->column_count; index++) {
        types[index] = draft->columns[index].type;
    }

    struct type all = {
        .kind = TYPE_TUPLE, .parameter_count = draft->column_count, .parameters = types};
    return type_syntax_check_limits(&all, run->error);
}

static bool check_declarations(const struct ddl *ddl, struct cql_error *error) {
    for (size_t index = 0; index < ddl->items.count; index++) {
        const struct ddl_item *item = &ddl->items.items[index];
        if (ddl_find_item(ddl->items, item->name) != item) {
            return cql_invalid(error, "Duplicate column '%s' declaration for table '%s'",
                               item->name, ddl->name.name);
        }
    }

    /* The misspelling is Cassandra's, and clients match on it. */
    return ddl->primary_key_count == 1 ||
           cql_invalid(error, "%s for table '%s' (exactly one required)",
                       ddl->primary_key_count == 0 ? "No PRIMARY KEY specifed"
                                                   : "Multiple PRIMARY KEY specified",
                       ddl->name.name);
}

static bool check_key_column(const struct column *column, struct cql_error *error) {
    const struct type *type = column->type;
    if (type->is_multi_cell && type->kind == TYPE_USER) {
        return cql_invalid(error,
                           "Invalid non-frozen user-defined type \"%s.%s\" for PRIMARY KEY column "
                           "'%s': put frozen<> around it",
                           type->keyspace, type->name, column->name);
    }
    if (type->is_multi_cell) {
        return cql_invalid(error,
                           "Invalid non-frozen collection type %s for PRIMARY KEY column '%s': put "
                           "frozen<> around it",
                           type_name(type).text, column->name);
    }
    if (type->kind == TYPE_COUNTER || type_shows_duration(type)) {
        return cql_invalid(error, "%s type is not supported for PRIMARY KEY column '%s'",
                           type->kind == TYPE_COUNTER ? "counter" : "duration", column->name);
    }
    return column->kind != COLUMN_KIND_STATIC ||
           cql_invalid(error, "Static column '%s' cannot be part of the PRIMARY KEY", column->name);
}

/* Moves the key's columns, which start as regular or static, to just after the `placed` ones. */
static bool place_key_columns(struct ddl_items key, enum column_kind kind, size_t placed,
                              const struct table *draft, struct column *columns,
                              struct cql_error *error) {
    for (size_t index = 0; index < key.count; index++, placed++) {
        const char *name = key.items[index].name;
        const struct column *found = table_find_column(draft, name);
        if (found == NULL) {
            return cql_invalid(error,
                               "Unknown column '%s' referenced in PRIMARY KEY for table '%s'", name,
                               draft->name);
        }
        if (column_is_key(found)) {
            return cql_invalid(error, "Duplicate column '%s' in PRIMARY KEY clause for table '%s'",
                               name, draft->name);
        }
        if (!check_key_column(found, error)) {
            return false;
        }

        struct column column = *found;
        column.kind = kind;
        columns[found - columns] = columns[placed];
        columns[placed] = column;
    }
    return true;
}

static bool check_order_names(const struct ddl *ddl, struct cql_error *error) {
    struct buffer strangers = {0};
    for (size_t index = 0; index < ddl->clustering_order.count; index++) {
        const char *name = ddl->clustering_order.items[index].name;
        if (ddl_find_item(ddl->clustering_key, name) == NULL) {
            buffer_append_format(&strangers, "%s%s", strangers.length > 0 ? ", " : "", name);
        }
    }

    struct short_text names = short_text_take(&strangers);
    return names.text[0] == 0 ||
           cql_invalid(error,
                       "Only clustering key columns can be defined in CLUSTERING ORDER directive: "
                       "[%s] are not clustering columns",
                       names.text);
}

/* Once the names are checked, and known to differ, the order is no longer than the key. */
static bool apply_clustering_order(const struct ddl *ddl, struct column *clustering,
                                   struct cql_error *error) {
    for (size_t index = 0; index < ddl->clustering_order.count; index++) {
        const struct ddl_item *item = &ddl->clustering_order.items[index];
        const char *expected = clustering[index].name;
        if (ddl_find_item(ddl->clustering_order, expected) == NULL) {
            return cql_invalid(error, "Missing CLUSTERING ORDER for column %s", expected);
        }
        if (strcmp(item->name, expected) != 0) {
            return cql_invalid(error,
                               "The order of columns in the CLUSTERING ORDER directive must match "
                               "that of the clustering columns (%s must appear before %s)",
                               expected, item->name);
        }
        clustering[index].descending = item->descending;
    }
    return true;
}

bool ddl_resolve_column(const struct ddl_item *item, struct ddl_run *run, struct column *column) {
    const struct type *type =
        type_syntax_resolve(item->type, run->keyspace, run->arena, run->error);
    if (type == NULL) {
        return false;
    }

    for (size_t index = 0; type->is_multi_cell && index < type->parameter_count; index++) {
        if (type->parameters[index]->is_multi_cell) {
            return cql_invalid(run->error,
                               "Non-frozen UDTs with nested non-frozen collections are "
                               "not supported for column %s: put frozen<> around its type",
                               item->name);
        }
    }

    *column = (struct column){.name = item->name,
                              .type = type,
                              .kind = item->is_static ? COLUMN_KIND_STATIC : COLUMN_KIND_REGULAR};
    return true;
}

/* Ids rise in the order of SELECT *, so a new table's cells are stored in that order. */
static bool number_columns(struct table *draft, struct column *columns, struct cql_error *error) {
    size_t key_count = draft->partition_count + draft->clustering_count;
    qsort(columns + key_count, draft->column_count - key_count, sizeof(*columns), column_compare);

    size_t counter_count = 0;
    draft->next_column_id = COLUMN_FIRST_USER;
    for (size_t index = key_count; index < draft->column_count; index++) {
        if (!ddl_check_static(draft, &columns[index], error)) {
            return false;
        }
        columns[index].id = draft->next_column_id++;
        counter_count += columns[index].type->kind == TYPE_COUNTER;
    }

    draft->is_counter = counter_count > 0;
    return counter_count == 0 || counter_count == draft->column_count - key_count ||
           cql_invalid(error, "Cannot mix counter and non counter columns in the same table");
}

bool ddl_draft_table(const struct ddl *ddl, struct ddl_run *run, struct table *draft) {
    struct column *columns = ddl_copy_array(run, NULL, 0, ddl->items.count, sizeof(*columns));
    *draft = (struct table){.keyspace = run->keyspace->name,
                            .name = ddl->name.name,
                            .columns = columns,
                            .column_count = ddl->items.count,
                            .partition_count = ddl->partition_key.count,
                            .clustering_count = ddl->clustering_key.count};
    if (columns == NULL ||
        !table_properties_apply(ddl->properties, draft, run->arena, run->error)) {
        return false;
    }

    for (size_t index = 0; index < ddl->items.count; index++) {
        if (!ddl_resolve_column(&ddl->items.items[index], run, &columns[index])) {
            return false;
        }
    }

    return place_key_columns(ddl->partition_key, COLUMN_KIND_PARTITION, 0, draft, columns,
                             run->error) &&
           place_key_columns(ddl->clustering_key, COLUMN_KIND_CLUSTERING, draft->partition_count,
                             draft, columns, run->error) &&
           check_order_names(ddl, run->error) &&
           apply_clustering_order(ddl, columns + draft->partition_count, run->error) &&
           number_columns(draft, columns, run->error) && ddl_check_table(draft, run);
}

static const struct table *find_table_by_id(const struct schema *schema, const uint8_t *id) {
    for (size_t position = 0; position < schema->keyspace_count; position++) {
        const struct keyspace *keyspace = schema->keyspaces[position];
        for (size_t index = 0; index < keyspace->table_count; index++) {
            if (memcmp(keyspace->tables[index]->id, id, UUID_BYTES) == 0) {
                return keyspace->tables[index];
            }
        }
    }
    return NULL;
}

static bool take_given_id(const struct property *given, struct ddl_run *run, struct table *draft) {
    struct bytes rest = bytes_of_text(given->text);
    struct token token = lexer_next(&rest);
    if (token.kind != TOKEN_UUID || token.text.length != strlen(given->text)) {
        return cql_misconfigured(run->error, "Invalid table id: it must be a uuid");
    }

    struct bytes id;
    if (!literal_to_value((struct constant){TOKEN_UUID, token.text}, TYPE_SCALAR(TYPE_UUID),
                          (struct literal_context){"id", run->arena, 0}, &id, run->error)) {
        return false;
    }
    bytes_copy_to(draft->id, id);

    const struct table *owner = find_table_by_id(run->call->catalog->schema, draft->id);
    if (owner != NULL) {
        cql_error_already_exists(run->error, draft->keyspace, draft->name);
        error_format(&run->error->error,
                     "ID %s used in CREATE TABLE statement is already used by table %s.%s",
                     given->text, owner->keyspace, owner->name);
    }
    return owner == NULL;
}

static bool choose_id(const struct ddl *ddl, struct ddl_run *run, struct table *draft) {
    const struct property *given = properties_find(ddl->properties, "id");
    if (given != NULL) {
        return property_check_text(given, run->error) && take_given_id(given, run, draft);
    }

    catalog_time_uuid(draft->id, run->call->wall_microseconds);
    return true;
}

bool ddl_check_table_name(const struct table *draft, struct cql_error *error) {
    if (!ddl_is_plain_name(draft->name)) {
        return cql_misconfigured(error,
                                 "%s.%s: Table name must not be empty or not contain "
                                 "non-alphanumeric-underscore characters (got \"%s\")",
                                 draft->keyspace, draft->name, draft->name);
    }
    return strlen(draft->name) <= TABLE_NAME_MAX_BYTES ||
           cql_misconfigured(error,
                             "%s.%s: Table name must not be more than %d characters long (got %zu "
                             "characters for \"%s\")",
                             draft->keyspace, draft->name, TABLE_NAME_MAX_BYTES,
                             strlen(draft->name), draft->name);
}

bool ddl_create_table(const struct ddl *ddl, struct ddl_run *run) {
    if (!check_declarations(ddl, run->error) ||
        !table_properties_check_forms(ddl->properties, run->arena, run->error) ||
        !ddl_check_keyspace(run)) {
        return false;
    }
    if (ddl_find_table(ddl, run) != NULL) {
        cql_error_already_exists(run->error, run->keyspace_name, ddl->name.name);
        return ddl->is_optional;
    }

    struct table draft;
    if (!ddl_draft_table(ddl, run, &draft) || !ddl_check_table_name(&draft, run->error) ||
        !choose_id(ddl, run, &draft)) {
        return false;
    }

    draft.settings.storage_id = engine_new_storage_id(run->call->catalog->engine);
    return ddl_put_table(run, &draft);
}

bool ddl_drop_table(const struct ddl *ddl, struct ddl_run *run) {
    if (ddl_find_table(ddl, run) == NULL) {
        return ddl_lack_table(ddl, run);
    }
    return ddl_put_keyspace(run, keyspace_with_table(run->keyspace, ddl->name.name, NULL),
                            SCHEMA_DROPPED, SCHEMA_TARGET_TABLE, ddl->name.name);
}

bool ddl_truncate_table(const struct ddl *ddl, struct ddl_run *run) {
    struct catalog *catalog = run->call->catalog;
    const struct table *table =
        catalog_find_table(catalog, ddl->name, run->keyspace_name, run->error);
    if (table == NULL) {
        return false;
    }

    struct table draft = table_draft(table);
    draft.settings.storage_id = engine_new_storage_id(catalog->engine);
    run->outcome = DDL_TRUNCATED;
    return ddl_put_table(run, &draft);
}
