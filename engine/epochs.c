/* Keeps the engine's history (engine/history.h) up to date. */
#include "engine/manifest.h"

#include <xxhash.h>

struct history epochs_present(const struct engine *engine) {
    struct history history = engine->history;
    if (history.is_open) {
        struct epoch *epoch = &history.epochs[history.epoch_count - 1];
        epoch->end.position = engine->applied_position;
        epoch->end.change_count = history.change_count;
        epoch->next_file_number = engine->next_file_number;
    }
    return history;
}

/* CQL's integers carry it, so it has 63 bits. */
static uint64_t new_epoch_id(const struct engine *engine) {
    struct clock *clock = engine->options.clock;
    const uint64_t facts[] = {(uint64_t)clock->wall_microseconds(clock),
                              (uint64_t)clock->steady_microseconds(clock), engine->applied_position,
                              history_end(&engine->history).epoch_id};
    return XXH3_64bits_withSeed(facts, sizeof(facts), engine->salt) >> 1 | 1;
}

void epochs_open(struct engine *engine) {
    struct history *history = &engine->history;
    if (history->is_open) {
        return;
    }

    struct epoch epoch = {.end.epoch_id = new_epoch_id(engine)};
    if (history->epoch_count == HISTORY_MOST_EPOCHS) {
        history->epoch_count--;
        memmove(history->epochs, history->epochs + 1, history->epoch_count * sizeof(epoch));
    }
    history->epochs[history->epoch_count++] = epoch;
    history->is_open = true;
    engine->feed.epoch_generation = ++engine->generation;
    engine_wake(engine);
}

enum status epochs_close(struct engine *engine, struct error *error) {
    struct history *history = &engine->history;
    if (engine->manifest.number == MANIFEST_UNNUMBERED &&
        history_end(history).position > engine->applied_position) {
        return error_set(error, STATUS_INVALID,
                         "this is part of a backup, and lacks the writes in that backup's logs; "
                         "run `stationdb restore` on the whole backup folder");
    }

    if (history->is_open) {
        history->epochs[history->epoch_count - 1].end.position = engine->applied_position;
        history->is_open = false;
        engine->generation++;
    }
    return STATUS_OK;
}
