/* Reads a file or a pipe piece by piece, as UTF-8. */
#ifndef TOOLS_RECORDS_TEXT_FILE_H
#define TOOLS_RECORDS_TEXT_FILE_H

#include "base/buffer.h"
#include "base/status.h"

#include <iconv.h>

struct text_file {
    int descriptor;
    uint64_t size_bytes; /* 0 for a pipe. */
    uint64_t read_bytes;
    bool has_ended;

    bool is_converted;
    iconv_t converter;
    const char *encoding;
    struct buffer raw;
    struct buffer text;
};

/*
 * "-" is standard input. `encoding` is one of iconv's, or NULL for UTF-8, or UTF-16 behind its byte
 * order mark. Close the file even if this fails.
 */
enum status text_file_open(const char *path, const char *encoding, struct text_file *file,
                           struct error *error);

void text_file_close(struct text_file *file);

/* Waits that long at most for something to read. */
bool text_file_is_ready(const struct text_file *file, int milliseconds);

/* The next piece, which may be empty and lasts until the next call. Sets `has_ended`. */
enum status text_file_read(struct text_file *file, struct bytes *text_out, struct error *error);

#endif
