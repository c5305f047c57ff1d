#include "base/patch.h"

#include <sys/param.h>

enum {
    /* Bytes are compared in stretches of this many. */
    STRETCH_BYTES = 32
};

static bool stays(struct bytes old, struct bytes changed, size_t offset) {
    size_t length = MIN(changed.length - offset, (size_t)STRETCH_BYTES);
    return offset + length <= old.length &&
           memcmp(old.data + offset, changed.data + offset, length) == 0;
}

static size_t skip_stretches(struct bytes old, struct bytes changed, size_t offset,
                             bool that_stay) {
    while (offset < changed.length && stays(old, changed, offset) == that_stay) {
        offset = MIN(offset + STRETCH_BYTES, changed.length);
    }
    return offset;
}

void patch_append(struct buffer *target, struct bytes old, struct bytes changed) {
    size_t tail_bytes = 0;
    while (tail_bytes + STRETCH_BYTES <= MIN(old.length, changed.length) &&
           memcmp(old.data + old.length - tail_bytes - STRETCH_BYTES,
                  changed.data + changed.length - tail_bytes - STRETCH_BYTES, STRETCH_BYTES) == 0) {
        tail_bytes += STRETCH_BYTES;
    }
    changed.length -= tail_bytes;
    buffer_append_varint(target, tail_bytes);
    buffer_append_varint(target, changed.length);

    for (size_t offset = 0; offset < changed.length;) {
        size_t start = skip_stretches(old, changed, offset, true);
        size_t end = skip_stretches(old, changed, start, false);
        buffer_append_varint(target, start - offset);
        buffer_append_sized(target, (struct bytes){changed.data + start, end - start});
        offset = end;
    }
}

static void copy_old(struct byte_reader *source, struct bytes old, size_t offset, size_t length,
                     struct buffer *changed) {
    if (length > 0 && (length > old.length || offset > old.length - length)) {
        byte_reader_fail(source);
    } else if (length > 0) {
        buffer_append(changed, old.data + offset, length);
    }
}

void patch_apply(struct byte_reader *source, struct buffer *contents) {
    struct bytes old = buffer_bytes(contents);
    struct buffer changed = {0};
    size_t tail_bytes = byte_reader_take_varint(source);
    size_t head_bytes = byte_reader_take_varint(source);
    while (changed.length < head_bytes && !source->failed && !changed.failed) {
        copy_old(source, old, changed.length, byte_reader_take_varint(source), &changed);
        buffer_append_bytes(&changed, byte_reader_take_sized(source));
    }
    copy_old(source, old, old.length - tail_bytes, tail_bytes, &changed);

    buffer_free(contents);
    *contents = changed;
}
