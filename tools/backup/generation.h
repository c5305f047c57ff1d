/* A generation: the base of one moment in a backup folder, which a log may carry further. */
#ifndef TOOLS_BACKUP_GENERATION_H
#define TOOLS_BACKUP_GENERATION_H

#include "engine/rebuild.h"
#include "tools/backup/tree.h"

#define MANIFEST_FILE "manifest"

extern const struct file_family generation_records;

enum generation_state {
    GENERATION_RECORDED,
    GENERATION_UNRECORDED, /* It is only at the top of the folder, as release 0.1.0 leaves it. */
    GENERATION_DAMAGED,    /* Only its number is known. */
};

struct listed_file {
    uint64_t number;
    uint64_t size_bytes;
    uint64_t fingerprint;
    bool is_of_format1;
};

/* Start from all zeros. */
struct generation {
    uint64_t number;
    enum generation_state state;
    uint64_t history_number;     /* It rises when the server's history forks from the folder's. */
    uint64_t log_number;         /* 0 if it has none. */
    int64_t stored_microseconds; /* By the clock of the machine that stored it. */

    uint64_t manifest_checksum;
    struct base_facts facts;
    struct buffer files;    /* Of struct listed_file, ascending, in step with the summaries. */
    struct buffer manifest; /* Empty in a folder's list, like the summaries. */
};

void generation_free(struct generation *generation);

/* Frees the manifest and the summaries. */
void generation_slim(struct generation *generation);

/* Fills in what its manifest says. */
enum status generation_describe(struct generation *generation, struct error *error);

/* Set `number`, and `state` if it is unrecorded. Damage is STATUS_CORRUPT. */
enum status generation_load(const struct tree *tree, struct generation *generation,
                            struct error *error);

/* The one step that makes it count. */
enum status generation_store(const struct tree *tree, const struct generation *generation,
                             struct error *error);

/* The data folder of hard links that stands beside its record. */
struct file_path generation_folder(uint64_t number);

static inline size_t generation_file_count(const struct generation *generation) {
    return BUFFER_COUNT(&generation->files, struct listed_file);
}

static inline const struct listed_file *generation_file(const struct generation *generation,
                                                        size_t index) {
    return &BUFFER_ITEMS(&generation->files, const struct listed_file)[index];
}

static inline const struct sstable_summary *generation_summary(const struct generation *generation,
                                                               size_t index) {
    return &BUFFER_ITEMS(&generation->facts.summaries, const struct sstable_summary)[index];
}

/* Or NULL. */
const struct listed_file *generation_find_file(const struct generation *generation,
                                               uint64_t number);

uint64_t generation_size_bytes(const struct generation *generation);

#endif
