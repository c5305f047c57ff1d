/* Plausible values of any type. Each depends only on what it is given, so it can be made again. */
#ifndef BENCH_TABLE_VALUES_H
#define BENCH_TABLE_VALUES_H

#include "base/buffer.h"
#include "bench/random.h"
#include "types/type.h"

/* How one column's values look. */
struct value_style {
    const char *name;
    uint64_t salt;
    size_t size; /* The bytes of a text or a blob, or a collection's elements. 0 for usual. */
    struct bytes filler; /* From value_style_fill. */
    int64_t first_milliseconds;
    int64_t step_milliseconds;
};

/* Where in its series a value lies. */
struct value_place {
    uint64_t series;
    uint64_t step;
    int64_t milliseconds;
};

/* Makes the bytes from which long values are cut. False if there is no memory. */
bool value_style_fill(struct value_style *style, const struct type *type, struct arena *arena);

/* How many values value_append_nth can tell apart, or 0 for more than any run needs. */
uint64_t value_capacity(const struct value_style *style, const struct type *type);

/* Different numbers give different values. Numbers and times rise with them. */
void value_append_nth(struct buffer *out, const struct value_style *style, const struct type *type,
                      uint64_t number);

/* Numbers walk slowly along a series, and times are the place's. */
void value_append_reading(struct buffer *out, const struct value_style *style,
                          const struct type *type, struct value_place place);

static inline uint64_t value_hash(uint64_t first, uint64_t second) {
    return random_next(&(struct random){first * UINT64_C(0xD6E8FEB86659FD93) + second});
}

#endif
