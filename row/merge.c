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

static bool has_tombstone(const struct row *row) {
    for (size_t index = 0; index < row->cell_count; index++) {
        if (row->cells[index].kind == CELL_TOMBSTONE) {
            return true;
        }
    }
    return false;
}

static bool is_hidden(const struct cell *cell, const struct hiding *hiding,
                      const struct table_settings *settings) {
    int64_t timestamp = cell->stamp.timestamp;
    bool is_cleared = cell->path.length > 0 && cell->column_id == hiding->cleared_column_id &&
                      timestamp <= hiding->cleared_timestamp;
    return cell->column_id != COLUMN_KEY_SPELLING &&
           (timestamp <= hiding->covering_timestamp || is_cleared ||
            table_settings_hide(settings, cell->column_id, timestamp));
}

void row_remove_hidden(struct row_buffer *target, struct hiding *hiding,
                       const struct table_settings *settings) {
    if (hiding->covering_timestamp == TIMESTAMP_NONE && hiding->cleared_column_id == 0 &&
        settings->drop_count == 0 && !has_tombstone(&target->row)) {
        return;
    }

    /* A deletion sorts before the cells that it hides, so one pass sees it in time. */
    struct cell *cells = row_buffer_cells(target);
    size_t kept = 0;
    for (size_t index = 0; index < target->row.cell_count; index++) {
        const struct cell *cell = &cells[index];
        if (is_hidden(cell, hiding, settings)) {
            continue;
        }

        if (cell->column_id == COLUMN_DELETION) {
            hiding->covering_timestamp = cell->stamp.timestamp;
        } else if (cell->kind == CELL_TOMBSTONE && cell->path.length == 0) {
            hiding->cleared_column_id = cell->column_id;
            hiding->cleared_timestamp = cell->stamp.timestamp;
        }
        cells[kept++] = *cell;
    }
    target->row.cell_count = kept;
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
    target->row.cell_count = kept;
}
