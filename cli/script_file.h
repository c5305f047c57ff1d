/* A file of CQL that a flag names. */
#ifndef CLI_SCRIPT_FILE_H
#define CLI_SCRIPT_FILE_H

#include "base/buffer.h"
#include "base/status.h"

/* Appends all of it, ready for script_next. "-" is standard input. */
enum status script_file_read(const char *path, struct buffer *contents, struct error *error);

#endif
