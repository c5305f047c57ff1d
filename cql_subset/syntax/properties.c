#include "cql_subset/syntax/properties.h"

#include "types/identifier.h"

#include <strings.h>

enum {
    PROPERTIES_MAX_COUNT = 256
};

/* NULL only if the parser has failed. */
static struct property *add_property(struct parser *parser, struct properties *properties,
                                     const char *name, const char *repeat_phrase) {
    if (properties_find(*properties, name) != NULL) {
        parser_fail(parser, CQL_SYNTAX_ERROR, repeat_phrase, name);
    } else if (properties->count == PROPERTIES_MAX_COUNT) {
        parser_fail(parser, CQL_INVALID, "There may be at most %d options", PROPERTIES_MAX_COUNT);
    }

    struct property *items =
        parser_grow(parser, properties->items, properties->count, sizeof(*items));
    if (items == NULL) {
        return NULL;
    }

    properties->items = items;
    items[properties->count].name = name;
    return &items[properties->count++];
}

static const char *take_text(struct parser *parser) {
    struct constant constant = {.text = bytes_of_text("")};
    if (!parser_accept_constant(parser, &constant)) {
        parser_fail_expected(parser, "a constant, such as a number or a string in single quotes");
    }
    return (const char *)constant.text.data;
}

static void parse_entries(struct parser *parser, struct properties *entries) {
    if (parser_accept(parser, "}")) {
        return;
    }

    do {
        struct property *entry =
            add_property(parser, entries, take_text(parser), "Multiple definition for property %s");
        parser_expect(parser, ":");
        if (entry != NULL) {
            entry->text = take_text(parser);
        }
    } while (parser_accept(parser, ","));
    parser_expect(parser, "}");
}

void properties_parse_one(struct parser *parser, struct properties *properties) {
    struct property *property =
        add_property(parser, properties, parser_take_name(parser, "the name of an option"),
                     "Multiple definitions for property '%s'");
    parser_expect(parser, "=");
    if (property == NULL) {
        return;
    }

    if (parser_accept(parser, "{")) {
        parse_entries(parser, &property->entries);
    } else {
        property->text = take_text(parser);
    }
}

void properties_parse(struct parser *parser, struct properties *properties) {
    do {
        properties_parse_one(parser, properties);
    } while (parser_accept(parser, "and"));
}

const struct property *properties_find(struct properties properties, const char *name) {
    for (size_t index = 0; index < properties.count; index++) {
        if (strcmp(properties.items[index].name, name) == 0) {
            return &properties.items[index];
        }
    }
    return NULL;
}

const char *properties_text(struct properties entries, const char *name, const char *fallback) {
    const struct property *entry = properties_find(entries, name);
    return entry == NULL ? fallback : entry->text;
}

static bool is_among(const char *word, const char *words,
                     int (*compare)(const char *, const char *, size_t)) {
    for (; *words != 0; words += strspn(words, ", ")) {
        size_t length = strcspn(words, ",");
        if (compare(word, words, length) == 0 && word[length] == 0) {
            return true;
        }
        words += length;
    }
    return false;
}

bool properties_is_one_of(const char *word, const char *words) {
    return is_among(word, words, strncmp);
}

bool properties_is_keyword(const char *word, const char *words) {
    return is_among(word, words, strncasecmp);
}

bool properties_is_listed(const char *name, const void *words) {
    return properties_is_one_of(name, words);
}

struct short_text properties_unknown_names(struct properties properties,
                                           bool (*known)(const char *name, const void *context),
                                           const void *context) {
    struct buffer names = {0};
    for (size_t index = 0; index < properties.count; index++) {
        const char *name = properties.items[index].name;
        if (!known(name, context)) {
            buffer_append_format(&names, "%s%s", names.length > 0 ? ", " : "",
                                 name[0] == 0 ? "''" : name);
        }
    }
    return short_text_take(&names);
}

bool property_check_map(const struct property *property, struct cql_error *error) {
    return property->text == NULL ||
           cql_fail(error, CQL_SYNTAX_ERROR, "Invalid value for property '%s'. It should be a map.",
                    property->name);
}

bool property_check_text(const struct property *property, struct cql_error *error) {
    return property->text != NULL ||
           cql_fail(error, CQL_SYNTAX_ERROR,
                    "Invalid value for property '%s'. It should be a string", property->name);
}

bool property_to_boolean(const struct property *property, bool *value_out,
                         struct cql_error *error) {
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes"};
    if (!property_check_text(property, error)) {
        return false;
    }

    for (size_t index = 0; index < ARRAY_LENGTH(words); index++) {
        if (strcasecmp(property->text, words[index]) == 0) {
            *value_out = index % 2 == 1;
            return true;
        }
    }
    return cql_fail(error, CQL_SYNTAX_ERROR,
                    "Invalid boolean value %.200s for '%s'. Positive values can be '1', 'true' or "
                    "'yes'. Negative values can be '0', 'false' or 'no'.",
                    property->text, property->name);
}
