/* Values from the start of the user's own file. */
#ifndef BENCH_TABLE_SAMPLE_H
#define BENCH_TABLE_SAMPLE_H

#include "bench/table/rows.h"

/* Fills the sample of each source whose column the file has. */
enum status sample_read(struct made_rows *rows, struct error *error);

static inline size_t sample_count(const struct value_source *source) {
    return BUFFER_COUNT(&source->sample, struct wire_value);
}

#endif
