/* A file that the user asked for, such as a chart. */
#ifndef TOOLS_COMMON_OUTPUT_FILE_H
#define TOOLS_COMMON_OUTPUT_FILE_H

#include "base/buffer.h"
#include "base/status.h"

/* Replaces the file. It may be a pipe or a device. */
enum status output_file_write(const char *path, const struct buffer *contents, struct error *error);

#endif
