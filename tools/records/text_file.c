#include "tools/records/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_BYTES = 256 << 10,
    MOST_GROWTH = 4, /* No encoding's byte becomes more UTF-8 than this. */
    GZIP_MAGIC = 0x1F8B,
    GZIP_WINDOW = 16 + MAX_WBITS,
};

static enum status start_converting(struct text_file *file, const char *encoding,
                                    struct error *error) {
    file->encoding = encoding;
    file->converter = iconv_open("UTF-8", encoding);
    file->is_converted = (intptr_t)file->converter != -1;
    return file->is_converted
               ? STATUS_OK
               : error_set(error, STATUS_INVALID,
                           "the encoding '%s' is unknown; write it like windows-1252 or UTF-16LE",
                           encoding);
}

enum status text_file_open(const char *path, const char *encoding, struct text_file *file,
                           struct error *error) {
    *file = (struct text_file){
        .descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC),
    };

    struct stat details;
    if (file->descriptor < 0 || fstat(file->descriptor, &details) != 0) {
        return error_from_errno(error, errno, "opening", path);
    }
    file->size_bytes = S_ISREG(details.st_mode) ? (uint64_t)details.st_size : 0;
    return encoding == NULL ? STATUS_OK : start_converting(file, encoding, error);
}

void text_file_close(struct text_file *file) {
    if (file->descriptor >= 0) {
        close(file->descriptor);
    }
    if (file->is_converted) {
        iconv_close(file->converter);
    }
    if (file->is_packed) {
        inflateEnd(&file->unpacker);
    }
    buffer_free(&file->packed);
    buffer_free(&file->raw);
    buffer_free(&file->text);
}

bool text_file_is_ready(const struct text_file *file, int milliseconds) {
    struct pollfd wanted = {.fd = file->descriptor, .events = POLLIN};
    return (file->is_packed && !file->has_unpacked_all) || poll(&wanted, 1, milliseconds) > 0;
}

/* A byte that the encoding lacks becomes one that UTF-8 lacks, and so spoils only its own line. */
static enum status convert(struct text_file *file, struct error *error) {
    buffer_clear(&file->text);
    size_t room_bytes = file->raw.length * MOST_GROWTH;
    char *output = (char *)buffer_reserve(&file->text, room_bytes);
    if (output == NULL) {
        return error_no_memory(error);
    }

    char *input = (char *)file->raw.data;
    size_t input_bytes = file->raw.length;
    size_t unit_bytes = strncasecmp(file->encoding, "UTF-16", 6) == 0 ? 2 : 1;
    while (iconv(file->converter, &input, &input_bytes, &output, &room_bytes) == (size_t)-1 &&
           (errno == EILSEQ || file->has_ended) && room_bytes > 0) {
        size_t skipped = unit_bytes < input_bytes ? unit_bytes : input_bytes;
        input += skipped;
        input_bytes -= skipped;
        *output++ = '\xFF';
        room_bytes--;
    }

    file->text.length = (size_t)(output - (char *)file->text.data);
    memmove(file->raw.data, input, input_bytes);
    file->raw.length = input_bytes;
    return STATUS_OK;
}

/* Appends to `target`, which is left as it is at the end of the file. */
static enum status read_more(struct text_file *file, struct buffer *target, struct error *error) {
    uint8_t *room = buffer_reserve(target, READ_BYTES);
    if (room == NULL) {
        return error_no_memory(error);
    }

    ssize_t count = TEMP_FAILURE_RETRY(read(file->descriptor, room, READ_BYTES));
    if (count < 0) {
        return error_set(error, STATUS_IO_ERROR, "%s", strerror(errno));
    }
    file->has_ended = count == 0 && !file->is_growing;
    file->read_bytes += (uint64_t)count;
    target->length += (size_t)count;
    return STATUS_OK;
}

static void offer_packed(struct text_file *file) {
    file->unpacker.next_in = file->packed.data;
    file->unpacker.avail_in = (uInt)file->packed.length;
    file->has_unpacked_all = file->packed.length == 0;
}

/* Gives one piece at a time, however much the input swells. */
static enum status unpack(struct text_file *file, struct error *error) {
    z_stream *stream = &file->unpacker;
    if (file->has_unpacked_all) {
        buffer_clear(&file->packed);
        enum status status = read_more(file, &file->packed, error);
        offer_packed(file);
        if (status == STATUS_OK && file->has_ended && file->is_inside_member) {
            return error_set(error, STATUS_CORRUPT, "its gzip data is cut short");
        }
        if (status != STATUS_OK || file->has_unpacked_all) {
            return status;
        }
    }

    stream->next_out = buffer_reserve(&file->raw, READ_BYTES);
    stream->avail_out = READ_BYTES;
    if (stream->next_out == NULL) {
        return error_no_memory(error);
    }

    int result = inflate(stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
        return error_set(error, STATUS_CORRUPT, "its gzip data is damaged: %s",
                         stream->msg != NULL ? stream->msg : zError(result));
    }
    file->raw.length += READ_BYTES - stream->avail_out;
    file->is_inside_member = result != Z_STREAM_END;
    file->has_unpacked_all =
        stream->avail_in == 0 && (stream->avail_out > 0 || result == Z_STREAM_END);
    if (result == Z_STREAM_END) {
        inflateReset(stream);
    }
    return STATUS_OK;
}

static enum status read_raw(struct text_file *file, struct error *error) {
    if (file->is_packed) {
        return unpack(file, error);
    }

    enum status status = read_more(file, &file->raw, error);
    if (status != STATUS_OK || file->has_begun || file->raw.length < 2 ||
        load_u16(file->raw.data) != GZIP_MAGIC) {
        return status;
    }

    file->is_packed = inflateInit2(&file->unpacker, GZIP_WINDOW) == Z_OK;
    file->packed = file->raw;
    file->raw = (struct buffer){0};
    offer_packed(file);
    return file->is_packed ? unpack(file, error) : error_no_memory(error);
}

enum status text_file_read(struct text_file *file, struct bytes *text_out, struct error *error) {
    *text_out = (struct bytes){0};
    enum status status = read_raw(file, error);

    /* The first two bytes tell gzip and UTF-16, and a pipe may give them one by one. */
    if (status != STATUS_OK || (!file->has_begun && file->raw.length < 2 && !file->has_ended)) {
        return status;
    }
    uint16_t start = !file->has_begun && file->raw.length >= 2 ? load_u16(file->raw.data) : 0;
    file->has_begun = true;
    if (!file->is_converted && (start == 0xFFFE || start == 0xFEFF)) {
        status = start_converting(file, "UTF-16", error);
    }

    if (file->is_converted) {
        status = convert(file, error);
        *text_out = buffer_bytes(&file->text);
    } else {
        *text_out = buffer_bytes(&file->raw);
        file->raw.length = 0;
    }
    return status;
}
