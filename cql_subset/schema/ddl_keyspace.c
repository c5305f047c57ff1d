/* CREATE, ALTER and DROP KEYSPACE. */
#include "cql_subset/schema/ddl_run.h"
#include "cql_subset/schema/text.h"
#include "cql_subset/syntax/literal.h"

#include <stdio.h>

enum {
    KEYSPACE_NAME_MAX_BYTES = 48
};

struct strategy {
    const char *name;
    const char *factor_key; /* The entry that holds the replication factor. */
    bool is_by_center;
};

static const char *datacenter_of(const struct ddl_run *run) {
    return run->call->catalog->schema->node.datacenter;
}

static bool is_known_key(const char *name, const void *factor_key) {
    return properties_is_one_of(name, "class, replication_factor") || strcmp(name, factor_key) == 0;
}

static bool is_class(struct short_text class_name, const char *name) {
    return strcmp(class_name.text, properties_class_name(STRATEGY_PACKAGE, name).text) == 0;
}

static bool read_factor(const char *text, int64_t *factor_out, struct cql_error *error) {
    if (strchr(text, '/') != NULL) {
        return cql_misconfigured(error, "Transient replication is not enabled on this node");
    }
    if (!value_parse_integer(text, INT32_MIN, INT32_MAX, factor_out)) {
        return cql_misconfigured(
            error, "For input string: \"%.200s\": a replication factor is a whole number", text);
    }
    return *factor_out >= 0 ||
           cql_misconfigured(error, "Replication factor must be non-negative, found %s", text);
}

/*
 * A data centre keeps its factor unless it is named, even beside a new 'replication_factor'. A
 * SimpleStrategy does not inherit the factor of a data centre.
 */
static struct short_text choose_factor(const struct strategy *strategy, struct properties entries,
                                       const struct keyspace *old) {
    const char *named = properties_text(entries, strategy->factor_key, NULL);
    const char *general = properties_text(entries, "replication_factor", NULL);
    struct bytes kept = text_map_find(old->replication, strategy->factor_key);
    if (kept.data == NULL && general == NULL) {
        kept = text_map_find(old->replication, "replication_factor");
    }

    struct buffer text = {0};
    buffer_append_bytes(&text, named != NULL ? bytes_of_text(named)
                               : kept.data != NULL
                                   ? kept
                                   : bytes_of_text(general != NULL ? general : "1"));
    return short_text_take(&text);
}

static bool apply_strategy(const struct strategy *strategy, struct properties entries,
                           struct keyspace *draft, struct ddl_run *run) {
    struct short_text unknown =
        properties_unknown_names(entries, is_known_key, strategy->factor_key);
    if (unknown.text[0] != 0) {
        return cql_misconfigured(run->error,
                                 "Unrecognized strategy option {%s} passed to %s for keyspace %s: "
                                 "it takes '%s'",
                                 unknown.text, strategy->name, draft->name, strategy->factor_key);
    }

    struct short_text chosen = choose_factor(strategy, entries, draft);
    const char *text = chosen.text;
    int64_t factor;
    if (!read_factor(text, &factor, run->error)) {
        return false;
    }

    /* A factor that a data centre gets without being named is written anew, so '03' becomes '3'. */
    if (strategy->is_by_center && properties_find(entries, strategy->factor_key) == NULL &&
        text_map_find(draft->replication, strategy->factor_key).data == NULL) {
        (void)snprintf(chosen.text, sizeof(chosen.text), "%d", (int)factor);
    }
    if (strategy->is_by_center && strcmp(text, "0") == 0) {
        return cql_misconfigured(run->error,
                                 "Configuration for at least one datacenter must be present");
    }

    struct buffer map = {0};
    text_map_put(&map, "class", properties_class_name(STRATEGY_PACKAGE, strategy->name).text);
    text_map_put(&map, strategy->factor_key, text);
    draft->replication_factor = (uint32_t)factor;
    return text_map_finish(&map, run->arena, &draft->replication, run->error);
}

static bool apply_replication(struct properties entries, struct keyspace *draft,
                              struct ddl_run *run) {
    const struct strategy simple_strategy = {"SimpleStrategy", "replication_factor", false};
    const struct strategy topology_strategy = {"NetworkTopologyStrategy", datacenter_of(run), true};
    struct short_text class_name =
        properties_class_name(STRATEGY_PACKAGE, properties_text(entries, "class", ""));
    if (is_class(class_name, simple_strategy.name)) {
        return apply_strategy(&simple_strategy, entries, draft, run);
    }
    if (is_class(class_name, topology_strategy.name)) {
        return apply_strategy(&topology_strategy, entries, draft, run);
    }

    if (is_class(class_name, "LocalStrategy")) {
        return cql_invalid(run->error, "Unable to use given strategy class: LocalStrategy is "
                                       "reserved for internal use.");
    }
    return cql_misconfigured(run->error,
                             "Unable to find replication strategy class '%s': use SimpleStrategy "
                             "or NetworkTopologyStrategy",
                             class_name.text);
}

/* What Cassandra checks before it looks for the keyspace. */
static bool check_properties(struct properties properties, struct cql_error *error) {
    struct short_text unknown =
        properties_unknown_names(properties, properties_is_listed, "replication, durable_writes");
    if (unknown.text[0] != 0) {
        return cql_fail(error, CQL_SYNTAX_ERROR, "Unknown property '%s'", unknown.text);
    }

    const struct property *replication = properties_find(properties, "replication");
    if (replication == NULL) {
        return true;
    }
    return property_check_map(replication, error) &&
           (properties_find(replication->entries, "class") != NULL ||
            cql_misconfigured(error, "Missing replication strategy class"));
}

static void warn_of_factor(const struct keyspace *draft, struct ddl_run *run) {
    if (draft->replication_factor > 1) {
        bool is_by_center = text_map_find(draft->replication, datacenter_of(run)).data != NULL;
        warnings_add(run->call->warnings,
                     "Your replication factor %u for keyspace %s is higher than the number of "
                     "nodes 1%s%s",
                     draft->replication_factor, draft->name, is_by_center ? " for datacenter " : "",
                     is_by_center ? datacenter_of(run) : "");
    }
    if (run->keyspace != NULL && draft->replication_factor > run->keyspace->replication_factor) {
        warnings_add(run->call->warnings, "When increasing replication factor you need to run a "
                                          "full (-full) repair to distribute the data.");
    }
}

static bool put_draft(struct properties properties, struct keyspace draft, struct ddl_run *run) {
    const struct property *durable_writes = properties_find(properties, "durable_writes");
    const struct property *replication = properties_find(properties, "replication");
    if ((durable_writes != NULL &&
         !property_to_boolean(durable_writes, &draft.durable_writes, run->error)) ||
        (replication != NULL && !apply_replication(replication->entries, &draft, run))) {
        return false;
    }

    warn_of_factor(&draft, run);
    const struct keyspace *old = run->keyspace;
    if (old != NULL && old->durable_writes == draft.durable_writes &&
        bytes_equal(old->replication, draft.replication)) {
        return true;
    }
    return ddl_put_keyspace(run, keyspace_create(&draft),
                            old == NULL ? SCHEMA_CREATED : SCHEMA_UPDATED, SCHEMA_TARGET_KEYSPACE,
                            "");
}

bool ddl_check_keyspace_name(const char *name, struct ddl_run *run) {
    if (!ddl_is_plain_name(name)) {
        return cql_invalid(run->error,
                           "Keyspace name must not be empty and must contain alphanumeric or "
                           "underscore characters only (got \"%s\")",
                           name);
    }
    if (strlen(name) > KEYSPACE_NAME_MAX_BYTES) {
        return cql_invalid(run->error,
                           "Keyspace name must not be more than %d characters long (got %zu "
                           "characters for \"%s\")",
                           KEYSPACE_NAME_MAX_BYTES, strlen(name), name);
    }
    return run->keyspace == NULL || run->keyspace->kind == KEYSPACE_USER ||
           run->keyspace->kind == KEYSPACE_REPLICATED ||
           cql_invalid(run->error, "System keyspace '%s' is not user-modifiable", name);
}

bool ddl_create_keyspace(const struct ddl *ddl, struct ddl_run *run) {
    if (!ddl_check_keyspace_name(run->keyspace_name, run) ||
        !check_properties(ddl->properties, run->error)) {
        return false;
    }
    if (properties_find(ddl->properties, "replication") == NULL) {
        return cql_invalid(run->error, "Missing mandatory option 'replication'");
    }

    if (run->keyspace != NULL) {
        cql_error_already_exists(run->error, run->keyspace_name, "");
        return ddl->is_optional;
    }

    struct keyspace draft = {
        .name = run->keyspace_name, .durable_writes = true, .replication_factor = 1};
    return put_draft(ddl->properties, draft, run);
}

bool ddl_alter_keyspace(const struct ddl *ddl, struct ddl_run *run) {
    if (!check_properties(ddl->properties, run->error)) {
        return false;
    }
    if (run->keyspace == NULL) {
        return ddl->is_optional || ddl_check_keyspace(run);
    }
    return put_draft(ddl->properties, keyspace_draft(run->keyspace), run);
}

bool ddl_drop_keyspace(const struct ddl *ddl, struct ddl_run *run) {
    if (run->keyspace == NULL) {
        return ddl->is_optional || ddl_check_keyspace(run);
    }
    return ddl_put_keyspace(run, NULL, SCHEMA_DROPPED, SCHEMA_TARGET_KEYSPACE, "");
}
