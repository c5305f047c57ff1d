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

bool element_next(struct element_cursor *cursor) {
    if (cursor->most_count == 0 || cursor->pack.remaining_bytes + cursor->rest.count == 0) {
        return false;
    }

    cursor->most_count--;
    if (cursor->pack.remaining_bytes == 0) {
        cursor->cell = *cursor->rest.cells++;
        cursor->rest.count--;
        if (cursor->cell.kind != CELL_PACKED) {
            return true;
        }
        cursor->pack = byte_reader_of(cursor->cell.value);
        cursor->cell.kind = CELL_VALUE;
    }

    cursor->cell.path = byte_reader_take_sized(&cursor->pack);
    cursor->cell.value = byte_reader_take_sized(&cursor->pack);
    return true;
}

struct element_cursor element_cursor_of_field(struct element_cursor fields, size_t index) {
    for (struct element_cursor before = fields; element_next(&fields); before = fields) {
        struct byte_reader path = byte_reader_of(fields.cell.path);
        if (byte_reader_take_u16(&path) == index) {
            before.most_count = 1;
            return before;
        }
    }
    return (struct element_cursor){0};
}

static uint8_t *store_element(uint8_t *target, struct bytes element) {
    store_u32(target, (uint32_t)element.length);
    return bytes_copy_to(target + sizeof(uint32_t), element);
}

static uint8_t *store_keyed(uint8_t *target, const struct type *type,
                            const struct element_cursor *element) {
    struct byte_reader value = byte_reader_of(element->cell.value);
    if (value_key_is_reversible(type->parameters[0])) {
        size_t length = value_from_key(type->parameters[0], element->cell.path, false,
                                       target + sizeof(uint32_t));
        store_u32(target, (uint32_t)length);
        target += sizeof(uint32_t) + length;
    } else {
        target = store_element(target, value_take_element(&value).bytes);
    }
    return type->kind == TYPE_MAP
               ? store_element(target, byte_reader_take(&value, value.remaining_bytes))
               : target;
}

static uint8_t *store_fields(uint8_t *target, const struct type *type, struct cell_run run) {
    struct element_cursor field = element_cursor_of(run);
    bool has_field = element_next(&field);
    for (size_t index = 0; index < type->parameter_count; index++) {
        struct byte_reader path = byte_reader_of(field.cell.path);
        if (has_field && byte_reader_take_u16(&path) == index) {
            target = store_element(target, field.cell.value);
            has_field = element_next(&field);
        } else {
            store_u32(target, (uint32_t)WIRE_NULL);
            target += sizeof(uint32_t);
        }
    }
    return target;
}

static uint8_t *store_collection(uint8_t *start, const struct type *type, struct cell_run run) {
    uint8_t *target = start + sizeof(uint32_t);
    uint32_t count = 0;
    for (struct element_cursor element = element_cursor_of(run); element_next(&element); count++) {
        target = type->kind == TYPE_LIST ? store_element(target, element.cell.value)
                                         : store_keyed(target, type, &element);
    }
    store_u32(start, count);
    return target;
}

bool collection_assemble(struct execution *execution, const struct type *type, struct cell_run run,
                         struct wire_value *value_out) {
    size_t most_bytes = (1 + type->parameter_count) * sizeof(uint32_t);
    for (struct element_cursor element = element_cursor_of(run); element_next(&element);) {
        most_bytes += sizeof(uint32_t) + element.cell.value.length;
        most_bytes += type->kind == TYPE_LIST ? 0 : sizeof(uint32_t) + element.cell.path.length;
    }

    /* Not under the limit on what a request computes: a stored row must stay readable. */
    uint8_t *start = most_bytes > INT32_MAX ? NULL : arena_allocate(execution->arena, most_bytes);
    if (start == NULL) {
        return cql_no_memory(execution->error);
    }

    uint8_t *end = type->kind == TYPE_USER ? store_fields(start, type, run)
                                           : store_collection(start, type, run);
    *value_out = (struct wire_value){start, (int32_t)(end - start)};
    return true;
}
