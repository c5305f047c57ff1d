#include "cql_subset/syntax/parser.h"

#include "types/identifier.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <uniname.h>
#include <unistr.h>

enum {
    QUOTED_TOKEN_MAX_BYTES = 64
};

static void stop(struct parser *parser) {
    parser->failed = true;
    parser->rest.length = 0;
    parser->token = (struct token){TOKEN_END, parser->rest};
}

void parser_fail(struct parser *parser, enum cql_code code, const char *format, ...) {
    if (parser->failed) {
        return;
    }

    struct error *message = &parser->error->error;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message->message, sizeof(message->message), format, arguments);
    va_end(arguments);
    cql_error_set_code(parser->error, code);
    stop(parser);
}

void parser_fail_expected(struct parser *parser, const char *expected) {
    if (parser->failed) {
        return;
    }

    size_t line = 1;
    size_t column = 0;
    for (const uint8_t *next = parser->text.data; next != parser->token.text.data; next++) {
        line += *next == '\n';
        column = *next == '\n' ? 0 : column + 1;
    }

    struct bytes found =
        parser->token.kind == TOKEN_END ? bytes_of_text("<EOF>") : parser->token.text;
    parser_fail(parser, CQL_SYNTAX_ERROR,
                "line %zu:%zu no viable alternative at input '%.*s': expected %s", line, column,
                (int)MIN(found.length, QUOTED_TOKEN_MAX_BYTES), (const char *)found.data, expected);
}

/* Text pasted from a web page has spaces and quotes that only their names tell from CQL's. */
static void fail_invalid_token(struct parser *parser) {
    struct bytes text = parser->token.text;
    if (text.data[0] != 0 && strchr("'\"$/", text.data[0]) != NULL) {
        parser_fail_expected(parser, "the end of the quotation or comment");
        return;
    }

    ucs4_t stray = 0;
    parser->token.text.length = (size_t)u8_mbtouc(&stray, text.data, text.length);

    char name_room[UNINAME_MAX];
    const char *name = unicode_character_name(stray, name_room);
    char expected[UNINAME_MAX + 64];
    (void)snprintf(expected, sizeof(expected),
                   "a word, a constant or a symbol of CQL, not U+%04X%s%s", stray,
                   name == NULL ? "" : " ", name == NULL ? "" : name);
    parser_fail_expected(parser, expected);
}

void parser_advance(struct parser *parser) {
    parser->token = lexer_next(&parser->rest);
    if (parser->token.kind == TOKEN_INVALID) {
        fail_invalid_token(parser);
    } else if (parser->token.kind == TOKEN_END && parser->token.text.length > 0) {
        parser_fail_expected(parser, "a line break after the comment");
    }
}

void parser_start(struct parser *parser, struct bytes text, struct arena *arena,
                  struct cql_error *error) {
    *parser = (struct parser){.arena = arena, .error = error, .text = text, .rest = text};
    parser_advance(parser);
}

bool parser_finish(struct parser *parser) {
    while (parser_accept(parser, ";")) {
    }
    if (parser->token.kind != TOKEN_END) {
        parser_fail_expected(parser, "the end of the statement");
    }
    return !parser->failed;
}

struct token parser_peek(const struct parser *parser, unsigned distance) {
    struct bytes rest = parser->rest;
    struct token token = parser->token;
    for (; distance > 0; distance--) {
        token = lexer_next(&rest);
    }
    return token;
}

bool parser_at(const struct parser *parser, const char *text) {
    return token_is(parser->token, text);
}

bool parser_accept(struct parser *parser, const char *text) {
    if (!parser_at(parser, text)) {
        return false;
    }

    parser_advance(parser);
    return true;
}

void parser_expect(struct parser *parser, const char *text) {
    if (parser_accept(parser, text)) {
        return;
    }

    char expected[32];
    (void)snprintf(expected, sizeof(expected), "'%s'", text);
    for (char *next = expected; *next != 0; next++) {
        *next = (char)toupper(*next);
    }
    parser_fail_expected(parser, expected);
}

bool parser_accept_if_exists(struct parser *parser) {
    if (!parser_accept(parser, "if")) {
        return false;
    }

    parser_expect(parser, "exists");
    return true;
}

bool parser_accept_if_not_exists(struct parser *parser) {
    if (!parser_accept(parser, "if")) {
        return false;
    }

    parser_expect(parser, "not");
    parser_expect(parser, "exists");
    return true;
}

void *parser_allocate(struct parser *parser, size_t size_bytes) {
    if (parser->arena->total_bytes > PARSER_MAX_TREE_BYTES) {
        parser_fail(parser, CQL_INVALID,
                    "The statement has too many parts: split it, or bind a long list as one value");
        return NULL;
    }

    void *memory = arena_allocate_zeroed(parser->arena, 1, size_bytes);
    if (memory == NULL) {
        parser_fail(parser, CQL_OVERLOADED, "The server is out of memory");
    }
    return memory;
}

/* The capacity is never stored: it is the count rounded up to a power of two. */
void *parser_grow(struct parser *parser, void *items, size_t count, size_t item_bytes) {
    if (items != NULL && !powerof2(count)) {
        return items;
    }

    void *grown = parser_allocate(parser, MAX(2 * count, 1) * item_bytes);
    if (grown != NULL && items != NULL) {
        memcpy(grown, items, count * item_bytes);
    }
    return grown;
}

/* Takes the next token as text without its quoting. */
static struct bytes take_unquoted(struct parser *parser) {
    struct bytes text = parser->token.text;
    uint8_t *copy = parser_allocate(parser, text.length + 1);
    if (copy == NULL) {
        return bytes_of_text("");
    }

    uint8_t quote = text.data[0];
    bool doubles_quotes = quote == '\'' || quote == '"';
    size_t margin = quote == '$' ? 2 : doubles_quotes;
    bool folds_case = parser->token.kind == TOKEN_WORD;
    size_t length = 0;
    for (size_t index = margin; index + margin < text.length; index++) {
        copy[length++] = folds_case ? (uint8_t)tolower(text.data[index]) : text.data[index];
        index += doubles_quotes && text.data[index] == quote;
    }

    parser_advance(parser);
    return (struct bytes){copy, length};
}

bool token_is_name(struct token token) {
    if (token.kind == TOKEN_QUOTED_NAME) {
        return token.text.length > 2 && memchr(token.text.data, 0, token.text.length) == NULL;
    }
    return (token.kind == TOKEN_WORD && !identifier_is_reserved(token.text)) ||
           (token_is_loose_duration(token) && token.text.data[0] == 'P' &&
            memchr(token.text.data, '-', token.text.length) == NULL);
}

void parser_refuse_marker(struct parser *parser, const char *what) {
    if (parser_at(parser, "?")) {
        parser_fail(parser, CQL_SYNTAX_ERROR, "Bind variables cannot be used for %s names", what);
    }
}

const char *parser_take_name(struct parser *parser, const char *what) {
    if (!token_is_name(parser->token)) {
        parser_fail_expected(parser, what);
        return "";
    }
    if (parser->token.kind == TOKEN_DURATION) {
        parser->token.kind = TOKEN_WORD;
    }
    return (const char *)take_unquoted(parser).data;
}

struct qualified_name parser_take_qualified_name(struct parser *parser, const char *what) {
    parser_refuse_marker(parser, parser_at(parser, "?") && token_is(parser_peek(parser, 1), ".")
                                     ? "keyspace"
                                     : "table");
    const char *first = parser_take_name(parser, what);
    if (!parser_accept(parser, ".")) {
        return (struct qualified_name){NULL, first};
    }

    parser_refuse_marker(parser, "table");
    return (struct qualified_name){first, parser_take_name(parser, what)};
}

bool parser_accept_constant(struct parser *parser, struct constant *constant_out) {
    enum token_kind kind = parser->token.kind;
    if (kind < TOKEN_STRING || kind > TOKEN_DURATION) {
        return false;
    }

    bool is_loose = token_is_loose_duration(parser->token);
    *constant_out = (struct constant){kind, take_unquoted(parser)};
    for (size_t index = 0; is_loose && index < constant_out->text.length; index++) {
        uint8_t *letter = (uint8_t *)constant_out->text.data + index;
        *letter = (uint8_t)toupper(*letter);
    }
    return true;
}

void parser_fail_too_deep(struct parser *parser) {
    parser_fail(parser, CQL_INVALID, "The statement nests more than %d levels deep: flatten it",
                PARSER_MAX_DEPTH);
}

bool parser_enter(struct parser *parser) {
    if (parser->depth >= PARSER_MAX_DEPTH) {
        parser_fail_too_deep(parser);
    }

    parser->depth += !parser->failed;
    return !parser->failed;
}

void parser_leave(struct parser *parser) {
    parser->depth--;
}
