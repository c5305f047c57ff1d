#include "types/json_document.h"
#include "types/value_json.h"
#include "types/value_parse.h"

#include <stdlib.h>
#include <unicase.h>

enum {
    /* A user type's fields are written out even where the JSON leaves them out. */
    VALUE_MAX_BYTES = 64 << 20
};

/* Each function appends to `value`. */
struct reading {
    struct json_reader *reader;
    const struct json_document *document;
    struct buffer *value;
    struct error *error;
};

#define refuse(reading, ...) error_set((reading).error, STATUS_INVALID, __VA_ARGS__)

static enum status read_node(struct reading reading, const struct type *type, json_t *node);

static struct short_text describe(struct reading reading, json_t *node) {
    return json_document_describe(reading.document, node);
}

#define CLASS(name) (1U << JSON_CLASS_##name)
#define NUMBERS (CLASS(INTEGER) | CLASS(LONG) | CLASS(BIG_INTEGER) | CLASS(DOUBLE))

/* What each type takes besides a string, which for a composite holds JSON in its turn. */
static const struct {
    unsigned classes;
    const char *wanted;
} rules[TYPE_VECTOR + 1] = {
    [TYPE_ASCII] = {0, "an ascii string"},
    [TYPE_BIGINT] = {CLASS(INTEGER) | CLASS(LONG), "a bigint value"},
    [TYPE_BOOLEAN] = {CLASS(BOOLEAN), "a boolean value"},
    [TYPE_COUNTER] = {CLASS(INTEGER) | CLASS(LONG), "a bigint value"},
    [TYPE_DECIMAL] = {NUMBERS, NULL},
    [TYPE_DOUBLE] = {NUMBERS, "a double value"},
    [TYPE_FLOAT] = {NUMBERS, "a float value"},
    [TYPE_INT] = {CLASS(INTEGER), "an int value"},
    [TYPE_TIMESTAMP] = {CLASS(LONG), "a long or a datestring representation of a timestamp value"},
    [TYPE_UUID] = {0, "a string representation of a uuid"},
    [TYPE_TEXT] = {0, "a UTF-8 string"},
    [TYPE_VARINT] = {NUMBERS, NULL},
    [TYPE_TIMEUUID] = {0, "a string representation of a timeuuid"},
    [TYPE_INET] = {0, "a string representation of an inet value"},
    [TYPE_DATE] = {0, "a string representation of a date value"},
    [TYPE_TIME] = {0, "a string representation of a time value"},
    [TYPE_SMALLINT] = {NUMBERS, "a short value"},
    [TYPE_TINYINT] = {NUMBERS, "a byte value"},
    [TYPE_DURATION] = {0, "a string representation of a duration"},
    [TYPE_LIST] = {CLASS(LIST), "a list"},
    [TYPE_MAP] = {CLASS(MAP), "a map"},
    [TYPE_SET] = {CLASS(LIST), "a list (representing a set)"},
    [TYPE_USER] = {CLASS(MAP), "a map"},
    [TYPE_TUPLE] = {CLASS(LIST), "a list representation of a tuple"},
    [TYPE_VECTOR] = {CLASS(LIST), "a list"},
};

/* Three types have one message for whatever is wrong. */
static enum status refuse_node(struct reading reading, const struct type *type, json_t *node) {
    struct short_text text = describe(reading, node);
    if (type->kind == TYPE_BLOB) {
        if (!json_is_string(node)) {
            error_format(reading.error, "write it as a string like \"0xcafe\"");
        }
        return error_wrap(reading.error, STATUS_INVALID,
                          "Value '%s' is not a valid blob representation", text.text);
    }
    if (rules[type->kind].wanted == NULL) {
        return refuse(reading, "Value '%s' is not a valid representation of a %s value", text.text,
                      type_kind_name(type->kind));
    }
    return refuse(reading, "Expected %s, but got a %s: %s", rules[type->kind].wanted,
                  json_class_name(json_document_class(reading.document, node)), text.text);
}

static enum status read_scalar(struct reading reading, const struct type *type, json_t *node) {
    struct bytes text = json_document_text(reading.document, node);
    struct short_text rounded;
    bool is_as_cassandra = reading.reader->style == JSON_AS_CASSANDRA;
    if (!is_as_cassandra && type->kind == TYPE_BOOLEAN && json_is_string(node) &&
        text.length == 0) {
        return STATUS_OK; /* Cassandra reads its own text of an empty boolean as false. */
    }
    if (is_as_cassandra && json_document_class(reading.document, node) == JSON_CLASS_DOUBLE) {
        if (type_hint(type) == HINT_REAL) {
            value_append_real(reading.value, strtod((const char *)text.data, NULL),
                              type_fixed_bytes(type));
            return STATUS_OK;
        }
        rounded = describe(reading, node);
        text = bytes_of_text(rounded.text);
    } else if (is_as_cassandra && json_is_integer(node) && bytes_equal(text, bytes_of_text("-0"))) {
        text = bytes_of_text("0");
    }

    enum status status =
        value_parse(reading.value, type, text, reading.reader->now_milliseconds, reading.error);
    if (status == STATUS_OK && type->kind == TYPE_VARINT && text.length == 0 && is_as_cassandra) {
        status = STATUS_INVALID;
    }
    if (status == STATUS_INVALID && type->kind == TYPE_DURATION) {
        reading.reader->fault = JSON_FAULT_OTHER;
    }
    return status == STATUS_INVALID && rules[type->kind].wanted == NULL
               ? refuse_node(reading, type, node)
               : status;
}

/* NULL stands for null. */
static enum status read_part(struct reading reading, const struct type *whole, size_t index,
                             json_t *node) {
    if (node == NULL || json_is_null(node)) {
        value_append_element(reading.value, (struct element){.is_null = true});
        return whole->kind == TYPE_TUPLE || whole->kind == TYPE_USER
                   ? STATUS_OK
                   : refuse(reading, "Invalid null %s in %s",
                            whole->kind == TYPE_MAP ? "value" : "element",
                            whole->kind == TYPE_VECTOR ? "list" : type_kind_name(whole->kind));
    }

    struct buffer *value = reading.value;
    struct buffer part = {0};
    reading.value = &part;
    const struct type *type = type_of_element(whole, index);
    enum status status = read_node(reading, type, node);
    if (status == STATUS_OK && whole->kind == TYPE_VECTOR &&
        value_is_void(type, buffer_bytes(&part))) {
        reading.reader->fault = JSON_FAULT_OTHER;
        status = refuse(reading, "null is not supported inside vectors");
    }

    value_append_part(value, whole, (struct element){buffer_bytes(&part), false});
    value->failed |= part.failed;
    buffer_free(&part);
    return status == STATUS_OK && value->length > VALUE_MAX_BYTES
               ? refuse(reading, "The value takes more than %d MiB", VALUE_MAX_BYTES >> 20)
               : status;
}

static enum status read_array(struct reading reading, const struct type *type, json_t *array) {
    size_t count = json_array_size(array);
    if (type->kind == TYPE_VECTOR && count != type->dimension) {
        return refuse(reading, "List had incorrect size: expected %u but given %zu; %s",
                      type->dimension, count, describe(reading, array).text);
    }
    if (type->kind == TYPE_TUPLE && count != type->parameter_count) {
        return refuse(reading, "Tuple %s items (expected %zu): %s",
                      count > type->parameter_count ? "contains extra" : "is missing",
                      type->parameter_count, describe(reading, array).text);
    }

    if (type_is_collection(type)) {
        buffer_append_u32(reading.value, (uint32_t)count);
    }
    enum status status = STATUS_OK;
    for (size_t index = 0; status == STATUS_OK && index < count; index++) {
        status = read_part(reading, type, index, json_array_get(array, index));
    }
    return status;
}

static enum status read_map(struct reading reading, const struct type *type, json_t *object) {
    buffer_append_u32(reading.value, (uint32_t)json_object_size(object));

    const char *key;
    json_t *item;
    json_object_foreach(object, key, item) {
        json_t *key_node = json_string_nocheck(key);
        enum status status = key_node == NULL ? error_no_memory(reading.error)
                                              : read_part(reading, type, 0, key_node);
        json_decref(key_node);
        status = status == STATUS_OK ? read_part(reading, type, 1, item) : status;
        if (status != STATUS_OK) {
            return status;
        }
    }
    return STATUS_OK;
}

/* A key is read as CQL reads a name: in lower case, unless it has quotes of its own. */
static char *fold_key(const char *key) {
    size_t length = strlen(key);
    if (length >= 2 && key[0] == '"' && key[length - 1] == '"') {
        return strndup(key + 1, length - 2);
    }

    size_t folded_length;
    return (char *)u8_tolower((const uint8_t *)key, length + 1, NULL, NULL, NULL, &folded_length);
}

/* The caller owns the result, which is NULL when out of memory. */
static json_t *fold_keys(json_t *object) {
    json_t *folded = json_object();
    const char *key;
    json_t *item;
    json_object_foreach(object, key, item) {
        /* Of two spellings, the one that had to be folded wins. */
        char *name = fold_key(key);
        bool loses =
            name != NULL && strcmp(name, key) == 0 && json_object_get(folded, name) != NULL;
        bool has_failed =
            name == NULL || (!loses && json_object_set_nocheck(folded, name, item) != 0);
        free(name);
        if (has_failed) {
            json_decref(folded);
            return NULL;
        }
    }
    return folded;
}

static const char *first_key(json_t *object) {
    return json_object_iter_key(json_object_iter(object));
}

static enum status read_fields(struct reading reading, const struct type *type, json_t *object) {
    json_t *fields = fold_keys(object);
    enum status status = fields == NULL ? error_no_memory(reading.error) : STATUS_OK;
    for (size_t index = 0; status == STATUS_OK && index < type->parameter_count; index++) {
        status = read_part(reading, type, index, json_object_get(fields, type->field_names[index]));
        json_object_del(fields, type->field_names[index]);
    }

    if (status == STATUS_OK && json_object_size(fields) > 0) {
        status = refuse(reading, "Unknown field '%.200s' in value of user defined type %s",
                        first_key(fields), type->name);
    }
    json_decref(fields);
    return status;
}

static enum status read_composite(struct reading reading, const struct type *type, json_t *node) {
    if (!(rules[type->kind].classes >> json_document_class(reading.document, node) & 1)) {
        return refuse_node(reading, type, node);
    }
    return type->kind == TYPE_MAP    ? read_map(reading, type, node)
           : type->kind == TYPE_USER ? read_fields(reading, type, node)
                                     : read_array(reading, type, node);
}

static enum status read_nested(struct reading reading, const struct type *type, struct bytes json) {
    struct json_document document;
    reading.document = &document;
    enum status status = json_document_parse(json, JSON_MAX_ITEMS, &document, reading.error);
    status = status == STATUS_OK ? read_composite(reading, type, document.root)
                                 : error_wrap(reading.error, status, "Error decoding JSON string");
    json_document_free(&document);
    return status;
}

static enum status read_node(struct reading reading, const struct type *type, json_t *node) {
    if (!type_is_scalar(type)) {
        return json_is_string(node)
                   ? read_nested(reading, type, json_document_text(reading.document, node))
                   : read_composite(reading, type, node);
    }

    unsigned classes = rules[type->kind].classes | CLASS(STRING);
    return classes >> json_document_class(reading.document, node) & 1
               ? read_scalar(reading, type, node)
               : refuse_node(reading, type, node);
}

static enum status read_whole(struct reading reading, const struct type *type, json_t *node,
                              struct element *value_out) {
    *value_out = (struct element){.is_null = json_is_null(node)};
    if (value_out->is_null) {
        return STATUS_OK;
    }

    struct buffer value = {0};
    reading.value = &value;
    reading.reader->fault = JSON_FAULT_VALUE;
    enum status status = read_node(reading, type, node);
    if (status == STATUS_OK) {
        struct arena *arena = reading.reader->arena;
        value_out->bytes = (struct bytes){
            value.failed ? NULL : arena_copy(arena, buffer_bytes(&value)), value.length};
        status = value_out->bytes.data == NULL
                     ? error_no_memory(reading.error)
                     : value_normalize(type, &value_out->bytes, arena, reading.error);
    }
    buffer_free(&value);
    return status;
}

enum status value_json_read(struct json_reader *reader, const struct type *type, struct bytes json,
                            struct element *value_out, struct error *error) {
    struct json_document document;
    reader->fault = JSON_FAULT_SYNTAX;
    enum status status = json_document_parse(json, JSON_MAX_ITEMS, &document, error);
    if (status == STATUS_OK) {
        status = read_whole((struct reading){reader, &document, NULL, error}, type, document.root,
                            value_out);
    }
    json_document_free(&document);
    return status;
}

static enum status read_columns(struct reading reading, const struct table *table, json_t *object,
                                struct json_member *members_out) {
    json_t *columns = fold_keys(object);
    enum status status = columns == NULL ? error_no_memory(reading.error) : STATUS_OK;
    for (size_t index = 0; status == STATUS_OK && index < table->column_count; index++) {
        const struct column *column = &table->columns[index];
        json_t *node = json_object_get(columns, column->name);
        members_out[index] = (struct json_member){{.is_null = true}, node != NULL};
        if (node != NULL) {
            status = read_whole(reading, column->type, node, &members_out[index].value);
            json_object_del(columns, column->name);
        }
        if (status == STATUS_INVALID && reading.reader->fault == JSON_FAULT_VALUE) {
            error_prefix(reading.error, "Error decoding JSON value for %.200s", column->name);
        }
    }

    if (status == STATUS_OK && json_object_size(columns) > 0) {
        status = refuse(reading, "JSON values map contains unrecognized column: %.200s",
                        first_key(columns));
    }
    json_decref(columns);
    return status;
}

enum status value_json_read_row(struct json_reader *reader, const struct table *table,
                                struct bytes json, struct json_member *members_out,
                                struct error *error) {
    struct json_document document;
    struct reading reading = {reader, &document, NULL, error};
    enum status status = json_document_parse(json, JSON_MAX_ITEMS, &document, error);
    if (status != STATUS_OK) {
        error_prefix(error, "Could not decode JSON string as a map");
    } else if (json_is_null(document.root)) {
        status = refuse(reading, "Got null for INSERT JSON values");
    } else if (!json_is_object(document.root)) {
        status = refuse(reading, "Could not decode JSON string as a map: it is not an object");
    } else {
        status = read_columns(reading, table, document.root, members_out);
    }
    json_document_free(&document);
    return status;
}
