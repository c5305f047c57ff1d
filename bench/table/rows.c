#include "bench/table/rows.h"

#include "bench/table/sample.h"
#include "tools/common/moment.h"
#include "tools/load/names.h"

#include <bsd/stdlib.h>
#include <inttypes.h>
#include <sys/param.h>

enum {
    USUAL_PARTITIONS = 500,
    USUAL_KINDS = 4, /* Of a clustering column that does not rise. */
    JITTER_MILLISECONDS = 20,
    MOST_VALUE_BYTES = 15 << 20,
    MOST_ELEMENTS = 65535,
};

/* Products stop here, beyond the reach of any run. */
#define MOST_COMBINATIONS (UINT64_C(1) << 50)

static uint64_t multiply(uint64_t left, uint64_t right) {
    return left > MOST_COMBINATIONS / right ? MOST_COMBINATIONS : left * right;
}

/* Flags */

static enum status take_settings(struct made_rows *rows, struct text_list items, bool is_size,
                                 struct error *error) {
    const char *flag = is_size ? "size" : "distinct";
    for (size_t i = 0; i < items.count; i++) {
        const char *number = strrchr(items.items[i], '=') + 1;
        struct bytes name = {(const uint8_t *)items.items[i],
                             (size_t)(number - 1 - items.items[i])};
        struct value_source *source = rows->sources;
        struct value_source *end = source + rows->table->columns.count;
        while (source < end && !names_match(bytes_of_text(source->style.name), name)) {
            source++;
        }
        if (source == end) {
            return error_set(error, STATUS_INVALID, "--%s %s names no column of the table", flag,
                             items.items[i]);
        }

        bool is_collection = type_is_collection(source->type);
        if (is_size && !is_collection && !type_has_meaningful_empty(source->type)) {
            return error_set(error, STATUS_INVALID,
                             "--size is for text, blobs and collections, not for %s",
                             source->style.name);
        }
        int64_t most = !is_size ? INT32_MAX : is_collection ? MOST_ELEMENTS : MOST_VALUE_BYTES;
        int64_t value = strtonum(number, 1, most, NULL);
        if (value == 0) {
            return error_set(error, STATUS_INVALID,
                             "--%s takes a number from 1 to %" PRId64 ", not '%s'", flag, most,
                             number);
        }
        source->style.size = is_size ? (size_t)value : source->style.size;
        source->distinct = is_size ? source->distinct : (uint64_t)value;
    }
    return STATUS_OK;
}

/* Keys */

static bool is_moment(const struct type *type) {
    return type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMEUUID;
}

/* `wanted` is 0 for as many as there are. */
static uint64_t bound(const struct value_source *source, uint64_t wanted) {
    uint64_t most = sample_count(source) > 0 ? sample_count(source)
                                             : value_capacity(&source->style, source->type);
    return wanted == 0 ? most : most == 0 ? wanted : MIN(wanted, most);
}

static void plan_clustering(struct made_rows *rows) {
    struct value_source *first = rows->sources + rows->table->partition_count;
    struct value_source *end = rows->sources + rows->table->key_count;
    rows->rows_per_step = rows->step_count = 1;
    if (first == end) {
        return;
    }

    struct value_source *rising = first;
    while (rising + 1 < end && !is_moment(rising->type)) {
        rising++;
    }
    rows->rises_with_time = is_moment(rising->type);
    buffer_free(&rising->sample);

    for (struct value_source *source = first; source < end; source++) {
        bool follows =
            rows->rises_with_time && (is_moment(source->type) || source->type->kind == TYPE_DATE);
        source->role = follows ? SOURCE_TIME : SOURCE_CLUSTERING;
        if (!follows && source != rising) {
            bool is_given = source->distinct > 0 || sample_count(source) > 0;
            source->distinct = bound(source, is_given ? source->distinct : USUAL_KINDS);
            source->divisor = rows->rows_per_step;
            rows->rows_per_step = multiply(rows->rows_per_step, source->distinct);
        }
    }
    rising->divisor = rows->rows_per_step;
    rows->step_count = rising->distinct = bound(rising, rising->distinct);
}

/* A date or a timestamp in the partition key of a time series is its bucket. */
static enum source_role partition_role(const struct made_rows *rows,
                                       const struct value_source *source) {
    if (!rows->rises_with_time || source->distinct > 0) {
        return SOURCE_PARTITION;
    }
    return source->type->kind == TYPE_DATE        ? SOURCE_TIME
           : source->type->kind == TYPE_TIMESTAMP ? SOURCE_HOUR
                                                  : SOURCE_PARTITION;
}

/* The product of the counts that a flag or the sample gives, or 0 if a column has none. */
static uint64_t count_given_partitions(const struct made_rows *rows) {
    uint64_t count = 1;
    for (size_t i = 0; i < rows->table->partition_count; i++) {
        const struct value_source *source = &rows->sources[i];
        if (source->role == SOURCE_PARTITION && source->distinct == 0 &&
            sample_count(source) == 0) {
            return 0;
        }
        count = source->role == SOURCE_PARTITION ? multiply(count, bound(source, source->distinct))
                                                 : count;
    }
    return count;
}

static void plan_partitions(struct made_rows *rows) {
    struct value_source *end = rows->sources + rows->table->partition_count;
    for (struct value_source *source = rows->sources; source < end; source++) {
        source->role = partition_role(rows, source);
    }
    uint64_t given = count_given_partitions(rows);
    uint64_t wanted = (uint64_t)rows->options.partition_count;

    /* The columns with a count are like the digits of the partition's number. */
    uint64_t combinations = 1;
    bool is_open = false;
    for (struct value_source *source = rows->sources; source < end; source++) {
        if (given > 0 && wanted > given) {
            buffer_free(&source->sample); /* Made-up keys beside real ones might be the same. */
        }
        source->distinct = source->role == SOURCE_PARTITION ? bound(source, source->distinct) : 1;
        bool is_wide = source->distinct == 0 || source->distinct > MOST_PARTITIONS;
        source->divisor = is_wide ? 1 : combinations;
        combinations = is_wide ? combinations : multiply(combinations, source->distinct);
        is_open |= is_wide;
    }

    wanted = wanted > 0 ? wanted : given > 0 ? MIN(given, MOST_PARTITIONS) : USUAL_PARTITIONS;
    rows->partition_count = is_open ? wanted : MIN(wanted, combinations);
}

static struct value_source start_source(const struct made_rows *rows, struct typed_column column) {
    uint64_t salt = rows->options.seed;
    for (const char *letter = column.name; *letter != '\0'; letter++) {
        salt = value_hash(salt, (uint8_t)*letter);
    }
    return (struct value_source){
        .type = column.type,
        .style = {.name = column.name,
                  .salt = salt,
                  .first_milliseconds = rows->options.first_milliseconds,
                  .step_milliseconds = rows->options.step_milliseconds},
    };
}

bool made_rows_add_source(struct made_rows *rows, struct typed_column column,
                          struct value_source *source_out) {
    *source_out = start_source(rows, column);
    return value_style_fill(&source_out->style, column.type, &rows->arena);
}

enum status made_rows_plan(struct made_rows *rows, const struct table_definition *table,
                           const struct row_options *options, struct error *error) {
    rows->table = table;
    rows->options = *options;
    rows->sources =
        arena_allocate_zeroed(&rows->arena, table->columns.count, sizeof(*rows->sources));
    if (rows->sources == NULL) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < table->columns.count; i++) {
        rows->sources[i] = start_source(rows, table->columns.items[i]);
        rows->sources[i].role = table_is_static(table, i) ? SOURCE_STATIC : SOURCE_READING;
    }

    enum status status = take_settings(rows, options->sizes, true, error);
    status = status == STATUS_OK ? take_settings(rows, options->distincts, false, error) : status;
    if (status == STATUS_OK && options->sample_path != NULL) {
        status = sample_read(rows, error);
    }
    for (size_t i = 0; i < table->columns.count && status == STATUS_OK; i++) {
        struct value_source *source = &rows->sources[i];
        status = value_style_fill(&source->style, source->type, &rows->arena)
                     ? STATUS_OK
                     : error_no_memory(error);
    }
    if (status == STATUS_OK) {
        plan_clustering(rows);
        plan_partitions(rows);
    }
    return status;
}

void made_rows_free(struct made_rows *rows) {
    for (size_t i = 0; rows->sources != NULL && i < rows->table->columns.count; i++) {
        buffer_free(&rows->sources[i].sample);
    }
    arena_free(&rows->arena);
}

struct row_place made_rows_place(const struct made_rows *rows, uint64_t partition, uint64_t row) {
    uint64_t step = rows->rows_per_step == 1 ? row : row / rows->rows_per_step;
    uint64_t tick = rows->rises_with_time && rows->step_count > 0 ? step % rows->step_count : step;
    uint64_t length = (uint64_t)rows->options.step_milliseconds;
    uint64_t jitter = (value_hash(partition, tick) >> 32) * MIN(length, JITTER_MILLISECONDS) >> 32;
    return (struct row_place){partition, row, step,
                              rows->options.first_milliseconds + (int64_t)(tick * length + jitter)};
}

bool made_rows_append(const struct value_source *source, const struct row_place *place,
                      struct buffer *out) {
    struct value_place spot = {place->partition, place->row, place->milliseconds};
    uint64_t number = 0;
    switch (source->role) {
    case SOURCE_HOUR:
        spot.milliseconds -= spot.milliseconds % HOUR_MILLISECONDS;
        /* fall through */
    case SOURCE_TIME:
        spot.step = (uint64_t)spot.milliseconds;
        value_append_reading(out, &source->style, source->type, spot);
        return true;
    case SOURCE_PARTITION:
    case SOURCE_CLUSTERING:
        number = source->role == SOURCE_PARTITION ? place->partition : place->row;
        number = source->divisor == 1 ? number : number / source->divisor;
        break;
    default:
        spot = source->role == SOURCE_STATIC
                   ? (struct value_place){place->partition, 0, source->style.first_milliseconds}
                   : spot;
        if (source->distinct == 0 && sample_count(source) == 0) {
            value_append_reading(out, &source->style, source->type, spot);
            return true;
        }

        /* Each partition goes through the sample in order, from a row of its own. */
        number = source->distinct == 0 ? (value_hash(0, spot.series) >> 1) + spot.step
                                       : value_hash(source->style.salt + spot.series, spot.step);
    }

    number = source->distinct == 0 ? number : number % source->distinct;
    if (sample_count(source) == 0) {
        value_append_nth(out, &source->style, source->type, number);
        return true;
    }
    struct wire_value value =
        BUFFER_ITEMS(&source->sample, struct wire_value)[number % sample_count(source)];
    buffer_append_bytes(out, wire_value_bytes(value));
    return value.length >= 0;
}
