/*
 * What the index tells of a block's rows, so that a read can often do without the block. Private to
 * this folder. "Signed" is a zigzag varint, and a pair is its first and then the difference.
 *
 *   u8 flags, varint row count, varint hole count, signed pair of expiries, signed pair of
 * timestamps [sized first key, sized last key], if it is one run [for each column: varint id,
 * varint count, u8 (hint * 16 + width), [numbers]], if it has those
 *
 *   numbers of integers   signed pair of extremes, u64 low and signed high half of the sum
 *   numbers of reals      u64 rank of each extreme, u64 of each half of the sum
 */
#ifndef SSTABLE_FACTS_H
#define SSTABLE_FACTS_H

#include "row/run.h"

enum fact_flag {
    /* It holds whole rows of one partition, of which the first and the last are live, and no marks.
     */
    FACT_ONE_RUN = 1,
    FACT_HAS_STATISTICS = 2,
    FACT_ALL_MARKED = 4, /* Every live row has a marker. */
    FACT_ONE_STAMP = 8,  /* Every value has its row's first stamp. */
};

struct block_facts {
    bool are_known; /* Not of a file of format 1. */
    uint8_t flags;
    size_t row_count;
    size_t hole_count; /* Of the rows without a value. */

    /* Of the values. */
    int64_t first_expiry_seconds;
    int64_t last_expiry_seconds;
    int64_t lowest_timestamp;
    int64_t highest_timestamp;

    struct bytes first_key;
    struct bytes last_key;
    struct bytes statistics;
};

void facts_append_column(struct buffer *statistics, uint32_t column_id,
                         const struct column_statistics *column);
void facts_append(struct buffer *target, const struct block_facts *facts);

/* The result borrows the bytes, which may be none. False if they are malformed. */
bool facts_decode(struct bytes encoded, struct block_facts *facts_out);

/* False if the block has no statistics. A column that is null throughout has a count of 0. */
bool facts_find_column(const struct block_facts *facts, uint32_t column_id,
                       struct column_statistics *column_out);

enum verdict {
    VERDICT_LIVE,  /* Every value stands as it is stored. */
    VERDICT_DEAD,  /* None is live. */
    VERDICT_MIXED, /* Each row is one or the other, by its first stamp. */
    VERDICT_UNKNOWN,
};

enum verdict facts_judge(const struct block_facts *facts, const struct run_terms *terms);

#endif
