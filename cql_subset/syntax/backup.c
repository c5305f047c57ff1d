#include "cql_subset/syntax/backup.h"

#include <bsd/stdlib.h>

static uint64_t take_number(struct parser *parser, const char *what) {
    struct constant constant;
    const char *problem = "missing";
    long long number = 0;
    if (parser->token.kind == TOKEN_INTEGER && parser_accept_constant(parser, &constant)) {
        number = strtonum((const char *)constant.text.data, 0, INT64_MAX, &problem);
    }
    if (problem != NULL) {
        parser_fail_expected(parser, what);
    }
    return (uint64_t)number;
}

const struct backup_syntax *backup_parse(struct parser *parser) {
    struct backup_syntax *syntax = parser_allocate(parser, sizeof(*syntax));
    if (syntax == NULL || parser_accept(parser, "begin")) {
        return syntax;
    }

    syntax->step = parser_accept(parser, "read") ? BACKUP_STEP_READ : BACKUP_STEP_END;
    if (syntax->step == BACKUP_STEP_END && !parser_accept(parser, "end")) {
        parser_fail_expected(parser, "BEGIN, READ or END; `stationdb backup DIR` sends them");
    }

    syntax->id = take_number(parser, "a backup's id");
    if (syntax->step == BACKUP_STEP_READ) {
        syntax->file_number = take_number(parser, "a file's number");
        syntax->offset = take_number(parser, "an offset");
    }
    return syntax;
}
