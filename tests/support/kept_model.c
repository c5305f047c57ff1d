#include "tests/support/kept_model.h"

#include "engine/kept.h"
#include "tests/support/faults.h"

#include <assert.h>

enum {
    SAVED_WRITE_NUMBER = 0 /* Of the changes that a rollback brings in. No write has it. */
};

static struct engine *engine_of(const struct kept_model *model) {
    return model->rows->simulation->engine;
}

void kept_model_start(struct kept_model *model, struct random_rows *rows, bool controls_faults) {
    struct simulation *simulation = rows->simulation;
    unsigned kind = seeded_below(&simulation->random, 4);
    *model = (struct kept_model){
        .rows = rows, .goes_back = kind > 0, .may_lack_room = kind < 3 || !controls_faults};
    simulation->options.keep_dropped_seconds =
        kind < 2 ? 0 : 10 << seeded_below(&simulation->random, 8);
}

void kept_model_free(struct kept_model *model) {
    buffer_free(&model->saved_changes);
}

/* A savepoint lasts only until the next crash, so it is used soon. */
bool kept_model_is_due(struct kept_model *model) {
    return model->goes_back &&
           seeded_one_in(&model->rows->simulation->random, model->saved_id != 0 ? 6 : 24);
}

struct kept_slot kept_model_mark(struct kept_model *model, uint64_t storage_id) {
    ALLOCATIONS_MAY_FAIL(true);
    struct kept_slot slot = {storage_id, model->rows->simulation->wall_seconds};
    bool is_kept = storage_id != 0 && kept_seconds(engine_of(model)) > 0 &&
                   kept_mark(engine_of(model), storage_id,
                             (struct bytes){(const uint8_t *)&slot, sizeof(slot)});
    return is_kept ? slot : (struct kept_slot){0};
}

bool kept_model_check(const struct kept_model *model, struct kept_slot slot) {
    for (struct dropped_table dropped = {0}; kept_next_dropped(engine_of(model), &dropped);) {
        if (dropped.storage_id == slot.storage_id) {
            assert(dropped.dropped_seconds == slot.dropped_seconds);
            assert(bytes_equal(dropped.note, (struct bytes){(const uint8_t *)&slot, sizeof(slot)}));
            return true;
        }
    }

    int64_t age_seconds = model->rows->simulation->wall_seconds - slot.dropped_seconds;
    assert(slot.storage_id == 0 || model->may_lack_room ||
           age_seconds >= kept_seconds(engine_of(model)));
    return false;
}

static uint64_t copy_table(struct kept_model *model, uint64_t storage_id) {
    ALLOCATIONS_MAY_FAIL(true);
    return kept_copy(engine_of(model), storage_id);
}

void kept_model_save(struct kept_model *model, size_t table, uint64_t storage_id,
                     uint64_t write_number) {
    kept_forget_copies(engine_of(model), model->saved_id, model->saved_id + 1);
    model->saved_id = copy_table(model, storage_id);
    model->saved_table = table;

    const struct buffer *changes = &model->rows->changes;
    buffer_clear(&model->saved_changes);
    for (size_t index = 0; index < BUFFER_COUNT(changes, struct change); index++) {
        const struct change *change = &BUFFER_ITEMS(changes, struct change)[index];
        if (change->storage_id == storage_id && change->write_number <= write_number) {
            buffer_append(&model->saved_changes, change, sizeof(*change));
        }
    }
}

uint64_t kept_model_copy_saved(struct kept_model *model) {
    return copy_table(model, model->saved_id);
}

void kept_model_end_rollback(struct kept_model *model, uint64_t storage_id, bool has_succeeded) {
    kept_forget_copies(engine_of(model), storage_id, storage_id + 1);
    size_t count = has_succeeded ? BUFFER_COUNT(&model->saved_changes, struct change) : 0;
    for (size_t index = 0; index < count; index++) {
        struct change change = BUFFER_ITEMS(&model->saved_changes, struct change)[index];
        change.storage_id = storage_id;
        change.write_number = SAVED_WRITE_NUMBER;
        buffer_append(&model->rows->changes, &change, sizeof(change));
    }
}

void kept_model_recover(struct kept_model *model, uint64_t highest_id) {
    model->saved_id = 0;
    struct change *changes = BUFFER_ITEMS(&model->rows->changes, struct change);
    size_t kept_count = 0;
    for (size_t index = 0; index < BUFFER_COUNT(&model->rows->changes, struct change); index++) {
        if (changes[index].write_number != SAVED_WRITE_NUMBER ||
            changes[index].storage_id <= highest_id) {
            changes[kept_count++] = changes[index];
        }
    }
    model->rows->changes.length = kept_count * sizeof(*changes);
}
