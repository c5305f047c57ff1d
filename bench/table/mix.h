/* The statements of a run on a made-up table, and the generator that binds them. */
#ifndef BENCH_TABLE_MIX_H
#define BENCH_TABLE_MIX_H

#include "bench/statements.h"
#include "bench/table/rewrite.h"
#include "bench/table/rows.h"

enum {
    MIX_MOST_STATEMENTS = 64
};

struct mix_options {
    struct text_list statements; /* Each may have a weight before it: "9: INSERT ...". */
    int64_t read_percent;        /* Without statements: the share of a read of one partition. */
    int64_t batch_rows;
    int64_t ttl_seconds; /* For a marker in USING TTL, or 0. */
    bool verifies;
};

enum marker_use {
    MARKER_VALUE,
    MARKER_LOWER_BOUND,
    MARKER_CHOICES, /* IN ? */
    MARKER_INT,
    MARKER_WRITE_TIME,
};

struct mix_marker {
    enum marker_use use;
    const struct value_source *source;
    int column; /* Or -1. */
    int32_t number;
};

struct mix_statement {
    const char *shown; /* As the user knows it. */
    enum request_kind kind;
    uint32_t weight;
    struct mix_marker *markers;
    size_t marker_count;
    bool is_open_ended; /* It has a lower bound and no upper one, so it asks for the latest rows. */
};

/* Start with zeros. The last statement writes a whole row, and serves to fill the table. */
struct table_mix {
    struct made_rows *rows;
    struct mix_options options;
    struct mix_statement items[MIX_MOST_STATEMENTS + 1];
    struct statements statements; /* The same, for the load driver. */
    uint32_t read_weight;
    uint32_t write_weight;
    bool adds_rows;
    bool is_filling; /* Set it to get only the last statement. */
};

/* Prepares them, to learn their markers. Free `statements` even if this fails. */
enum status table_mix_plan(struct table_mix *mix, struct made_rows *rows, struct cluster *cluster,
                           struct renaming renaming, const struct mix_options *options,
                           struct error *error);

/* Its generator takes the mix from the options' `context`. */
extern const struct dataset dataset_table;

#endif
