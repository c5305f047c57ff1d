/*
 * The input is a byte of flags and a user's file. It is loaded into a table of every kind of type,
 * and surveyed as for a new one. Each value must be valid, and come back from CSV and from JSON.
 */
#include "tools/fields/field_json.h"
#include "tools/fields/field_write.h"
#include "tools/load/row_maker.h"
#include "tools/load/type_guess.h"
#include "tools/query/row_chart.h"
#include "tools/records/csv.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define PARTS(...)                                                                                 \
    .parameters = (const struct type *const[]){__VA_ARGS__},                                       \
    .parameter_count = ARRAY_LENGTH(((const struct type *const[]){__VA_ARGS__}))

static const struct type list = {TYPE_LIST, PARTS(TYPE_SCALAR(TYPE_TEXT))};
static const struct type set = {TYPE_SET, PARTS(TYPE_SCALAR(TYPE_DECIMAL))};
static const struct type tuple = {TYPE_TUPLE, PARTS(TYPE_SCALAR(TYPE_INT), &list)};
static const struct type map = {TYPE_MAP, PARTS(&tuple, TYPE_SCALAR(TYPE_TIMESTAMP))};
static const struct type vector = {TYPE_VECTOR, PARTS(TYPE_SCALAR(TYPE_FLOAT)), .dimension = 2};
static const struct type user = {TYPE_USER, PARTS(TYPE_SCALAR(TYPE_BLOB), &set), .name = "u",
                                 .field_names = (const char *const[]){"a", "b"}};

/* Each is named for its type. */
static struct table_definition make_table(struct typed_column *columns) {
    static const struct type *const composites[] = {&list, &set, &tuple, &map, &vector, &user};
    size_t count = 0;
    for (unsigned kind = 0; kind < TYPE_SCALAR_END; kind++) {
        if (type_kind_name(kind) != NULL) {
            columns[count++] = (struct typed_column){type_kind_name(kind), TYPE_SCALAR(kind)};
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(composites); i++) {
        const char *name = type_kind_name(composites[i]->kind);
        columns[count++] = (struct typed_column){name != NULL ? name : "user", composites[i]};
    }
    return (struct table_definition){.columns = {columns, count}};
}

static void check_field(const struct type *type, struct field field, struct bytes value) {
    static const struct field_rules rules = {.mark_by_point = DECIMAL_POINT};
    struct buffer again = {0};
    struct error error;
    assert(!field_is_null(&rules, type, field));
    assert(field_read(&rules, &(struct field_state){0}, type, field, &again, &error) == STATUS_OK);

    /* Given as its bytes, a set may be out of order, as none from a server is. */
    struct arena arena = {0};
    struct bytes sorted = value;
    assert(value_normalize(type, &sorted, &arena, &error) == STATUS_OK);
    assert(bytes_equal(buffer_bytes(&again), value) || !bytes_equal(sorted, value));
    arena_free(&arena);
    buffer_free(&again);
}

static void check_value(const struct type *type, struct wire_value value) {
    struct bytes bytes = wire_value_bytes(value);
    struct buffer text = {0};
    struct csv_record row = {0};
    struct error error;
    assert(value_validate(type, bytes, &error) == STATUS_OK);

    field_append_csv(&text, type, value, false);
    assert(csv_split(buffer_bytes(&text), ',', &row) == CSV_WHOLE && csv_field_count(&row) == 1);
    check_field(
        type,
        (struct field){csv_is_quoted(&row, 0) ? FIELD_QUOTED : FIELD_BARE, csv_field(&row, 0)},
        bytes);
    csv_record_free(&row);

    struct arena arena = {0};
    struct field field;
    buffer_clear(&text);
    field_append_json(&text, type, value);
    struct bytes rest = buffer_bytes(&text);
    assert(field_take_json(&rest, &arena, &field, &error) == STATUS_OK && rest.length == 0);
    check_field(type, field, bytes);
    arena_free(&arena);
    buffer_free(&text);
}

struct reading {
    struct input input;
    struct row_maker maker;
    struct type_guess guess;
    struct row_chart *chart;
};

static enum status take_line(void *context, const struct input_line *line, struct error *error) {
    struct reading *reading = context;
    for (size_t i = 0; i < input_name_count(&reading->input); i++) {
        type_guess_add(&reading->guess, &reading->input.rules, line->fields[i]);
    }
    if (row_maker_convert(&reading->maker, &reading->input, line, error) != STATUS_OK) {
        return STATUS_OK;
    }

    struct typed_columns columns = reading->maker.table->columns;
    for (size_t i = 0; i < columns.count; i++) {
        if (reading->maker.values[i].length >= 0) {
            check_value(columns.items[i].type, reading->maker.values[i]);
        }
    }
    row_chart_add(reading->chart, reading->maker.values, error);
    return STATUS_OK;
}

static struct input_options options_of(uint8_t flags) {
    static const char *const maps[] = {"t=timestamp", "t=date", "x="};
    static const char *const formats[] = {"epoch-s", "epoch-ns", "%d.%m.%Y %H:%M:%S.%f"};
    struct input_options options = {.maps = {maps, ARRAY_LENGTH(maps)}};
    options.rules.has_zone = flags & 1;
    options.rules.mark_by_comma = options.rules.mark_by_point = (flags >> 1) % 3;
    if (flags >> 6 > 0) {
        field_rules_set_time_format(&options.rules, formats[(flags >> 6) - 1]);
    } else if (flags & 32) {
        field_rules_set_time_format(&options.rules, "excel");
    }
    return options;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    if (length < 2) {
        return 0;
    }

    char path[64];
    int file = memfd_create("input", MFD_CLOEXEC);
    assert(write(file, data + 1, length - 1) == (ssize_t)length - 1);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", file);

    struct typed_column columns[32];
    struct table_definition table = make_table(columns);
    struct input_options options = options_of(data[0]);
    struct reading reading = {0};
    struct error error;
    assert(row_maker_start(&reading.maker, &table, false, &error) == STATUS_OK);
    assert(row_chart_start(table.columns, (const char *const[]){"text", NULL}, &reading.chart,
                           &error) == STATUS_OK);
    if (input_open(path, &options, reading.maker.wishes, 1 << 16, &reading.input, &error) ==
        STATUS_OK) {
        row_maker_check_names(&reading.maker, &reading.input, &error);
        input_read(&reading.input,
                   (struct input_listener){.on_line = take_line, .context = &reading}, &error);
    }

    enum type_kind kind = TYPE_TEXT;
    struct buffer svg = {0};
    type_guess_decide(&reading.guess, &options.rules, "time", GUESS_IN_CLUSTERING_KEY, &kind,
                      &error);
    row_chart_append_svg(reading.chart, &svg, &error);
    buffer_free(&svg);
    buffer_free(&reading.guess.scratch);
    row_chart_free(reading.chart);
    input_close(&reading.input);
    row_maker_free(&reading.maker);
    close(file);
    return 0;
}
