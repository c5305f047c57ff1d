#include "types/json_document.h"

#include "types/real_text.h"
#include "types/value_parse.h"

#include <ctype.h>
#include <stdlib.h>

static size_t skip_digits(struct bytes text, size_t offset) {
    while (offset < text.length && isdigit(text.data[offset])) {
        offset++;
    }
    return offset;
}

static bool is_one_of(struct bytes text, size_t offset, const char *marks) {
    return offset < text.length && text.data[offset] != 0 &&
           strchr(marks, text.data[offset]) != NULL;
}

/* The end of the number at `start`, or `start` if there is none. */
static size_t skip_number(struct bytes text, size_t start) {
    size_t first = start + is_one_of(text, start, "-");
    size_t end = skip_digits(text, first);
    if (end == first || (end > first + 1 && text.data[first] == '0')) {
        return start;
    }

    if (is_one_of(text, end, ".") && skip_digits(text, end + 1) > end + 1) {
        end = skip_digits(text, end + 1);
    }
    size_t exponent = end + 1 + is_one_of(text, end + 1, "+-");
    if (is_one_of(text, end, "eE") && skip_digits(text, exponent) > exponent) {
        end = skip_digits(text, exponent);
    }
    return is_one_of(text, end, ".eE+-") ? start : end;
}

static size_t skip_string(struct bytes text, size_t start) {
    size_t end = start + 1;
    while (end < text.length && text.data[end] != '"') {
        end += text.data[end] == '\\' ? 2 : 1;
    }
    return end < text.length ? end + 1 : text.length;
}

/* Copies the text with each number moved to `numbers`. Returns about how many items it has. */
static size_t set_numbers_aside(struct bytes text, struct buffer *rest, struct buffer *numbers) {
    size_t item_count = 1;
    for (size_t start = 0, end = 0; start < text.length; start = end) {
        bool is_number = is_one_of(text, start, "-0123456789");
        end = is_number                 ? skip_number(text, start)
              : text.data[start] == '"' ? skip_string(text, start)
                                        : start + 1;
        item_count += is_one_of(text, start, "[{,:");
        if (end == start) {
            buffer_append_u8(rest, '?'); /* Jansson refuses that, if it reads this far. */
            break;
        }

        if (is_number) {
            buffer_append_format(rest, "%zu", numbers->length);
        }
        buffer_append(is_number ? numbers : rest, text.data + start, end - start);
        if (is_number) {
            buffer_append_u8(numbers, 0);
        }
    }
    return item_count;
}

static enum status load(struct bytes text, json_t **root_out, struct error *error) {
    json_error_t problem;
    *root_out = json_loadb(text.length > 0 ? (const char *)text.data : "", text.length,
                           JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &problem);
    if (*root_out != NULL) {
        return STATUS_OK;
    }

    /* What it quotes after that word may be a number's stand-in. */
    const char *quote = strstr(problem.text, " near '");
    int length = (int)(quote != NULL ? (size_t)(quote - problem.text) : strlen(problem.text));
    return error_set(error, STATUS_INVALID, "%.*s on line %d", length, problem.text, problem.line);
}

enum status json_document_parse(struct bytes text, size_t most_items,
                                struct json_document *document, struct error *error) {
    *document = (struct json_document){0};
    struct buffer rest = {0};
    size_t item_count = set_numbers_aside(text, &rest, &document->numbers);

    enum status status;
    if (rest.failed || document->numbers.failed) {
        status = error_no_memory(error);
    } else if (item_count > most_items) {
        status =
            error_set(error, STATUS_INVALID, "it may have at most %zu keys and values", most_items);
    } else {
        status = load(buffer_bytes(&rest), &document->root, error);
    }
    buffer_free(&rest);
    return status;
}

void json_document_free(struct json_document *document) {
    json_decref(document->root);
    buffer_free(&document->numbers);
}

struct bytes json_document_text(const struct json_document *document, const json_t *node) {
    if (json_is_string(node)) {
        return (struct bytes){(const uint8_t *)json_string_value(node), json_string_length(node)};
    }
    if (json_is_integer(node)) {
        assert((size_t)json_integer_value(node) < document->numbers.length);
        return bytes_of_text((const char *)document->numbers.data + json_integer_value(node));
    }
    return bytes_of_text(json_is_true(node) ? "true" : json_is_false(node) ? "false" : "null");
}

enum json_class json_document_class(const struct json_document *document, const json_t *node) {
    static const enum json_class classes[] = {
        [JSON_OBJECT] = JSON_CLASS_MAP,    [JSON_ARRAY] = JSON_CLASS_LIST,
        [JSON_STRING] = JSON_CLASS_STRING, [JSON_TRUE] = JSON_CLASS_BOOLEAN,
        [JSON_FALSE] = JSON_CLASS_BOOLEAN, [JSON_NULL] = JSON_CLASS_NULL};
    if (!json_is_integer(node)) {
        return classes[json_typeof(node)];
    }

    int64_t number;
    const char *text = (const char *)json_document_text(document, node).data;
    if (value_parse_integer(text, INT64_MIN, INT64_MAX, &number)) {
        return number == (int32_t)number ? JSON_CLASS_INTEGER : JSON_CLASS_LONG;
    }
    return strpbrk(text, ".eE") != NULL ? JSON_CLASS_DOUBLE : JSON_CLASS_BIG_INTEGER;
}

const char *json_class_name(enum json_class class) {
    static const char *const names[] = {"null",   "Boolean",    "Integer",
                                        "Long",   "BigInteger", "Double",
                                        "String", "ArrayList",  "LinkedHashMap"};
    return names[class];
}

static void describe(struct buffer *text, const struct json_document *document, json_t *node) {
    const char *key;
    size_t index = 0;
    json_t *item;
    if (text->length > sizeof(struct short_text)) {
        return;
    }

    if (json_is_object(node)) {
        buffer_append_u8(text, '{');
        json_object_foreach(node, key, item) {
            buffer_append_format(text, "%s%s=", index++ > 0 ? ", " : "", key);
            describe(text, document, item);
        }
        buffer_append_u8(text, '}');
    } else if (json_is_array(node)) {
        buffer_append_u8(text, '[');
        json_array_foreach(node, index, item) {
            buffer_append_format(text, "%s", index > 0 ? ", " : "");
            describe(text, document, item);
        }
        buffer_append_u8(text, ']');
    } else if (json_document_class(document, node) == JSON_CLASS_DOUBLE) {
        double number = strtod((const char *)json_document_text(document, node).data, NULL);
        buffer_append_format(text, "%s", real_text(number, TYPE_DOUBLE).text);
    } else {
        buffer_append_bytes(text, json_document_text(document, node));
    }
}

struct short_text json_document_describe(const struct json_document *document, json_t *node) {
    struct buffer text = {0};
    describe(&text, document, node);
    return short_text_take(&text);
}
