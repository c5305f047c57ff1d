#include "bench/histogram.h"

#include <math.h>

enum {
    BUCKETS_PER_DOUBLING = 1 << HISTOGRAM_PRECISION_BITS
};

static unsigned bucket_of(uint64_t value) {
    unsigned top_bit = 63 - (unsigned)__builtin_clzll(value | BUCKETS_PER_DOUBLING);
    unsigned shift = top_bit - HISTOGRAM_PRECISION_BITS;
    return shift * BUCKETS_PER_DOUBLING + (unsigned)(value >> shift);
}

static uint64_t highest_in_bucket(unsigned bucket) {
    unsigned shift = bucket < BUCKETS_PER_DOUBLING ? 0 : bucket / BUCKETS_PER_DOUBLING - 1;
    uint64_t leading_bits = bucket - shift * BUCKETS_PER_DOUBLING;
    return ((leading_bits + 1) << shift) - 1;
}

void histogram_add(struct histogram *histogram, uint64_t value) {
    histogram->buckets[bucket_of(value)]++;
    histogram->count++;
    if (value > histogram->maximum) {
        histogram->maximum = value;
    }
}

void histogram_merge(struct histogram *histogram, const struct histogram *other) {
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        histogram->buckets[bucket] += other->buckets[bucket];
    }
    histogram->count += other->count;
    histogram->maximum = other->maximum > histogram->maximum ? other->maximum : histogram->maximum;
}

uint64_t histogram_quantile(const struct histogram *histogram, double fraction) {
    uint64_t wanted = (uint64_t)ceil(fraction * (double)histogram->count);
    unsigned bucket = 0;
    for (uint64_t seen = histogram->buckets[0]; seen < wanted; seen += histogram->buckets[bucket]) {
        bucket++;
    }

    uint64_t highest = highest_in_bucket(bucket);
    return highest < histogram->maximum ? highest : histogram->maximum;
}
