#include "tools/load/rejects.h"

#include <errno.h>

/* A file of that name may be an earlier run's, or the very one that is being loaded. */
static FILE *open_new(struct rejects *rejects, const char *ending) {
    snprintf(rejects->path, sizeof(rejects->path), "%s.rejects.%s", rejects->table, ending);
    FILE *file = fopen(rejects->path, "wxe");
    for (int number = 2; file == NULL && errno == EEXIST; number++) {
        snprintf(rejects->path, sizeof(rejects->path), "%s.rejects-%d.%s", rejects->table, number,
                 ending);
        file = fopen(rejects->path, "wxe");
    }
    return file;
}

static void put_line(struct rejects *rejects, struct bytes text) {
    if (fwrite(text.data, text.length, 1, rejects->file) != 1 || putc('\n', rejects->file) == EOF) {
        rejects->failure = errno;
    }
}

void rejects_add(struct rejects *rejects, const struct input *input, struct bytes text) {
    if (text.length == 0 || rejects->failure != 0) {
        return;
    }

    if (rejects->file == NULL && rejects->wanted_path != NULL) {
        snprintf(rejects->path, sizeof(rejects->path), "%s", rejects->wanted_path);
        rejects->file = fopen(rejects->path, "we");
    } else if (rejects->file == NULL) {
        rejects->file = open_new(rejects, input->is_csv ? "csv" : "jsonl");
    }
    if (rejects->file == NULL) {
        rejects->failure = errno;
        return;
    }

    struct bytes header = buffer_bytes(&input->header_line);
    if (input->is_csv && input->options->header == NULL &&
        !bytes_equal(header, buffer_bytes(&rejects->header_line))) {
        put_line(rejects, header);
        buffer_assign(&rejects->header_line, header);
    }
    put_line(rejects, text);
}

enum status rejects_close(struct rejects *rejects, struct error *error) {
    if (rejects->file != NULL && fclose(rejects->file) != 0) {
        rejects->failure = errno;
    }
    rejects->file = NULL;
    buffer_free(&rejects->header_line);
    return rejects->failure == 0 ? STATUS_OK
                                 : error_from_errno(error, rejects->failure,
                                                    "writing the bad lines to", rejects->path);
}
