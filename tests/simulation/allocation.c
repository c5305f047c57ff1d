/* The allocator of the simulator. The linker's --wrap sends the project's calls here. */
#include "tests/support/faults.h"

#include <stddef.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size_bytes);
void *__real_calloc(size_t count, size_t item_bytes);
void *__real_realloc(void *memory, size_t size_bytes);
void *__real_aligned_alloc(size_t alignment, size_t size_bytes);

static bool fails(void) {
    return faults.may_allocations_fail && fault_strikes(&faults.allocation);
}

void *__wrap_malloc(size_t size_bytes) {
    return fails() ? NULL : __real_malloc(size_bytes);
}

void *__wrap_calloc(size_t count, size_t item_bytes) {
    return fails() ? NULL : __real_calloc(count, item_bytes);
}

void *__wrap_realloc(void *memory, size_t size_bytes) {
    return fails() ? NULL : __real_realloc(memory, size_bytes);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size_bytes) {
    return fails() ? NULL : __real_aligned_alloc(alignment, size_bytes);
}
/* NOLINTEND(bugprone-reserved-identifier) */
