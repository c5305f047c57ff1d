#include "tools/common/output_file.h"

#include <errno.h>
#include <stdio.h>

enum status output_file_write(const char *path, const struct buffer *contents,
                              struct error *error) {
    if (contents->failed) {
        return error_no_memory(error);
    }
    FILE *file = fopen(path, "we");
    if (file == NULL) {
        return error_from_errno(error, errno, "writing", path);
    }

    bool is_written =
        contents->length == 0 || fwrite(contents->data, contents->length, 1, file) == 1;
    is_written &= fclose(file) == 0;
    return is_written ? STATUS_OK : error_from_errno(error, errno, "writing", path);
}
