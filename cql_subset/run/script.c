/* Splits a file of CQL into its statements. */
#include "cql_subset/cql.h"
#include "types/lexer.h"

#include <unistr.h>

static size_t count_line_ends(const uint8_t *start, const uint8_t *end) {
    size_t count = 0;
    for (; start < end; start++) {
        count += *start == '\n';
    }
    return count;
}

static void tidy(struct buffer *contents) {
    static const uint8_t mark[] = {0xEF, 0xBB, 0xBF};
    uint8_t *text = contents->data;
    bool has_mark = contents->length >= sizeof(mark) && memcmp(text, mark, sizeof(mark)) == 0;

    size_t length = 0;
    bool follows_return = false;
    for (size_t index = has_mark ? sizeof(mark) : 0; index < contents->length; index++) {
        uint8_t byte = text[index];
        if (byte != '\n' || !follows_return) {
            text[length++] = byte == '\r' ? '\n' : byte;
        }
        follows_return = byte == '\r';
    }
    contents->length = length;
}

enum status script_clean(struct buffer *contents, size_t *line_out, struct error *error) {
    tidy(contents);
    if (contents->length == 0) {
        return STATUS_OK;
    }

    const uint8_t *stray = u8_check(contents->data, contents->length);
    if (stray == NULL) {
        stray = memchr(contents->data, 0, contents->length);
    }
    if (stray == NULL) {
        return STATUS_OK;
    }

    *line_out = 1 + count_line_ends(contents->data, stray);
    return error_set(error, STATUS_INVALID, "byte 0x%02X is not UTF-8 text: save the file as UTF-8",
                     *stray);
}

/* Returns the end of the statement that `token` starts. A batch has semicolons inside. */
static const uint8_t *take_statement(struct bytes *rest, struct token token) {
    bool is_in_batch = token_is(token, "begin");
    const uint8_t *end = token.text.data;
    while (token.kind != TOKEN_END && (is_in_batch || !token_is(token, ";"))) {
        is_in_batch &= !token_is(token, "apply");
        end = token.text.data + token.text.length;
        token = lexer_next(rest);
    }
    return end;
}

bool script_next(struct script *script, struct script_statement *statement_out) {
    if (script->rest.length == 0) {
        return false;
    }

    const uint8_t *start = script->rest.data;
    struct token first;
    do {
        first = lexer_next(&script->rest);
    } while (token_is(first, ";"));

    const uint8_t *end = take_statement(&script->rest, first);
    *statement_out = (struct script_statement){
        {first.text.data, (size_t)(end - first.text.data)},
        script->line + count_line_ends(start, first.text.data),
    };
    script->line += count_line_ends(start, script->rest.data);
    return first.kind != TOKEN_END;
}

bool script_is_shell_command(struct bytes text) {
    static const char *const commands[] = {"capture", "consistency", "copy",   "exit",
                                           "expand",  "login",       "paging", "quit",
                                           "serial",  "show",        "source", "tracing"};
    struct token first = lexer_next(&text);
    for (size_t index = 0; index < ARRAY_LENGTH(commands); index++) {
        if (token_is(first, commands[index])) {
            return true;
        }
    }
    return false;
}
