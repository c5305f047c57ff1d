/*
 * How a block or filter lies in a file. Private to this folder.
 *
 *   0          8      9             10
 *   +----------+------+-------------+---------- .. ----------+-- .. ---+-- .. --+
 *   | checksum | kind | compression | four varints: lengths  | numbers |  text  |
 *   +----------+------+-------------+---------- .. ----------+-- .. ---+-- .. --+
 *
 * The lengths are each section's as stored and as decompressed; where the two are equal it is not
 * compressed. The checksum is XXH3 of all that follows it, seeded with the file's number and the
 * frame's offset, so a frame that lands in the wrong place fails too.
 */
#ifndef SSTABLE_FRAME_H
#define SSTABLE_FRAME_H

#include "base/buffer.h"
#include "base/cache.h"
#include "base/status.h"

#include <zstd.h>

enum frame_kind {
    FRAME_FORMAT1_ROWS,
    FRAME_FORMAT1_INDEX,
    FRAME_FILTER,
    FRAME_FORMAT1_ROOT,
    FRAME_ROWS,
    FRAME_INDEX, /* The root too. */
    FRAME_CELLS,
    FRAME_FOOTER,
    FRAME_KIND_COUNT
};

/* What a frame of format 1 is converted to as it is read. */
static inline enum frame_kind frame_kind_today(enum frame_kind kind) {
    if (kind == FRAME_FORMAT1_INDEX || kind == FRAME_FORMAT1_ROOT) {
        return FRAME_INDEX;
    }
    return kind == FRAME_FORMAT1_ROWS ? FRAME_ROWS : kind;
}

enum frame_compression {
    FRAME_LZ4,
    FRAME_ZSTD
};
enum {
    SECTION_NUMBERS,
    SECTION_TEXT,
    SECTION_COUNT
};

/* Set `compression` and leave the rest zero. */
struct frame_packer {
    enum frame_compression compression;
    ZSTD_CCtx *zstd;
};

/* All zeros is a ready one. */
struct frame_unpacker {
    ZSTD_DCtx *zstd;
};

void frame_packer_free(struct frame_packer *packer);
void frame_unpacker_free(struct frame_unpacker *unpacker);

/* When memory runs out, `target` has failed. */
void frame_append(struct frame_packer *packer, struct cache_key place, enum frame_kind kind,
                  const struct bytes sections[SECTION_COUNT], struct buffer *target);

enum {
    FRAME_HEADER_MAX_BYTES = 10 + 4 * VARINT_MAX_BYTES
};

/* The length of the frame that would start with these bytes, or 0 if none could. */
size_t frame_measure(struct bytes start);

/* A frame whose checksum is right. It borrows the bytes. */
struct frame {
    enum frame_kind kind;
    enum frame_compression compression;
    struct bytes stored[SECTION_COUNT];
    size_t lengths[SECTION_COUNT];
};

enum status frame_check(struct cache_key place, struct bytes bytes, struct frame *frame_out,
                        struct error *error);

/* Fills `target`, which has the section's length. */
enum status frame_expand(struct frame_unpacker *unpacker, const struct frame *frame, size_t section,
                         uint8_t *target, struct error *error);

/* The same, replacing the buffer's contents. */
enum status frame_expand_into(struct frame_unpacker *unpacker, const struct frame *frame,
                              size_t section, struct buffer *target, struct error *error);

#endif
