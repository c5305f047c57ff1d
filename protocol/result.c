#include "protocol/result.h"

void result_append_void(struct buffer *out) {
    buffer_append_u32(out, RESULT_VOID);
}

void result_append_set_keyspace(struct buffer *out, const char *keyspace) {
    buffer_append_u32(out, RESULT_SET_KEYSPACE);
    wire_append_text(out, keyspace);
}

static uint32_t spec_flags(const struct column_specs *specs) {
    return specs->global_table && specs->count > 0 ? METADATA_GLOBAL_TABLE : 0;
}

static void append_specs(struct buffer *out, const struct column_specs *specs) {
    if (specs->count > 0) {
        buffer_append_bytes(out, specs->encoded);
    }
}

struct rows_result result_begin_rows(struct buffer *out, const struct column_specs *columns,
                                     bool skip_metadata, struct bytes new_metadata_id) {
    buffer_append_u32(out, RESULT_ROWS);
    struct rows_result rows = {.flags_offset = out->length};

    bool is_changed = new_metadata_id.length > 0;
    bool is_omitted = skip_metadata && !is_changed;
    buffer_append_u32(out, spec_flags(columns) | (is_changed ? METADATA_CHANGED : 0) |
                               (is_omitted ? METADATA_OMITTED : 0));
    buffer_append_u32(out, columns->count);
    if (is_changed) {
        wire_append_string(out, new_metadata_id);
    }
    if (!is_omitted) {
        append_specs(out, columns);
    }

    rows.count_offset = out->length;
    buffer_append_u32(out, 0);
    return rows;
}

void result_end_rows(struct buffer *out, struct rows_result rows, uint32_t row_count,
                     struct bytes paging_state) {
    if (out->failed) {
        return;
    }

    store_u32(out->data + rows.count_offset, row_count);
    size_t state_bytes = sizeof(uint32_t) + paging_state.length;
    if (paging_state.length == 0 || buffer_extend(out, state_bytes) == NULL) {
        return;
    }

    /* The state is known only after the rows, but belongs right after the column count. */
    uint8_t *flags = out->data + rows.flags_offset;
    uint8_t *state = flags + 2 * sizeof(uint32_t);
    memmove(state + state_bytes, state, (size_t)(out->data + out->length - state) - state_bytes);
    store_u32(flags, load_u32(flags) | METADATA_MORE_PAGES);
    store_u32(state, (uint32_t)paging_state.length);
    bytes_copy_to(state + sizeof(uint32_t), paging_state);
}

void result_append_prepared(struct buffer *out, uint8_t version,
                            const struct prepared_result *prepared) {
    buffer_append_u32(out, RESULT_PREPARED);
    wire_append_string(out, prepared->id);
    if (version >= PROTOCOL_V5) {
        wire_append_string(out, prepared->result_metadata_id);
    }

    buffer_append_u32(out, spec_flags(&prepared->markers));
    buffer_append_u32(out, prepared->markers.count);
    if (version >= PROTOCOL_V4) {
        buffer_append_u32(out, (uint32_t)prepared->key_index_count);
        for (size_t i = 0; i < prepared->key_index_count; i++) {
            buffer_append_u16(out, prepared->key_indexes[i]);
        }
    }
    append_specs(out, &prepared->markers);

    const struct column_specs *columns = &prepared->columns;
    buffer_append_u32(out, columns->count > 0 ? spec_flags(columns) : METADATA_OMITTED);
    buffer_append_u32(out, columns->count);
    append_specs(out, columns);
}

static void append_change(struct buffer *out, const struct schema_change *change) {
    static const char *const kinds[] = {"CREATED", "UPDATED", "DROPPED"};
    static const char *const targets[] = {"KEYSPACE", "TABLE", "TYPE"};

    wire_append_text(out, kinds[change->kind]);
    wire_append_text(out, targets[change->target]);
    wire_append_text(out, change->keyspace);
    if (change->target != SCHEMA_TARGET_KEYSPACE) {
        wire_append_text(out, change->name);
    }
}

void result_append_schema_change(struct buffer *out, const struct schema_change *change) {
    buffer_append_u32(out, RESULT_SCHEMA_CHANGE);
    append_change(out, change);
}

void event_append_schema_change(struct buffer *out, const struct schema_change *change) {
    wire_append_text(out, "SCHEMA_CHANGE");
    append_change(out, change);
}
