/* Finds the format of a file from its first lines. */
#include "tools/records/json_walk.h"
#include "tools/records/reader_state.h"

/* Sets the reader's pattern, if one matches. */
static enum status try_patterns(struct record_reader *reader, struct bytes line,
                                struct error *error) {
    for (size_t i = 0; i < reader->options.pattern_count && reader->pattern == NULL; i++) {
        enum status status = STATUS_OK;
        if (reader->patterns[i] == NULL) {
            status = pattern_compile(reader->options.patterns[i], &reader->patterns[i], error);
        }
        if (status != STATUS_OK) {
            return status;
        }
        if (pattern_match(reader->patterns[i], line, error) == STATUS_OK) {
            reader->pattern = reader->patterns[i];
            reader->format = RECORDS_TEXT;
        }
    }
    return STATUS_OK;
}

/* The tail of a text log may start inside a value, on a line that looks like the start of JSON. */
static enum status try_patterns_ahead(struct record_reader *reader, struct error *error) {
    enum status status = STATUS_OK;
    struct bytes ahead = reader->rest;
    while (ahead.length > 0 && reader->pattern == NULL && status == STATUS_OK) {
        struct bytes line = {ahead.data, reader_line_length(ahead)};
        status = line.length > RECORD_MAX_BYTES ? STATUS_OK : try_patterns(reader, line, error);
        ahead = text_skip_spaces(text_after(ahead, line.length));
    }
    return status;
}

static void settle_on_json(struct record_reader *reader, enum record_format format) {
    reader->format = format;
    for (size_t i = 0; i < reader->skipped_lines; i++) {
        reader->listener.on_bad_line(reader->listener.context, reader->title_lines[i],
                                     (struct bytes){0}, "not a JSON object");
    }
    reader->skipped_lines = 0;
}

static bool may_be_table_or_json(const struct record_reader *reader) {
    return !reader->options.is_text_log && reader->skipped_lines <= MOST_TITLE_LINES;
}

enum status reader_detect_array(struct record_reader *reader, struct error *error) {
    struct bytes ahead = reader->rest;
    if (!may_be_table_or_json(reader) || ahead.data[0] != '[') {
        return STATUS_OK;
    }

    ahead = text_skip_spaces(text_after(ahead, 1));
    if (ahead.length == 0) {
        bool may_wait = !reader->is_last && reader->rest.length <= RECORD_MAX_BYTES;
        return may_wait ? STATUS_WOULD_BLOCK : STATUS_OK;
    }
    if (ahead.data[0] != '{' && (ahead.data[0] != ']' || reader->skipped_lines > 0)) {
        return STATUS_OK;
    }

    enum status status = reader->skipped_lines > 0 ? try_patterns_ahead(reader, error) : STATUS_OK;
    if (reader->format == RECORDS_UNKNOWN) {
        settle_on_json(reader, RECORDS_JSON_STREAM);
    }
    return status;
}

static enum status detect_objects(struct record_reader *reader, struct bytes line,
                                  struct error *error) {
    size_t length = 0;
    bool is_plain = reader->skipped_lines == 0 && !text_starts_with(line, "{}") &&
                    json_walk_measure(line, &length) == JSON_EXTENT_WHOLE && length == line.length;
    enum status status = is_plain ? STATUS_OK : try_patterns_ahead(reader, error);
    if (reader->format == RECORDS_UNKNOWN) {
        settle_on_json(reader, line.length == 1 ? RECORDS_JSON_STREAM : RECORDS_JSON_LINES);
    }
    return status;
}

static bool detect_header(struct record_reader *reader, struct bytes line) {
    for (const char *delimiter = ",;\t|"; *delimiter != '\0'; delimiter++) {
        if (csv_split(line, *delimiter, &reader->row) == CSV_WHOLE &&
            reader->listener.adopt_header(reader->listener.context, &reader->row)) {
            reader->format = RECORDS_CSV;
            reader->delimiter = *delimiter;
            reader->skipped_lines = 0;
            return true;
        }
    }
    return false;
}

enum status reader_detect_format(struct record_reader *reader, struct bytes line,
                                 struct error *error) {
    struct bytes trimmed = text_trim(line);
    bool is_binary = memchr(line.data, 0, line.length) != NULL;
    if (may_be_table_or_json(reader) && trimmed.data[0] == '{' && !is_binary) {
        return detect_objects(reader, trimmed, error);
    }
    if (may_be_table_or_json(reader) && detect_header(reader, line)) {
        return STATUS_OK;
    }

    enum status status = try_patterns(reader, line, error);
    if (status != STATUS_OK || reader->format != RECORDS_UNKNOWN) {
        return status;
    }

    if (reader->skipped_lines == 0) {
        reader->first_title = text_excerpt(trimmed);
    }
    if (reader->skipped_lines < MOST_TITLE_LINES) {
        reader->title_lines[reader->skipped_lines] = reader->line;
        reader->has_binary_title |= is_binary;
    }
    reader->skipped_lines++;
    return STATUS_OK;
}
