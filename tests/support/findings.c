#include "tests/support/findings.h"

#include "tests/support/faults.h"

#include <assert.h>

static void ignore_catalog(struct check_listener *listener, struct bytes catalog) {
    (void)listener;
    (void)catalog;
}

static void check_progress(struct check_listener *listener, uint64_t done_bytes,
                           uint64_t total_bytes) {
    (void)listener;
    assert(done_bytes < total_bytes);
}

static void keep_finding(struct check_listener *listener, const struct finding *finding) {
    struct findings *findings = CONTAINER_OF(listener, struct findings, listener);
    if (findings->count++ == 0) {
        findings->first = *finding;
    }
}

struct findings findings_collect(struct simulation *simulation, bool salvages) {
    ALLOCATIONS_MAY_FAIL(true);
    assert(simulation->engine == NULL);
    struct findings findings = {.listener = {ignore_catalog, check_progress, keep_finding}};
    simulation->options.filesystem = &simulation->disk->filesystem;
    findings.status = engine_check(&simulation->options, salvages, &findings.listener,
                                   &findings.result, &simulation->error);
    return findings;
}
