/* Splits a file of CQL into its statements, as cqlsh does. It allocates nothing. */
#ifndef CQL_SUBSET_RUN_SCRIPT_H
#define CQL_SUBSET_RUN_SCRIPT_H

#include "base/buffer.h"
#include "base/status.h"

/* Set `rest` to the text and `line` to 1. */
struct script {
    struct bytes rest;
    size_t line; /* Of the first byte of `rest`. */
};

/*
 * Drops a byte order mark and makes every line end a line feed. STATUS_INVALID, with the line at
 * fault, unless the contents are UTF-8 text.
 */
enum status script_clean(struct buffer *contents, size_t *line_out, struct error *error);

struct script_statement {
    struct bytes text; /* From its first word to before its semicolon. It borrows the script's. */
    size_t line;
};

/* False at the end. The last statement needs no semicolon. */
bool script_next(struct script *script, struct script_statement *statement_out);

/* Whether it is one of cqlsh's own commands, which no server runs. */
bool script_is_shell_command(struct bytes text);

#endif
