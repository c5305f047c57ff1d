/*
 * A run: consecutive live rows of one partition and one source, which no other source overlaps and
 * no deletion, expiry or dropped column touches. That is nearly all of a time series. A run gives a
 * column as an array when asked, and costs nothing for the others.
 *
 * Its rows are numbered in clustering order, whichever way the slice is read. It lasts until its
 * cursor moves.
 */
#ifndef ROW_RUN_H
#define ROW_RUN_H

#include "base/arena.h"
#include "base/vector.h"
#include "row/row_codec.h"
#include "row/table_settings.h"

enum {
    RUN_MAX_ROWS = 4096
};

/* What a cursor must know to find a run. */
struct run_terms {
    const struct table_settings *settings;
    int64_t now_seconds;
    /* The only columns that the run will be asked for, ascending. None has elements. */
    const uint32_t *column_ids;
    size_t column_count;

    bool takes_holes;           /* See struct run. */
    size_t wanted_rows;         /* More are of no use, but a run may have them. */
    int64_t covering_timestamp; /* Of the partition and range deletions in force. */
    const struct bytes *limit;  /* If another source has a key ahead: the run ends before it. */
};

struct number_form {
    enum column_hint hint;
    size_t width_bytes;
};

struct column_statistics {
    size_t count;            /* Of the values that are not null. */
    struct number_form form; /* HINT_BYTES if nothing more is known. */
    struct rank_range extremes;
    struct real_sum real_sum;
    struct integer_sum integer_sum;
};

/* Integers, or reals as doubles. */
struct run_numbers {
    bool are_sound; /* False if some value has another width, as an empty one does. */
    uint64_t present[BITMAP_WORDS(RUN_MAX_ROWS)];
    union number items[RUN_MAX_ROWS + 2 * VECTOR_LANES];
};

/* Some of a run's rows. */
struct stretch {
    size_t first;
    size_t count;
};

struct run;

struct run_operations {
    /* The key and the row last until the next call of either. The row may hold dead cells. */
    enum status (*key)(struct run *run, size_t index, struct bytes *key_out, struct error *error);
    enum status (*row)(struct run *run, size_t index, struct row_buffer **row_out,
                       struct error *error);

    /* One component of each key. The results may lie in the arena, like the next one's. */
    enum status (*components)(struct run *run, size_t component, struct stretch rows,
                              struct arena *arena, struct bytes *components_out,
                              struct error *error);
    /* The data of a null is NULL. */
    enum status (*values)(struct run *run, uint32_t column_id, struct stretch rows,
                          struct arena *arena, struct bytes *values_out, struct error *error);

    enum status (*numbers)(struct run *run, uint32_t column_id, struct number_form form,
                           struct stretch rows, struct run_numbers *numbers_out,
                           struct error *error);

    /* Only for a run with holes: sets a bit for each row that is none. */
    enum status (*live_rows)(struct run *run, uint64_t *live_out, struct error *error);

    /* Of the block that the run lies in. False if there are none. It reads nothing from disk. */
    bool (*statistics)(struct run *run, uint32_t column_id, struct column_statistics *result_out);
};

struct run {
    const struct run_operations *operations;
    size_t count; /* 0 if there is none here. */
    /* If the terms take holes: how many rows between its ends are deleted, and so all null. */
    size_t hole_count;
    bool is_dead;          /* Instead, none of these rows is live, and nothing may be asked. */
    bool is_whole_block;   /* So the statistics are of exactly these rows. */
    size_t examined_count; /* Of the rows that were looked at one by one to find it. */
};

/* A `numbers` operation that goes by way of `values`. */
enum status run_numbers_from_values(struct run *run, uint32_t column_id, struct number_form form,
                                    struct stretch rows, struct run_numbers *numbers_out,
                                    struct error *error);

/* A value of a numeric hint, or the same as its bits. */
static inline union number number_from_bits(struct number_form form, uint64_t bits) {
    assert(form.width_bytes > 0);
    if (form.hint == HINT_INTEGER) {
        return (union number){.integer = sign_extend(bits, form.width_bytes)};
    }
    if (form.width_bytes == sizeof(double)) {
        return (union number){.bits = bits};
    }

    uint32_t narrow_bits = (uint32_t)bits;
    float real;
    memcpy(&real, &narrow_bits, sizeof(real));
    return (union number){.real = real};
}

static inline union number number_from_bytes(struct number_form form, const uint8_t *value) {
    return number_from_bits(form, load_unsigned(value, form.width_bytes));
}

/* The way back. A float's NaN may lose its payload. */
static inline uint64_t number_to_bits(struct number_form form, union number number) {
    if (form.hint == HINT_INTEGER || form.width_bytes == sizeof(double)) {
        return number.bits;
    }

    float real = (float)number.real;
    uint32_t bits;
    memcpy(&bits, &real, sizeof(bits));
    return bits;
}

static inline bool number_form_is_sound(struct number_form form) {
    if (form.hint == HINT_REAL) {
        return form.width_bytes == sizeof(float) || form.width_bytes == sizeof(double);
    }
    return form.hint == HINT_INTEGER && form.width_bytes >= 1 &&
           form.width_bytes <= sizeof(int64_t);
}

static inline bool number_form_equal(struct number_form left, struct number_form right) {
    return left.hint == right.hint && left.width_bytes == right.width_bytes;
}

#endif
