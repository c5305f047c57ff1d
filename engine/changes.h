/* The changes of the schema that followers have yet to fetch. Private to this folder. */
#ifndef ENGINE_CHANGES_H
#define ENGINE_CHANGES_H

#include "engine/state.h"

struct kept_change {
    uint64_t count; /* Of the changes up to and including it. */
    uint64_t position;
    int64_t microseconds;
    uint64_t generation;
    struct buffer contents; /* Empty if it forces a new base. */
};

/* Call when the schema has just changed. */
void changes_note(struct engine *engine, struct bytes old_catalog);

/* The change with that count, borrowed until the next call here, or NULL. */
const struct kept_change *changes_find(const struct engine *engine, uint64_t count);

/* The same, but the last change can always be told anew, from the schema itself. */
const struct kept_change *changes_find_or_retell(struct engine *engine, uint64_t count);

/* Those up to and including that count. */
void changes_forget(struct engine *engine, uint64_t count);

/* For the manifest, so that the latest outlast a restart. Those taken replace all others. */
void changes_append(struct buffer *target, const struct engine *engine);
void changes_take(struct byte_reader *source, struct engine *engine);

#endif
