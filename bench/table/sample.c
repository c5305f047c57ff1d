#include "bench/table/sample.h"

#include "tools/common/keyed_list.h"
#include "tools/load/row_maker.h"

#include <err.h>
#include <inttypes.h>

enum {
    SAMPLE_START_BYTES = 256 << 10,
    MOST_SAMPLE_ROWS = 100000,
    MOST_SAMPLE_BYTES = 64 << 20,
};

struct sampling {
    struct made_rows *rows;
    struct input input;
    struct row_maker maker;
    struct keyed_list seen;
    struct buffer key;
    size_t kept_bytes;
    uint64_t bad_count;
    struct error first_fault;
};

static bool keep_value(struct sampling *sampling, size_t column, struct wire_value value) {
    struct made_rows *rows = sampling->rows;
    struct value_source *source = &rows->sources[column];
    struct bytes bytes = wire_value_bytes(value);
    bool is_key = column < rows->table->key_count;
    if (is_key || source->distinct > 0) {
        buffer_assign(&sampling->key, bytes);
        buffer_append_u32(&sampling->key, (uint32_t)column);
        if (bytes.length == 0 ||
            keyed_list_find(&sampling->seen, buffer_bytes(&sampling->key)) != NULL) {
            return true;
        }
        if (keyed_list_add(&sampling->seen, buffer_bytes(&sampling->key), "", 1) == NULL) {
            return false;
        }
    }

    /* A server keeps no empty collection, so none could be read back. */
    if (type_is_collection(source->type) && bytes.length <= sizeof(uint32_t) && !is_key) {
        value.length = WIRE_UNSET;
    }
    value.data = arena_copy(&rows->arena, bytes);
    buffer_append(&source->sample, &value, sizeof(value));
    sampling->kept_bytes += bytes.length + sizeof(value);
    return value.data != NULL && !source->sample.failed && !sampling->key.failed;
}

static void note_bad_line(void *context, uint64_t number, struct bytes text, const char *reason) {
    (void)text;
    struct sampling *sampling = context;
    if (sampling->bad_count++ == 0) {
        error_format(&sampling->first_fault, "line %" PRIu64 ": %s", number, reason);
    }
}

static enum status take_sample_line(void *context, const struct input_line *line,
                                    struct error *error) {
    struct sampling *sampling = context;
    enum status status = row_maker_convert(&sampling->maker, &sampling->input, line, error);
    if (status != STATUS_OK) {
        note_bad_line(sampling, line->number, line->text, error->message);
        return status == STATUS_NO_MEMORY ? status : STATUS_OK;
    }

    for (size_t i = 0; i < sampling->rows->table->columns.count; i++) {
        if (!keep_value(sampling, i, sampling->maker.values[i])) {
            return error_no_memory(error);
        }
    }
    return ++sampling->rows->sample_rows == MOST_SAMPLE_ROWS ||
                   sampling->kept_bytes > MOST_SAMPLE_BYTES
               ? STATUS_CANCELLED
               : STATUS_OK;
}

/* A column that the sample lacks, or that has a size, gets made-up values. */
static void drop_unused_samples(struct made_rows *rows) {
    for (size_t i = 0; i < rows->table->columns.count; i++) {
        struct value_source *source = &rows->sources[i];
        bool has_value = false;
        for (size_t row = 0; row < sample_count(source); row++) {
            has_value |= BUFFER_ITEMS(&source->sample, struct wire_value)[row].length >= 0;
        }
        if (!has_value || source->style.size > 0 || source->distinct > sample_count(source)) {
            buffer_free(&source->sample);
        }
    }
}

enum status sample_read(struct made_rows *rows, struct error *error) {
    struct sampling sampling = {.rows = rows};
    enum status status = row_maker_start(&sampling.maker, rows->table, false, error);
    if (status == STATUS_OK) {
        status = input_open(rows->options.sample_path, &rows->options.sample, sampling.maker.wishes,
                            SAMPLE_START_BYTES, &sampling.input, error);
        status = status == STATUS_OK
                     ? row_maker_check_names(&sampling.maker, &sampling.input, error)
                     : status;
        if (status == STATUS_OK) {
            status = input_read(
                &sampling.input,
                (struct input_listener){take_sample_line, note_bad_line, NULL, &sampling}, error);
        }
        for (size_t i = 0; status == STATUS_OK && i < input_name_count(&sampling.input); i++) {
            row_maker_announce_spare(&sampling.maker, &sampling.input, i);
        }
        input_close(&sampling.input);
    }

    if (status == STATUS_OK && rows->sample_rows <= sampling.bad_count) {
        status =
            error_set(error, STATUS_INVALID, "%s",
                      sampling.bad_count > 0 ? sampling.first_fault.message : "it has no rows");
    } else if (status == STATUS_OK && sampling.bad_count > 0) {
        warnx("%" PRIu64 " bad lines of the sample are left out; the first is %s",
              sampling.bad_count, sampling.first_fault.message);
    }
    drop_unused_samples(rows);
    row_maker_free(&sampling.maker);
    keyed_list_free(&sampling.seen);
    buffer_free(&sampling.key);
    return status == STATUS_OK ? status
                               : error_wrap(error, status, "%s", rows->options.sample_path);
}
