/* The commands that write a history without a log: `backfill` and `demo`. */
#include "cli/ocpp.h"
#include "tools/common/progress.h"
#include "tools/ocpp/backfill.h"
#include "tools/ocpp/demo.h"

#include <stdio.h>

typedef enum status store_filler(struct history_store *store, const char *keyspace,
                                 struct error *error);

static int run(const struct command_line *line, struct ocpp_flags *shared, store_filler *fill) {
    struct error error;
    struct history_store store;
    enum status status = store_open(&shared->store, &store, &error);
    if (status == STATUS_OK && !store.is_current) {
        status = STATUS_INVALID;
        error = store.upgrade_refusal;
    }
    if (status == STATUS_OK) {
        status = fill(&store, shared->store.keyspace, &error);
    }

    store_close(&store);
    return ocpp_finish(line, shared, status, &error);
}

static enum status backfill(struct history_store *store, const char *keyspace,
                            struct error *error) {
    struct progress progress = progress_start();
    uint64_t count = 0;
    enum status status = backfill_run(store, &count, error);
    if (status != STATUS_OK) {
        return error_wrap(error, status, "the backfill is not finished, and can be run again");
    }

    printf("Filled the tables of %s from %s in %.1f s.\n", keyspace, counted(count, "command").text,
           progress_seconds(&progress));
    return STATUS_OK;
}

int ocpp_backfill_main(int argc, char **argv) {
    const struct command_line line = {
        .command = "stationdb ocpp backfill",
        .description =
            "Fills the lists of stations and charges from the commands that are stored. A\n"
            "history of release 0.1 needs that once. It changes no command, can run beside\n"
            "imports, and can be repeated.\n",
    };
    struct ocpp_flags shared;
    ocpp_parse(line, &shared, argc, argv);
    shared.store.tables = TABLES_UPGRADE;
    return run(&line, &shared, backfill);
}

static void print_problem(void *context, const char *source, uint64_t line, const char *reason) {
    (void)context, (void)line;
    fprintf(stderr, "%s: %s\n", source, reason);
}

static enum status add_demo(struct history_store *store, const char *keyspace,
                            struct error *error) {
    struct importer *importer =
        importer_create(store, (struct import_options){.on_problem = print_problem});
    enum status status = importer == NULL ? error_no_memory(error) : demo_check_store(store, error);
    if (status == STATUS_OK) {
        status = demo_import(importer, error);
    }
    if (status == STATUS_OK) {
        printf("Stored %s of a made-up fleet. To see it:\n\n  stationdb ocpp serve --keyspace %s\n",
               counted(importer_counts(importer).calls, "command").text, keyspace);
    }
    importer_free(importer);
    return status;
}

int ocpp_demo_main(int argc, char **argv) {
    const struct command_line line = {
        .command = "stationdb ocpp demo",
        .description =
            "Stores three days of a made-up fleet, up to now, in a keyspace of its own. Its\n"
            "stations fall silent after an hour; run it again to bring them up to date.\n",
        .examples = "  stationdb ocpp demo && stationdb ocpp serve --keyspace ocpp_demo\n",
    };
    struct ocpp_flags shared;
    ocpp_parse_within(line, "ocpp_demo", &shared, argc, argv);
    shared.store.tables = TABLES_CREATE;
    return run(&line, &shared, add_demo);
}
