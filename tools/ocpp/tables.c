#include "tools/ocpp/tables.h"

#include "tools/common/example_schema.h"
#include "tools/common/text.h"
#include "tools/ocpp/bookmark.h"
#include "types/identifier.h"

enum {
    DEFAULT_GRACE_SECONDS = 864000,
    DEFAULT_TTL_SECONDS = 7776000,
};

/* In the order of their making. */
enum history_table {
    TABLE_COMMANDS,
    TABLE_COMMAND_IDS,
    TABLE_BOOKMARKS,
    TABLE_STATIONS,
    TABLE_PROBLEMS,
    TABLE_TRANSACTIONS,
    TABLE_COUNT,
};

static const char *const table_names[TABLE_COUNT] = {"ocpp.commands",  "ocpp.command_ids",
                                                     "ocpp.bookmarks", "ocpp.stations",
                                                     "ocpp.problems",  "ocpp.transactions"};

/* What a keyspace has. */
struct survey {
    bool has_table[TABLE_COUNT];
    bool has_new_columns;
    int64_t commands_ttl_seconds;
    int64_t ids_grace_seconds;
};

static const char *bare_name(enum history_table table) {
    return strchr(table_names[table], '.') + 1;
}

static void take_table(struct response *rows, struct survey *survey) {
    struct bytes name = response_take_bytes(rows);
    int64_t ttl_seconds = response_take_integer(rows, 0);
    int64_t grace_seconds = response_take_integer(rows, 0);
    for (enum history_table table = 0; table < TABLE_COUNT; table++) {
        survey->has_table[table] |= text_is(name, bare_name(table));
    }

    if (text_is(name, bare_name(TABLE_COMMANDS))) {
        survey->commands_ttl_seconds = ttl_seconds;
    } else if (text_is(name, bare_name(TABLE_COMMAND_IDS))) {
        survey->ids_grace_seconds = grace_seconds;
    }
}

static enum status take_survey(struct cluster *cluster, const char *keyspace, struct survey *survey,
                               struct error *error) {
    const struct wire_value name = value_of_text(keyspace);
    struct cluster_request request = {
        .text = "SELECT table_name, default_time_to_live, gc_grace_seconds "
                "FROM system_schema.tables WHERE keyspace_name = ?",
        .values = &name,
        .value_count = 1,
    };
    struct response rows;
    enum status status = cluster_call(cluster, request, &rows, error);
    *survey = (struct survey){.commands_ttl_seconds = DEFAULT_TTL_SECONDS};
    for (uint32_t i = 0; i < rows.row_count; i++) {
        take_table(&rows, survey);
    }

    request.text = "SELECT column_name FROM system_schema.columns WHERE keyspace_name = ? "
                   "AND table_name = 'commands' AND column_name = 'log_order'";
    status = status == STATUS_OK ? cluster_call(cluster, request, &rows, error) : status;
    survey->has_new_columns = rows.row_count > 0;
    return status;
}

static bool has_history(const struct survey *survey) {
    return survey->has_table[TABLE_COMMANDS] && survey->has_table[TABLE_COMMAND_IDS];
}

static bool is_current(const struct survey *survey) {
    return survey->has_new_columns &&
           memchr(survey->has_table, false, sizeof(survey->has_table)) == NULL;
}

/* A series of statements, which stops at the first that fails. */
struct upgrade {
    struct cluster *cluster;
    const char *keyspace; /* Quoted. */
    const char *plain_keyspace;
    struct buffer text;
    enum status status;
    struct error *error;
};

/* Runs and clears the text. Gives the number of rows in the answer. */
static uint32_t run(struct upgrade *upgrade, bool changes_schema) {
    struct response rows = {0};
    buffer_append_u8(&upgrade->text, 0);
    struct cluster_request request = {.text = (const char *)upgrade->text.data};
    if (upgrade->status == STATUS_OK && upgrade->text.failed) {
        upgrade->status = error_no_memory(upgrade->error);
    } else if (upgrade->status == STATUS_OK) {
        upgrade->status = changes_schema
                              ? cluster_define(upgrade->cluster, request.text, upgrade->error)
                              : cluster_call(upgrade->cluster, request, &rows, upgrade->error);
    }
    buffer_clear(&upgrade->text);
    return rows.row_count;
}

static void create_keyspace(struct upgrade *upgrade) {
    cluster_append_keyspace(upgrade->cluster, upgrade->plain_keyspace, &upgrade->text);
    run(upgrade, true);
}

static void create_table(struct upgrade *upgrade, const struct survey *survey,
                         enum history_table table) {
    if (survey->has_table[table]) {
        return;
    }

    buffer_append_format(&upgrade->text, "CREATE TABLE IF NOT EXISTS %s.%s", upgrade->keyspace,
                         bare_name(table));
    buffer_append_bytes(&upgrade->text, example_schema_definition(table_names[table]));
    run(upgrade, true);

    /* An operator who keeps commands for longer wants their summaries for as long. */
    if ((table == TABLE_STATIONS || table == TABLE_TRANSACTIONS) &&
        survey->commands_ttl_seconds != DEFAULT_TTL_SECONDS) {
        buffer_append_format(&upgrade->text, "ALTER TABLE %s.%s WITH default_time_to_live = %d",
                             upgrade->keyspace, bare_name(table),
                             (int)survey->commands_ttl_seconds);
        run(upgrade, true);
    }
}

static void ask_for_backfill(struct upgrade *upgrade) {
    buffer_append_format(&upgrade->text, "SELECT station_id FROM %s.commands LIMIT 1",
                         upgrade->keyspace);
    if (run(upgrade, false) > 0) {
        buffer_append_format(&upgrade->text,
                             "INSERT INTO %s.bookmarks (name, value) VALUES ('%s', '%s')",
                             upgrade->keyspace, BACKFILL_BOOKMARK, BACKFILL_NEEDED);
        run(upgrade, false);
    }
}

/* The tables are not current before the last step, so one that was interrupted is taken up again.
 */
static void bring_up_to_date(struct upgrade *upgrade, const struct survey *survey) {
    bool has_commands = survey->has_table[TABLE_COMMANDS];
    if (!has_commands) {
        create_keyspace(upgrade);
    }
    for (enum history_table table = 0; table < TABLE_COUNT; table++) {
        create_table(upgrade, survey, table);
        if (table == TABLE_BOOKMARKS && has_commands) {
            ask_for_backfill(upgrade);
        }
    }

    if (survey->ids_grace_seconds == DEFAULT_GRACE_SECONDS) {
        buffer_append_format(&upgrade->text, "ALTER TABLE %s.command_ids WITH gc_grace_seconds = 0",
                             upgrade->keyspace);
        run(upgrade, true);
    }
    if (has_commands && !survey->has_new_columns) {
        buffer_append_format(&upgrade->text,
                             "ALTER TABLE %s.commands ADD (log_order bigint, direction text, "
                             "unconfirmed boolean, result_error text)",
                             upgrade->keyspace);
        run(upgrade, true);
    }
}

/* A refusal is no failure if there is a history: the login may be one that only writes rows. */
static enum status upgrade_tables(struct history_store *store, const char *keyspace,
                                  struct survey *survey, struct error *error) {
    struct short_text quoted = identifier_quoted(keyspace);
    struct error refusal = {"the new tables did not appear"};
    struct upgrade upgrade = {store->cluster, quoted.text, keyspace, .error = &refusal};
    bring_up_to_date(&upgrade, survey);
    buffer_free(&upgrade.text);
    error_format(&store->upgrade_refusal,
                 "the tables are of release 0.1 and keep no stations or charges, until 'stationdb "
                 "ocpp backfill' runs with a login that may change them: %s",
                 refusal.message);

    if (upgrade.status == STATUS_OK || upgrade.status == STATUS_INVALID) {
        enum status status = take_survey(store->cluster, keyspace, survey, error);
        if (status != STATUS_OK || has_history(survey) || upgrade.status == STATUS_OK) {
            return status;
        }
    }
    return error_set(error, upgrade.status, "creating the tables: %s", refusal.message);
}

enum status tables_open(struct history_store *store, const struct store_options *options,
                        struct error *error) {
    struct survey survey;
    enum status status = take_survey(store->cluster, options->keyspace, &survey, error);
    bool may_change = options->tables == TABLES_CREATE ||
                      (options->tables == TABLES_UPGRADE && has_history(&survey));
    if (status == STATUS_OK && may_change && !is_current(&survey)) {
        status = upgrade_tables(store, options->keyspace, &survey, error);
    }
    if (status == STATUS_OK && !has_history(&survey)) {
        return error_set(error, STATUS_NOT_FOUND,
                         "the keyspace %s has no history; 'stationdb ocpp import' starts one",
                         identifier_quoted(options->keyspace).text);
    }

    store->is_current = is_current(&survey);
    return status;
}
