#include "row/merge.h"

/* On a tie a tombstone beats a value with a TTL, which beats one without. */
static int mortality(const struct cell *cell) {
    if (cell->kind == CELL_TOMBSTONE) {
        return 2;
    }
    return cell->stamp.expiry_seconds != EXPIRY_NEVER;
}

const struct cell *cell_winner(const struct cell *left, const struct cell *right) {
    if (left->stamp.timestamp != right->stamp.timestamp) {
        return left->stamp.timestamp > right->stamp.timestamp ? left : right;
    }
    if (mortality(left) != mortality(right)) {
        return mortality(left) > mortality(right) ? left : right;
    }
    if (left->stamp.expiry_seconds != right->stamp.expiry_seconds) {
        return left->stamp.expiry_seconds > right->stamp.expiry_seconds ? left : right;
    }
    if (left->stamp.ttl_seconds != right->stamp.ttl_seconds) {
        return left->stamp.ttl_seconds < right->stamp.ttl_seconds ? left : right;
    }
    if (left->kind != right->kind) {
        return left->kind == CELL_EXPIRED ? left : right;
    }
    return bytes_compare(left->value, right->value) >= 0 ? left : right;
}

struct stamp row_deletion(const struct row *row, uint32_t column_id) {
    for (size_t index = 0; index < row->cell_count && index <= column_id; index++) {
        if (row->cells[index].column_id == column_id) {
            return row->cells[index].stamp;
        }
    }
    return STAMP_NONE;
}

bool row_make_boundary(struct row_buffer *target, struct bytes clustering, struct stamp before,
                       struct stamp after) {
    struct cell *cells = row_buffer_resize(target, 2);
    if (cells == NULL) {
        return false;
    }

    size_t count = 0;
    if (after.timestamp != TIMESTAMP_NONE) {
        cells[count++] = (struct cell){after, COLUMN_DELETION, CELL_TOMBSTONE, {0}, {0}};
    }
    if (before.timestamp != TIMESTAMP_NONE) {
        cells[count++] = (struct cell){before, COLUMN_DELETION_BEFORE, CELL_TOMBSTONE, {0}, {0}};
    }
    target->row = (struct row){ROW_BOUNDARY, clustering, cells, count};
    return true;
}

bool row_merge(struct row_buffer *target, const struct row *other, struct row_buffer *scratch) {
    const struct row *own = &target->row;
    struct cell *merged = row_buffer_resize(scratch, own->cell_count + other->cell_count);
    if (merged == NULL) {
        return false;
    }

    size_t count = 0;
    size_t left = 0;
    size_t right = 0;
    while (left < own->cell_count && right < other->cell_count) {
        int order = cell_compare_position(&own->cells[left], &other->cells[right]);
        if (order == 0) {
            merged[count++] = *cell_winner(&own->cells[left++], &other->cells[right++]);
        } else {
            merged[count++] = order < 0 ? own->cells[left++] : other->cells[right++];
        }
    }
    while (left < own->cell_count) {
        merged[count++] = own->cells[left++];
    }
    while (right < other->cell_count) {
        merged[count++] = other->cells[right++];
    }

    struct buffer spare = target->cells;
    target->cells = scratch->cells;
    scratch->cells = spare;
    target->row.cells = merged;
    target->row.cell_count = count;
    return true;
}

static bool is_dropped(const struct table_settings *settings, uint32_t column_id) {
    for (size_t index = 0; index < settings->dropped_column_count; index++) {
        if (settings->dropped_column_ids[index] == column_id) {
            return true;
        }
    }
    return false;
}

static bool has_tombstone(const struct row *row) {
    for (size_t index = 0; index < row->cell_count; index++) {
        if (row->cells[index].kind == CELL_TOMBSTONE) {
            return true;
        }
    }
    return false;
}

void row_remove_hidden(struct row_buffer *target, int64_t covering_timestamp,
                       const struct table_settings *settings) {
    if (covering_timestamp == TIMESTAMP_NONE && settings->dropped_column_count == 0 &&
        !has_tombstone(&target->row)) {
        return;
    }

    /* A deletion sorts before the cells that it hides, so one pass sees it in time. */
    struct cell *cells = row_buffer_cells(target);
    uint32_t cleared_column_id = COLUMN_DELETION;
    int64_t cleared_timestamp = TIMESTAMP_NONE;
    size_t kept = 0;
    for (size_t index = 0; index < target->row.cell_count; index++) {
        const struct cell *cell = &cells[index];
        int64_t timestamp = cell->stamp.timestamp;
        bool is_hidden = timestamp <= covering_timestamp ||
                         (cell->column_id == cleared_column_id && timestamp <= cleared_timestamp);
        if ((is_hidden && cell->column_id != COLUMN_KEY_SPELLING) ||
            is_dropped(settings, cell->column_id)) {
            continue;
        }

        if (cell->column_id == COLUMN_DELETION) {
            covering_timestamp = timestamp;
        } else if (cell->kind == CELL_TOMBSTONE && cell->path.length == 0) {
            cleared_column_id = cell->column_id;
            cleared_timestamp = timestamp;
        }
        cells[kept++] = *cell;
    }
    row_set_kept_count(target, kept);
}

void row_keep_live(struct row_buffer *target, int64_t now_seconds) {
    struct cell *cells = row_buffer_cells(target);
    size_t kept = 0;
    for (size_t index = 0; index < target->row.cell_count; index++) {
        if (cell_is_live(&cells[index], now_seconds) ||
            cells[index].column_id == COLUMN_KEY_SPELLING) {
            if (kept != index) {
                cells[kept] = cells[index];
            }
            kept++;
        }
    }
    row_set_kept_count(target, kept);
}
