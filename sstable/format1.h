/* Reads the blocks of format 1, by encoding them again as those of today. Private to this folder.
 */
#ifndef SSTABLE_FORMAT1_H
#define SSTABLE_FORMAT1_H

#include "sstable/frame.h"
#include "sstable/values.h"

/*
 * Takes a frame of rows or of the index. The encoder's sections then hold the same as a frame of
 * FRAME_ROWS or FRAME_INDEX would.
 */
enum status format1_convert(struct frame_unpacker *unpacker, const struct frame *frame,
                            struct value_encoder *encoder, struct error *error);

#endif
