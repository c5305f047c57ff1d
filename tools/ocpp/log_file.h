/* A log on the disk or in a pipe, on its way to an importer. */
#ifndef TOOLS_OCPP_LOG_FILE_H
#define TOOLS_OCPP_LOG_FILE_H

#include "tools/ocpp/log_reader.h"
#include "tools/records/text_file.h"

struct log_options {
    struct record_layout layout;
    const char *encoding; /* As text_file_open takes it. */
};

/* All zeros is a closed file. It must not move while it is open. */
struct log_file {
    const char *name; /* For messages. */
    struct text_file text;
    struct log_reader *reader;
};

/* "-" is standard input. `path` outlives the importer. On failure the file is left closed. */
enum status log_file_open(const char *path, const struct log_options *options,
                          struct log_position start, struct importer *importer,
                          struct log_file *file, struct error *error);

void log_file_close(struct log_file *file);

/* Reads the next piece, and waits for it in a pipe. */
enum status log_file_read(struct log_file *file, struct error *error);

#endif
