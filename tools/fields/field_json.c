#include "tools/fields/field_json.h"

#include "tools/common/text.h"
#include "tools/records/json_walk.h"

#include <ctype.h>

/* Jansson would round a number, and take longer to start than to read it. */
static size_t word_length(struct bytes text) {
    size_t length = 0;
    while (length < text.length && (isalnum(text.data[length]) || text.data[length] == '.' ||
                                    text.data[length] == '-' || text.data[length] == '+')) {
        length++;
    }
    return length;
}

/* Python writes the last three, though JSON lacks them. */
static bool is_json_word(struct bytes word) {
    static const char *const words[] = {"null", "true", "false", "NaN", "Infinity", "-Infinity"};
    size_t sign = word.length > 1 && word.data[0] == '-';
    bool is_known = word.length > 0 && isdigit(word.data[sign]);
    for (size_t i = 0; i < ARRAY_LENGTH(words) && !is_known; i++) {
        is_known = text_is(word, words[i]);
    }
    return is_known;
}

static enum status take_string(struct bytes *rest, struct arena *arena, struct bytes *text_out,
                               struct error *error) {
    size_t end = 1;
    while (end < rest->length && rest->data[end] != '"' && rest->data[end] != '\\') {
        end++;
    }
    if (end < rest->length && rest->data[end] == '"') {
        *text_out = (struct bytes){rest->data + 1, end - 1};
        *rest = text_after(*rest, end + 1);
        return STATUS_OK;
    }

    json_t *string = json_walk_take(rest, text_out, error);
    if (string == NULL) {
        return STATUS_INVALID;
    }
    struct bytes text = json_string_bytes(string);
    *text_out = (struct bytes){arena_copy(arena, text), text.length};
    json_decref(string);
    return text_out->data == NULL ? error_no_memory(error) : STATUS_OK;
}

enum status field_take_json(struct bytes *rest, struct arena *arena, struct field *field_out,
                            struct error *error) {
    *rest = text_skip_spaces(*rest);
    if (text_starts_with(*rest, "\"")) {
        field_out->kind = FIELD_STRING;
        return take_string(rest, arena, &field_out->text, error);
    }

    struct bytes text = {rest->data, word_length(*rest)};
    bool is_valid = text_starts_with(*rest, "[") || text_starts_with(*rest, "{")
                        ? json_walk_measure(*rest, &text.length) == JSON_EXTENT_WHOLE
                        : is_json_word(text);
    if (!is_valid) {
        return json_walk_refuse(*rest, "a value", error);
    }

    *field_out = text_is(text, "null") ? (struct field){0} : (struct field){FIELD_JSON, text};
    *rest = text_after(*rest, text.length);
    return STATUS_OK;
}

struct composite {
    const struct field_rules *rules;
    const struct type *type;
    struct buffer *value;
    struct buffer part;
    struct arena arena;
    size_t count;
    struct field *fields; /* Of a user type, by their places. */
};

static enum status append_element(struct composite *composite, struct field field,
                                  struct error *error) {
    const struct type *whole = composite->type;
    bool is_record = whole->kind == TYPE_TUPLE || whole->kind == TYPE_USER;
    if (is_record && composite->count == whole->parameter_count) {
        return error_set(error, STATUS_INVALID, "it has more than %zu parts", composite->count);
    }

    const struct type *type = type_of_element(whole, composite->count++);
    bool is_null = field.kind == FIELD_NULL;
    if (is_null && !is_record) {
        return error_set(error, STATUS_INVALID, "it may hold no null");
    }

    struct buffer *part = &composite->part;
    buffer_clear(part);
    enum status status =
        is_null ? STATUS_OK
                : field_read(composite->rules, &(struct field_state){0}, type, field, part, error);
    if (status == STATUS_OK && whole->kind == TYPE_VECTOR && type_packed_bytes(type) > 0 &&
        part->length == 0) {
        return error_set(error, STATUS_INVALID, "it may hold no empty value");
    }
    value_append_part(composite->value, whole, (struct element){buffer_bytes(part), is_null});
    composite->value->failed |= part->failed;
    return status;
}

static enum status read_array(struct composite *composite, struct bytes *rest,
                              struct error *error) {
    if (!json_walk_skip(rest, '[')) {
        return error_set(error, STATUS_INVALID, "'%s' is not a JSON array",
                         text_excerpt(*rest).text);
    }
    if (json_walk_skip(rest, ']')) {
        return STATUS_OK;
    }

    do {
        struct field field = {0};
        enum status status = field_take_json(rest, &composite->arena, &field, error);
        status = status == STATUS_OK ? append_element(composite, field, error) : status;
        if (status != STATUS_OK) {
            return status;
        }
    } while (json_walk_skip(rest, ','));
    return json_walk_skip(rest, ']') ? STATUS_OK : json_walk_refuse(*rest, "',' or ']'", error);
}

static enum status take_entry(void *context, struct bytes key, struct bytes *rest,
                              struct error *error) {
    struct composite *composite = context;
    struct field field = {0};
    enum status status = append_element(composite, (struct field){FIELD_STRING, key}, error);
    status = status == STATUS_OK ? field_take_json(rest, &composite->arena, &field, error) : status;
    return status == STATUS_OK ? append_element(composite, field, error) : status;
}

static enum status take_named_field(void *context, struct bytes key, struct bytes *rest,
                                    struct error *error) {
    struct composite *composite = context;
    for (size_t i = 0; i < composite->type->parameter_count; i++) {
        if (text_is(key, composite->type->field_names[i])) {
            composite->count = i >= composite->count ? i + 1 : composite->count;
            return field_take_json(rest, &composite->arena, &composite->fields[i], error);
        }
    }
    return error_set(error, STATUS_INVALID, "the type %s has no field '%s'", composite->type->name,
                     text_excerpt(key).text);
}

/* The value ends with the last field that is named, as one does that is older than the others. */
static enum status read_user_type(struct composite *composite, struct bytes *rest,
                                  struct error *error) {
    composite->fields = arena_allocate_zeroed(&composite->arena, composite->type->parameter_count,
                                              sizeof(struct field));
    enum status status = composite->fields == NULL
                             ? error_no_memory(error)
                             : json_walk_object(rest, take_named_field, composite, error);

    size_t count = composite->count;
    for (composite->count = 0; composite->count < count && status == STATUS_OK;) {
        status = append_element(composite, composite->fields[composite->count], error);
    }
    return status;
}

/* Sorts sets and maps, so that equal keys have equal bytes, and checks as a server would. */
static enum status finish(struct composite *composite, size_t start, struct error *error) {
    const struct type *type = composite->type;
    struct buffer *value = composite->value;
    if (value->failed) {
        return error_no_memory(error);
    }
    if (type->kind == TYPE_VECTOR && composite->count != type->dimension) {
        return error_set(error, STATUS_INVALID, "it has %zu elements, not %u", composite->count,
                         type->dimension);
    }
    if (type_is_collection(type)) {
        store_u32(value->data + start, (uint32_t)(composite->count / type->parameter_count));
    }

    struct bytes made = text_after(buffer_bytes(value), start);
    enum status status = value_validate(type, made, error);
    if (status == STATUS_OK && (type->kind == TYPE_SET || type->kind == TYPE_MAP)) {
        status = value_normalize(type, &made, &composite->arena, error);
        if (status == STATUS_OK && made.data != value->data + start) {
            value->length = start;
            buffer_append_bytes(value, made);
        }
    }
    return status;
}

enum status field_read_composite(const struct field_rules *rules, const struct type *type,
                                 struct bytes text, struct buffer *value, struct error *error) {
    struct field_rules inner = *rules;
    inner.mark_by_point = DECIMAL_POINT;
    struct composite composite = {.rules = &inner, .type = type, .value = value};
    size_t start = value->length;
    if (type_is_collection(type)) {
        buffer_append_u32(value, 0);
    }

    enum status status = type->kind == TYPE_MAP
                             ? json_walk_object(&text, take_entry, &composite, error)
                         : type->kind == TYPE_USER ? read_user_type(&composite, &text, error)
                                                   : read_array(&composite, &text, error);
    if (status == STATUS_OK) {
        status = text.length > 0 ? json_walk_refuse(text, "the end", error)
                                 : finish(&composite, start, error);
    }
    buffer_free(&composite.part);
    arena_free(&composite.arena);
    return status;
}
