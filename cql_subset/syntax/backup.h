/*
 * The statements with which `stationdb backup` copies the data folder and follows its log:
 *
 *   STATIONDB BACKUP BEGIN [follower]        a row of id, number, size and fingerprint per file
 *   STATIONDB BACKUP READ id number offset   one row with one blob
 *   STATIONDB BACKUP END id
 *   STATIONDB BACKUP ABANDON id
 *   STATIONDB BACKUP LOG follower epoch position changes skipped stored
 *                                            one row with one blob, as engine/feed.h has it
 */
#ifndef CQL_SUBSET_SYNTAX_BACKUP_H
#define CQL_SUBSET_SYNTAX_BACKUP_H

#include "cql_subset/syntax/parser.h"
#include "engine/backup.h"
#include "engine/feed.h"

enum backup_step {
    BACKUP_STEP_BEGIN,
    BACKUP_STEP_READ,
    BACKUP_STEP_END,
    BACKUP_STEP_ABANDON,
    BACKUP_STEP_LOG,
};

struct backup_syntax {
    enum backup_step step;
    struct backup_place place;
    struct feed_question question; /* BEGIN sets only the follower. */
};

/* Parses what follows BACKUP. The result lives in the parser's arena. */
const struct backup_syntax *backup_parse(struct parser *parser);

#endif
