#include "tools/backup/tail.h"

#include "base/log.h"
#include "engine/feed.h"
#include "tools/backup/pull.h"
#include "tools/common/moment.h"

#include <inttypes.h>

/* While nothing is written, the log notes this often that time has passed. */
#define IDLE_NOTE_MICROSECONDS (MICROSECONDS_PER_SECOND * 3 / 4)

/* A smaller step back of the server's clock is waited out, with the log's time standing still. */
#define MOST_FALL_MICROSECONDS (2 * MICROSECONDS_PER_SECOND)

enum {
    KEPT_BUFFER_BYTES = 4 * FEED_CHUNK_BYTES
};

void tail_end(struct tail *tail) {
    archive_writer_close(&tail->writer);
    buffer_free(&tail->cut_group);
    buffer_free(&tail->padded);
    buffer_free(&tail->writes);
    tail->is_alive = tail->is_behind = false;
}

void tail_start(struct tail *tail, struct archive archive, struct archive_end end) {
    tail_end(tail);
    *tail = (struct tail){.writer = {archive, .end = end}, .is_alive = true};
}

static enum status give_up(struct tail *tail, const char *reason) {
    if (tail->is_on_base) {
        log_warning("%s, so the folder has a gap from %s until its next generation", reason,
                    moment_format(tail->writer.end.microseconds / 1000).text);
    }
    tail_end(tail);
    return STATUS_OK;
}

/* Keeps what is cut off at the end. False if a group is not sound. */
static bool take_groups(struct tail *tail, struct bytes body) {
    struct buffer *pending = &tail->cut_group;
    buffer_append_bytes(pending, body);

    struct byte_reader reader = byte_reader_of(buffer_bytes(pending));
    while (reader.remaining_bytes >= GROUP_HEADER_BYTES) {
        struct group_header header;
        if (!group_peek((struct bytes){reader.next, reader.remaining_bytes}, &header)) {
            return false;
        }
        if (header.packed_bytes > reader.remaining_bytes) {
            break;
        }

        struct wal_group group = {0};
        if (!group_unpack(byte_reader_take(&reader, header.packed_bytes), tail->writer.archive.salt,
                          &group, &tail->padded, &tail->writes) ||
            group.synced_position != archive_writer_mark(&tail->writer).position) {
            return false;
        }
        archive_add_writes(&tail->writer, &group);
    }

    if (reader.remaining_bytes == 0) {
        buffer_shrink(pending, KEPT_BUFFER_BYTES);
    } else if (reader.remaining_bytes < pending->length) {
        memmove(pending->data, reader.next, reader.remaining_bytes);
        pending->length = reader.remaining_bytes;
    }
    return true;
}

static bool take_changes(struct tail *tail, struct bytes body) {
    struct byte_reader reader = byte_reader_of(body);
    while (reader.remaining_bytes > 0) {
        int64_t microseconds = byte_reader_take_signed(&reader);
        archive_add_change(&tail->writer, microseconds, byte_reader_take_sized(&reader));
    }
    return !reader.failed;
}

static enum status take_answer(struct tail *tail, struct bytes answer, struct error *error) {
    struct archive_writer *writer = &tail->writer;
    struct byte_reader reader = byte_reader_of(answer);
    uint8_t verdict = byte_reader_take_u8(&reader);
    uint64_t epoch_id = byte_reader_take_u64(&reader);
    int64_t complete_microseconds = (int64_t)byte_reader_take_u64(&reader);
    struct bytes body = byte_reader_take(&reader, reader.remaining_bytes);
    if (reader.failed || verdict > FEED_FORK) {
        return error_set(error, STATUS_CORRUPT, "the server's answer has an unknown form");
    }

    if (verdict == FEED_GAP) {
        return give_up(tail, "the server's log cannot tell what came next");
    }
    if (verdict == FEED_FORK) {
        return give_up(tail, "the server's history is not the folder's, as after a restore");
    }
    if (complete_microseconds != 0 &&
        complete_microseconds < writer->end.microseconds - MOST_FALL_MICROSECONDS) {
        return give_up(tail, "the server's clock has been set back");
    }

    bool is_sound = (verdict == FEED_WRITES ? take_groups : take_changes)(tail, body);
    if (tail->cut_group.failed || tail->padded.failed || tail->writes.failed) {
        return error_no_memory(error);
    }
    if (!is_sound) {
        return give_up(tail, "what the server sent of its log fails its checksum");
    }

    buffer_shrink(&tail->padded, KEPT_BUFFER_BYTES);
    buffer_shrink(&tail->writes, KEPT_BUFFER_BYTES);
    tail->is_behind = complete_microseconds == 0 && body.length > 0;
    bool is_due = writer->records.length > 0 || writer->records.failed ||
                  complete_microseconds >= writer->end.microseconds + IDLE_NOTE_MICROSECONDS;
    return is_due ? archive_commit(writer, epoch_id, complete_microseconds, error) : STATUS_OK;
}

enum status tail_pull(struct tail *tail, struct client *client, uint64_t follower_id,
                      struct error *error) {
    assert(tail->is_alive);
    const struct archive_end *end = &tail->writer.end;
    struct bytes answer;
    enum status status = backup_ask(
        client, &answer, error,
        "STATIONDB BACKUP LOG %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %zu %" PRId64,
        follower_id, end->mark.epoch_id, end->mark.position, end->mark.change_count,
        tail->cut_group.length, tail->is_on_base ? end->microseconds : 0);
    return status == STATUS_OK ? take_answer(tail, answer, error) : status;
}
