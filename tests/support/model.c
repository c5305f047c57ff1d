#include "tests/support/model.h"

#include "row/key.h"

enum {
    ROWS_PER_GROUP = 6
};

void model_select(const struct buffer *changes, const struct model_query *query,
                  struct buffer *selected) {
    buffer_clear(selected);
    for (size_t index = 0; index < BUFFER_COUNT(changes, struct change); index++) {
        const struct change *change = &BUFFER_ITEMS(changes, struct change)[index];
        if (change->storage_id == query->storage_id && change->partition == query->partition &&
            change->write_number <= query->last_write_number) {
            buffer_append(selected, change, sizeof(*change));
        }
    }
}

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

static bool deletes(const struct change *change, int row, uint32_t column_id, int element) {
    bool covers_row = change->row <= row && row < change->end_row;
    if (change->column_id == COLUMN_DELETION) {
        return covers_row || change->row == MODEL_HEAD;
    }
    return covers_row && change->column_id == column_id && change->element == 0 && element != 0;
}

const struct change *model_live_cell(const struct buffer *selected, int row, uint32_t column_id,
                                     int element, int64_t now_seconds) {
    const struct change *winner = NULL;
    int64_t deleted_timestamp = INT64_MIN;
    for (size_t index = 0; index < BUFFER_COUNT(selected, struct change); index++) {
        const struct change *change = &BUFFER_ITEMS(selected, struct change)[index];
        if (deletes(change, row, column_id, element)) {
            if (change->stamp.timestamp > deleted_timestamp) {
                deleted_timestamp = change->stamp.timestamp;
            }
        } else if (change->row == row && change->column_id == column_id &&
                   change->element == element && (winner == NULL || beats(change, winner))) {
            winner = change;
        }
    }

    bool is_live = winner != NULL && !winner->is_tombstone &&
                   winner->stamp.timestamp > deleted_timestamp &&
                   now_seconds < winner->stamp.expiry_seconds;
    return is_live ? winner : NULL;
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
