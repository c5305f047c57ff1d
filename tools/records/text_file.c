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
};

static enum status start_converting(struct text_file *file, const char *encoding,
                                    struct error *error) {
    file->encoding = encoding;
    file->converter = iconv_open("UTF-8", encoding);
    file->is_converted = (intptr_t)file->converter != -1;
    return file->is_converted
               ? STATUS_OK
               : error_set(error, STATUS_INVALID,
                           "the encoding '%s' is unknown; 'iconv --list' names all", encoding);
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
    buffer_free(&file->raw);
    buffer_free(&file->text);
}

bool text_file_is_ready(const struct text_file *file, int milliseconds) {
    struct pollfd wanted = {.fd = file->descriptor, .events = POLLIN};
    return poll(&wanted, 1, milliseconds) != 0;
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

enum status text_file_read(struct text_file *file, struct bytes *text_out, struct error *error) {
    uint8_t *room = buffer_reserve(&file->raw, READ_BYTES);
    if (room == NULL) {
        return error_no_memory(error);
    }

    ssize_t count = TEMP_FAILURE_RETRY(read(file->descriptor, room, READ_BYTES));
    if (count < 0) {
        return error_set(error, STATUS_IO_ERROR, "%s", strerror(errno));
    }

    enum status status = STATUS_OK;
    bool is_start = file->read_bytes == 0 && count >= 2;
    if (is_start && !file->is_converted && (load_u16(room) == 0xFFFE || load_u16(room) == 0xFEFF)) {
        status = start_converting(file, "UTF-16", error);
    }
    file->has_ended = count == 0;
    file->read_bytes += (uint64_t)count;
    file->raw.length += (size_t)count;

    if (file->is_converted) {
        status = convert(file, error);
        *text_out = buffer_bytes(&file->text);
    } else {
        *text_out = buffer_bytes(&file->raw);
        file->raw.length = 0;
    }
    return status;
}
