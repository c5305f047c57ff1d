#include "tools/ocpp/log_file.h"

enum status log_file_open(const char *path, const struct log_options *options,
                          struct log_position start, struct importer *importer,
                          struct log_file *file, struct error *error) {
    *file = (struct log_file){.name = strcmp(path, "-") == 0 ? "standard input" : path};
    enum status status = text_file_open(path, options->encoding, &file->text, error);
    if (status == STATUS_OK) {
        file->reader = log_reader_create(&options->layout, file->name, start, importer);
        status = file->reader == NULL ? error_no_memory(error) : STATUS_OK;
    }
    if (status != STATUS_OK) {
        text_file_close(&file->text);
    }
    return status;
}

void log_file_close(struct log_file *file) {
    if (file->reader != NULL) {
        log_reader_free(file->reader);
        text_file_close(&file->text);
        file->reader = NULL;
    }
}

enum status log_file_read(struct log_file *file, struct error *error) {
    struct bytes text;
    enum status status = text_file_read(&file->text, &text, error);
    return status == STATUS_OK ? log_reader_feed(file->reader, text, file->text.has_ended, error)
                               : status;
}
