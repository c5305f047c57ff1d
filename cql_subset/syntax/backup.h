/*
 * The statements with which `stationdb backup` copies the data folder:
 *
 *   STATIONDB BACKUP BEGIN                   a row of id, number, size and fingerprint per file
 *   STATIONDB BACKUP READ id number offset   one row with one blob
 *   STATIONDB BACKUP END id
 */
#ifndef CQL_SUBSET_SYNTAX_BACKUP_H
#define CQL_SUBSET_SYNTAX_BACKUP_H

#include "cql_subset/syntax/parser.h"

enum backup_step {
    BACKUP_STEP_BEGIN,
    BACKUP_STEP_READ,
    BACKUP_STEP_END
};

struct backup_syntax {
    enum backup_step step;
    uint64_t id;
    uint64_t file_number;
    uint64_t offset;
};

/* Parses what follows BACKUP. The result lives in the parser's arena. */
const struct backup_syntax *backup_parse(struct parser *parser);

#endif
