/* Verifies a data folder that no server has open, and salvages a damaged one. It blocks. */
#ifndef ENGINE_CHECK_H
#define ENGINE_CHECK_H

#include "base/files.h"
#include "engine/engine.h"

/* Where originals and unlisted files are kept, within the data folder. Nothing reads or removes
 * them. */
#define CHECK_ORIGINALS_FOLDER "damaged"

enum loss {
    LOSS_NONE,     /* All that lay there can be rebuilt. */
    LOSS_UNLISTED, /* The manifest is older than this file. A salvage takes it back in. */
    LOSS_TABLE,    /* The same, but the manifest does not know its table, so it can only be kept. */
    LOSS_EDITS, /* Changes to the manifest. Their files come back, but not changes of the schema. */
    LOSS_ROWS,  /* Of one table, within a range of tokens. */
    LOSS_WRITES,     /* To any table, that arrived within a span of time. */
    LOSS_UNFINISHED, /* The log's last group. A crash leaves this, so it is no damage. */
};

struct finding {
    struct file_path path;
    uint64_t offset;
    enum loss loss;

    uint64_t storage_id;
    int64_t first_token; /* Inclusive, like the next. */
    int64_t last_token;

    int64_t earlier_seconds; /* 0 if it is not known. */
    int64_t later_seconds;
};

/* The callbacks borrow their arguments. */
struct check_listener {
    void (*on_catalog)(struct check_listener *listener, struct bytes catalog);
    void (*on_progress)(struct check_listener *listener, uint64_t done_bytes, uint64_t total_bytes);
    void (*on_finding)(struct check_listener *listener, const struct finding *finding);
};

struct check_result {
    uint64_t file_count; /* Of table files. */
    uint64_t file_bytes;
    uint64_t log_group_count;
    uint64_t damage_count;
};

/*
 * Damage is a finding, not a failure, unless it leaves the manifest unreadable. Of the options,
 * `jobs` and `on_commit` are not used. Only a salvage of a damaged folder changes anything, and one
 * that is cut short can be run again.
 */
enum status engine_check(const struct engine_options *options, bool salvages,
                         struct check_listener *listener, struct check_result *result_out,
                         struct error *error);

#endif
