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

static void take_question(struct parser *parser, struct feed_question *question) {
    question->follower_id = take_number(parser, "a follower's id");
    question->mark.epoch_id = take_number(parser, "an epoch's id");
    question->mark.position = take_number(parser, "a position in the log");
    question->mark.change_count = take_number(parser, "a count of changes");
    question->skipped_bytes = take_number(parser, "an offset");
    question->stored_microseconds = (int64_t)take_number(parser, "a time");
}

const struct backup_syntax *backup_parse(struct parser *parser) {
    static const char *const words[] = {[BACKUP_STEP_BEGIN] = "begin",
                                        [BACKUP_STEP_READ] = "read",
                                        [BACKUP_STEP_END] = "end",
                                        [BACKUP_STEP_ABANDON] = "abandon",
                                        [BACKUP_STEP_LOG] = "log"};
    struct backup_syntax *syntax = parser_allocate(parser, sizeof(*syntax));
    if (syntax == NULL) {
        return NULL;
    }

    while (!parser_accept(parser, words[syntax->step])) {
        if (syntax->step == BACKUP_STEP_LOG) {
            parser_fail_expected(parser,
                                 "BEGIN, READ, LOG or END; `stationdb backup DIR` sends them");
            return syntax;
        }
        syntax->step++;
    }

    if (syntax->step == BACKUP_STEP_LOG) {
        take_question(parser, &syntax->question);
    } else if (syntax->step != BACKUP_STEP_BEGIN) {
        syntax->place.id = take_number(parser, "a backup's id");
    } else if (parser->token.kind == TOKEN_INTEGER) {
        syntax->question.follower_id = take_number(parser, "a follower's id");
    }
    if (syntax->step == BACKUP_STEP_READ) {
        syntax->place.file_number = take_number(parser, "a file's number");
        syntax->place.offset = take_number(parser, "an offset");
    }
    return syntax;
}
