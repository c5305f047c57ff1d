#include "sstable/bounds.h"

#include <sys/param.h>

static struct bytes bytes_of(const struct short_key *key) {
    return (struct bytes){key->data, key->length};
}

/* A key of the full length may have been cut already, as those of format 1 are. */
static struct short_key shorten(struct bytes key, enum bounds_side side) {
    struct short_key result = {.length = (uint8_t)MIN(key.length, (size_t)USUAL_KEY_MAX_BYTES)};
    bytes_copy_to(result.data, (struct bytes){key.data, result.length});
    if (side == SIDE_HIGHEST && result.length == USUAL_KEY_MAX_BYTES) {
        while (result.length > 1 && result.data[result.length - 1] == UINT8_MAX) {
            result.length--;
        }
        result.data[result.length - 1] += result.data[result.length - 1] < UINT8_MAX;
    }
    return result;
}

static struct bytes side_for(const struct side_bounds *side, uint32_t mark) {
    for (size_t index = 0; index < side->outlier_count; index++) {
        if (side->outliers[index].mark == mark) {
            return (struct bytes){side->outliers[index].data, side->outliers[index].length};
        }
    }
    return bytes_of(&side->usual);
}

struct key_bounds file_bounds_for(const struct file_bounds *bounds, uint32_t mark) {
    return (struct key_bounds){side_for(&bounds->sides[SIDE_LOWEST], mark),
                               side_for(&bounds->sides[SIDE_HIGHEST], mark)};
}

struct file_bounds file_bounds_of(struct key_bounds keys) {
    return (struct file_bounds){{{.usual = shorten(keys.lowest, SIDE_LOWEST)},
                                 {.usual = shorten(keys.highest, SIDE_HIGHEST)}}};
}

void file_bounds_append(struct buffer *target, const struct file_bounds *bounds) {
    for (const struct side_bounds *side = bounds->sides; side < bounds->sides + SIDE_COUNT;
         side++) {
        buffer_append_sized(target, bytes_of(&side->usual));
        buffer_append_u8(target, side->outlier_count);
        for (size_t index = 0; index < side->outlier_count; index++) {
            const struct outlier *outlier = &side->outliers[index];
            buffer_append_u32(target, outlier->mark);
            buffer_append_sized(target, (struct bytes){outlier->data, outlier->length});
        }
    }
}

static uint8_t take_key(struct byte_reader *source, uint8_t *data, size_t most_bytes) {
    struct bytes key = byte_reader_take_sized(source);
    if (key.length > most_bytes) {
        byte_reader_fail(source);
        return 0;
    }
    bytes_copy_to(data, key);
    return (uint8_t)key.length;
}

void file_bounds_take(struct byte_reader *source, struct file_bounds *bounds) {
    *bounds = (struct file_bounds){0};
    for (struct side_bounds *side = bounds->sides; side < bounds->sides + SIDE_COUNT; side++) {
        side->usual.length = take_key(source, side->usual.data, sizeof(side->usual.data));
        uint8_t count = byte_reader_take_u8(source);
        if (count > OUTLIER_MAX_COUNT) {
            byte_reader_fail(source);
        }

        for (; side->outlier_count < count && !source->failed; side->outlier_count++) {
            struct outlier *outlier = &side->outliers[side->outlier_count];
            outlier->mark = bounds_mark_of(byte_reader_take_u32(source));
            outlier->length = take_key(source, outlier->data, sizeof(outlier->data));
        }
    }
}

static bool is_farther(struct bytes key, const struct short_key *other, enum bounds_side side) {
    int order = bytes_compare(key, bytes_of(other));
    return side == SIDE_LOWEST ? order < 0 : order > 0;
}

static void rank(struct farthest *list, size_t count, uint32_t mark, struct bytes key,
                 enum bounds_side side) {
    if (count > OUTLIER_MAX_COUNT && !is_farther(key, &list[OUTLIER_MAX_COUNT].key, side)) {
        return;
    }

    struct farthest added = {mark, shorten(key, side)};
    size_t index = MIN(count, (size_t)OUTLIER_MAX_COUNT);
    for (; index > 0 && is_farther(bytes_of(&added.key), &list[index - 1].key, side); index--) {
        list[index] = list[index - 1];
    }
    list[index] = added;
}

void bounds_builder_add(struct bounds_builder *builder, int64_t token, struct key_bounds keys) {
    uint32_t mark = bounds_mark_of(token);
    rank(builder->sides[SIDE_LOWEST], builder->count, mark, keys.lowest, SIDE_LOWEST);
    rank(builder->sides[SIDE_HIGHEST], builder->count, mark, keys.highest, SIDE_HIGHEST);
    builder->count++;
}

static struct side_bounds finish_side(const struct farthest *list, size_t count) {
    struct side_bounds side = {0};
    const struct short_key *nearest = &list[count - 1].key;
    for (; list->key.length <= OUTLIER_KEY_MAX_BYTES &&
           !bytes_equal(bytes_of(&list->key), bytes_of(nearest));
         list++) {
        struct outlier *outlier = &side.outliers[side.outlier_count++];
        *outlier = (struct outlier){.mark = list->mark, .length = list->key.length};
        bytes_copy_to(outlier->data, bytes_of(&list->key));
    }
    side.usual = list->key;
    return side;
}

struct file_bounds bounds_builder_finish(const struct bounds_builder *builder) {
    size_t count = MIN(builder->count, (size_t)OUTLIER_MAX_COUNT + 1);
    if (count == 0) {
        return file_bounds_of((struct key_bounds){SLICE_ALL.end, SLICE_ALL.start});
    }
    return (struct file_bounds){{finish_side(builder->sides[SIDE_LOWEST], count),
                                 finish_side(builder->sides[SIDE_HIGHEST], count)}};
}
