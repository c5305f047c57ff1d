/* Splits CQL text into tokens. It allocates nothing: tokens borrow the text. */
#ifndef TYPES_LEXER_H
#define TYPES_LEXER_H

#include "base/bytes.h"

enum token_kind {
    TOKEN_END,         /* Empty, or a last comment whose line does not end. */
    TOKEN_WORD,        /* A keyword or an unquoted name, in any letter case. */
    TOKEN_QUOTED_NAME, /* "Name" */
    TOKEN_STRING,      /* 'text' or $$text$$ */
    TOKEN_INTEGER,     /* -12 */
    TOKEN_FLOAT,       /* -1.5e3, NaN, -Infinity */
    TOKEN_BOOLEAN,     /* true, FALSE */
    TOKEN_HEX,         /* 0xCAFE */
    TOKEN_UUID,        /* 123e4567-e89b-12d3-a456-426614174000 */
    TOKEN_DURATION,    /* -1h30m, P1DT2H, P0001-02-03T04:05:06 */
    TOKEN_SYMBOL,      /* One of ( ) [ ] { } , ; : . .. ? * / % + - += -= = != < <= > >= */
    TOKEN_INVALID,     /* A stray character, or a string or comment that never ends. */
};

struct token {
    enum token_kind kind;
    struct bytes text; /* As written, quotes included. */
};

/* Takes the next token off the front of `rest`, skipping spaces and comments. */
struct token lexer_next(struct bytes *rest);

/* Whether it is a duration of ISO 8601 with a small letter in it, which Cassandra takes for none.
 */
bool token_is_loose_duration(struct token token);

/* Whether the token is this word or symbol. Give words in lower case. */
bool token_is(struct token token, const char *text);

#endif
