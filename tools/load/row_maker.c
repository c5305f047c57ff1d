#include "tools/load/row_maker.h"

#include "client/values.h"
#include "tools/common/text.h"
#include "tools/load/names.h"

#include <stdio.h>

enum {
    MOST_KEY_BYTES = UINT16_MAX,
    KEY_PART_OVERHEAD_BYTES = 3,
};

enum status row_maker_start(struct row_maker *maker, const struct table_definition *table,
                            bool needs_key, struct error *error) {
    size_t count = table->columns.count;
    *maker = (struct row_maker){.table = table};
    maker->values = arena_allocate_zeroed(&maker->arena, count, sizeof(struct wire_value));
    maker->states = arena_allocate_zeroed(&maker->arena, count, sizeof(struct field_state));
    maker->offsets = arena_allocate_zeroed(&maker->arena, count, sizeof(size_t));
    const char **names = arena_allocate_zeroed(&maker->arena, count, sizeof(const char *));
    if (maker->values == NULL || maker->states == NULL || maker->offsets == NULL || names == NULL) {
        return error_no_memory(error);
    }

    for (size_t i = 0; i < count; i++) {
        names[i] = table->columns.items[i].name;
    }
    maker->wishes =
        (struct input_wishes){{names, needs_key ? table->key_count : 0}, {names, count}};
    return STATUS_OK;
}

void row_maker_free(struct row_maker *maker) {
    buffer_free(&maker->columns);
    buffer_free(&maker->bytes);
    arena_free(&maker->arena);
}

void row_maker_reset(struct row_maker *maker) {
    maker->names_version = 0;
    buffer_clear(&maker->columns);
    memset(maker->states, 0, maker->table->columns.count * sizeof(struct field_state));
}

/* The column to which the name leads, or -1. */
static int column_of(const struct row_maker *maker, const struct input_name *name) {
    struct typed_columns columns = maker->table->columns;
    int found = columns_find(columns, name->target);
    for (size_t i = 0; i < columns.count && found < 0; i++) {
        found = names_match_texts(columns.items[i].name, name->target) ? (int)i : -1;
    }
    return found;
}

static void follow_names(struct row_maker *maker, const struct input *input) {
    if (input->is_csv) {
        buffer_clear(&maker->columns);
    }
    for (size_t i = BUFFER_COUNT(&maker->columns, int); i < input_name_count(input); i++) {
        int column = column_of(maker, input_name_at(input, i));
        buffer_append(&maker->columns, &column, sizeof(column));
    }
    maker->names_version = input->names_version;
}

static struct excerpt describe(const struct input_name *name) {
    return text_excerpt(bytes_of_text(name->header != NULL ? name->header : "--set"));
}

void row_maker_announce_spare(const struct row_maker *maker, const struct input *input,
                              size_t index) {
    const struct input_name *name = input_name_at(input, index);
    if (name->target[0] != '\0' && column_of(maker, name) < 0) {
        fprintf(stderr, "%s: '%s' matches no column, and is left out\n", input->name,
                describe(name).text);
    }
}

static const struct input_name *find_source(const struct row_maker *maker,
                                            const struct input *input, size_t count, int column) {
    for (size_t i = 0; i < count; i++) {
        if (BUFFER_ITEMS(&maker->columns, int)[i] == column) {
            return input_name_at(input, i);
        }
    }
    return NULL;
}

/* A spare header beside a column that gets nothing is most likely that column's. */
static enum status check_spare(const struct row_maker *maker, const struct input *input,
                               const struct input_name *spare, struct error *error) {
    const char *nearest = NULL;
    size_t least_distance = SIZE_MAX;
    for (size_t i = 0; i < maker->table->columns.count; i++) {
        const char *column = maker->table->columns.items[i].name;
        size_t distance = text_distance(bytes_of_text(column), bytes_of_text(spare->header));
        if (distance < least_distance &&
            find_source(maker, input, input_name_count(input), (int)i) == NULL) {
            nearest = column;
            least_distance = distance;
        }
    }
    return nearest == NULL
               ? STATUS_OK
               : error_set(error, STATUS_INVALID,
                           "'%1$s' matches no column, and nothing fills the column %2$s; use "
                           "--map '%1$s=%2$s', or --map '%1$s=' to leave it out",
                           describe(spare).text, nearest);
}

enum status row_maker_check_names(struct row_maker *maker, const struct input *input,
                                  struct error *error) {
    follow_names(maker, input);
    if (maker->columns.failed) {
        return error_no_memory(error);
    }

    const struct input_name *spare = NULL;
    for (size_t i = 0; i < input_name_count(input); i++) {
        const struct input_name *name = input_name_at(input, i);
        int column = BUFFER_ITEMS(&maker->columns, int)[i];
        if (column < 0 && name->target[0] != '\0' && name->is_from_flag) {
            return error_set(error, STATUS_INVALID, "--%s names the column %s, which %s lacks",
                             name->header != NULL ? "map" : "set", name->target,
                             table_name_text(&maker->table->name).text);
        }

        const struct input_name *earlier = column < 0 ? NULL : find_source(maker, input, i, column);
        if (earlier != NULL && (input->is_csv || earlier->header == NULL)) {
            return error_set(error, STATUS_INVALID,
                             "both '%s' and '%s' lead to the column %s; --map 'Header=' leaves one "
                             "out",
                             describe(earlier).text, describe(name).text,
                             maker->table->columns.items[column].name);
        }
        spare = spare == NULL && column < 0 && name->target[0] != '\0' ? name : spare;
    }
    return spare == NULL || maker->wishes.needed.count == 0
               ? STATUS_OK
               : check_spare(maker, input, spare, error);
}

bool row_is_static(const struct table_definition *table, const struct wire_value *values) {
    bool has_static = false;
    for (size_t i = table->partition_count; table->static_count > 0 && i < table->columns.count;
         i++) {
        if (values[i].length >= 0 && !table_is_static(table, i)) {
            return false;
        }
        has_static |= values[i].length >= 0;
    }
    return has_static;
}

/* A server that refused a key would refuse the other rows of its batch too. */
static enum status check_key(const struct row_maker *maker, struct error *error) {
    const struct table_definition *table = maker->table;
    size_t count = row_is_static(table, maker->values) ? table->partition_count : table->key_count;
    size_t key_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = table->columns.items[i].name;
        int32_t length = maker->values[i].length;
        if (length < 0 || (length == 0 && i == 0 && table->partition_count == 1)) {
            return error_set(error, STATUS_INVALID, "column %s: it is in the key, and has no value",
                             name);
        }

        bool is_part = table->partition_count > 1 && i < table->partition_count;
        key_bytes = (i == table->partition_count ? 0 : key_bytes) + (size_t)length +
                    (is_part ? KEY_PART_OVERHEAD_BYTES : 0);
        if (key_bytes > MOST_KEY_BYTES) {
            return error_set(error, STATUS_INVALID, "column %s: a key has at most 65,535 bytes",
                             name);
        }
    }
    return STATUS_OK;
}

static enum status convert_field(struct row_maker *maker, const struct input *input, size_t column,
                                 struct field field, struct error *error) {
    const struct type *type = maker->table->columns.items[column].type;
    if (field_is_null(&input->rules, type, field)) {
        return STATUS_OK;
    }
    if (maker->values[column].length != WIRE_UNSET) {
        return error_set(error, STATUS_INVALID, "two keys of the line lead to it");
    }

    maker->offsets[column] = maker->bytes.length;
    enum status status =
        field_read(&input->rules, &maker->states[column], type, field, &maker->bytes, error);
    maker->values[column].length = (int32_t)(maker->bytes.length - maker->offsets[column]);
    return status;
}

enum status row_maker_convert(struct row_maker *maker, const struct input *input,
                              const struct input_line *line, struct error *error) {
    struct typed_columns columns = maker->table->columns;
    if (maker->names_version != input->names_version) {
        follow_names(maker, input);
    }
    buffer_clear(&maker->bytes);
    if (maker->columns.failed || buffer_reserve(&maker->bytes, 1) == NULL) {
        return error_no_memory(error);
    }

    for (size_t i = 0; i < columns.count; i++) {
        maker->values[i] = VALUE_UNSET;
    }
    for (size_t i = 0; i < input_name_count(input); i++) {
        int column = BUFFER_ITEMS(&maker->columns, int)[i];
        enum status status =
            column < 0 ? STATUS_OK
                       : convert_field(maker, input, (size_t)column, line->fields[i], error);
        if (status != STATUS_OK) {
            return error_wrap(error, status, "column %s", columns.items[column].name);
        }
    }
    if (maker->bytes.failed) {
        return error_no_memory(error);
    }

    for (size_t i = 0; i < columns.count; i++) {
        maker->values[i].data =
            maker->bytes.data + (maker->values[i].length > 0 ? maker->offsets[i] : 0);
    }
    return maker->wishes.needed.count > 0 ? check_key(maker, error) : STATUS_OK;
}
