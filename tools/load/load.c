#include "tools/load/load.h"

#include "tools/common/progress.h"
#include "tools/common/text.h"
#include "tools/load/batcher.h"
#include "tools/load/new_table.h"
#include "tools/load/rejects.h"
#include "tools/load/repeats.h"
#include "tools/load/row_maker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    START_BYTES = 256 << 10,
    PIPE_SURVEY_BYTES = 16 << 20,
    MOST_SHOWN_BAD_LINES = 20, /* On a terminal. A log gets them all. */
};

/* A pipe that was looked over for a new table stays open until its turn. */
struct source {
    struct input input;
    bool is_open;
};

struct load {
    struct cluster *cluster;
    const struct load_options *options;
    struct source *sources;
    struct input *input; /* The one that is being read. */

    struct table_definition table;
    struct row_maker maker;
    struct batcher *batcher;
    struct rejects rejects;
    struct progress progress;

    bool has_write_failed;
    size_t announced_names;
    uint64_t good_count;
    uint64_t bad_count;
    char first_repeat[PATH_MAX + 32];
    struct repeats repeats;
};

static void note_bad_line(void *context, uint64_t number, struct bytes text, const char *reason) {
    struct load *load = context;
    rejects_add(&load->rejects, load->input, text);
    if (++load->bad_count <= MOST_SHOWN_BAD_LINES || !load->progress.is_terminal) {
        progress_clear(&load->progress);
        fprintf(stderr, "%s: line %" PRIu64 ": %s\n", load->input->name, number, reason);
    }
}

static void announce_spare_names(struct load *load) {
    const struct input *input = load->input;
    for (; load->announced_names < input_name_count(input); load->announced_names++) {
        progress_clear(&load->progress);
        row_maker_announce_spare(&load->maker, input, load->announced_names);
    }
}

/* Spreadsheets that quote every field leave such rows. */
static bool is_blank(const struct input *input, const struct input_line *line) {
    for (size_t i = 0; i < input_name_count(input); i++) {
        if (input_name_at(input, i)->header != NULL && text_trim(line->fields[i].text).length > 0) {
            return false;
        }
    }
    return input->is_csv;
}

static enum status take_line(void *context, const struct input_line *line, struct error *error) {
    struct load *load = context;
    announce_spare_names(load);
    enum status status = row_maker_convert(&load->maker, load->input, line, error);
    if (status == STATUS_INVALID || status == STATUS_NOT_FOUND) {
        if (!is_blank(load->input, line)) {
            note_bad_line(load, line->number, line->text, error->message);
        }
        return STATUS_OK;
    }

    uint64_t key_hash = 0;
    if (status == STATUS_OK) {
        status = batcher_add(load->batcher, load->maker.values, &key_hash, error);
        load->has_write_failed = status != STATUS_OK;
    }
    load->good_count++;
    if (repeats_add(&load->repeats, key_hash) && load->first_repeat[0] == '\0') {
        snprintf(load->first_repeat, sizeof(load->first_repeat), "line %" PRIu64 " of %s",
                 line->number, load->input->name);
    }
    return status;
}

static enum status between_pieces(void *context, bool must_wait, struct error *error) {
    struct load *load = context;
    const struct text_file *file = &load->input->file;
    char share[16] = "";
    if (file->size_bytes > 0) {
        snprintf(share, sizeof(share), " %d%%,", (int)(100 * file->read_bytes / file->size_bytes));
    }

    uint64_t count = load->good_count + load->bad_count;
    progress_show(&load->progress, "%s:%s %s, %s a second", load->input->name, share,
                  counted(count, "line").text,
                  grouped((uint64_t)((double)count / progress_seconds(&load->progress))).text);
    cluster_advance(load->cluster);
    enum status status = must_wait ? batcher_finish(load->batcher, error) : STATUS_OK;
    load->has_write_failed = status != STATUS_OK;
    return status;
}

/* A trial of the first lines, so that a missing flag is one message and nothing is written. */
struct trial {
    struct load *load;
    bool has_good_line;
    bool needs_flag;
    struct error reason;
};

static enum status try_line(void *context, const struct input_line *line, struct error *error) {
    struct trial *trial = context;
    enum status status = row_maker_convert(&trial->load->maker, trial->load->input, line, error);
    if (status == STATUS_NOT_FOUND && !trial->needs_flag) {
        trial->needs_flag = true;
        trial->reason = *error;
        error_prefix(&trial->reason, "line %" PRIu64, line->number);
    }
    trial->has_good_line |= status == STATUS_OK;
    return status == STATUS_NO_MEMORY ? status : STATUS_OK;
}

static enum status try_start(struct load *load, struct error *error) {
    struct trial trial = {.load = load};
    row_maker_reset(&load->maker);
    enum status status = input_look_over(
        load->input, (struct input_listener){.on_line = try_line, .context = &trial}, error);
    if (status == STATUS_OK) {
        status = row_maker_check_names(&load->maker, load->input, error);
    }
    return status == STATUS_OK && trial.needs_flag && !trial.has_good_line
               ? error_set(error, STATUS_INVALID, "%s", trial.reason.message)
               : status;
}

static void close_source(struct source *source) {
    if (source->is_open) {
        input_close(&source->input);
    }
    source->is_open = false;
}

static enum status load_source(struct load *load, size_t index, struct error *error) {
    struct source *source = &load->sources[index];
    enum status status = STATUS_OK;
    load->input = &source->input;
    if (!source->is_open) {
        source->is_open = true;
        status = input_open(load->options->paths.items[index], &load->options->input,
                            load->maker.wishes, START_BYTES, load->input, error);
    }
    load->input->wishes = load->maker.wishes;

    status = status == STATUS_OK ? try_start(load, error) : status;
    if (status == STATUS_OK) {
        load->announced_names = 0;
        row_maker_reset(&load->maker);
        status = input_read(load->input,
                            (struct input_listener){take_line, note_bad_line, between_pieces, load},
                            error);
    }

    close_source(source);
    return status == STATUS_OK ? status : error_wrap(error, status, "%s", load->input->name);
}

static bool can_be_read_twice(const char *path) {
    struct stat details;
    return strcmp(path, "-") != 0 && stat(path, &details) == 0 && S_ISREG(details.st_mode);
}

static enum status survey_source(struct load *load, struct new_table *table, size_t index,
                                 struct error *error) {
    struct source *source = &load->sources[index];
    const char *path = load->options->paths.items[index];
    bool is_file = can_be_read_twice(path);
    source->is_open = true;
    enum status status =
        input_open(path, &load->options->input, new_table_wishes(table),
                   is_file ? START_BYTES : PIPE_SURVEY_BYTES, &source->input, error);
    if (status == STATUS_OK) {
        status = new_table_survey(table, &source->input, is_file, error);
    }

    if (is_file) {
        close_source(source);
    }
    return status == STATUS_OK ? status : error_wrap(error, status, "%s", source->input.name);
}

static enum status create_table(struct load *load, struct error *error) {
    struct new_table *table = NULL;
    enum status status = new_table_start(load->options, &table, error);
    for (size_t i = 0; i < load->options->paths.count && status == STATUS_OK; i++) {
        status = survey_source(load, table, i, error);
    }
    if (status == STATUS_OK) {
        status = new_table_create(table, load->cluster, error);
    }
    new_table_free(table);
    return status;
}

static enum status find_table(struct load *load, struct error *error) {
    const struct load_options *options = load->options;
    enum status status = table_definition_read(load->cluster, &options->table, &load->table, error);
    if (status == STATUS_OK && options->key != NULL) {
        return new_table_check_key(options, &load->table, error);
    }
    if (status != STATUS_NOT_FOUND) {
        return status;
    }
    if (options->key == NULL) {
        return error_set(error, status,
                         "there is no table %s; --create --key 'COLUMN, COLUMN' makes it from the "
                         "file",
                         table_name_text(&options->table).text);
    }

    status = create_table(load, error);
    return status == STATUS_OK
               ? table_definition_read(load->cluster, &options->table, &load->table, error)
               : status;
}

static void print_summary(const struct load *load) {
    uint64_t repeat_count = MIN(load->repeats.repeat_count, load->good_count);
    const char *about = load->repeats.halvings > 0 && repeat_count > 0 ? "about " : "";
    printf("Read %s and wrote %s%s to %s in %.1f s.\n",
           counted(load->good_count + load->bad_count, "line").text, about,
           counted(load->good_count - repeat_count, "row").text,
           table_name_text(&load->table.name).text, progress_seconds(&load->progress));

    if (repeat_count > 0) {
        printf("%s%s had the key of an earlier line and overwrote its values, such as %s.\n",
               about[0] != '\0' ? "About " : "", counted(repeat_count, "line").text,
               load->first_repeat);
    }
    if (load->bad_count > 0) {
        bool has_file = load->rejects.file != NULL && load->rejects.failure == 0;
        printf("Rejected %s%s%s.\n", counted(load->bad_count, "line").text,
               has_file ? ": see " : "", has_file ? load->rejects.path : "");
    }
}

static enum status load_all(struct load *load, struct error *error) {
    enum status status = find_table(load, error);
    if (status == STATUS_OK) {
        status = row_maker_start(&load->maker, &load->table, true, error);
    }
    if (status == STATUS_OK) {
        status = batcher_open(load->cluster, &load->table, load->options->ttl_seconds,
                              &load->batcher, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    for (size_t i = 0; i < load->options->paths.count && status == STATUS_OK; i++) {
        status = load_source(load, i, error);
    }

    /* What was read before a file failed is stored all the same, unless the server failed. */
    struct error failure;
    enum status finished =
        load->has_write_failed ? status : batcher_finish(load->batcher, &failure);
    progress_clear(&load->progress);
    if (finished == STATUS_OK && (status == STATUS_OK || load->good_count + load->bad_count > 0)) {
        print_summary(load);
    }
    if (status == STATUS_OK && finished != STATUS_OK) {
        *error = failure;
        status = finished;
    }
    return finished == STATUS_OK
               ? status
               : error_wrap(error, status,
                            "not all rows were stored, and it is safe to load again");
}

enum status load_run(struct cluster *cluster, const struct load_options *options,
                     uint64_t *bad_count_out, struct error *error) {
    struct load *load = calloc(1, sizeof(*load));
    struct source *sources = calloc(options->paths.count, sizeof(*sources));
    if (load == NULL || sources == NULL) {
        free(load);
        free(sources);
        return error_no_memory(error);
    }

    load->cluster = cluster;
    load->options = options;
    load->sources = sources;
    load->rejects.wanted_path = options->rejects_path;
    load->rejects.table = options->table.table;
    load->progress = progress_start();
    enum status status = load_all(load, error);

    struct error ignored;
    enum status closed = rejects_close(&load->rejects, status == STATUS_OK ? error : &ignored);
    *bad_count_out = load->bad_count;
    for (size_t i = 0; i < options->paths.count; i++) {
        close_source(&sources[i]);
    }
    batcher_close(load->batcher);
    row_maker_free(&load->maker);
    arena_free(&load->table.arena);
    free(sources);
    free(load);
    return status == STATUS_OK ? closed : status;
}
