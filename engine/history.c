/*
 * A history in the manifest. Integers are varints, and each list starts with its length.
 *
 *   a list of epochs: id, end position, count of changes, next file number
 *   1 if the last one was still open, else 0
 *   count of changes, position and signed time of the last, signed time of the last backup
 *   a list of followers: id, position
 */
#include "engine/history.h"

void history_append(struct buffer *target, const struct history *history) {
    buffer_append_varint(target, history->epoch_count);
    for (size_t index = 0; index < history->epoch_count; index++) {
        const struct epoch *epoch = &history->epochs[index];
        buffer_append_varint(target, epoch->end.epoch_id);
        buffer_append_varint(target, epoch->end.position);
        buffer_append_varint(target, epoch->end.change_count);
        buffer_append_varint(target, epoch->next_file_number);
    }
    buffer_append_varint(target, history->is_open);

    buffer_append_varint(target, history->change_count);
    buffer_append_varint(target, history->change_position);
    buffer_append_signed(target, history->change_microseconds);
    buffer_append_signed(target, history->backed_up_microseconds);

    buffer_append_varint(target, history->follower_count);
    for (size_t index = 0; index < history->follower_count; index++) {
        buffer_append_varint(target, history->followers[index].id);
        buffer_append_varint(target, history->followers[index].position);
    }
}

static size_t take_count(struct byte_reader *source, size_t most) {
    uint64_t count = byte_reader_take_varint(source);
    if (count > most) {
        byte_reader_fail(source);
        return 0;
    }
    return count;
}

/* Others compute with it, so one that no clock could have given counts as none. */
static int64_t take_time(struct byte_reader *source) {
    int64_t microseconds = byte_reader_take_signed(source);
    return microseconds > 0 && microseconds < INT64_MAX / 2 ? microseconds : 0;
}

void history_take(struct byte_reader *source, struct history *history) {
    *history = (struct history){.epoch_count = take_count(source, HISTORY_MOST_EPOCHS)};
    for (size_t index = 0; index < history->epoch_count; index++) {
        struct epoch *epoch = &history->epochs[index];
        epoch->end.epoch_id = byte_reader_take_varint(source);
        epoch->end.position = byte_reader_take_varint(source);
        epoch->end.change_count = byte_reader_take_varint(source);
        epoch->next_file_number = byte_reader_take_varint(source);
    }
    history->is_open = take_count(source, history->epoch_count > 0) == 1;

    history->change_count = byte_reader_take_varint(source);
    history->change_position = byte_reader_take_varint(source);
    history->change_microseconds = take_time(source);
    history->backed_up_microseconds = take_time(source);

    history->follower_count = take_count(source, HISTORY_MOST_FOLLOWERS);
    for (size_t index = 0; index < history->follower_count; index++) {
        history->followers[index].id = byte_reader_take_varint(source);
        history->followers[index].position = byte_reader_take_varint(source);
    }
}

struct history_mark history_end(const struct history *history) {
    return history->epoch_count == 0 ? (struct history_mark){0}
                                     : history->epochs[history->epoch_count - 1].end;
}

bool history_contains(const struct history *history, struct history_mark mark) {
    for (size_t index = 0; index < history->epoch_count; index++) {
        if (history->epochs[index].end.epoch_id == mark.epoch_id) {
            return history_has_reached(history->epochs[index].end, mark);
        }
    }
    return false;
}
