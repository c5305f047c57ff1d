#include "client/columns.h"

#include "protocol/notation.h"
#include "types/type_class.h"

/* A failure of any kind fails the reader, and yields something harmless. */
struct decoder {
    struct byte_reader reader;
    struct arena *arena;
};

static void *allocate(struct decoder *decoder, size_t count, size_t item_bytes) {
    bool is_plausible = count <= decoder->reader.remaining_bytes + 1;
    void *items =
        is_plausible ? arena_allocate_zeroed(decoder->arena, count + 1, item_bytes) : NULL;
    if (items == NULL) {
        byte_reader_fail(&decoder->reader);
    }
    return items;
}

static const char *take_name(struct decoder *decoder) {
    const char *name = arena_copy(decoder->arena, wire_take_string(&decoder->reader));
    if (name == NULL) {
        byte_reader_fail(&decoder->reader);
    }
    return name == NULL ? "" : name;
}

static const struct type *take_custom_type(struct decoder *decoder) {
    const struct type *type = type_from_class(decoder->arena, take_name(decoder));
    return type != NULL ? type : TYPE_SCALAR(TYPE_BLOB);
}

static const struct type *take_type(struct decoder *decoder, unsigned depth);

static const struct type *take_composite(struct decoder *decoder, enum type_kind kind,
                                         unsigned depth) {
    struct type made = {.kind = kind, .parameter_count = kind == TYPE_MAP ? 2 : 1};
    if (kind == TYPE_USER) {
        made.keyspace = take_name(decoder);
        made.name = take_name(decoder);
    }
    if (kind == TYPE_USER || kind == TYPE_TUPLE) {
        made.parameter_count = byte_reader_take_u16(&decoder->reader);
    }

    struct type *type = allocate(decoder, 1, sizeof(*type));
    const struct type **parameters = allocate(decoder, made.parameter_count, sizeof(void *));
    const char **names = allocate(decoder, made.parameter_count, sizeof(void *));
    if (type == NULL || parameters == NULL || names == NULL || made.parameter_count == 0) {
        byte_reader_fail(&decoder->reader);
        return TYPE_SCALAR(TYPE_BLOB);
    }

    for (size_t i = 0; i < made.parameter_count && !decoder->reader.failed; i++) {
        names[i] = kind == TYPE_USER ? take_name(decoder) : NULL;
        parameters[i] = take_type(decoder, depth + 1);
    }
    made.parameters = parameters;
    made.field_names = kind == TYPE_USER ? names : NULL;
    *type = made;
    return type;
}

static const struct type *take_type(struct decoder *decoder, unsigned depth) {
    unsigned kind = byte_reader_take_u16(&decoder->reader);
    if (kind == WIRE_TYPE_CUSTOM) {
        return take_custom_type(decoder);
    }
    if (depth > TYPE_MAX_DEPTH || kind == TYPE_VECTOR ||
        (kind != TYPE_USER && type_kind_name(kind) == NULL)) {
        byte_reader_fail(&decoder->reader);
        return TYPE_SCALAR(TYPE_BLOB);
    }
    return kind < TYPE_SCALAR_END ? TYPE_SCALAR(kind) : take_composite(decoder, kind, depth);
}

static enum status take_columns(struct decoder *decoder, size_t count, bool has_one_table,
                                struct typed_columns *columns_out, struct error *error) {
    struct typed_column *items = allocate(decoder, count, sizeof(*items));
    for (size_t i = 0; i < count && items != NULL && !decoder->reader.failed; i++) {
        if (i == 0 || !has_one_table) {
            wire_take_string(&decoder->reader);
            wire_take_string(&decoder->reader);
        }
        items[i].name = take_name(decoder);
        items[i].type = take_type(decoder, 0);
    }

    if (decoder->reader.failed) {
        return error_set(error, STATUS_CORRUPT, "the server's list of columns cannot be read");
    }
    *columns_out = (struct typed_columns){items, count};
    return STATUS_OK;
}

enum status columns_of_rows(const struct column_specs *specs, struct arena *arena,
                            struct typed_columns *columns_out, struct error *error) {
    struct decoder decoder = {byte_reader_of(specs->encoded), arena};
    return take_columns(&decoder, specs->count, specs->global_table, columns_out, error);
}

static enum status take_markers(struct decoder *decoder, struct typed_columns *markers_out,
                                struct error *error) {
    uint32_t flags = byte_reader_take_u32(&decoder->reader);
    uint32_t count = byte_reader_take_u32(&decoder->reader);
    byte_reader_take(&decoder->reader, byte_reader_take_u32(&decoder->reader) * sizeof(uint16_t));
    return take_columns(decoder, count, flags & METADATA_GLOBAL_TABLE, markers_out, error);
}

enum status columns_of_markers(struct bytes description, struct arena *arena,
                               struct typed_columns *markers_out, struct error *error) {
    return take_markers(&(struct decoder){byte_reader_of(description), arena}, markers_out, error);
}

enum status columns_of_prepared_rows(struct bytes description, struct arena *arena,
                                     struct typed_columns *columns_out, struct error *error) {
    struct decoder decoder = {byte_reader_of(description), arena};
    struct typed_columns markers;
    enum status status = take_markers(&decoder, &markers, error);
    uint32_t flags = byte_reader_take_u32(&decoder.reader);
    uint32_t count = byte_reader_take_u32(&decoder.reader);
    return status == STATUS_OK
               ? take_columns(&decoder, count, flags & METADATA_GLOBAL_TABLE, columns_out, error)
               : status;
}

int columns_find(struct typed_columns columns, const char *name) {
    for (size_t i = 0; i < columns.count; i++) {
        if (strcmp(columns.items[i].name, name) == 0) {
            return (int)i;
        }
    }
    return -1;
}
