#include "bench/table/mix.h"

#include "client/prepared.h"
#include "tools/common/text.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    USUAL_LIMIT = 100,
    USUAL_TTL_SECONDS = 86400,
    MOST_WEIGHT = 1000000,
};

struct planner {
    struct table_mix *mix;
    struct cluster *cluster;
    struct renaming renaming;
    struct arena *arena;
};

/* Of the column that the marker stands for, if it has the column's type. */
static int column_of(const struct table_definition *table, const char *name,
                     const struct type *type) {
    int column = columns_find(table->columns, name);
    return column >= 0 && type_equal(table->columns.items[column].type, type) ? column : -1;
}

static enum status plan_marker(struct planner *planner, struct typed_column typed,
                               bool is_lower_bound, struct mix_marker *marker,
                               struct error *error) {
    struct made_rows *rows = planner->mix->rows;
    struct bytes name = bytes_of_text(typed.name);
    *marker = (struct mix_marker){.use = is_lower_bound ? MARKER_LOWER_BOUND : MARKER_VALUE,
                                  .column = -1};
    if (text_is(name, "[json]")) {
        return error_set(error, STATUS_INVALID, "no JSON is made up; name the columns instead");
    }
    if (text_is(name, "[timestamp]")) {
        marker->use = MARKER_WRITE_TIME;
        return STATUS_OK;
    }
    if (text_starts_with(name, "[") && typed.type->kind == TYPE_INT) {
        int64_t ttl = planner->mix->options.ttl_seconds;
        marker->use = MARKER_INT;
        marker->number = !text_is(name, "[ttl]") ? USUAL_LIMIT
                         : ttl > 0               ? (int32_t)ttl
                                                 : USUAL_TTL_SECONDS;
        return STATUS_OK;
    }

    if (text_starts_with(name, "in(") && typed.type->kind == TYPE_LIST) {
        marker->use = MARKER_CHOICES;
        typed.type = typed.type->parameters[0];
        typed.name = arena_copy(planner->arena, (struct bytes){name.data + strlen("in("),
                                                               name.length - strlen("in(") - 1});
    }
    struct value_source *other = arena_allocate(planner->arena, sizeof(*other));
    if (typed.name == NULL || other == NULL) {
        return error_no_memory(error);
    }

    marker->column = column_of(rows->table, typed.name, typed.type);
    marker->source = marker->column >= 0 ? &rows->sources[marker->column] : other;
    return marker->column >= 0 || made_rows_add_source(rows, typed, other) ? STATUS_OK
                                                                           : error_no_memory(error);
}

static enum status plan_markers(struct planner *planner, const struct client_statement *prepared,
                                const struct buffer *lower_bounds, struct mix_statement *statement,
                                struct error *error) {
    struct typed_columns markers;
    enum status status =
        columns_of_markers(buffer_bytes(&prepared->description), planner->arena, &markers, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (markers.count > OPERATION_MAX_VALUES) {
        return error_set(error, STATUS_INVALID, "it has more than %d markers",
                         OPERATION_MAX_VALUES);
    }
    statement->marker_count = markers.count;
    statement->markers =
        arena_allocate_zeroed(planner->arena, markers.count + 1, sizeof(struct mix_marker));
    if (statement->markers == NULL) {
        return error_no_memory(error);
    }

    for (size_t i = 0; i < markers.count && status == STATUS_OK; i++) {
        bool is_lower_bound = i < lower_bounds->length && lower_bounds->data[i] != 0;
        status =
            plan_marker(planner, markers.items[i], is_lower_bound, &statement->markers[i], error);
        statement->is_open_ended |= is_lower_bound;
    }
    for (size_t i = 0; i + 1 < markers.count && i + 1 < lower_bounds->length; i++) {
        bool is_pair = lower_bounds->data[i] != lower_bounds->data[i + 1] &&
                       type_equal(markers.items[i].type, markers.items[i + 1].type) &&
                       statement->markers[i].column == statement->markers[i + 1].column;
        statement->is_open_ended &= !is_pair;
    }
    return status;
}

static int find_marker(const struct mix_statement *statement, size_t column) {
    for (size_t i = 0; i < statement->marker_count; i++) {
        if (statement->markers[i].column == (int)column &&
            statement->markers[i].use == MARKER_VALUE) {
            return (int)i;
        }
    }
    return -1;
}

/* A row without cells is checked by its first key column. */
static enum status plan_check(struct planner *planner, const struct mix_statement *statement,
                              struct bench_statement *target, struct error *error) {
    const struct table_definition *table = planner->mix->rows->table;
    size_t *columns =
        arena_allocate_zeroed(planner->arena, table->columns.count + 1, sizeof(size_t));
    size_t *markers =
        arena_allocate_zeroed(planner->arena, table->columns.count + 1, sizeof(size_t));
    if (columns == NULL || markers == NULL) {
        return error_no_memory(error);
    }

    size_t count = 0;
    for (size_t column = 0; column < table->columns.count; column++) {
        int marker = find_marker(statement, column);
        if (statement->kind != REQUEST_PUT || (marker < 0 && column < table->key_count)) {
            return error_set(error, STATUS_INVALID,
                             "--verify checks only writes that assign values and bind the whole "
                             "key: no counters, additions, conditions, deletions or BEGIN BATCH");
        }
        columns[count] = column;
        markers[count] = (size_t)marker;
        count += marker >= 0;
    }
    if (count == table->key_count) {
        columns[count] = 0;
        markers[count++] = markers[0];
    }

    struct buffer text = {0};
    table_append_lookup(&text, table, columns, count);
    target->check_text = statements_keep(&planner->mix->statements, &text);
    target->check_markers = markers;
    target->key_count = table->key_count;
    target->cell_count = count - table->key_count;
    return target->check_text.data == NULL ? error_no_memory(error) : STATUS_OK;
}

static enum status add_statement(struct planner *planner, struct bytes text, uint32_t weight,
                                 struct error *error) {
    struct table_mix *mix = planner->mix;
    size_t index = mix->statements.count++;
    struct mix_statement *statement = &mix->items[index];
    struct bench_statement *target = &mix->statements.items[index];
    struct rewritten_request request = {0};
    enum status status = rewrite_request(planner->renaming, text, &request, error);

    *statement = (struct mix_statement){
        .shown = arena_copy(planner->arena, text), .kind = request.kind, .weight = weight};
    target->text = statements_keep(&mix->statements, &request.text);
    struct client_statement *prepared = NULL;
    if (status == STATUS_OK) {
        status = target->text.data == NULL || statement->shown == NULL
                     ? error_no_memory(error)
                     : cluster_prepare(planner->cluster, (const char *)target->text.data, &prepared,
                                       error);
    }
    if (status == STATUS_OK) {
        status = plan_markers(planner, prepared, &request.lower_bounds, statement, error);
    }
    if (status == STATUS_OK && mix->options.verifies && weight > 0 &&
        request.kind != REQUEST_READ) {
        status = plan_check(planner, statement, target, error);
    }
    buffer_free(&request.lower_bounds);

    *(request.kind == REQUEST_READ ? &mix->read_weight : &mix->write_weight) += weight;
    mix->adds_rows |= weight > 0 && (request.kind == REQUEST_PUT || request.kind == REQUEST_CHANGE);
    return status == STATUS_OK ? status : error_wrap(error, status, "%s", text_excerpt(text).text);
}

static enum status add_given(struct planner *planner, const char *text, struct error *error) {
    char *end = NULL;
    unsigned long weight = strtoul(text, &end, 10);
    bool has_weight = end != text;
    end += strspn(end, " ");
    if (has_weight && (*end != ':' || weight == 0 || weight > MOST_WEIGHT)) {
        return error_set(error, STATUS_INVALID,
                         "a weight is a number from 1 to %d and a colon, as in '9: INSERT ...'",
                         MOST_WEIGHT);
    }
    return add_statement(planner, text_trim(bytes_of_text(has_weight ? end + 1 : text)),
                         has_weight ? (uint32_t)weight : 1, error);
}

/* They are written for the user's table, and take the same way as the user's own. */
static enum status add_usual(struct planner *planner, bool is_read, int64_t weight,
                             struct error *error) {
    struct table_definition table = *planner->mix->rows->table;
    table.name = *planner->renaming.original;
    struct buffer columns = {0};
    for (size_t i = 0; i < table.columns.count; i++) {
        buffer_append(&columns, &i, sizeof(i));
    }

    struct buffer text = {0};
    if (is_read) {
        buffer_append_format(&text, "SELECT * FROM %s", table_name_text(&table.name).text);
        table_append_condition(&text, &table, table.partition_count);
        buffer_append_format(&text, " LIMIT %d", USUAL_LIMIT);
    } else {
        (table.has_counters ? table_append_addition : table_append_insert)(
            &text, &table, BUFFER_ITEMS(&columns, size_t), BUFFER_COUNT(&columns, size_t));
    }

    enum status status = text.failed || columns.failed
                             ? error_no_memory(error)
                             : add_statement(planner, buffer_bytes(&text), (uint32_t)weight, error);
    buffer_free(&columns);
    buffer_free(&text);
    return status;
}

enum status table_mix_plan(struct table_mix *mix, struct made_rows *rows, struct cluster *cluster,
                           struct renaming renaming, const struct mix_options *options,
                           struct error *error) {
    assert(options->statements.count <= MIX_MOST_STATEMENTS);
    struct planner planner = {mix, cluster, renaming, &mix->statements.arena};
    mix->rows = rows;
    mix->options = *options;
    mix->statements.items = arena_allocate_zeroed(planner.arena, MIX_MOST_STATEMENTS + 1,
                                                  sizeof(struct bench_statement));
    enum status status = mix->statements.items == NULL ? error_no_memory(error) : STATUS_OK;

    for (size_t i = 0; i < options->statements.count && status == STATUS_OK; i++) {
        status = add_given(&planner, options->statements.items[i], error);
    }
    if (status == STATUS_OK && options->read_percent > 0) {
        status = add_usual(&planner, true, options->read_percent, error);
    }
    int64_t weight = options->statements.count > 0 ? 0 : 100 - options->read_percent;
    return status == STATUS_OK ? add_usual(&planner, false, weight, error) : status;
}
