/* The report: one HTML page that needs nothing else, and runs no script. */
#ifndef BENCH_TABLE_PAGE_H
#define BENCH_TABLE_PAGE_H

#include "base/buffer.h"

#include <jansson.h>

/* `results` is what --json prints. */
void page_append(struct buffer *out, const json_t *results);

#endif
