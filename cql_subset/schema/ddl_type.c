/* CREATE, ALTER and DROP TYPE. */
#include "cql_subset/schema/ddl_run.h"
#include "cql_subset/syntax/tree.h"

static const struct type *find_type(const struct ddl *ddl, const struct ddl_run *run) {
    return run->keyspace == NULL ? NULL : keyspace_find_type(run->keyspace, ddl->name.name);
}

static bool check_field_kind(const struct type_syntax *type, struct cql_error *error) {
    if (type->kind == TYPE_COUNTER) {
        return cql_invalid(error, "A user type cannot contain counters");
    }
    return type->kind != TYPE_USER || type->is_frozen ||
           cql_invalid(error, "A user type cannot contain non-frozen UDTs");
}

/* NULL with the error set. */
static const struct type *resolve_field(const struct ddl_item *field, struct ddl_run *run) {
    return check_field_kind(field->type, run->error)
               ? type_syntax_resolve(field->type, run->keyspace, run->arena, run->error)
               : NULL;
}

static bool check_field_names(const struct ddl *ddl, struct ddl_run *run) {
    for (size_t index = 0; index < ddl->items.count; index++) {
        const struct ddl_item *field = &ddl->items.items[index];
        if (ddl_find_item(ddl->items, field->name) != field) {
            return cql_invalid(run->error, "Duplicate field name '%s' in type '%s'", field->name,
                               ddl->name.name);
        }
    }
    return true;
}

bool ddl_create_type(const struct ddl *ddl, struct ddl_run *run) {
    if (!ddl_check_keyspace(run)) {
        return false;
    }
    if (find_type(ddl, run) != NULL) {
        return ddl->is_optional ||
               cql_invalid(run->error, "A user type with name '%s' already exists", ddl->name.name);
    }

    size_t count = ddl->items.count;
    const struct type **types = ddl_copy_array(run, NULL, 0, count, sizeof(void *));
    const char **names = ddl_copy_array(run, NULL, 0, count, sizeof(char *));
    bool is_valid = types != NULL && names != NULL && check_field_names(ddl, run);
    for (size_t index = 0; is_valid && index < count; index++) {
        const struct ddl_item *field = &ddl->items.items[index];
        names[index] = field->name;
        types[index] = resolve_field(field, run);
        is_valid = types[index] != NULL;
    }

    struct type type = {.kind = TYPE_USER,
                        .is_multi_cell = true,
                        .parameter_count = count,
                        .parameters = types,
                        .keyspace = run->keyspace_name,
                        .name = ddl->name.name,
                        .field_names = names};
    return is_valid && type_syntax_check_limits(&type, run->error) &&
           ddl_put_keyspace(run, keyspace_with_type(run->keyspace, type.name, &type),
                            SCHEMA_CREATED, SCHEMA_TARGET_TYPE, type.name);
}

static bool uses_type(const struct table *table, size_t column_count, const char *name) {
    for (size_t index = 0; index < column_count; index++) {
        if (type_contains_user_type(table->columns[index].type, name)) {
            return true;
        }
    }
    return false;
}

/* The names of the tables that use the type; with their keyspace if only in the partition key. */
static struct short_text list_tables(const struct keyspace *keyspace, const char *name,
                                     bool in_partition_key) {
    struct buffer names = {0};
    for (size_t index = 0; index < keyspace->table_count; index++) {
        const struct table *table = keyspace->tables[index];
        if (!uses_type(table, in_partition_key ? table->partition_count : table->column_count,
                       name)) {
            continue;
        }

        const char *separator = names.length > 0 ? ", " : "";
        if (in_partition_key) {
            buffer_append_format(&names, "%s%s.%s", separator,
                                 identifier_quoted(keyspace->name).text,
                                 identifier_quoted(table->name).text);
        } else {
            buffer_append_format(&names, "%s%s", separator, table->name);
        }
    }
    return short_text_take(&names);
}

bool ddl_drop_type(const struct ddl *ddl, struct ddl_run *run) {
    const char *name = ddl->name.name;
    const struct type *type = find_type(ddl, run);
    if (type == NULL) {
        return ddl->is_optional ||
               cql_invalid(run->error, "Type '%s.%s' doesn't exist", run->keyspace_name, name);
    }

    struct buffer others = {0};
    for (size_t index = 0; index < run->keyspace->type_count; index++) {
        const struct type *other = run->keyspace->types[index];
        if (other != type && type_contains_user_type(other, name)) {
            buffer_append_format(&others, "%s%s", others.length > 0 ? ", " : "", other->name);
        }
    }

    struct short_text types = short_text_take(&others);
    struct short_text tables = list_tables(run->keyspace, name, false);
    bool is_in_types = types.text[0] != 0;
    if (is_in_types || tables.text[0] != 0) {
        return cql_invalid(run->error, "Cannot drop user type '%s.%s' as it is still used by %s %s",
                           run->keyspace_name, name, is_in_types ? "user types" : "tables",
                           is_in_types ? types.text : tables.text);
    }
    return ddl_put_keyspace(run, keyspace_with_type(run->keyspace, name, NULL), SCHEMA_DROPPED,
                            SCHEMA_TARGET_TYPE, name);
}

static bool update_type(const struct type **type, const struct type *changed, struct ddl_run *run) {
    *type = type_with_user_type(run->arena, *type, changed);
    return *type == NULL ? cql_no_memory(run->error) : type_syntax_check_limits(*type, run->error);
}

/* Gives the caller a reference to the table as it is with the changed type, or NULL. */
static const struct table *update_table(const struct table *table, const struct type *changed,
                                        struct ddl_run *run) {
    if (!uses_type(table, table->column_count, changed->name)) {
        return table_retain(table);
    }

    struct column *columns =
        ddl_copy_array(run, table->columns, table->column_count, 0, sizeof(*columns));
    bool is_valid = columns != NULL;
    for (size_t index = 0; is_valid && index < table->column_count; index++) {
        is_valid = update_type(&columns[index].type, changed, run);
    }

    struct table draft = table_draft(table);
    draft.columns = columns;
    if (!is_valid || !ddl_check_table(&draft, run)) {
        return NULL;
    }

    const struct table *updated = table_create(&draft);
    if (updated == NULL) {
        (void)cql_no_memory(run->error);
    }
    return updated;
}

/* Types and tables hold their own copies of a user type, so all that use it are made anew. */
static bool put_changed_type(const struct type *changed, struct ddl_run *run) {
    const struct keyspace *old = run->keyspace;
    const struct type **types = ddl_copy_array(run, old->types, old->type_count, 0, sizeof(void *));
    const struct table **tables = ddl_copy_array(run, NULL, 0, old->table_count, sizeof(void *));
    bool is_valid = types != NULL && tables != NULL;
    for (size_t index = 0; is_valid && index < old->type_count; index++) {
        is_valid = update_type(&types[index], changed, run);
    }

    size_t table_count = 0;
    for (; is_valid && table_count < old->table_count; table_count++) {
        tables[table_count] = update_table(old->tables[table_count], changed, run);
        is_valid = tables[table_count] != NULL;
    }

    struct keyspace draft = keyspace_draft(old);
    draft.types = types;
    draft.tables = tables;
    is_valid = is_valid && ddl_put_keyspace(run, keyspace_create(&draft), SCHEMA_UPDATED,
                                            SCHEMA_TARGET_TYPE, changed->name);
    while (table_count > 0) {
        table_release(tables[--table_count]);
    }
    return is_valid;
}

static struct short_text qualified_name(const struct type *type) {
    struct buffer text = {0};
    buffer_append_format(&text, "%s.%s", identifier_quoted(type->keyspace).text,
                         identifier_quoted(type->name).text);
    return short_text_take(&text);
}

static bool check_new_field(const struct type *type, const struct ddl_item *item,
                            const struct type *field, struct ddl_run *run) {
    type_syntax_qualify(item->type, type->keyspace);
    if (type_contains_user_type(field, type->name)) {
        return cql_invalid(run->error,
                           "Cannot add new field %s of type %s to user type %s as it would "
                           "create a circular reference",
                           item->name, type_syntax_text(item->type).text,
                           qualified_name(type).text);
    }

    struct short_text tables = list_tables(run->keyspace, type->name, true);
    return tables.text[0] == 0 ||
           cql_invalid(run->error,
                       "Cannot add new field %s of type %s to user type %s as the type is being "
                       "used in partition key by the following tables: %s",
                       item->name, type_syntax_text(item->type).text, qualified_name(type).text,
                       tables.text);
}

static bool add_field(const struct ddl *ddl, const struct type *type, struct ddl_run *run) {
    const struct ddl_item *item = &ddl->items.items[0];
    if (!check_field_kind(item->type, run->error)) {
        return false;
    }
    if (type_find_field(type, item->name) >= 0) {
        return ddl->are_items_optional ||
               cql_invalid(run->error,
                           "Cannot add field %s to type %s: a field with name %s already exists",
                           item->name, qualified_name(type).text, item->name);
    }

    const struct type *field =
        type_syntax_resolve(item->type, run->keyspace, run->arena, run->error);
    if (field == NULL) {
        return false;
    }

    size_t count = type->parameter_count;
    const struct type **types = ddl_copy_array(run, type->parameters, count, 1, sizeof(void *));
    const char **names = ddl_copy_array(run, type->field_names, count, 1, sizeof(char *));
    if (types == NULL || names == NULL || !check_new_field(type, item, field, run)) {
        return false;
    }

    types[count] = field;
    names[count] = item->name;
    struct type changed = *type;
    changed.parameter_count++;
    changed.parameters = types;
    changed.field_names = names;
    return put_changed_type(&changed, run);
}

static bool rename_fields(const struct ddl *ddl, const struct type *type, struct ddl_run *run) {
    size_t count = type->parameter_count;
    const char **names = ddl_copy_array(run, type->field_names, count, 0, sizeof(char *));
    if (names == NULL) {
        return false;
    }

    for (size_t index = 0; index < ddl->items.count; index++) {
        const struct ddl_item *item = &ddl->items.items[index];
        int field = type_find_field(type, item->name);
        if (field >= 0) {
            names[field] = item->new_name;
        } else if (!ddl->are_items_optional) {
            /* The misspelling is Cassandra's, and clients match on it. */
            return cql_invalid(run->error, "Unkown field %s in user type %s", item->name,
                               qualified_name(type).text);
        }
    }

    struct type changed = *type;
    changed.field_names = names;
    bool differs = false;
    for (size_t index = 0; index < count; index++) {
        if (type_find_field(&changed, names[index]) != (int)index) {
            return cql_invalid(run->error, "Duplicate field name %s in type %s.%s", names[index],
                               type->keyspace, type->name);
        }
        differs |= strcmp(names[index], type->field_names[index]) != 0;
    }
    return !differs || put_changed_type(&changed, run);
}

/* The items tell the forms apart: none for ALTER, a type for ADD, new names for RENAME. */
bool ddl_alter_type(const struct ddl *ddl, struct ddl_run *run) {
    const struct type *type = find_type(ddl, run);
    if (type == NULL) {
        return ddl->is_optional || cql_invalid(run->error, "Type %s.%s doesn't exist",
                                               run->keyspace_name, ddl->name.name);
    }

    if (ddl->items.count == 0) {
        return cql_invalid(run->error,
                           "Altering field types is no longer supported: add a new field");
    }
    return ddl->items.items[0].type != NULL ? add_field(ddl, type, run)
                                            : rename_fields(ddl, type, run);
}
