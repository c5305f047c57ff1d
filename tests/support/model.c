#include "tests/support/model.h"

#include "row/key.h"

enum {
    ROWS_PER_GROUP = 6
};

static bool beats(const struct change *left, const struct change *right) {
    const struct change *both[] = {left, right};
    int64_t ranks[2][6];
    for (size_t side = 0; side < 2; side++) {
        const struct change *change = both[side];
        int64_t rank[] = {change->stamp.timestamp,
                          change->is_tombstone || change->stamp.ttl_seconds > 0,
                          change->is_tombstone,
                          change->stamp.expiry_seconds,
                          -(int64_t)change->stamp.ttl_seconds,
                          change->value};
        memcpy(ranks[side], rank, sizeof(rank));
    }

    for (size_t rule = 0; rule < ARRAY_LENGTH(ranks[0]); rule++) {
        if (ranks[0][rule] != ranks[1][rule]) {
            return ranks[0][rule] > ranks[1][rule];
        }
    }
    return false;
}

struct history {
    const struct change *winner;
    const struct change *deletion; /* The highest that covers the cell. */
};

static size_t cell_index(uint32_t column_id, int element) {
    return column_id + (size_t)(column_id > MODEL_COLLECTION ? MODEL_ELEMENT_COUNT : element);
}

static void note_deletion(struct history *cells, size_t count, const struct change *deletion) {
    for (size_t index = 0; index < count; index++) {
        const struct change *highest = cells[index].deletion;
        if (highest == NULL || deletion->stamp.timestamp > highest->stamp.timestamp) {
            cells[index].deletion = deletion;
        }
    }
}

static void note_change(struct history rows[][MODEL_CELL_COUNT], const struct change *change) {
    struct history *cell = &rows[1 + change->row][cell_index(change->column_id, change->element)];
    if (change->column_id == COLUMN_DELETION) {
        int end_row = change->row == MODEL_HEAD ? MODEL_ROW_COUNT : change->end_row;
        for (int row = change->row; row < end_row; row++) {
            note_deletion(rows[1 + row], MODEL_CELL_COUNT, change);
        }
    } else if (change->column_id == MODEL_COLLECTION && change->element == 0) {
        note_deletion(cell + 1, MODEL_ELEMENT_COUNT, change);
    } else if (cell->winner == NULL || beats(change, cell->winner)) {
        cell->winner = change;
    }
}

static bool is_live(struct history cell, int64_t now_seconds) {
    return cell.winner != NULL && !cell.winner->is_tombstone &&
           now_seconds < cell.winner->stamp.expiry_seconds &&
           (cell.deletion == NULL || cell.winner->stamp.timestamp > cell.deletion->stamp.timestamp);
}

void model_read(const struct buffer *changes, const struct model_query *query,
                struct model_row rows[1 + MODEL_ROW_COUNT]) {
    struct history histories[1 + MODEL_ROW_COUNT][MODEL_CELL_COUNT] = {0};
    for (size_t index = 0; index < BUFFER_COUNT(changes, struct change); index++) {
        const struct change *change = &BUFFER_ITEMS(changes, struct change)[index];
        if (change->storage_id == query->storage_id && change->partition == query->partition &&
            change->write_number <= query->last_write_number) {
            note_change(histories, change);
        }
    }

    for (size_t row = 0; row <= MODEL_ROW_COUNT; row++) {
        rows[row].cell_count = 0;
        for (size_t index = 0; index < MODEL_CELL_COUNT; index++) {
            if (is_live(histories[row][index], query->now_seconds)) {
                rows[row].cells[rows[row].cell_count++] = histories[row][index].winner;
            }
        }
    }
}

void model_value_bytes(unsigned number, struct buffer *value) {
    buffer_clear(value);
    if (number > 0) {
        buffer_append_u32(value, number);
    }
    for (unsigned extra = number % 16 == 5 ? number % 700 : 0; extra > 0; extra--) {
        buffer_append_u8(value, (uint8_t)(extra * number));
    }
}

static void append_group(int group, struct buffer *key) {
    static const struct bytes names[] = {
        {(const uint8_t *)"", 0},
        {(const uint8_t *)"a", 1},
        {(const uint8_t *)"a\0", 2},
        {(const uint8_t *)"a much longer name than a summary keeps", 39}};
    buffer_clear(key);
    key_append_variable(key, names[group], false);
}

void model_clustering(int row, struct buffer *key) {
    uint8_t descending[sizeof(uint64_t)];
    store_u64(descending, (uint64_t)(ROWS_PER_GROUP - row % ROWS_PER_GROUP) * 1000);
    append_group(row / ROWS_PER_GROUP, key);
    key_append_fixed(key, (struct bytes){descending, sizeof(descending)}, true);
}

void model_bound(int row, unsigned spelling, struct buffer *key) {
    bool is_after_previous = row == MODEL_ROW_COUNT || (row > 0 && spelling % 2 == 1);
    int named_row = is_after_previous ? row - 1 : row;
    if (row % MODEL_ROW_COUNT == 0 && spelling % 3 == 0) {
        buffer_clear(key);
    } else if (row % ROWS_PER_GROUP == 0 && spelling % 3 == 1) {
        append_group(named_row / ROWS_PER_GROUP, key);
    } else {
        model_clustering(named_row, key);
    }

    if (is_after_previous) {
        buffer_append_u8(key, KEY_AFTER_PREFIX);
    }
}
