#include "cql_subset/schema/differences.h"

static const struct keyspace no_keyspace;

/* Clients know no storage ids. */
static const struct table *as_clients_see(const struct table *table) {
    struct table draft = table_draft(table);
    draft.settings.storage_id = 1;
    return table_create(&draft);
}

static bool are_tables_alike(const struct table *left, const struct table *right) {
    if (left == right) {
        return true;
    }

    left = as_clients_see(left);
    right = as_clients_see(right);
    bool are_alike = left != NULL && right != NULL && bytes_equal(left->encoded, right->encoded);
    table_release(left);
    table_release(right);
    return are_alike;
}

bool differences_are_types_alike(const struct type *left, const struct type *right) {
    if (left->kind != right->kind || left->parameter_count != right->parameter_count ||
        left->is_multi_cell != right->is_multi_cell || left->dimension != right->dimension) {
        return false;
    }

    bool is_named = left->kind == TYPE_USER;
    bool are_alike = !is_named || strcmp(left->name, right->name) == 0;
    for (size_t index = 0; are_alike && index < left->parameter_count; index++) {
        are_alike =
            (!is_named || strcmp(left->field_names[index], right->field_names[index]) == 0) &&
            differences_are_types_alike(left->parameters[index], right->parameters[index]);
    }
    return are_alike;
}

static void report(struct change_listener listener, struct schema_change change) {
    listener.on_change(listener.context, &change);
}

static void report_dropped(const struct keyspace *before, const struct keyspace *after,
                           struct change_listener listener) {
    for (size_t index = 0; index < before->table_count; index++) {
        const char *name = before->tables[index]->name;
        if (keyspace_find_table(after, name) == NULL) {
            report(listener,
                   (struct schema_change){SCHEMA_DROPPED, SCHEMA_TARGET_TABLE, before->name, name});
        }
    }

    for (size_t index = 0; index < before->type_count; index++) {
        const char *name = before->types[index]->name;
        if (keyspace_find_type(after, name) == NULL) {
            report(listener,
                   (struct schema_change){SCHEMA_DROPPED, SCHEMA_TARGET_TYPE, before->name, name});
        }
    }

    if (after == &no_keyspace) {
        report(listener,
               (struct schema_change){SCHEMA_DROPPED, SCHEMA_TARGET_KEYSPACE, before->name, ""});
    }
}

static enum schema_change_kind kind_for(bool was_there) {
    return was_there ? SCHEMA_UPDATED : SCHEMA_CREATED;
}

static void report_made(const struct keyspace *before, const struct keyspace *after,
                        struct change_listener listener) {
    if (before == &no_keyspace || before->durable_writes != after->durable_writes ||
        !bytes_equal(before->replication, after->replication)) {
        report(listener, (struct schema_change){kind_for(before != &no_keyspace),
                                                SCHEMA_TARGET_KEYSPACE, after->name, ""});
    }

    for (size_t index = 0; index < after->type_count; index++) {
        const struct type *type = after->types[index];
        const struct type *old = keyspace_find_type(before, type->name);
        if (old == NULL || !differences_are_types_alike(old, type)) {
            report(listener, (struct schema_change){kind_for(old != NULL), SCHEMA_TARGET_TYPE,
                                                    after->name, type->name});
        }
    }

    for (size_t index = 0; index < after->table_count; index++) {
        const struct table *table = after->tables[index];
        const struct table *old = keyspace_find_table(before, table->name);
        if (old == NULL || !are_tables_alike(old, table)) {
            report(listener, (struct schema_change){kind_for(old != NULL), SCHEMA_TARGET_TABLE,
                                                    after->name, table->name});
        }
    }
}

static const struct keyspace *find_or_none(const struct schema *schema, const char *name) {
    const struct keyspace *keyspace = schema_find_keyspace(schema, name);
    return keyspace != NULL ? keyspace : &no_keyspace;
}

void differences_report(const struct schema *before, const struct schema *after,
                        struct change_listener listener) {
    if (memcmp(before->version, after->version, UUID_BYTES) == 0) {
        return;
    }

    for (size_t index = 0; index < before->keyspace_count; index++) {
        const struct keyspace *keyspace = before->keyspaces[index];
        report_dropped(keyspace, find_or_none(after, keyspace->name), listener);
    }
    for (size_t index = 0; index < after->keyspace_count; index++) {
        const struct keyspace *keyspace = after->keyspaces[index];
        report_made(find_or_none(before, keyspace->name), keyspace, listener);
    }
}
