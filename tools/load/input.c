#include "tools/load/input.h"

#include "tools/common/text.h"
#include "tools/fields/field_json.h"
#include "tools/fields/field_number.h"
#include "tools/load/names.h"
#include "tools/records/json_walk.h"
#include "tools/records/record_reader.h"
#include "types/identifier.h"

enum {
    MOST_LINES_BEFORE_HEADER = 100,
    PATIENCE_MILLISECONDS = 200, /* A pipe that is silent for so long is a live one. */
};

/* One reading of the text, from its beginning. */
struct scan {
    struct input *input;
    struct input_listener listener;
    struct record_reader *reader;
    bool has_failed; /* For want of memory. */

    struct buffer fields;
    size_t set_count;
    size_t row_width;    /* The header's number of fields, */
    size_t needed_width; /* and without the empty ones at its end. */
    bool is_header_quoted;

    size_t next_name;     /* JSON lines mostly keep their order. */
    struct arena strings; /* Of one JSON line. */

    /* The row that came closest to being the header. */
    size_t best_score;
    struct excerpt best_row;
    const char *best_lacks;
};

/* Names */

static const char *keep(struct scan *scan, struct bytes text) {
    const char *copy = arena_copy(&scan->input->arena, text);
    scan->has_failed |= copy == NULL;
    return copy == NULL ? "" : copy;
}

static void add_name(struct scan *scan, struct input_name name, struct field field) {
    buffer_append(&scan->input->names, &name, sizeof(name));
    buffer_append(&scan->fields, &field, sizeof(field));
    scan->has_failed |= scan->input->names.failed || scan->fields.failed;
    scan->input->names_version++;
}

static void start_names(struct scan *scan) {
    const struct text_list *sets = &scan->input->options->sets;
    arena_reset(&scan->input->arena);
    buffer_clear(&scan->input->names);
    buffer_clear(&scan->fields);
    scan->set_count = sets->count;

    for (size_t i = 0; i < sets->count; i++) {
        struct bytes whole = bytes_of_text(sets->items[i]);
        struct bytes column = {whole.data, strcspn(sets->items[i], "=")};
        add_name(scan, (struct input_name){NULL, keep(scan, text_trim(column)), 0, true},
                 (struct field){FIELD_STRING, text_after(whole, column.length + 1)});
    }
}

/* A header may be mapped to several columns, such as a time and its day. */
static void add_header(struct scan *scan, struct bytes text, size_t position) {
    const struct text_list *maps = &scan->input->options->maps;
    const char *header = keep(scan, text);
    size_t count_before = input_name_count(scan->input);

    for (size_t i = 0; i < maps->count; i++) {
        const char *column = strrchr(maps->items[i], '=') + 1;
        struct bytes wanted = {(const uint8_t *)maps->items[i], column - 1 - maps->items[i]};
        if (names_match(text_trim(wanted), text)) {
            const char *target = keep(scan, text_trim(bytes_of_text(column)));
            add_name(scan, (struct input_name){header, target, position, true}, (struct field){0});
        }
    }
    if (input_name_count(scan->input) == count_before) {
        add_name(scan, (struct input_name){header, header, position, false}, (struct field){0});
    }
}

static bool gives(const struct input *input, size_t first, const char *column) {
    for (size_t i = first; i < input_name_count(input); i++) {
        if (names_match_texts(input_name_at(input, i)->target, column)) {
            return true;
        }
    }
    return false;
}

/* CSV */

static struct field field_of_row(const struct csv_record *row, size_t position) {
    struct bytes text = csv_field(row, position);
    if (csv_is_quoted(row, position)) {
        return (struct field){FIELD_QUOTED, text};
    }
    text = text_trim(text);
    return (struct field){text.length == 0 ? FIELD_NULL : FIELD_BARE, text};
}

static struct bytes header_of_row(const struct csv_record *row, size_t position) {
    return field_without_guard(text_trim(csv_field(row, position)));
}

static void take_header(struct scan *scan, const struct csv_record *row) {
    struct buffer *line = &scan->input->header_line;
    start_names(scan);
    buffer_clear(line);
    scan->row_width = csv_field_count(row);
    scan->is_header_quoted = csv_is_quoted(row, 0);

    for (size_t i = 0; i < scan->row_width; i++) {
        add_header(scan, header_of_row(row, i), i);
        scan->needed_width = header_of_row(row, i).length > 0 ? i + 1 : scan->needed_width;
        buffer_append(line, &row->delimiter, i > 0);
        if (csv_is_quoted(row, i)) {
            identifier_append_quoted(line, csv_field(row, i), '"');
        } else {
            buffer_append_bytes(line, csv_field(row, i));
        }
    }
    scan->input->delimiter = row->delimiter;
}

static bool fulfils_wishes(struct scan *scan) {
    const struct input *input = scan->input;
    const struct input_wishes *wishes = &input->wishes;
    size_t known_count = 0;
    for (size_t i = 0; i < wishes->known.count; i++) {
        known_count += gives(input, scan->set_count, wishes->known.items[i]);
    }

    const char *lacks = NULL;
    for (size_t i = wishes->needed.count; i > 0; i--) {
        lacks = gives(input, 0, wishes->needed.items[i - 1]) ? lacks : wishes->needed.items[i - 1];
    }

    size_t score = known_count * INPUT_MOST_NAMES + scan->row_width;
    if (score > scan->best_score) {
        scan->best_score = score;
        scan->best_row = text_excerpt(buffer_bytes(&input->header_line));
        scan->best_lacks = lacks;
    }
    return lacks == NULL && (wishes->known.count == 0 ? scan->row_width > 1 : known_count > 0);
}

static bool is_a_header(const struct scan *scan, struct bytes text) {
    for (size_t i = scan->set_count; i < input_name_count(scan->input); i++) {
        const char *header = input_name_at(scan->input, i)->header;
        if (text.length == 0 ? header[0] == '\0'
                             : (uint8_t)header[0] == text.data[0] && text_is(text, header)) {
            return true;
        }
    }
    return false;
}

/* Joined files repeat the header, perhaps in another order. Quotes tell a text that looks alike. */
static bool repeats_header(const struct scan *scan, const struct csv_record *row) {
    bool is_alike = csv_field_count(row) == scan->row_width;
    bool has_text = false;
    for (size_t i = 0; i < scan->row_width && is_alike; i++) {
        is_alike = is_a_header(scan, header_of_row(row, i));
        has_text |= header_of_row(row, i).length > 0;
    }
    return is_alike && has_text && csv_is_quoted(row, 0) == scan->is_header_quoted;
}

static bool adopt_header(void *context, const struct csv_record *row) {
    struct scan *scan = context;
    if (csv_field_count(row) > INPUT_MOST_NAMES ||
        (scan->input->is_csv && !repeats_header(scan, row))) {
        return false;
    }

    take_header(scan, row);
    scan->input->is_csv = scan->input->is_csv || fulfils_wishes(scan);
    if (!scan->input->is_csv) {
        start_names(scan);
    }
    return scan->input->is_csv;
}

static enum status split_row(struct scan *scan, const struct csv_record *row, struct error *error) {
    size_t width = csv_field_count(row);
    while (width > scan->row_width && text_trim(csv_field(row, width - 1)).length == 0) {
        width--;
    }
    if (width < scan->needed_width || width > scan->row_width) {
        return error_set(error, STATUS_INVALID, "it has %zu field%s, and the header has %zu", width,
                         width == 1 ? "" : "s", scan->row_width);
    }

    struct field *fields = BUFFER_ITEMS(&scan->fields, struct field);
    for (size_t i = scan->set_count; i < input_name_count(scan->input); i++) {
        fields[i] = field_of_row(row, input_name_at(scan->input, i)->position);
    }
    return STATUS_OK;
}

/* JSON */

static bool has_header(const struct scan *scan, size_t index, struct bytes key) {
    return index >= scan->set_count && index < input_name_count(scan->input) &&
           text_is(key, input_name_at(scan->input, index)->header);
}

static enum status take_member(void *context, struct bytes key, struct bytes *rest,
                               struct error *error) {
    struct scan *scan = context;
    struct field field;
    enum status status = field_take_json(rest, &scan->strings, &field, error);
    if (status != STATUS_OK) {
        return status;
    }

    size_t count = input_name_count(scan->input);
    size_t index = has_header(scan, scan->next_name, key) ? scan->next_name : scan->set_count;
    while (index < count && !has_header(scan, index, key)) {
        index++;
    }
    if (index == count && count >= INPUT_MOST_NAMES) {
        return error_set(error, STATUS_INVALID, "the file has more than %d different keys",
                         INPUT_MOST_NAMES);
    }
    if (index == count && memchr(key.data, 0, key.length) == NULL) {
        add_header(scan, key, 0);
    }

    for (; !scan->has_failed && has_header(scan, index, key); index++) {
        BUFFER_ITEMS(&scan->fields, struct field)[index] = field;
    }
    scan->next_name = index;
    return STATUS_OK;
}

static enum status split_object(struct scan *scan, struct bytes text, struct error *error) {
    arena_reset(&scan->strings);
    scan->next_name = scan->set_count;
    for (size_t i = scan->set_count; i < input_name_count(scan->input); i++) {
        BUFFER_ITEMS(&scan->fields, struct field)[i] = (struct field){0};
    }

    enum status status = json_walk_object(&text, take_member, scan, error);
    json_walk_skip(&text, ',');
    return status == STATUS_OK && text_trim(text).length > 0
               ? json_walk_refuse(text, "the end of the line", error)
               : status;
}

/* Reading */

static uint64_t number_in_file(const struct scan *scan, uint64_t line) {
    return line - (scan->input->options->header != NULL);
}

static enum status take_record(void *context, const struct file_record *record, bool *is_bad,
                               struct error *error) {
    struct scan *scan = context;
    enum status status = scan->has_failed      ? STATUS_NO_MEMORY
                         : record->row != NULL ? split_row(scan, record->row, error)
                                               : split_object(scan, record->text, error);
    if (scan->has_failed || status == STATUS_NO_MEMORY) {
        return error_no_memory(error);
    }
    if (status != STATUS_OK) {
        *is_bad = record->row == NULL || text_trim(buffer_bytes(&record->row->text)).length > 0;
        return STATUS_OK;
    }

    struct input_line line = {number_in_file(scan, record->line), record->text,
                              BUFFER_ITEMS(&scan->fields, struct field)};
    return scan->listener.on_line(scan->listener.context, &line, error);
}

static void take_bad_line(void *context, uint64_t line, struct bytes text, const char *reason) {
    const struct scan *scan = context;
    if (scan->listener.on_bad_line != NULL) {
        scan->listener.on_bad_line(scan->listener.context, number_in_file(scan, line), text,
                                   reason);
    }
}

static enum status read_rest(struct scan *scan, struct error *error) {
    struct text_file *file = &scan->input->file;
    enum status status = STATUS_OK;
    while (status == STATUS_OK && !file->has_ended) {
        if (scan->listener.between_pieces != NULL) {
            bool must_wait = !text_file_is_ready(file, PATIENCE_MILLISECONDS);
            status = scan->listener.between_pieces(scan->listener.context, must_wait, error);
        }

        struct bytes text = {0};
        status = status == STATUS_OK ? text_file_read(file, &text, error) : status;
        if (status == STATUS_OK) {
            status = record_reader_feed(scan->reader, text, file->has_ended, error);
        }
    }
    return status;
}

static enum status check_format(const struct scan *scan, struct error *error) {
    struct record_progress progress = record_reader_progress(scan->reader);
    if (progress.format != RECORDS_UNKNOWN || progress.skipped_lines == 0) {
        return STATUS_OK;
    }
    if (scan->best_lacks == NULL) {
        return error_set(error, STATUS_INVALID,
                         "no header names a column; --map renames headers, and --header gives one "
                         "to a file without. The likeliest is: %s",
                         scan->best_row.text);
    }
    return error_set(
        error, STATUS_INVALID,
        "no header names the key column %1$s; use --map 'Header=%1$s' or --set "
        "%1$s=VALUE, or --header for a file without one. The likeliest header is: %2$s",
        scan->best_lacks, scan->best_row.text);
}

static enum status scan_text(struct input *input, struct input_listener listener, bool reads_all,
                             struct error *error) {
    struct scan scan = {.input = input, .listener = listener};
    input->is_csv = false;
    start_names(&scan);
    scan.reader = record_reader_create(
        (struct record_options){.gives_quoted_blanks = true},
        (struct record_listener){adopt_header, take_record, take_bad_line, &scan});

    enum status status = scan.reader == NULL
                             ? error_no_memory(error)
                             : record_reader_feed(scan.reader, buffer_bytes(&input->start),
                                                  input->file.has_ended, error);
    if (status == STATUS_OK && reads_all) {
        buffer_free(&input->start);
        status = read_rest(&scan, error);
    }
    if (status == STATUS_OK &&
        (input->file.has_ended ||
         record_reader_progress(scan.reader).skipped_lines > MOST_LINES_BEFORE_HEADER)) {
        status = check_format(&scan, error);
    }

    record_reader_free(scan.reader);
    buffer_free(&scan.fields);
    arena_free(&scan.strings);
    return status == STATUS_CANCELLED ? STATUS_OK : status;
}

enum status input_look_over(struct input *input, struct input_listener listener,
                            struct error *error) {
    return scan_text(input, listener, false, error);
}

enum status input_read(struct input *input, struct input_listener listener, struct error *error) {
    return scan_text(input, listener, true, error);
}

/* Opening */

struct mark_survey {
    const struct input *input;
    unsigned seen; /* A bit for each decimal_mark. */
};

static enum status note_marks(void *context, const struct input_line *line, struct error *error) {
    (void)error;
    struct mark_survey *survey = context;
    for (size_t i = 0; i < input_name_count(survey->input); i++) {
        const struct input_name *name = input_name_at(survey->input, i);
        if (line->fields[i].kind != FIELD_JSON && name->header != NULL && name->target[0] != '\0') {
            survey->seen |= 1U << number_shows_mark(line->fields[i].text);
        }
    }
    return STATUS_OK;
}

/*
 * A number such as 21,5 or 0.25 tells what 1,234 means in the same file. Semicolons hint at decimal
 * commas. Between commas 1.234 is always a fraction, whatever a column of text may hold.
 */
static enum status learn_decimal_mark(struct input *input, struct error *error) {
    struct mark_survey survey = {input, 0};
    enum status status = input_look_over(
        input, (struct input_listener){.on_line = note_marks, .context = &survey}, error);

    bool has_points = survey.seen & 1U << DECIMAL_POINT;
    bool has_commas = survey.seen & 1U << DECIMAL_COMMA;
    enum decimal_mark shown = has_points == has_commas ? DECIMAL_UNKNOWN
                              : has_points             ? DECIMAL_POINT
                                                       : DECIMAL_COMMA;
    bool trusts_points =
        !input->is_csv || input->delimiter == ',' || (input->delimiter != ';' && !has_commas);
    if (input->rules.mark_by_comma == DECIMAL_UNKNOWN) {
        input->rules.mark_by_comma = shown;
        input->rules.mark_by_point = trusts_points ? DECIMAL_POINT : shown;
    }
    return status;
}

enum status input_open(const char *path, const struct input_options *options,
                       struct input_wishes wishes, size_t start_bytes, struct input *input,
                       struct error *error) {
    *input = (struct input){
        .name = strcmp(path, "-") == 0 ? "standard input" : path,
        .options = options,
        .wishes = wishes,
        .rules = options->rules,
    };
    if (options->header != NULL) {
        buffer_append_format(&input->start, "%s\n", options->header);
    }

    struct text_file *file = &input->file;
    enum status status = text_file_open(path, options->encoding, file, error);
    for (size_t line_ends = 0;
         status == STATUS_OK && !file->has_ended && input->start.length < start_bytes &&
         (line_ends < 2 || text_file_is_ready(file, 5 * PATIENCE_MILLISECONDS));) {
        struct bytes text;
        status = text_file_read(file, &text, error);
        buffer_append_bytes(&input->start, text);
        for (size_t i = 0; i < text.length && line_ends < 2; i++) {
            line_ends += text.data[i] == '\n';
        }
    }

    if (status == STATUS_OK) {
        status = input->start.failed ? error_no_memory(error) : learn_decimal_mark(input, error);
    }
    return status;
}

void input_close(struct input *input) {
    text_file_close(&input->file);
    buffer_free(&input->start);
    buffer_free(&input->names);
    buffer_free(&input->header_line);
    arena_free(&input->arena);
}
