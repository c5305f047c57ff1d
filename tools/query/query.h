/* stationdb query: runs one statement after another, and prints or draws their rows. */
#ifndef TOOLS_QUERY_QUERY_H
#define TOOLS_QUERY_QUERY_H

#include "client/cluster.h"
#include "tools/query/row_printer.h"

struct query_options {
    bool prints_rows;
    enum row_format format;
    int64_t page_rows;         /* 0 turns paging off. */
    const char *chart_path;    /* Or NULL. It takes the one result that has rows. */
    const char *const *series; /* As for row_chart_start. */
};

/* Start with zeros and the first two. */
struct query_session {
    struct cluster *cluster;
    struct query_options options;
    size_t result_count;
};

enum status query_run(struct query_session *session, struct bytes statement, struct error *error);

#endif
