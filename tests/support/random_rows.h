/* Random rows and deletions, written to the engine and to the model alike. */
#ifndef TESTS_SUPPORT_RANDOM_ROWS_H
#define TESTS_SUPPORT_RANDOM_ROWS_H

#include "tests/support/model_check.h"

enum {
    RANDOM_ROWS_GRACE_SECONDS = 40 /* What the tables must have. */
};

struct random_rows {
    struct simulation *simulation;
    struct buffer changes; /* The model: struct change. */

    /* Each seed has its own mix. */
    int64_t timestamp_scale;
    unsigned lasting_odds;
    unsigned deletion_odds;

    struct buffer key;
    struct buffer values[MODEL_CELL_COUNT];
};

void random_rows_start(struct random_rows *rows, struct simulation *simulation);
void random_rows_free(struct random_rows *rows);

/* Adds one row to the engine's write that is under way. */
void random_rows_write(struct random_rows *rows, uint64_t storage_id, uint64_t write_number);

/* Takes the writes of the inclusive range out of the model. */
void random_rows_forget(struct random_rows *rows, uint64_t first_number, uint64_t last_number);

#endif
