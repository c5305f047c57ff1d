#include "tests/fuzz/forgery.h"

#include "base/log.h"
#include "tests/support/findings.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>

enum {
    PAGE_ROWS = 3,
    MOST_PAGES = 4,
    PAST_EVERY_TTL_SECONDS = 7200,
};

static const char *const logged_statements[] = {
    "UPDATE odd USING TTL 50 SET t = t + {'::1'}, u.name = 'n', w = 1h, m['b'] = 2"
    " WHERE p = 'a' AND q = 1 AND c = 1.50 AND d = [] AND e = {name: 'x'}",
    "BEGIN BATCH DELETE FROM series WHERE p = 2 UPDATE series SET s = 1 WHERE p = 1"
    " UPDATE series SET l = [4] WHERE p = 1 AND c = 2 AND d = 'b' APPLY BATCH",
    "UPDATE counts SET n = n + 1 WHERE p = 1",
};

static const char *const trial_statements[] = {
    "SELECT * FROM series",
    "SELECT * FROM series WHERE p IN (1, 2, 3, 4) AND c < 6",
    "SELECT v, ttl(v), writetime(l) FROM series WHERE p = 1 ORDER BY c ASC",
    "SELECT max(v), sum(s) FROM series WHERE l CONTAINS 1 ALLOW FILTERING",
    "SELECT * FROM odd",
    "SELECT u.name, e.spot, m['a'], sum(c) FROM odd WHERE m['a'] = 1 ALLOW FILTERING",
    "SELECT * FROM counts",
    "DESCRIBE KEYSPACE k",
    "UPDATE counts SET n = n + 1 WHERE p = 1",
    "UPDATE series SET l[0] = 5 WHERE p = 1 AND c = 1 AND d = 'a' IF s > 0",
    "ALTER TABLE odd DROP w",
};

const struct simulated_disk *forgery_true_disk(void) {
    static struct simulated_disk *disk;
    if (disk == NULL) {
        struct database *database = database_take();
        for (size_t i = 0; i < ARRAY_LENGTH(logged_statements); i++) {
            database_expect(database, logged_statements[i]);
        }
        disk = simulated_disk_copy(database->simulation.disk);
    }
    return disk;
}

struct database *forgery_begin(void) {
    static struct database database;
    database_begin(&database, forgery_true_disk());
    database.is_damaged = true;
    return &database;
}

static bool run_pages(struct database *database, const char *text) {
    struct request request = database_query(bytes_of_text(text));
    request.parameters.page_size = PAGE_ROWS;
    struct buffer state = {0};
    struct response response;
    bool succeeded = database_run(database, &request, &response);
    for (int page = 1; page < MOST_PAGES && succeeded && response.has_more_pages; page++) {
        buffer_assign(&state, response.paging_state);
        request.parameters.has_paging_state = true;
        request.parameters.paging_state = buffer_bytes(&state);
        succeeded = database_run(database, &request, &response);
    }
    buffer_free(&state);
    if (!succeeded) {
        log_warning("%s: %s", text, database->error.error.message);
    }
    return succeeded;
}

static bool use(struct database *database) {
    bool succeeded = true;
    for (size_t i = 0; i < ARRAY_LENGTH(trial_statements); i++) {
        succeeded &= run_pages(database, trial_statements[i]);
    }

    simulation_pass_time(&database->simulation, PAST_EVERY_TTL_SECONDS);
    succeeded &= run_pages(database, "SELECT * FROM system_views.stationdb_windows");
    succeeded &= run_pages(database, "STATIONDB COMPACT");
    return run_pages(database, trial_statements[0]) && succeeded;
}

bool forgery_try(struct database *database) {
    bool succeeded = database_open(database) && use(database);
    database_close(database);
    if (!succeeded) {
        findings_collect(&database->simulation, true);
    }
    database_end(database);
    return succeeded;
}

void forgery_add_seed(char **arguments, struct bytes input) {
    static unsigned count;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/seed-%u", arguments[1] == NULL ? "" : arguments[1], count++);
    FILE *file = arguments[1] == NULL ? NULL : fopen(path, "wb");
    if (file != NULL) {
        size_t written = fwrite(input.data, 1, input.length, file);
        int failure = fclose(file);
        assert(written == input.length && failure == 0);
    }
}
