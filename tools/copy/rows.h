/* Reads a table as cells, each with its write time and its remaining TTL. */
#ifndef TOOLS_COPY_ROWS_H
#define TOOLS_COPY_ROWS_H

#include "tools/copy/table.h"

/* The write time of a counter, and of an element on a server that cannot tell it. */
#define NO_WRITE_TIME INT64_MIN

struct copy_cell {
    const struct copy_column *column;
    size_t index;      /* Of an element within its value, or of a field within its type. */
    struct bytes path; /* A set's element or a map's key. */
    struct bytes value;
    int64_t write_time;
    int32_t ttl_seconds; /* 0 for none. */
};

/* A partition's static cells count as a row of their own, whose key is the partition's. */
struct copy_row {
    bool is_static;
    const struct wire_value *key;
    size_t key_count;

    struct copy_cell *cells; /* By column, then in the value's order. */
    size_t cell_count;

    const struct copy_row *counterpart; /* After row_source_match, or NULL if there is none. */
    bool keeps_marker; /* The target has the row, and only its cells are to be written. */
};

/* Start with zeros. */
struct row_page {
    struct arena arena;
    struct buffer rows;
    size_t selected_count; /* The rows as a SELECT counts them. */
    size_t size_bytes;
};

/* Where a scan goes on. All zeros is its start. */
struct scan_position {
    int64_t range;
    struct buffer paging_state;
};

/* One table on one side. */
struct row_source {
    struct cluster *cluster;
    const struct copy_table *table;
    bool has_element_times; /* Cassandra tells them from 5.0 on. */
    int64_t range_count;
    int32_t page_rows;
    int32_t most_page_rows;

    struct client_statement *scan;
    struct client_statement *find_row;
    struct client_statement *find_partition;
};

void row_page_free(struct row_page *page);

enum status row_source_open(struct cluster *cluster, const struct copy_table *table,
                            int32_t most_page_rows, struct row_source *source, struct error *error);

/* Replaces the page with the next one. The scan is over once the range reaches `range_count`. */
enum status row_source_scan(struct row_source *source, struct scan_position *position,
                            struct row_page *page, struct error *error);

/* Looks up the counterparts of another side's page, for the rows that `is_wanted` picks. */
enum status row_source_match(const struct row_source *source, struct row_page *page,
                             bool (*is_wanted)(const struct copy_row *row), struct error *error);

#endif
