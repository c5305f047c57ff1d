#include "cql_subset/expression/execution.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    KEPT_BUFFER_MAX_BYTES = 64 * 1024
};

struct workspace *workspace_create(void) {
    struct workspace *workspace = calloc(1, sizeof(*workspace));
    if (workspace == NULL) {
        return NULL;
    }

    workspace->reader = reader_create();
    if (workspace->reader == NULL) {
        free(workspace);
        return NULL;
    }
    return workspace;
}

static void free_buffer_over(struct buffer *buffer, size_t kept_bytes) {
    if (buffer->capacity > kept_bytes) {
        buffer_free(buffer);
    }
}

static void free_buffers_over(struct workspace *workspace, size_t kept_bytes) {
    free_buffer_over(&workspace->scratch, kept_bytes);
    free_buffer_over(&workspace->partition_key, kept_bytes);
    free_buffer_over(&workspace->clustering, kept_bytes);
    free_buffer_over(&workspace->cells, kept_bytes);
    free_buffer_over(&workspace->added_cells, kept_bytes);
}

void workspace_destroy(struct workspace *workspace) {
    if (workspace == NULL) {
        return;
    }

    arena_free(&workspace->arena);
    arena_free(&workspace->partition_arena);
    arena_free(&workspace->batch_arena);
    arena_free(&workspace->row_arena);
    free_buffers_over(workspace, 0);
    reader_destroy(workspace->reader);
    free(workspace);
}

void workspace_reset(struct workspace *workspace) {
    arena_reset(&workspace->arena);
    arena_reset(&workspace->partition_arena);
    arena_reset(&workspace->batch_arena);
    arena_reset(&workspace->row_arena);
    free_buffers_over(workspace, KEPT_BUFFER_MAX_BYTES);
}

bool execution_tolerate(struct execution *execution, enum cql_code code, const char *format, ...) {
    if (execution->has_tolerated) {
        return true;
    }

    char reason[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    if (execution->is_strict) {
        return cql_fail(execution->error, code, "%s", reason);
    }

    warnings_add(execution->warnings,
                 "Cassandra would refuse this, as stationdb does with --strict: %s", reason);
    execution->has_tolerated = true;
    return true;
}

static bool refuse_size(struct execution *execution) {
    return cql_invalid(execution->error,
                       "The statement works with more than %d MiB of keys and values: split it",
                       EXECUTION_MAX_BYTES >> 20);
}

bool execution_check_size(struct execution *execution) {
    return execution->arena->total_bytes <= EXECUTION_MAX_BYTES || refuse_size(execution);
}

void *execution_allocate(struct execution *execution, size_t count, size_t item_bytes) {
    size_t size_bytes;
    if (__builtin_mul_overflow(count, item_bytes, &size_bytes) ||
        size_bytes > EXECUTION_MAX_BYTES || execution->arena->total_bytes > EXECUTION_MAX_BYTES) {
        refuse_size(execution);
        return NULL;
    }

    void *memory = arena_allocate(execution->arena, size_bytes);
    if (memory == NULL) {
        (void)cql_no_memory(execution->error);
    }
    return memory;
}

bool execution_keep(struct execution *execution, const struct buffer *buffer,
                    struct bytes *kept_out) {
    if (buffer->failed) {
        return cql_no_memory(execution->error);
    }

    uint8_t *copy = execution_allocate(execution, buffer->length, 1);
    if (copy == NULL) {
        return false;
    }

    bytes_copy_to(copy, buffer_bytes(buffer));
    *kept_out = (struct bytes){copy, buffer->length};
    return true;
}

bool execution_keep_scratch(struct execution *execution, struct wire_value *kept_out) {
    struct bytes kept;
    if (!execution_keep(execution, &execution->workspace->scratch, &kept)) {
        return false;
    }

    *kept_out = wire_value_of(kept);
    return true;
}
