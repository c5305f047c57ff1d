/*
 * The statements with which `stationdb backup` copies the data folder:
 *
 *   STATIONDB BACKUP BEGIN                   a row of id, number, size and fingerprint per file
 *   STATIONDB BACKUP READ id number offset   one row with one blob
 *   STATIONDB BACKUP END id
 */
#ifndef CQL_SUBSET_RUN_BACKUP_H
#define CQL_SUBSET_RUN_BACKUP_H

#include "cql_subset/cql.h"
#include "cql_subset/syntax/parser.h"

struct backup_syntax;

/* Parses what follows BACKUP. The result lives in the parser's arena. */
const struct backup_syntax *backup_statement_parse(struct parser *parser);

enum cql_outcome backup_statement_run(struct cql *cql, struct cql_call *call,
                                      const struct backup_syntax *syntax);

#endif
