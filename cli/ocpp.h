/* What the subcommands of `stationdb ocpp` share. */
#ifndef CLI_OCPP_H
#define CLI_OCPP_H

#include "cli/cluster_flags.h"
#include "tools/common/zone.h"
#include "tools/ocpp/store.h"

/* Where the history is kept. It must not move after ocpp_parse. */
struct ocpp_flags {
    struct cluster_flags cluster;
    struct request_flags requests;
    struct store_options store;
};

/* Parses the command's own flags and the shared ones, which fill `shared`. */
void ocpp_parse(struct command_line line, struct ocpp_flags *shared, int argc, char **argv);

/* The same, with another default for --keyspace. */
void ocpp_parse_within(struct command_line line, const char *keyspace, struct ocpp_flags *shared,
                       int argc, char **argv);

/* Takes the value of --zone, or NULL for UTC. Exits after saying why, if that is no zone. */
struct zone ocpp_open_zone(const struct command_line *line, const char *name);

/* Reports a failure, and returns the exit status. Every store must be closed. */
int ocpp_finish(const struct command_line *line, struct ocpp_flags *shared, enum status status,
                const struct error *error);

int ocpp_import_main(int argc, char **argv);
int ocpp_stations_main(int argc, char **argv);
int ocpp_transactions_main(int argc, char **argv);
int ocpp_history_main(int argc, char **argv);
int ocpp_lookup_main(int argc, char **argv);
int ocpp_serve_main(int argc, char **argv);
int ocpp_backfill_main(int argc, char **argv);
int ocpp_demo_main(int argc, char **argv);

#endif
