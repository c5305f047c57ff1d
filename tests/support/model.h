/*
 * A plain model of the engine: it remembers every change, never purges, and works out each cell
 * from scratch. It shares no code with the merge rule that it checks.
 */
#ifndef TESTS_SUPPORT_MODEL_H
#define TESTS_SUPPORT_MODEL_H

#include "base/buffer.h"
#include "row/row.h"

enum {
    MODEL_PARTITION_COUNT = 6,
    MODEL_ALL_PARTITIONS = -1, /* As the start of a scan. */
    MODEL_ROW_COUNT = 24,
    MODEL_HEAD = -1, /* As a row: the partition's head. */
    MODEL_COLLECTION = COLUMN_FIRST_USER + 2,
    MODEL_LAST_COLUMN = MODEL_COLLECTION + 1,
    MODEL_ELEMENT_COUNT = 3,
    MODEL_CELL_COUNT = MODEL_LAST_COLUMN + MODEL_ELEMENT_COUNT + 1,
};

/* One cell. A deletion is a tombstone in COLUMN_DELETION, for its head or its rows. */
struct change {
    uint64_t write_number;
    uint64_t storage_id;
    int partition;
    int row;
    int end_row; /* Past the last row that it covers. */
    uint32_t column_id;
    int element; /* 0 for none. */
    bool is_tombstone;
    struct stamp stamp;
    unsigned value;
};

struct model_query {
    uint64_t storage_id;
    int partition;
    uint64_t last_write_number;
    int64_t now_seconds;
};

/* The live cells of a row, in their order. */
struct model_row {
    const struct change *cells[MODEL_CELL_COUNT];
    size_t cell_count;
};

/*
 * `changes` is a buffer of struct change, which the result borrows. Fills one entry for the head,
 * then one for each row.
 */
void model_read(const struct buffer *changes, const struct model_query *query,
                struct model_row rows[1 + MODEL_ROW_COUNT]);

/* Replaces `value` with the bytes of a value. They sort as the numbers do, and vary in length. */
void model_value_bytes(unsigned number, struct buffer *value);

/* Replaces `key` with a row's clustering key. They sort as the numbers do. */
void model_clustering(int row, struct buffer *key);

/* The same for a bound that lies just before the row, in any of the ways to spell one. */
void model_bound(int row, unsigned spelling, struct buffer *key);

#endif
