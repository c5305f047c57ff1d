#include "cli/backup_list.h"

#include "cli/units.h"
#include "tools/backup/folder.h"
#include "tools/common/moment.h"
#include "tools/common/text_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void add_number(struct text_table *table, uint64_t number) {
    text_table_add_text(table, tree_path("%" PRIu64, number).text);
}

static void add_span(struct text_table *table, int64_t from_microseconds, int64_t to_microseconds) {
    text_table_add_text(table, moment_format(from_microseconds / 1000).text);
    text_table_add_text(table, moment_format(to_microseconds / 1000).text);
}

static void add_blanks(struct text_table *table, int count) {
    for (; count > 0; count--) {
        text_table_add_text(table, "");
    }
}

/* `next` may be NULL. A gap is shown after a log, which was meant to go on. */
static enum status add_generation(const struct backup_folder *folder,
                                  const struct generation *generation,
                                  const struct generation *next, struct text_table *table,
                                  struct error *error) {
    add_number(table, generation->number);
    if (generation->state == GENERATION_DAMAGED) {
        add_blanks(table, 1);
        text_table_add_text(table, "damaged");
        add_blanks(table, 3);
        return STATUS_OK;
    }

    bool has_log = generation->log_number != 0;
    bool is_continued = has_log && next != NULL && next->log_number == generation->log_number;
    struct archive_end end = {.microseconds = is_continued ? next->facts.microseconds : 0};
    enum status status =
        is_continued ? STATUS_OK : backup_folder_find_end(folder, generation, &end, error);

    add_number(table, generation->history_number);
    add_span(table, generation->facts.microseconds, end.microseconds);
    add_number(table, generation_file_count(generation));
    text_table_add_text(table, units_size((int64_t)generation_size_bytes(generation)).text);

    if (has_log && next != NULL && next->facts.microseconds > end.microseconds) {
        text_table_add_text(table, "gap");
        add_blanks(table, 1);
        add_span(table, end.microseconds, next->facts.microseconds);
        add_blanks(table, 2);
    }
    return status;
}

static enum status append_list(const struct backup_folder *folder, struct buffer *text,
                               struct error *error) {
    struct text_table table = text_table_start(
        "lrllrr", (const char *const[]){"GENERATION", "HISTORY", "FROM", "TO", "FILES", "SIZE"});
    enum status status = STATUS_OK;
    size_t count = backup_folder_count(folder);
    for (size_t index = 0; status == STATUS_OK && index < count; index++) {
        status = add_generation(folder, backup_folder_at(folder, index),
                                index + 1 < count ? backup_folder_at(folder, index + 1) : NULL,
                                &table, error);
    }

    text_table_finish(&table, text);
    return text->failed ? error_no_memory(error) : status;
}

int backup_list(const char *path) {
    struct backup_folder folder = {0};
    struct buffer text = {0};
    struct error error;
    enum status status = backup_folder_watch(&folder, path, &error);
    if (status == STATUS_OK) {
        status = append_list(&folder, &text, &error);
    }
    if (status == STATUS_OK) {
        fwrite(text.data, 1, text.length, stdout);
    } else {
        fprintf(stderr, "stationdb backup: listing %s: %s\n", path, error.message);
    }

    buffer_free(&text);
    backup_folder_close(&folder);
    return status == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
