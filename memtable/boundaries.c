#include "memtable/boundaries.h"

#include "row/merge.h"

/* Overlays two lists of boundaries that lie back to back. Returns the length of the result. */
static size_t overlay(const struct boundary *input, size_t middle, size_t end,
                      struct boundary *output) {
    struct stamp left_deletion = STAMP_NONE;
    struct stamp right_deletion = STAMP_NONE;
    struct stamp in_force = STAMP_NONE;
    size_t count = 0;

    for (size_t left = 0, right = middle; left < middle || right < end;) {
        int order = left == middle ? 1 : -1;
        if (left < middle && right < end) {
            order = bytes_compare(input[left].clustering, input[right].clustering);
        }

        struct bytes clustering = input[order <= 0 ? left : right].clustering;
        if (order <= 0) {
            left_deletion = input[left++].deletion;
        }
        if (order >= 0) {
            right_deletion = input[right++].deletion;
        }

        struct stamp winner = deletion_winner(left_deletion, right_deletion);
        if (!stamp_equal(&winner, &in_force)) {
            output[count++] = (struct boundary){clustering, winner};
            in_force = winner;
        }
    }
    return count;
}

/* Resolves pairs of boundaries in place, half by half. Returns the length of the result. */
static size_t resolve_pairs(struct boundary *pairs, size_t pair_count, struct boundary *scratch) {
    if (pair_count == 1) {
        return 2;
    }

    size_t half = pair_count / 2;
    size_t left_count = resolve_pairs(pairs, half, scratch);
    size_t right_count = resolve_pairs(pairs + 2 * half, pair_count - half, scratch);
    memcpy(scratch, pairs, left_count * sizeof(*pairs));
    memcpy(scratch + left_count, pairs + 2 * half, right_count * sizeof(*pairs));
    return overlay(scratch, left_count, left_count + right_count, pairs);
}

size_t boundaries_resolve(const struct range_deletion *newest, uint64_t sequence,
                          struct buffer *boundaries) {
    buffer_clear(boundaries);
    for (const struct range_deletion *deletion = newest; deletion != NULL;
         deletion = deletion->older) {
        if (deletion->sequence <= sequence &&
            bytes_compare(deletion->slice.start, deletion->slice.end) < 0) {
            struct boundary pair[] = {{deletion->slice.start, deletion->stamp},
                                      {deletion->slice.end, STAMP_NONE}};
            buffer_append(boundaries, pair, sizeof(pair));
        }
    }

    size_t pair_count = BUFFER_COUNT(boundaries, struct boundary) / 2;
    void *scratch = pair_count == 0 ? NULL : buffer_reserve(boundaries, boundaries->length);
    if (scratch != NULL) {
        boundaries->length =
            sizeof(struct boundary) *
            resolve_pairs(BUFFER_ITEMS(boundaries, struct boundary), pair_count, scratch);
    }
    return pair_count;
}

size_t boundaries_lower_bound(const struct buffer *boundaries, struct bytes clustering) {
    const struct boundary *items = BUFFER_ITEMS(boundaries, const struct boundary);
    size_t low = 0;
    size_t high = BUFFER_COUNT(boundaries, struct boundary);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (bytes_compare(items[middle].clustering, clustering) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}
