/* Reads a file or a pipe piece by piece, as UTF-8. It unpacks gzip. */
#ifndef TOOLS_RECORDS_TEXT_FILE_H
#define TOOLS_RECORDS_TEXT_FILE_H

#include "base/buffer.h"
#include "base/status.h"

#include <iconv.h>
#include <zlib.h>

struct text_file {
    int descriptor;
    uint64_t size_bytes; /* 0 for a pipe. */
    uint64_t read_bytes;
    bool is_growing; /* Set it for a file whose present end is not its last. */
    bool has_ended;

    bool is_packed;
    bool is_inside_member; /* A gzip file is a series of members. */
    bool has_unpacked_all; /* Of what was read. */
    z_stream unpacker;
    struct buffer packed;

    bool has_begun;
    bool is_converted;
    iconv_t converter;
    const char *encoding;
    struct buffer raw;
    struct buffer text;
};

/*
 * "-" is standard input. `encoding` is one of iconv's, or NULL for UTF-8, or UTF-16 behind its byte
 * order mark. Close the file even if this fails. It must not move while it is open.
 */
enum status text_file_open(const char *path, const char *encoding, struct text_file *file,
                           struct error *error);

void text_file_close(struct text_file *file);

/* Waits that long at most for something to read. */
bool text_file_is_ready(const struct text_file *file, int milliseconds);

/* The next piece, which may be empty and lasts until the next call. Sets `has_ended`. */
enum status text_file_read(struct text_file *file, struct bytes *text_out, struct error *error);

#endif
