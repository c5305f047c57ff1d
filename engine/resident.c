/* Keeps what is resident in step with the budget: the cache, malloc's holes and spare pages. */
#include "engine/state.h"

#include "base/huge_pages.h"

#include <malloc.h>
#include <sys/param.h>

enum {
    READY_PAGE_COUNT = 3,
    TRIM_BYTES = 8 * 1024 * 1024,
};

static void run_trim(struct job *job) {
    (void)job;
    malloc_trim(0);
}

static void finish_trim(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, trim);
    engine->is_trimming = false;
    engine_end_job(engine);
}

/* Freed memory stays resident in malloc's holes unless it is handed back. */
void resident_trim(struct engine *engine) {
    if (!engine->is_trimming) {
        engine->is_trimming = true;
        engine->trim = (struct job){run_trim, finish_trim, NULL};
        engine_start_job(engine, JOB_LANE_CLEANUP, &engine->trim);
    }
}

/* Spare pages stand in for memtables, so they get only what those leave of their share. */
static size_t spare_room_bytes(const struct budget *budget) {
    size_t share_bytes = budget_share_bytes(budget, BUDGET_MEMTABLES);
    size_t free_bytes = share_bytes - MIN(share_bytes, budget_used_bytes(budget, BUDGET_MEMTABLES));
    return MIN(free_bytes, budget_unused_bytes(budget));
}

static void fit_memory(struct engine *engine, size_t most_spare_bytes) {
    size_t room_bytes = spare_room_bytes(engine->options.budget);
    huge_pages_trim(MIN(most_spare_bytes, room_bytes));
    cache_fit_budget(engine->cache);
    if (!engine->is_trimming && cache_take_yielded_bytes(engine->cache, TRIM_BYTES)) {
        resident_trim(engine);
    }
}

static void run_page_fetch(struct job *job) {
    (void)job;
    huge_pages_prepare(READY_PAGE_COUNT);
}

static void finish_page_fetch(struct job *job) {
    struct engine *engine = CONTAINER_OF(job, struct engine, page_fetch);
    engine->is_fetching_pages = false;
    engine_end_job(engine);
}

/* So that it is not the loop thread that waits for a growing memtable's next page. */
static void fetch_pages_ahead(struct engine *engine) {
    size_t ready_bytes = READY_PAGE_COUNT * (size_t)HUGE_PAGE_BYTES;
    if (!engine->is_fetching_pages && engine->active_bytes > ready_bytes &&
        huge_pages_spare_bytes() < ready_bytes &&
        spare_room_bytes(engine->options.budget) > 2 * ready_bytes) {
        engine->is_fetching_pages = true;
        engine->page_fetch = (struct job){run_page_fetch, finish_page_fetch, NULL};
        engine_start_job(engine, JOB_LANE_CLEANUP, &engine->page_fetch);
    }
}

void engine_fit_cache(struct engine *engine) {
    fit_memory(engine, SIZE_MAX);
    fetch_pages_ahead(engine);
}

void engine_make_room(struct engine *engine) {
    huge_pages_trim(0);
    cache_fit_budget(engine->cache);
    if (cache_take_yielded_bytes(engine->cache, TRIM_BYTES)) {
        malloc_trim(0);
    }
}

/* Slow writes would leave spare pages unused for long, when the cache could have them. */
void resident_tick(struct engine *engine) {
    fit_memory(engine, engine->commit.idle_tick_count > 1 ? 0 : huge_pages_spare_bytes() / 8 * 7);
}
