#include "cli/script_file.h"

#include "cql_subset/cql.h"
#include "tools/records/text_file.h"

enum {
    MOST_SCRIPT_BYTES = 64 << 20
};

enum status script_file_read(const char *path, struct buffer *contents, struct error *error) {
    struct text_file file;
    enum status status = text_file_open(path, NULL, &file, error);
    while (status == STATUS_OK && !file.has_ended) {
        struct bytes text;
        status = text_file_read(&file, &text, error);
        buffer_append_bytes(contents, text);
        if (contents->failed) {
            status = error_no_memory(error);
        } else if (contents->length > MOST_SCRIPT_BYTES) {
            status =
                error_set(error, STATUS_INVALID,
                          "it is larger than %d MiB; 'stationdb load' takes rows of any number",
                          MOST_SCRIPT_BYTES >> 20);
        }
    }
    text_file_close(&file);
    if (status != STATUS_OK) {
        return error_wrap(error, status, "%s", path);
    }

    size_t line = 0;
    status = script_clean(contents, &line, error);
    return status == STATUS_OK ? status : error_wrap(error, status, "%s:%zu", path, line);
}
