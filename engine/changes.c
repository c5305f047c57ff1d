/*
 * In the manifest they are a list, which starts with its length, and each is: count, position,
 * signed time, sized contents. Integers are varints.
 */
#include "engine/changes.h"

#include "engine/feed.h"
#include "engine/manifest.h"

enum {
    MOST_KEPT_BYTES = 1024 * 1024,
    MOST_STORED_BYTES =
        64 * 1024, /* Every edit of the manifest repeats them until they are fetched. */
};

static struct kept_change *kept_changes(const struct feed_state *feed) {
    return BUFFER_ITEMS(&feed->changes, struct kept_change);
}

static size_t kept_count(const struct feed_state *feed) {
    return BUFFER_COUNT(&feed->changes, struct kept_change);
}

static void forget_oldest_change(struct feed_state *feed) {
    struct kept_change *changes = kept_changes(feed);
    feed->change_bytes -= sizeof(*changes) + changes->contents.capacity;
    buffer_free(&changes->contents);
    feed->changes.length -= sizeof(*changes);
    memmove(changes, changes + 1, feed->changes.length);
}

void changes_forget(struct engine *engine, uint64_t count) {
    struct feed_state *feed = &engine->feed;
    while (kept_count(feed) > 0 && kept_changes(feed)->count <= count) {
        forget_oldest_change(feed);
    }
    if (kept_count(feed) == 0) {
        buffer_free(&feed->changes);
    }
}

/* Takes over its contents. Without the memory for it, followers meet a gap. */
static void keep(struct feed_state *feed, struct kept_change change) {
    if (change.contents.failed || buffer_reserve(&feed->changes, sizeof(change)) == NULL) {
        buffer_free(&change.contents);
        return;
    }

    while (feed->change_bytes > MOST_KEPT_BYTES) {
        forget_oldest_change(feed);
    }
    feed->change_bytes += sizeof(change) + change.contents.capacity;
    buffer_append(&feed->changes, &change, sizeof(change));
}

static void keep_last_change(struct engine *engine, struct bytes old_catalog) {
    const struct history *history = &engine->history;
    struct kept_change change = {history->change_count, history->change_position,
                                 history->change_microseconds,
                                 .generation = engine->schema_generation};
    if (change.microseconds != 0) {
        manifest_append_change(engine, old_catalog, &change.contents);
    }
    keep(&engine->feed, change);
}

static void note_change(struct engine *engine, int64_t microseconds, struct bytes old_catalog) {
    struct history *history = &engine->history;
    history->change_count++;
    history->change_position = engine->applied_position;
    history->change_microseconds = microseconds;
    if (history->follower_count > 0) {
        keep_last_change(engine, old_catalog);
    }
}

void changes_note(struct engine *engine, struct bytes old_catalog) {
    struct clock *clock = engine->options.clock;
    note_change(engine, MAX(clock->wall_microseconds(clock), 1), old_catalog);
}

void engine_force_new_base(struct engine *engine) {
    ASSERT_OWNED(engine->owner);
    note_change(engine, 0, (struct bytes){0});
    engine->generation++;
    engine_wake(engine);
}

const struct kept_change *changes_find(const struct engine *engine, uint64_t count) {
    const struct feed_state *feed = &engine->feed;
    for (size_t index = kept_count(feed); index-- > 0;) {
        if (kept_changes(feed)[index].count == count) {
            return &kept_changes(feed)[index];
        }
    }
    return NULL;
}

const struct kept_change *changes_find_or_retell(struct engine *engine, uint64_t count) {
    if (count == engine->history.change_count && changes_find(engine, count) == NULL) {
        keep_last_change(engine, (struct bytes){0});
    }
    return changes_find(engine, count);
}

void changes_append(struct buffer *target, const struct engine *engine) {
    const struct kept_change *changes = kept_changes(&engine->feed);
    size_t end = engine->history.follower_count > 0 ? kept_count(&engine->feed) : 0;
    size_t first = end;
    for (size_t size_bytes = 0; first > 0; first--) {
        size_bytes += sizeof(*changes) + changes[first - 1].contents.length;
        if (size_bytes > MOST_STORED_BYTES) {
            break;
        }
    }

    buffer_append_varint(target, end - first);
    for (size_t index = first; index < end; index++) {
        buffer_append_varint(target, changes[index].count);
        buffer_append_varint(target, changes[index].position);
        buffer_append_signed(target, changes[index].microseconds);
        buffer_append_sized(target, buffer_bytes(&changes[index].contents));
    }
}

void changes_take(struct byte_reader *source, struct engine *engine) {
    changes_forget(engine, UINT64_MAX);
    for (size_t count = byte_reader_take_count(source); count > 0 && !source->failed; count--) {
        struct kept_change change = {.count = byte_reader_take_varint(source)};
        change.position = byte_reader_take_varint(source);
        change.microseconds = byte_reader_take_signed(source);
        buffer_assign(&change.contents, byte_reader_take_sized(source));
        keep(&engine->feed, change);
    }
}
