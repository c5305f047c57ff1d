#include "bench/table/rewrite.h"

#include "tools/common/text.h"
#include "types/lexer.h"

/* Copies the text as it goes, apart from what is replaced. */
struct rewriter {
    struct renaming renaming;
    struct bytes rest;
    const uint8_t *copied; /* Up to here. */
    struct buffer *out;
    bool uses_other_keyspace;
};

static struct token peek(const struct rewriter *rewriter) {
    struct bytes ahead = rewriter->rest;
    return lexer_next(&ahead);
}

static bool accept(struct rewriter *rewriter, const char *word) {
    bool is_there = token_is(peek(rewriter), word);
    if (is_there) {
        lexer_next(&rewriter->rest);
    }
    return is_there;
}

/* Replaces all from `start` to the present place. */
static void replace(struct rewriter *rewriter, const uint8_t *start, const char *text) {
    buffer_append(rewriter->out, rewriter->copied, (size_t)(start - rewriter->copied));
    buffer_append_bytes(rewriter->out, bytes_of_text(text));
    rewriter->copied = rewriter->rest.data;
}

static bool is_name(struct token token, const char *plain) {
    if (token.kind == TOKEN_QUOTED_NAME) {
        return text_is((struct bytes){token.text.data + 1, token.text.length - 2}, plain);
    }
    return token.kind == TOKEN_WORD && token_is(token, plain);
}

/* Takes a name, with or without the original's keyspace. `wanted` is NULL for any name. */
static bool move_to_scratch(struct rewriter *rewriter, const char *wanted) {
    struct token first = lexer_next(&rewriter->rest);
    bool has_keyspace = accept(rewriter, ".");
    struct token name = has_keyspace ? lexer_next(&rewriter->rest) : first;
    if ((has_keyspace ? !is_name(first, rewriter->renaming.original->keyspace)
                      : rewriter->uses_other_keyspace) ||
        (name.kind != TOKEN_WORD && name.kind != TOKEN_QUOTED_NAME) ||
        (wanted != NULL && !is_name(name, wanted))) {
        return false;
    }

    replace(rewriter, first.text.data, "");
    buffer_append_format(rewriter->out, " %s.", rewriter->renaming.scratch);
    buffer_append_bytes(rewriter->out, name.text);
    return true;
}

static void skip_if_exists(struct rewriter *rewriter) {
    if (accept(rewriter, "if")) {
        accept(rewriter, "not");
        accept(rewriter, "exists");
    }
}

static bool move_subject(struct rewriter *rewriter, struct definition_state *state) {
    const char *table = rewriter->renaming.original->table;
    assert(table != NULL && rewriter->renaming.original->keyspace != NULL);
    if (!accept(rewriter, "create") && !accept(rewriter, "alter")) {
        return false;
    }

    bool is_type = accept(rewriter, "type");
    if (is_type || accept(rewriter, "table") || accept(rewriter, "columnfamily")) {
        skip_if_exists(rewriter);
        bool is_moved = move_to_scratch(rewriter, is_type ? NULL : table);
        state->has_table |= is_moved && !is_type;
        return is_moved;
    }

    accept(rewriter, "custom");
    bool is_index = accept(rewriter, "index");
    while (is_index && peek(rewriter).kind != TOKEN_END && !accept(rewriter, "on")) {
        lexer_next(&rewriter->rest);
    }
    return is_index && move_to_scratch(rewriter, table);
}

bool rewrite_definition(struct renaming renaming, struct bytes statement,
                        struct definition_state *state, struct buffer *out) {
    struct rewriter rewriter = {renaming, statement, statement.data, out,
                                state->uses_other_keyspace};
    if (accept(&rewriter, "use")) {
        state->uses_other_keyspace = !is_name(peek(&rewriter), renaming.original->keyspace);
        return false;
    }
    if (!move_subject(&rewriter, state)) {
        return false;
    }

    /* Only a user type can still have a keyspace before it. */
    for (struct token token; (token = lexer_next(&rewriter.rest)).kind != TOKEN_END;) {
        if (is_name(token, renaming.original->keyspace) && token_is(peek(&rewriter), ".")) {
            replace(&rewriter, token.text.data, renaming.scratch);
        }
    }
    replace(&rewriter, statement.data + statement.length, "");
    return true;
}

struct bytes rewrite_keyspace_options(struct renaming renaming, struct bytes statement) {
    struct rewriter rewriter = {.rest = statement};
    bool is_keyspace = accept(&rewriter, "create") && accept(&rewriter, "keyspace");
    skip_if_exists(&rewriter);
    return is_keyspace && is_name(lexer_next(&rewriter.rest), renaming.original->keyspace)
               ? rewriter.rest
               : (struct bytes){0};
}

static bool is_one_of(struct token token, const char *const *words) {
    while (*words != NULL && !token_is(token, *words)) {
        words++;
    }
    return *words != NULL;
}

#define IS_ONE_OF(token, ...) is_one_of((token), (const char *const[]){__VA_ARGS__, NULL})

/* These three words are reserved, and a table's name follows no other. */
static enum status rewrite_tokens(struct rewriter *rewriter, struct rewritten_request *request,
                                  struct error *error) {
    struct token previous = {0};
    bool is_lower_bound = false;
    int braces = 0;
    for (struct token token; (token = lexer_next(&rewriter->rest)).kind != TOKEN_END;
         previous = token) {
        if (IS_ONE_OF(token, "from", "into", "update") &&
            !move_to_scratch(rewriter, rewriter->renaming.original->table)) {
            return error_set(error, STATUS_INVALID, "it may name no other table than %s",
                             table_name_text(rewriter->renaming.original).text);
        }

        bool is_named =
            token_is(token, ":") && (braces == 0 || IS_ONE_OF(previous, "{", ",", ":", "[", "("));
        if (is_named) {
            lexer_next(&rewriter->rest);
            replace(rewriter, token.text.data, "?");
            token.kind = TOKEN_INVALID;
            token.text.length = 0;
        }
        if (is_named || token_is(token, "?")) {
            buffer_append_u8(&request->lower_bounds, is_lower_bound);
        }

        braces += token_is(token, "{") - token_is(token, "}");
        is_lower_bound =
            IS_ONE_OF(token, ">", ">=") || (is_lower_bound && !IS_ONE_OF(token, "and", "limit"));
        if (request->kind == REQUEST_PUT && IS_ONE_OF(token, "+", "-", "+=", "-=", "if")) {
            request->kind = REQUEST_CHANGE;
        }
    }
    return STATUS_OK;
}

enum status rewrite_request(struct renaming renaming, struct bytes statement,
                            struct rewritten_request *request, struct error *error) {
    struct rewriter rewriter = {renaming, statement, statement.data, &request->text, false};
    struct token first = peek(&rewriter);
    if (!IS_ONE_OF(first, "select", "insert", "update", "delete", "begin")) {
        return error_set(error, STATUS_INVALID, "it is no SELECT, INSERT, UPDATE, DELETE or batch");
    }
    request->kind = token_is(first, "select")   ? REQUEST_READ
                    : token_is(first, "delete") ? REQUEST_DELETE
                    : token_is(first, "begin")  ? REQUEST_CHANGE
                                                : REQUEST_PUT;

    enum status status = rewrite_tokens(&rewriter, request, error);
    replace(&rewriter, statement.data + statement.length, "");
    return request->text.failed || request->lower_bounds.failed ? error_no_memory(error) : status;
}
