/*
 * One run of bytes told as changes to another. It suits changes in place, and one that moves the
 * rest: what follows that is a tail taken from the old end.
 *
 *   varint length of the tail, varint length of what precedes it
 *   until that is full: varint count of bytes that stay as they were at that offset, sized new
 * bytes
 */
#ifndef BASE_PATCH_H
#define BASE_PATCH_H

#include "base/buffer.h"
#include "base/byte_reader.h"

void patch_append(struct buffer *target, struct bytes old, struct bytes changed);

/* Replaces the contents, which fail when memory runs out. A malformed patch fails the source. */
void patch_apply(struct byte_reader *source, struct buffer *contents);

#endif
