/*
 * The rows of a made-up table. A row is named by its partition and its number there, and any of its
 * values follows from those two. So a read can name a stored row, and a check needs no memory.
 *
 * One clustering column rises: the first of time, or else the last. The others go through a few
 * values each, like the digits of a number, before it takes a step.
 */
#ifndef BENCH_TABLE_ROWS_H
#define BENCH_TABLE_ROWS_H

#include "bench/table/values.h"
#include "tools/common/table_definition.h"
#include "tools/load/input.h"

enum {
    MOST_PARTITIONS = 100000000
};

struct row_options {
    uint64_t seed;
    int64_t partition_count; /* 0 for the sample's, or the usual. */
    int64_t first_milliseconds;
    int64_t step_milliseconds;
    struct text_list sizes;     /* "column=bytes" */
    struct text_list distincts; /* "column=count" */
    const char *sample_path;    /* Or NULL. */
    struct input_options sample;
};

enum source_role {
    SOURCE_READING,
    SOURCE_STATIC,
    SOURCE_PARTITION,
    SOURCE_CLUSTERING,
    SOURCE_TIME, /* A key that is the row's time. */
    SOURCE_HOUR, /* A partition key that is its hour. */
};

/* Where one column's values come from. */
struct value_source {
    const struct type *type;
    struct value_style style;
    enum source_role role;
    uint64_t distinct;    /* 0 for no bound. */
    uint64_t divisor;     /* Of a key: it changes once in so many partitions or rows. */
    struct buffer sample; /* struct wire_value. A key's are all different. */
};

/* Start with zeros. The table outlives it. */
struct made_rows {
    const struct table_definition *table;
    struct row_options options;
    struct value_source *sources; /* One for each column. */
    uint64_t partition_count;
    uint64_t rows_per_step;
    uint64_t step_count; /* After so many the keys repeat, or 0 for never. */
    bool rises_with_time;
    size_t sample_rows;
    struct arena arena;
};

/* Free the rows even if this fails. */
enum status made_rows_plan(struct made_rows *rows, const struct table_definition *table,
                           const struct row_options *options, struct error *error);
void made_rows_free(struct made_rows *rows);

/* A source for a value that is no column's, such as a map's key. False if there is no memory. */
bool made_rows_add_source(struct made_rows *rows, struct typed_column column,
                          struct value_source *source_out);

struct row_place {
    uint64_t partition;
    uint64_t row;
    uint64_t step;
    int64_t milliseconds;
};

struct row_place made_rows_place(const struct made_rows *rows, uint64_t partition, uint64_t row);

/* Appends the value. False if the sample has none there. */
bool made_rows_append(const struct value_source *source, const struct row_place *place,
                      struct buffer *out);

#endif
