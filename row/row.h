/*
 * The cell model. Everything stored is a cell in a row: values, collection elements, the row
 * marker and every kind of deletion. So one encoding and one merge rule serve them all.
 * These structures borrow their bytes.
 */
#ifndef ROW_ROW_H
#define ROW_ROW_H

#include "base/bytes.h"

#define EXPIRY_NEVER INT64_MAX

/* Lower than any timestamp that a client may use. */
#define TIMESTAMP_NONE INT64_MIN

struct stamp {
    int64_t timestamp; /* The client's. Decides conflicts. */
    /* By the server's clock: when a value expires (or EXPIRY_NEVER), or a tombstone was made. */
    int64_t expiry_seconds;
    /* 0 for none. On a tombstone it is the TTL of the write whose null made it. */
    uint32_t ttl_seconds;
};

#define STAMP_NONE ((struct stamp){TIMESTAMP_NONE, 0, 0})

enum cell_kind {
    CELL_VALUE,
    CELL_TOMBSTONE,
    CELL_EXPIRED, /* Made by merges: ranks as the value that it was, but has lost the bytes. */
    /* Made by reads that ask for it: many live elements, as sized paths and values in `value`. */
    CELL_PACKED,
};

/* Column ids below COLUMN_FIRST_USER are the model's own. */
enum {
    /* A tombstone for all that its row stands for, at or below its timestamp. */
    COLUMN_DELETION,
    /* In a boundary: the range deletion that ends there. */
    COLUMN_DELETION_BEFORE,
    /*
     * The clustering values as the client sent them, for types whose key encoding cannot be turned
     * back (1.0 and 1.00 are one key). A CELL_VALUE stamped like the write. It stays as long as its
     * row does and keeps nothing alive.
     */
    COLUMN_KEY_SPELLING,
    /* Written by INSERT: an empty value that keeps the row visible. */
    COLUMN_MARKER,
    COLUMN_FIRST_USER,
};

/*
 * A collection element has a path, which is never empty and sorts as bytes. A tombstone without a
 * path also deletes its column's elements, at or below its timestamp.
 */
struct cell {
    struct stamp stamp;
    uint32_t column_id;
    enum cell_kind kind;
    struct bytes path;
    struct bytes value;
};

/* Within a partition the head comes first; at one clustering key, a boundary precedes the row. */
enum row_kind {
    /* The partition's deletion and its static cells. No clustering key. */
    ROW_HEAD,
    /* Sorted data only: the range deletion in force changes here, to its COLUMN_DELETION if any. */
    ROW_BOUNDARY,
    ROW_REGULAR,
    /* Writes only: one COLUMN_DELETION cell, from `clustering` up to the bound in its value. */
    ROW_RANGE_DELETION,
};

struct row {
    enum row_kind kind;
    struct bytes clustering;  /* See key.h. */
    const struct cell *cells; /* Ascending by column id, then path, with no two alike. */
    size_t cell_count;
};

static inline bool stamp_equal(const struct stamp *left, const struct stamp *right) {
    return left->timestamp == right->timestamp && left->expiry_seconds == right->expiry_seconds &&
           left->ttl_seconds == right->ttl_seconds;
}

static inline bool cell_is_live(const struct cell *cell, int64_t now_seconds) {
    return cell->kind == CELL_VALUE && now_seconds < cell->stamp.expiry_seconds;
}

/* The order of cells in a row. */
static inline int cell_compare_position(const struct cell *left, const struct cell *right) {
    if (left->column_id != right->column_id) {
        return left->column_id < right->column_id ? -1 : 1;
    }
    return bytes_compare(left->path, right->path);
}

static inline bool row_is_in_order(const struct row *row) {
    for (size_t index = 1; index < row->cell_count; index++) {
        if (cell_compare_position(&row->cells[index - 1], &row->cells[index]) >= 0) {
            return false;
        }
    }
    return true;
}

/* The order of rows in a partition. */
static inline int row_compare_position(enum row_kind left_kind, struct bytes left_clustering,
                                       enum row_kind right_kind, struct bytes right_clustering) {
    int order = bytes_compare(left_clustering, right_clustering);
    return order != 0 ? order : (int)left_kind - (int)right_kind;
}

#endif
