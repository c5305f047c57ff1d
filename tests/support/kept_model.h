/* A world's model of the engine's kept tables. As in a server, it has one of the two kinds. */
#ifndef TESTS_SUPPORT_KEPT_MODEL_H
#define TESTS_SUPPORT_KEPT_MODEL_H

#include "tests/support/random_rows.h"

/* All zeros is none. */
struct kept_slot {
    uint64_t storage_id;
    int64_t dropped_seconds;
};

struct kept_model {
    struct random_rows *rows;
    bool goes_back;
    bool may_lack_room; /* Otherwise the world must not fill the disk, and no table may go early. */

    size_t saved_table;
    uint64_t saved_id; /* 0 without a savepoint. */
    struct buffer saved_changes;
};

/* Decides the kind by the seed, so call it before the engine opens. */
void kept_model_start(struct kept_model *model, struct random_rows *rows, bool controls_faults);
void kept_model_free(struct kept_model *model);

/* Whether the world's next step should be an undrop, a savepoint or a rollback. */
bool kept_model_is_due(struct kept_model *model);

/* For a table that is about to be dropped. Gives none if it will not be kept. */
struct kept_slot kept_model_mark(struct kept_model *model, uint64_t storage_id);

/* Whether the engine still keeps it. Aborts if it has gone without a reason, or has changed. */
bool kept_model_check(const struct kept_model *model, struct kept_slot slot);

/* Replaces the savepoint. The table's files must hold exactly the writes up to that number. */
void kept_model_save(struct kept_model *model, size_t table, uint64_t storage_id,
                     uint64_t write_number);

/* A rollback is these two around a change of the schema. The first gives 0 without memory. */
uint64_t kept_model_copy_saved(struct kept_model *model);
void kept_model_end_rollback(struct kept_model *model, uint64_t storage_id, bool has_succeeded);

/* After a start: ends the savepoint, and forgets the rollbacks that the crash has undone. */
void kept_model_recover(struct kept_model *model, uint64_t highest_id);

#endif
