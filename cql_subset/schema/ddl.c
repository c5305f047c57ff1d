#include "cql_subset/schema/ddl_run.h"
#include "cql_subset/schema/dropped.h"

#include <ctype.h>

static ddl_applier *const appliers[] = {
    [DDL_CREATE_KEYSPACE] = ddl_create_keyspace,
    [DDL_ALTER_KEYSPACE] = ddl_alter_keyspace,
    [DDL_DROP_KEYSPACE] = ddl_drop_keyspace,
    [DDL_CREATE_TABLE] = ddl_create_table,
    [DDL_ADD_COLUMNS] = ddl_add_columns,
    [DDL_DROP_COLUMNS] = ddl_drop_columns,
    [DDL_RENAME_COLUMNS] = ddl_rename_columns,
    [DDL_ALTER_OPTIONS] = ddl_alter_options,
    [DDL_ALTER_COLUMN_TYPE] = ddl_alter_column_type,
    [DDL_DROP_TABLE] = ddl_drop_table,
    [DDL_TRUNCATE_TABLE] = ddl_truncate_table,
    [DDL_CREATE_TYPE] = ddl_create_type,
    [DDL_ALTER_TYPE] = ddl_alter_type,
    [DDL_DROP_TYPE] = ddl_drop_type,
    [DDL_CREATE_INDEX] = ddl_create_index,
    [DDL_DROP_INDEX] = ddl_drop_index,
};

bool ddl_is_plain_name(const char *name) {
    while (isalnum((uint8_t)*name) || *name == '_') {
        name++;
    }
    return *name == 0;
}

bool ddl_check_keyspace(struct ddl_run *run) {
    return run->keyspace != NULL ||
           cql_invalid(run->error, "Keyspace '%s' doesn't exist", run->keyspace_name);
}

const struct table *ddl_find_table(const struct ddl *ddl, const struct ddl_run *run) {
    return run->keyspace == NULL ? NULL : keyspace_find_table(run->keyspace, ddl->name.name);
}

bool ddl_lack_table(const struct ddl *ddl, struct ddl_run *run) {
    return ddl->is_optional || cql_invalid(run->error, "Table '%s.%s' doesn't exist",
                                           run->keyspace_name, ddl->name.name);
}

void *ddl_copy_array(struct ddl_run *run, const void *items, size_t count, size_t extra_count,
                     size_t item_bytes) {
    uint8_t *copy = arena_allocate_zeroed(run->arena, count + extra_count, item_bytes);
    if (copy == NULL) {
        (void)cql_no_memory(run->error);
        return NULL;
    }

    bytes_copy_to(copy, (struct bytes){items, count * item_bytes});
    return copy;
}

bool ddl_put_keyspace(struct ddl_run *run, const struct keyspace *keyspace,
                      enum schema_change_kind kind, enum schema_change_target target,
                      const char *name) {
    struct ddl_call *call = run->call;
    uint8_t version[UUID_BYTES];
    if (run->outcome == DDL_TRUNCATED) {
        memcpy(version, call->catalog->schema->version, UUID_BYTES);
    } else {
        catalog_random_uuid(version);
        run->outcome = DDL_CHANGED;
    }

    /* The name is copied first, because it may belong to what the change replaces. */
    call->change = (struct schema_change){kind, target, run->keyspace_name,
                                          arena_copy(run->arena, bytes_of_text(name))};
    const struct schema *schema = NULL;
    if (keyspace != NULL || (kind == SCHEMA_DROPPED && target == SCHEMA_TARGET_KEYSPACE)) {
        schema = schema_with_keyspace(call->catalog->schema, run->keyspace_name, keyspace, version);
    }

    enum status status =
        schema == NULL || call->change.name == NULL
            ? error_no_memory(&run->error->error)
            : catalog_change(call->catalog, schema, call->request, &run->error->error);
    if (status != STATUS_OK) {
        cql_error_from_status(run->error, status);
    }

    schema_release(schema);
    keyspace_release(keyspace);
    return status == STATUS_OK;
}

/* The old one is encoded anew, since its columns were sorted after it was first encoded. */
static bool compare_with_old(const struct table *old, const struct table *table, bool *is_equal_out,
                             struct cql_error *error) {
    const struct table *sorted = table_create(old);
    if (sorted == NULL) {
        return cql_no_memory(error);
    }

    *is_equal_out = bytes_equal(sorted->encoded, table->encoded);
    table_release(sorted);
    return true;
}

bool ddl_put_table(struct ddl_run *run, const struct table *draft) {
    const struct table *table = table_create(draft);
    if (table == NULL) {
        return cql_no_memory(run->error);
    }

    const struct table *old = keyspace_find_table(run->keyspace, table->name);
    bool is_unchanged = false;
    bool is_put = (old == NULL || compare_with_old(old, table, &is_unchanged, run->error)) &&
                  (is_unchanged ||
                   ddl_put_keyspace(run, keyspace_with_table(run->keyspace, table->name, table),
                                    old == NULL ? SCHEMA_CREATED : SCHEMA_UPDATED,
                                    SCHEMA_TARGET_TABLE, table->name));
    table_release(table);
    return is_put;
}

static bool refuse_in_replicated(const struct ddl *ddl, struct ddl_run *run) {
    const char *keyspace = run->keyspace_name;
    if (ddl->kind == DDL_DROP_KEYSPACE) {
        return cql_fail(run->error, CQL_UNAUTHORIZED, "Cannot DROP <keyspace %s>", keyspace);
    }
    if (ddl->kind == DDL_CREATE_TABLE || ddl->kind == DDL_CREATE_TYPE) {
        return cql_fail(run->error, CQL_UNAUTHORIZED, "Cannot CREATE <all tables in %s>", keyspace);
    }
    return cql_fail(run->error, CQL_UNAUTHORIZED,
                    "Cannot %s <table %s.%.200s>: only the keyspace's replication may be altered",
                    ddl->kind == DDL_DROP_TABLE ? "DROP" : "ALTER", keyspace, ddl->name.name);
}

static bool check_changeable(const struct ddl *ddl, struct ddl_run *run) {
    if (run->keyspace == NULL || run->keyspace->kind == KEYSPACE_USER ||
        ddl->kind == DDL_CREATE_KEYSPACE) {
        return true;
    }
    if (run->keyspace->kind == KEYSPACE_REPLICATED) {
        return ddl->kind == DDL_ALTER_KEYSPACE || refuse_in_replicated(ddl, run);
    }

    catalog_refuse_change(run->keyspace_name, run->error);
    return false;
}

enum ddl_outcome ddl_execute(const struct ddl *ddl, struct ddl_call *call) {
    struct ddl_run run = {
        .call = call,
        .keyspace_name = catalog_keyspace_name(ddl->name, call->session_keyspace, call->error),
        .arena = call->arena,
        .error = call->error,
        .outcome = DDL_UNCHANGED,
    };
    if (run.keyspace_name == NULL) {
        return DDL_FAILED;
    }

    run.keyspace = schema_find_keyspace(call->catalog->schema, run.keyspace_name);
    uint64_t removal_id = 0;
    if (!check_changeable(ddl, &run) || !removals_prepare(ddl, call, run.keyspace, &removal_id) ||
        !appliers[ddl->kind](ddl, &run)) {
        return DDL_FAILED;
    }
    if (run.outcome != DDL_UNCHANGED) {
        removals_log(ddl, call, run.keyspace_name, removal_id);
    }
    return run.outcome;
}
