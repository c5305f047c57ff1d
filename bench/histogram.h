/* Counts of values in fixed memory, each kept to within 1%. All zeros is empty. */
#ifndef BENCH_HISTOGRAM_H
#define BENCH_HISTOGRAM_H

#include <stdint.h>

enum {
    HISTOGRAM_PRECISION_BITS = 7, /* Each doubling of the value has this many bits of buckets. */
    HISTOGRAM_BUCKETS = (65 - HISTOGRAM_PRECISION_BITS) << HISTOGRAM_PRECISION_BITS,
};

struct histogram {
    uint64_t count;
    uint64_t maximum;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t value);

void histogram_merge(struct histogram *histogram, const struct histogram *other);

/* A value that this fraction of the values do not exceed. It errs upwards. 0 if there are none. */
uint64_t histogram_quantile(const struct histogram *histogram, double fraction);

#endif
