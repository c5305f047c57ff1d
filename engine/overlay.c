#include "engine/overlay.h"

#include "engine/source_set.h"

#include <stdlib.h>

/* Its set borrows the files of the base and their order, and counts no references. */
struct overlay {
    struct source_set sources;
    uint64_t sequence;
    struct memtable_source own;
    struct memtable_source *memtables[];
};

struct overlay *overlay_create(struct snapshot base) {
    const struct source_list *list = &base.sources->list;
    struct overlay *overlay =
        malloc(sizeof(*overlay) + (list->memtable_count + 1) * sizeof(struct memtable_source *));
    struct memtable *memtable = memtable_create(NULL, base.sequence);
    if (overlay == NULL || memtable == NULL) {
        free(overlay);
        memtable_destroy(memtable);
        return NULL;
    }

    *overlay = (struct overlay){.sources = {.list = *list,
                                            .settings = base.sources->settings,
                                            .engine = base.sources->engine},
                                .sequence = base.sequence,
                                .own.memtable = memtable};
    for (size_t index = 0; index < list->memtable_count; index++) {
        overlay->memtables[index] = list->memtables[index];
    }
    overlay->memtables[overlay->sources.list.memtable_count++] = &overlay->own;
    overlay->sources.list.memtables = overlay->memtables;
    return overlay;
}

void overlay_destroy(struct overlay *overlay) {
    if (overlay != NULL) {
        memtable_destroy(overlay->own.memtable);
        free(overlay);
    }
}

enum status overlay_add(struct overlay *overlay, struct mutation mutation, struct error *error) {
    return memtable_add(overlay->own.memtable, partition_key_of(mutation.partition_key),
                        mutation.row, overlay->sequence, error);
}

struct snapshot overlay_snapshot(struct overlay *overlay) {
    return (struct snapshot){&overlay->sources, overlay->sequence};
}
