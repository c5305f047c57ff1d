/* Tests every checksum in a backup folder. It changes nothing, and works beside a follower. */
#ifndef TOOLS_BACKUP_VERIFY_H
#define TOOLS_BACKUP_VERIFY_H

#include "base/status.h"

#include <stdbool.h>
#include <stdint.h>

struct verify_totals {
    uint64_t generation_count;
    uint64_t file_count; /* Of table files, each once however many generations share it. */
    uint64_t file_bytes;
    uint64_t group_count;
    uint64_t damage_count;
    uint64_t newest_sound_number; /* Of the generations, or 0. */
    bool is_served;               /* Its top is a data folder now, which this has not read. */
};

/* Prints a line for each piece of damage, which is no failure. */
enum status backup_verify(const char *path, struct verify_totals *totals_out, struct error *error);

#endif
