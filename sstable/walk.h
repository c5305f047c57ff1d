/*
 * Reads every byte of a table file, frame after frame. It needs no index, so it finds all the rows
 * that damage has spared: a frame's checksum depends on its offset, and so proves where it starts.
 */
#ifndef SSTABLE_WALK_H
#define SSTABLE_WALK_H

#include "sstable/sstable.h"
#include "sstable/summary.h"

/* A failure of one of these ends the walk. */
struct walk_visitor {
    enum status (*on_rows)(struct walk_visitor *visitor, const struct block *block,
                           struct extent extent, struct error *error);
    /* Optional. More cells of the last row, unless damage came between. */
    enum status (*on_cells)(struct walk_visitor *visitor, const uint8_t *encoded_row,
                            struct error *error);
    /* `may_hold_rows` is false if only the signature, the index, a filter or the footer lay there.
     */
    enum status (*on_damage)(struct walk_visitor *visitor, struct extent extent, bool may_hold_rows,
                             struct error *error);
};

/* A missing file and an unreadable sector are damage too. */
enum status sstable_walk(struct filesystem *filesystem, const struct sstable_summary *summary,
                         struct walk_visitor *visitor, struct error *error);

#endif
