/*
 * Table files that the manifest does not list. Private to this folder.
 *
 * A crash leaves outputs that were never installed and inputs that were never unlinked, and all
 * that those hold is in the log or in listed files. One that holds more proves that the manifest is
 * older than the folder, and erasing it would lose data.
 */
#ifndef ENGINE_STRAYS_H
#define ENGINE_STRAYS_H

#include "engine/state.h"

struct stray {
    uint64_t number;
    struct sstable_identity identity;
    bool may_replace_missing; /* Its table lists a file that is gone. */
};

/*
 * Fills the empty buffer with a struct stray for each, and keeps their numbers from being used
 * again. With `logs_missing`, it logs each listed file that is gone.
 */
enum status strays_find(struct engine *engine, bool logs_missing, struct buffer *strays,
                        struct error *error);

/* The first that the manifest and the log up to the position cannot account for, or NULL. */
const struct stray *strays_find_unaccounted(const struct engine *engine,
                                            const struct buffer *strays, uint64_t log_position);

/* For a start. Erases them, but moves aside any that may be more than a leftover. Empties the list.
 */
enum status strays_clear(struct engine *engine, struct buffer *strays, struct error *error);

/* For a salvage. Lists the whole ones in their tables, and moves aside those that have none. */
enum status strays_adopt(struct engine *engine, const struct buffer *strays, struct error *error);

#endif
