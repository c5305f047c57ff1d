#include "cql_subset/expression/collection.h"

#include "types/value_key.h"

void collection_append_entry(struct buffer *out, const struct type *type, struct bytes key,
                             struct bytes value) {
    wire_append_bytes(out, key);
    if (type->kind == TYPE_MAP) {
        wire_append_bytes(out, value);
    }
}

struct wire_value collection_find(const struct type *type, struct wire_value collection,
                                  struct bytes key) {
    struct collection_cursor cursor = collection_cursor_of(type, collection);
    for (int64_t index = 0; collection_next(&cursor); index++) {
        if (type->kind == TYPE_LIST ? index == value_to_integer(key)
                                    : value_compare(type->parameters[0], cursor.key, key) == 0) {
            return wire_value_of(cursor.value);
        }
    }
    return VALUE_NULL;
}

struct wire_value collection_field(struct wire_value whole, size_t index) {
    struct element field = value_field(wire_value_bytes(whole), index);
    return field.is_null ? VALUE_NULL : wire_value_of(field.bytes);
}

bool collection_make_keyed_cell(struct execution *execution, const struct type *type,
                                struct bytes key, struct bytes value, struct cell *cell) {
    struct buffer *scratch = execution_scratch(execution);
    value_append_key(scratch, type->parameters[0], key, false);
    if (!execution_keep(execution, scratch, &cell->path)) {
        return false;
    }

    cell->value = type->kind == TYPE_MAP ? value : (struct bytes){0};
    if (cell->kind != CELL_VALUE || value_key_is_reversible(type->parameters[0])) {
        return true;
    }

    buffer_clear(scratch);
    wire_append_bytes(scratch, key);
    buffer_append_bytes(scratch, cell->value);
    return execution_keep(execution, scratch, &cell->value);
}

bool collection_make_numbered_cell(struct execution *execution, const struct type *type,
                                   uint64_t number, struct bytes value, struct cell *cell) {
    struct buffer *scratch = execution_scratch(execution);
    value_append_integer(scratch, (int64_t)number,
                         type->kind == TYPE_LIST ? sizeof(uint64_t) : sizeof(uint16_t));
    cell->value = value;
    return execution_keep(execution, scratch, &cell->path);
}

struct cell_run collection_field_cell(struct cell_run run, size_t index) {
    for (size_t next = 0; next < run.count; next++) {
        struct byte_reader path = byte_reader_of(run.cells[next].path);
        if (byte_reader_take_u16(&path) == index) {
            return (struct cell_run){&run.cells[next], 1};
        }
    }
    return (struct cell_run){0};
}

static void append_keyed_cell(struct buffer *out, const struct type *type,
                              const struct cell *cell) {
    struct byte_reader value = byte_reader_of(cell->value);
    if (value_key_is_reversible(type->parameters[0])) {
        uint8_t *room = buffer_reserve(out, sizeof(uint32_t) + cell->path.length);
        if (room != NULL) {
            size_t length =
                value_from_key(type->parameters[0], cell->path, false, room + sizeof(uint32_t));
            store_u32(room, (uint32_t)length);
            out->length += sizeof(uint32_t) + length;
        }
    } else {
        value_append_element(out, value_take_element(&value));
    }

    if (type->kind == TYPE_MAP) {
        wire_append_bytes(out, byte_reader_take(&value, value.remaining_bytes));
    }
}

bool collection_assemble(struct execution *execution, const struct type *type, struct cell_run run,
                         struct wire_value *value_out) {
    struct buffer *out = execution_scratch(execution);
    if (type->kind == TYPE_USER) {
        for (size_t index = 0; index < type->parameter_count; index++) {
            struct cell_run field = collection_field_cell(run, index);
            wire_append_value(out,
                              field.count == 0 ? VALUE_NULL : wire_value_of(field.cells->value));
        }
        return execution_keep_scratch(execution, value_out);
    }

    buffer_append_u32(out, (uint32_t)run.count);
    for (size_t index = 0; index < run.count; index++) {
        if (type->kind == TYPE_LIST) {
            wire_append_bytes(out, run.cells[index].value);
        } else {
            append_keyed_cell(out, type, &run.cells[index]);
        }
    }
    return execution_keep_scratch(execution, value_out);
}
