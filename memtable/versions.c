#include "memtable/versions.h"

#include "row/merge.h"

static struct cell peek(const struct cell_stream *stream) {
    const uint8_t *next = stream->next_cell;
    struct cell cell;
    row_load_cell(&next, &cell);
    return cell;
}

static bool is_before(const struct cell_stream *left, const struct cell_stream *right) {
    struct cell left_cell = peek(left);
    struct cell right_cell = peek(right);
    return cell_compare_position(&left_cell, &right_cell) < 0;
}

void versions_add(struct versions *versions, const uint8_t *encoded_row) {
    if (buffer_extend(&versions->streams, sizeof(struct cell_stream)) == NULL) {
        return;
    }

    struct cell_stream *heap = BUFFER_ITEMS(&versions->streams, struct cell_stream);
    struct cell_stream rising = cell_stream_of(encoded_row);
    size_t index = versions_count(versions) - 1;
    for (; index > 0 && is_before(&rising, &heap[(index - 1) / 2]); index = (index - 1) / 2) {
        heap[index] = heap[(index - 1) / 2];
    }
    heap[index] = rising;
}

static void sink_top(struct cell_stream *heap, size_t count) {
    struct cell_stream sinking = heap[0];
    size_t index = 0;
    for (size_t child = 1; child < count; index = child, child = 2 * child + 1) {
        child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &sinking)) {
            break;
        }
        heap[index] = heap[child];
    }
    heap[index] = sinking;
}

static struct cell take_cell(struct versions *versions) {
    struct cell_stream *heap = BUFFER_ITEMS(&versions->streams, struct cell_stream);
    struct cell cell = cell_stream_take(heap);
    if (heap->remaining_count == 0) {
        versions->streams.length -= sizeof(*heap);
        heap[0] = heap[versions_count(versions)];
    }
    sink_top(heap, versions_count(versions));
    return cell;
}

static bool is_next_at(const struct versions *versions, const struct cell *cell) {
    if (versions_count(versions) == 0) {
        return false;
    }
    struct cell next = peek(BUFFER_ITEMS(&versions->streams, struct cell_stream));
    return cell_compare_position(&next, cell) == 0;
}

bool versions_take_piece(struct versions *versions, size_t element_count, struct row_buffer *row) {
    buffer_clear(&row->cells);
    while (versions_count(versions) > 0 && element_count > 0) {
        struct cell cell = take_cell(versions);
        while (is_next_at(versions, &cell)) {
            struct cell rival = take_cell(versions);
            cell = *cell_winner(&cell, &rival);
        }
        buffer_append(&row->cells, &cell, sizeof(cell));
        element_count -= cell.path.length > 0;
    }

    row->row.cells = row_buffer_cells(row);
    row->row.cell_count = BUFFER_COUNT(&row->cells, struct cell);
    return !row->cells.failed && !versions->streams.failed;
}
