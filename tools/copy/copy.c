#include "tools/copy/copy.h"

#include "base/clock.h"
#include "tools/common/progress.h"
#include "tools/copy/checkpoint.h"
#include "tools/copy/compare.h"
#include "tools/copy/row_writer.h"
#include "tools/copy/sameness.h"
#include "tools/copy/schema.h"
#include "tools/copy/undelete.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    SOURCE,
    TARGET,
    SIDE_COUNT,
};

enum {
    CHECKPOINT_SECONDS = 1,
    MOST_SHOWN_DIFFERENCES = 20,
};

static const char *const side_names[] = {"the source", "the target"};

struct copy {
    const struct copy_options *options;
    struct cluster *clusters[SIDE_COUNT];
    struct copy_keyspace keyspaces[SIDE_COUNT];
    const struct copy_table *tables; /* The chosen ones, as the source has them. */
    size_t table_count;

    struct row_source sides[SIDE_COUNT]; /* Of the table in hand. */
    struct row_page page;
    struct progress progress;
    struct checkpoint checkpoint;
    double saved_seconds;
    uint64_t difference_count;
};

static enum status on_side(int side, enum status status, struct error *error) {
    return status == STATUS_OK ? status : error_wrap(error, status, "%s", side_names[side]);
}

static enum status read_keyspace(struct copy *copy, int side, struct error *error) {
    return on_side(side,
                   copy_keyspace_read(copy->clusters[side], copy->options->keyspace,
                                      &copy->keyspaces[side], error),
                   error);
}

static enum status choose_tables(struct copy *copy, struct error *error) {
    const struct copy_options *options = copy->options;
    const struct copy_keyspace *source = &copy->keyspaces[SOURCE];
    copy->tables =
        options->table == NULL ? source->tables : copy_keyspace_find(source, options->table);
    copy->table_count = options->table == NULL ? source->table_count : 1;

    if (source->table_count == 0) {
        return error_set(error, STATUS_NOT_FOUND, "the source has no tables in a keyspace '%s'",
                         options->keyspace);
    }
    return copy->tables != NULL
               ? STATUS_OK
               : error_set(error, STATUS_NOT_FOUND, "the source has no table '%s' in '%s'",
                           options->table, options->keyspace);
}

static enum status check_tables(struct copy *copy, struct error *error) {
    uint64_t *identity = &copy->checkpoint.identity;
    *identity = copy->options->undeletes;
    for (size_t i = 0; i < copy->table_count; i++) {
        const struct copy_table *table = &copy->tables[i];
        enum status status =
            copy_table_check_fit(&copy->keyspaces[SOURCE], table, &copy->keyspaces[TARGET], error);
        if (status != STATUS_OK) {
            return status;
        }

        struct bytes other_id = copy_keyspace_find(&copy->keyspaces[TARGET], table->plain_name)->id;
        *identity = XXH3_64bits_withSeed(table->id.data, table->id.length, *identity);
        *identity = XXH3_64bits_withSeed(other_id.data, other_id.length, *identity);
    }
    return STATUS_OK;
}

static enum status set_up_tables(struct copy *copy, struct error *error) {
    const struct copy_options *options = copy->options;
    enum status status = read_keyspace(copy, SOURCE, error);
    if (status == STATUS_OK) {
        status = choose_tables(copy, error);
    }
    if (status == STATUS_OK && options->copies && !options->uses_existing_tables) {
        status = copy_schema(copy->clusters[SOURCE], copy->clusters[TARGET], options, error);
    }
    if (status == STATUS_OK) {
        status = read_keyspace(copy, TARGET, error);
    }
    return status == STATUS_OK ? check_tables(copy, error) : status;
}

static enum status open_sides(struct copy *copy, const struct copy_table *table,
                              struct error *error) {
    enum status status = STATUS_OK;
    for (int side = SOURCE; side < SIDE_COUNT && status == STATUS_OK; side++) {
        status = row_source_open(copy->clusters[side], table,
                                 (int32_t)copy->options->most_page_rows, &copy->sides[side], error);
        status = on_side(side, status, error);
    }
    copy->progress = progress_start();
    copy->saved_seconds = 0;
    return status;
}

static void show_progress(struct copy *copy, const char *doing, const struct row_source *side,
                          int64_t range, int64_t row_count) {
    progress_show(&copy->progress, "%s %s: %" PRId64 "%%, %s rows", doing, side->table->name,
                  100 * range / side->range_count, grouped((uint64_t)row_count).text);
}

static enum status save(struct copy *copy, struct error *error) {
    enum status status = on_side(TARGET, cluster_drain(copy->clusters[TARGET], error), error);
    copy->saved_seconds = progress_seconds(&copy->progress);
    return status == STATUS_OK ? checkpoint_save(&copy->checkpoint, error) : status;
}

static enum status copy_page(struct copy *copy, struct row_writer *writer, struct error *error) {
    struct checkpoint *checkpoint = &copy->checkpoint;
    struct row_source *source = &copy->sides[SOURCE];
    enum status status =
        on_side(SOURCE, row_source_scan(source, &checkpoint->position, &copy->page, error), error);
    if (status == STATUS_OK) {
        status = copy->options->undeletes
                     ? undelete_page(&copy->sides[TARGET], writer,
                                     clock_system()->wall_microseconds(clock_system()), &copy->page,
                                     error)
                     : row_writer_add(writer, &copy->page, error);
        status = on_side(TARGET, status, error);
    }

    checkpoint->row_count += (int64_t)copy->page.selected_count;
    show_progress(copy, "Copying", source, checkpoint->position.range, checkpoint->row_count);
    bool is_due = progress_seconds(&copy->progress) - copy->saved_seconds >= CHECKPOINT_SECONDS;
    return status == STATUS_OK && is_due ? save(copy, error) : status;
}

static enum status copy_table(struct copy *copy, const struct copy_table *table,
                              struct error *error) {
    struct checkpoint *checkpoint = &copy->checkpoint;
    struct row_writer *writer = NULL;
    enum status status = open_sides(copy, table, error);
    if (status == STATUS_OK) {
        status = on_side(TARGET, row_writer_open(&copy->sides[TARGET], &writer, error), error);
    }
    if (status == STATUS_OK && !copy->sides[SOURCE].has_element_times) {
        fprintf(stderr,
                "%s: the source cannot tell the write times and TTLs inside collections, so they "
                "get those of their row's newest cell.\n",
                table->name);
    }

    while (status == STATUS_OK && checkpoint->position.range < copy->sides[SOURCE].range_count) {
        status = copy_page(copy, writer, error);
    }
    row_writer_close(writer);

    int64_t row_count = checkpoint->row_count;
    if (status == STATUS_OK) {
        checkpoint->table++;
        checkpoint->position.range = checkpoint->row_count = 0;
        status = save(copy, error);
    }

    progress_clear(&copy->progress);
    if (status != STATUS_OK) {
        return error_wrap(error, status, "copying %s, which the same command resumes", table->name);
    }
    printf("%s %s: %s rows in %.1f s.\n", copy->options->undeletes ? "Brought back into" : "Copied",
           table->name, grouped((uint64_t)row_count).text, progress_seconds(&copy->progress));
    return STATUS_OK;
}

static enum status copy_tables(struct copy *copy, struct error *error) {
    struct checkpoint *checkpoint = &copy->checkpoint;
    enum status status = checkpoint_load(checkpoint, error);
    if (status == STATUS_OK) {
        fprintf(stderr, "Resuming from %s.\n", checkpoint->path);
    } else if (status == STATUS_NOT_FOUND) {
        status = checkpoint_save(checkpoint, error);
    }

    while (status == STATUS_OK && (size_t)checkpoint->table < copy->table_count) {
        status = copy_table(copy, &copy->tables[checkpoint->table], error);
    }
    if (status == STATUS_OK) {
        unlink(checkpoint->path);
    }
    return status;
}

static bool any_row(const struct copy_row *row) {
    return row != NULL;
}

static void report_differences(struct copy *copy, int side) {
    const struct copy_table *table = copy->sides[side].table;
    struct buffer text = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&copy->page.rows, struct copy_row); i++) {
        const struct copy_row *row = &BUFFER_ITEMS(&copy->page.rows, struct copy_row)[i];
        bool differs =
            (side == SOURCE ? compare_source_row : compare_target_row)(table, row, &text);
        if (differs && copy->difference_count++ < MOST_SHOWN_DIFFERENCES && !text.failed) {
            progress_clear(&copy->progress);
            printf("%.*s\n", (int)text.length, (const char *)text.data);
        }
        buffer_clear(&text);
    }
    buffer_free(&text);
}

/* Scans one side, and looks each of its rows up on the other. */
static enum status verify_side(struct copy *copy, int side, int64_t *row_count,
                               struct error *error) {
    int other = side == SOURCE ? TARGET : SOURCE;
    struct row_source *scanned = &copy->sides[side];
    struct scan_position position = {0};
    enum status status = STATUS_OK;

    while (status == STATUS_OK && position.range < scanned->range_count) {
        status = on_side(side, row_source_scan(scanned, &position, &copy->page, error), error);
        if (status == STATUS_OK) {
            status = row_source_match(&copy->sides[other], &copy->page, any_row, error);
            status = on_side(other, status, error);
        }
        if (status == STATUS_OK) {
            report_differences(copy, side);
            *row_count += (int64_t)copy->page.selected_count;
            show_progress(copy, side == SOURCE ? "Verifying" : "Looking for extra rows in", scanned,
                          position.range, *row_count);
        }
    }
    buffer_free(&position.paging_state);
    return status;
}

static enum status verify_table(struct copy *copy, const struct copy_table *table,
                                struct error *error) {
    uint64_t earlier_count = copy->difference_count;
    int64_t row_counts[SIDE_COUNT] = {0};
    enum status status = open_sides(copy, table, error);
    for (int side = SOURCE; side < SIDE_COUNT && status == STATUS_OK; side++) {
        status = verify_side(copy, side, &row_counts[side], error);
    }

    progress_clear(&copy->progress);
    if (status != STATUS_OK) {
        return error_wrap(error, status, "verifying %s", table->name);
    }
    printf("Verified %s: %s rows, %s different.\n", table->name,
           grouped((uint64_t)row_counts[SOURCE]).text,
           grouped(copy->difference_count - earlier_count).text);
    return STATUS_OK;
}

enum status copy_run(struct cluster *source, struct cluster *target,
                     const struct copy_options *options, struct error *error) {
    /* Such a copy would verify, and its user might then drop the only data. */
    enum status status = copy_refuse_same(source, target, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct copy copy = {options, {source, target}, .checkpoint.path = options->state_path};
    status = set_up_tables(&copy, error);
    if (status == STATUS_OK && options->copies) {
        status = copy_tables(&copy, error);
    }
    for (size_t i = 0; i < copy.table_count && options->verifies && status == STATUS_OK; i++) {
        status = verify_table(&copy, &copy.tables[i], error);
    }
    if (status == STATUS_OK && copy.difference_count > 0) {
        status = error_set(error, STATUS_CORRUPT, "the two sides differ");
    }

    buffer_free(&copy.checkpoint.position.paging_state);
    row_page_free(&copy.page);
    arena_free(&copy.keyspaces[SOURCE].arena);
    arena_free(&copy.keyspaces[TARGET].arena);
    return status;
}
