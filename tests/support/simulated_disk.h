/*
 * A file system in memory that knows what was synced, and so what a power cut could leave. Its
 * calls fail as tests/support/faults.h cues them.
 */
#ifndef TESTS_SUPPORT_SIMULATED_DISK_H
#define TESTS_SUPPORT_SIMULATED_DISK_H

#include "base/filesystem.h"
#include "tests/support/seeded.h"

struct simulated_disk {
    struct filesystem filesystem;
    struct seeded *random;
    struct buffer names;
    struct buffer nodes;

    /* At that many more changes, `after_cut` becomes the disk that a power cut then leaves. */
    unsigned changes_until_cut;
    bool is_cut_a_kill; /* Only the process dies, and the page cache stays. */
    struct simulated_disk *after_cut;

    size_t capacity_bytes;         /* 0 for no limit. */
    const char *failing_sync_path; /* Syncs of paths that start with this give EIO. */
    size_t table_read_count;
    size_t sync_count;
};

struct simulated_disk *simulated_disk_create(struct seeded *random);

/* Leaves `after_cut` to its taker. */
void simulated_disk_destroy(struct simulated_disk *disk);

/* A new disk where each unsynced sector and name is, by chance, new or old. */
struct simulated_disk *simulated_disk_cut_power(const struct simulated_disk *disk);

/* A new disk with the same files, as synced or unsynced as they are here. */
struct simulated_disk *simulated_disk_copy(const struct simulated_disk *disk);

/* The size of the files whose paths start with `prefix`. */
size_t simulated_disk_bytes(const struct simulated_disk *disk, const char *prefix);

/* The contents of the `index`th such file in order of name, or NULL. Tests may damage them. */
struct buffer *simulated_disk_file(const struct simulated_disk *disk, const char *prefix,
                                   size_t index);

#endif
