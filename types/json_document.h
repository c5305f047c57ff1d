/*
 * JSON parsed by Jansson, with each number kept as its text: Jansson by itself refuses an integer
 * of more than 64 bits. In the tree every number is an integer, which only says where the text is.
 */
#ifndef TYPES_JSON_DOCUMENT_H
#define TYPES_JSON_DOCUMENT_H

#include "base/status.h"
#include "types/identifier.h"

#include <jansson.h>

struct json_document {
    json_t *root;
    struct buffer numbers; /* Their texts, each with a NUL after it. */
};

/* Ignores what follows the first value. Free the document even after a failure. */
enum status json_document_parse(struct bytes text, size_t most_items,
                                struct json_document *document, struct error *error);
void json_document_free(struct json_document *document);

/* What Java's parser makes of a node. Cassandra accepts and refuses by that. */
enum json_class {
    JSON_CLASS_NULL,
    JSON_CLASS_BOOLEAN,
    JSON_CLASS_INTEGER,
    JSON_CLASS_LONG,
    JSON_CLASS_BIG_INTEGER,
    JSON_CLASS_DOUBLE,
    JSON_CLASS_STRING,
    JSON_CLASS_LIST,
    JSON_CLASS_MAP,
};

enum json_class json_document_class(const struct json_document *document, const json_t *node);
const char *json_class_name(enum json_class class);

/* Of a string, a number or a boolean. A NUL follows it. */
struct bytes json_document_text(const struct json_document *document, const json_t *node);

/* As Java prints the node: `{a=[1.0, b]}`. */
struct short_text json_document_describe(const struct json_document *document, json_t *node);

#endif
