/* stationdb load: files of CSV or JSON into a table. */
#ifndef TOOLS_LOAD_LOAD_H
#define TOOLS_LOAD_LOAD_H

#include "tools/common/table_definition.h"
#include "tools/load/input.h"

struct load_options {
    struct table_name table;
    struct text_list paths;
    struct input_options input;
    int64_t ttl_seconds;      /* Negative for the table's own. */
    const char *rejects_path; /* Or NULL. */

    const char *key;        /* If set, a table that is missing is made with this primary key. */
    struct text_list types; /* "column=type", for such a table. */
};

/* Prints what it does. Bad lines are no failure: they are counted in *bad_count_out. */
enum status load_run(struct cluster *cluster, const struct load_options *options,
                     uint64_t *bad_count_out, struct error *error);

#endif
