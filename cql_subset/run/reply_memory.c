#include "cql_subset/run/reply_memory.h"

enum {
    /* Enough to keep a socket busy while the next page is made. */
    OUTLET_BYTES = 1 << 20
};

static size_t share_bytes(const struct reply_memory *memory) {
    return budget_share_bytes(memory->budget, BUDGET_CONNECTIONS);
}

static bool take_unprivileged(struct reply_memory *memory, size_t added_bytes, bool is_small) {
    size_t held_bytes = atomic_fetch_add(&memory->held_bytes, added_bytes) + added_bytes;
    bool fits = is_small ? held_bytes <= share_bytes(memory)
                         : held_bytes + memory->unsent_bytes <= share_bytes(memory) / 2;
    if (!fits) {
        memory->held_bytes -= added_bytes;
    }
    return fits;
}

bool reply_memory_hold(struct reply_memory *memory, struct reply_hold *hold, size_t size_bytes) {
    if (size_bytes <= hold->size_bytes) {
        return true;
    }

    size_t added_bytes = size_bytes - hold->size_bytes;
    if (!hold->is_privileged &&
        !take_unprivileged(memory, added_bytes, size_bytes <= 2 * (size_t)REPLY_SMALL_BYTES)) {
        return false;
    }
    budget_take(memory->budget, BUDGET_CONNECTIONS, added_bytes);
    hold->size_bytes = size_bytes;
    return true;
}

bool reply_memory_claim_privilege(struct reply_memory *memory, struct reply_hold *hold) {
    if (!hold->is_privileged && !atomic_exchange(&memory->has_privileged, true)) {
        hold->is_privileged = true;
        memory->held_bytes -= hold->size_bytes;
    }
    return hold->is_privileged;
}

void reply_memory_release(struct reply_memory *memory, struct reply_hold *hold) {
    if (hold->is_privileged) {
        memory->has_privileged = false;
    } else {
        assert(memory->held_bytes >= hold->size_bytes);
        memory->held_bytes -= hold->size_bytes;
    }
    budget_return(memory->budget, BUDGET_CONNECTIONS, hold->size_bytes);
    *hold = (struct reply_hold){0};
}

void reply_memory_add_unsent(struct reply_memory *memory, struct cql_outlet *outlet,
                             ptrdiff_t size_bytes) {
    memory->unsent_bytes += (size_t)size_bytes;
    if (outlet != NULL) {
        outlet->unsent_bytes += (size_t)size_bytes;
    }
}

bool reply_memory_is_short(const struct reply_memory *memory) {
    return memory->held_bytes + memory->unsent_bytes > share_bytes(memory) / 2;
}

bool reply_memory_is_clogged(const struct reply_memory *memory) {
    return memory->unsent_bytes > share_bytes(memory);
}

bool reply_memory_outlet_is_clogged(const struct cql_outlet *outlet) {
    return outlet != NULL && outlet->unsent_bytes > OUTLET_BYTES;
}
