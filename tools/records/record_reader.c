#include "tools/records/json_walk.h"
#include "tools/records/reader_state.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistr.h>

static const char too_long[] = "it is longer than 4 MiB";

struct record_reader *record_reader_create(struct record_options options,
                                           struct record_listener listener) {
    assert(options.pattern_count <= MOST_PATTERNS);
    struct record_reader *reader = calloc(1, sizeof(*reader));
    if (reader != NULL) {
        reader->options = options;
        reader->listener = listener;
        reader->line = 1;
    }
    return reader;
}

void record_reader_free(struct record_reader *reader) {
    if (reader == NULL) {
        return;
    }

    for (size_t i = 0; i < MOST_PATTERNS; i++) {
        pattern_free(reader->patterns[i]);
    }
    csv_record_free(&reader->row);
    buffer_free(&reader->pending);
    free(reader);
}

struct record_progress record_reader_progress(const struct record_reader *reader) {
    return (struct record_progress){reader->format, reader->line, reader->skipped_lines,
                                    reader->first_title.text};
}

/* Moves past bytes that hold no line ending. */
static void pass_text(struct record_reader *reader, size_t length) {
    reader->rest = text_after(reader->rest, length);
    reader->column += length;
    reader->is_after_return &= length == 0;
}

static void pass_line_ending(struct record_reader *reader) {
    uint8_t byte = reader->rest.data[0];
    reader->line += byte == '\r' || !reader->is_after_return;
    reader->rest = text_after(reader->rest, 1);
    reader->column = 0;
    reader->is_after_return = byte == '\r';
    reader->is_skipping = false;
}

/* Moves past any bytes. */
static void pass(struct record_reader *reader, size_t length) {
    while (length > 0) {
        size_t text_length = reader_line_length((struct bytes){reader->rest.data, length});
        pass_text(reader, text_length);
        length -= text_length;
        if (length > 0) {
            pass_line_ending(reader);
            length--;
        }
    }
}

static void report(const struct record_reader *reader, struct bytes text, const char *reason) {
    reader->listener.on_bad_line(reader->listener.context, reader->line, text, reason);
}

static enum status deliver(struct record_reader *reader, struct file_record record, bool *is_bad,
                           struct error *error) {
    record.format = reader->format;
    record.line = reader->line;
    *is_bad = false;
    enum status status =
        reader->listener.on_record(reader->listener.context, &record, is_bad, error);

    if (status == STATUS_OK && *is_bad) {
        bool is_utf8 = u8_check(record.text.data, record.text.length) == NULL;
        report(reader, record.text,
               is_utf8 ? error->message
                       : "the text is not UTF-8; name its encoding, as in --encoding windows-1252");
    }
    return status;
}

/* All that the next record may take, and a byte more. */
static struct bytes within_limit(const struct record_reader *reader) {
    return (struct bytes){reader->rest.data, MIN(reader->rest.length, RECORD_MAX_BYTES + 1)};
}

static bool may_grow(const struct record_reader *reader) {
    return !reader->is_last && reader->rest.length <= RECORD_MAX_BYTES;
}

static enum status take_csv(struct record_reader *reader, struct bytes line, struct error *error) {
    struct csv_record *row = &reader->row;
    struct bytes text = within_limit(reader);
    enum csv_outcome outcome = csv_split(text, reader->delimiter, row);
    if (row->text.failed || row->ends.failed) {
        return error_no_memory(error);
    }

    bool is_open =
        outcome == CSV_OPEN_QUOTE || (outcome == CSV_WHOLE && row->length == text.length);
    if (is_open && may_grow(reader)) {
        return STATUS_WOULD_BLOCK;
    }
    if (outcome != CSV_WHOLE || row->length > RECORD_MAX_BYTES) {
        report(reader, line, "a quoted field is not closed, or a quote in it is not doubled");
        pass_text(reader, line.length);
        return STATUS_OK;
    }

    /* Spreadsheets leave rows of bare delimiters. */
    bool is_bad = false;
    enum status status = STATUS_OK;
    text.length = row->length;
    bool has_text = text_trim(buffer_bytes(&row->text)).length > 0 ||
                    (reader->options.gives_quoted_blanks && text_contains(text, "\""));
    if (has_text && !reader->listener.adopt_header(reader->listener.context, row)) {
        status = deliver(reader, (struct file_record){.text = text, .row = row}, &is_bad, error);
    }

    pass_text(reader, line.length);
    pass(reader, is_bad ? 0 : text.length - line.length);
    return status;
}

static enum status take_text(struct record_reader *reader, struct bytes line, struct error *error) {
    enum status status = pattern_match(reader->pattern, line, error);
    if (status != STATUS_OK) {
        if (status == STATUS_INVALID) {
            report(reader, line, error->message);
        }
        reader->skipped_lines += status == STATUS_NOT_FOUND;
        pass_text(reader, line.length);
        return STATUS_OK;
    }

    const uint8_t *start = pattern_group(reader->pattern, reader->options.value_group).data;
    start = start != NULL ? start : pattern_match_end(reader->pattern);
    struct bytes value =
        text_skip_spaces(text_after(within_limit(reader), (size_t)(start - line.data)));
    size_t length = 0;
    enum json_extent extent = json_walk_measure(value, &length);
    if (extent == JSON_EXTENT_OPEN && may_grow(reader)) {
        return STATUS_WOULD_BLOCK;
    }

    /* A broken value is given as far as it goes, so that the listener's parser names the fault. */
    value.length = extent == JSON_EXTENT_WHOLE
                       ? length
                       : length + reader_line_length(text_after(value, length));
    size_t total = MAX((size_t)(value.data - line.data) + value.length, line.length);
    struct file_record record = {
        .text = {line.data, total}, .match = reader->pattern, .value = value};
    bool is_bad = false;
    status = deliver(reader, record, &is_bad, error);

    pass_text(reader, line.length);
    pass(reader, extent == JSON_EXTENT_WHOLE ? total - line.length : 0);
    reader->is_skipping = true;
    return status;
}

/* Takes one object of a stream, or one byte of what stands between two. */
static enum status step_in_stream(struct record_reader *reader, struct error *error) {
    uint8_t byte = reader->rest.data[0];
    if (reader->is_lost && (byte != '{' || reader->column > reader->lost_column)) {
        reader->is_skipping = !text_is_space(byte) && byte != ',';
        pass_text(reader, 1);
        return STATUS_OK;
    }
    if (text_is_space(byte) || byte == ',' || byte == '\x1a' ||
        byte == (reader->is_in_array ? ']' : '[')) {
        reader->is_in_array ^= byte == '[' || byte == ']';
        pass_text(reader, 1);
        return STATUS_OK;
    }

    struct bytes text = within_limit(reader);
    enum json_extent extent = json_walk_measure(text, &text.length);
    if (extent == JSON_EXTENT_OPEN && may_grow(reader)) {
        return STATUS_WOULD_BLOCK;
    }

    reader->is_lost = reader->is_skipping = extent != JSON_EXTENT_WHOLE;
    reader->lost_column = reader->column;
    if (reader->is_lost) {
        report(reader, text,
               text.length > RECORD_MAX_BYTES
                   ? too_long
                   : "broken JSON; all is left out up to the next line that starts an object");
        return STATUS_OK;
    }

    bool is_bad = false;
    enum status status = deliver(reader, (struct file_record){.text = text}, &is_bad, error);
    pass(reader, text.length);
    return status;
}

static enum status take_line(struct record_reader *reader, struct bytes line, struct error *error) {
    struct bytes trimmed = text_trim(line);
    enum status status = STATUS_OK;
    bool is_blank = trimmed.length == 0 || text_is(trimmed, "\x1a"); /* DOS's end mark. */
    if (is_blank) {
        pass_text(reader, line.length);
        return STATUS_OK;
    }
    if (reader->format == RECORDS_CSV) {
        return take_csv(reader, line, error);
    }

    if (reader->format == RECORDS_UNKNOWN) {
        status = reader_detect_format(reader, line, error);
    }
    if (status != STATUS_OK || reader->format == RECORDS_JSON_STREAM) {
        return status;
    }
    if (reader->format == RECORDS_TEXT) {
        return take_text(reader, line, error);
    }

    if (reader->format == RECORDS_JSON_LINES) {
        bool is_bad = false;
        status = deliver(reader, (struct file_record){.text = trimmed}, &is_bad, error);
    }
    pass_text(reader, line.length);
    return status;
}

/* Moves on by a record or less. STATUS_WOULD_BLOCK if more text must come first. */
static enum status step(struct record_reader *reader, struct error *error) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    struct bytes rest = reader->rest;
    if (rest.data[0] == '\n' || rest.data[0] == '\r') {
        pass_line_ending(reader);
        return STATUS_OK;
    }
    if (reader->is_skipping) {
        pass_text(reader, reader_line_length(rest));
        return STATUS_OK;
    }
    if (rest.data[0] == (uint8_t)byte_order_mark[0] && rest.length < 3 && !reader->is_last) {
        return STATUS_WOULD_BLOCK;
    }
    if (text_starts_with(rest, byte_order_mark)) {
        reader->rest = text_after(rest, 3);
        return STATUS_OK;
    }

    enum status status =
        reader->format == RECORDS_UNKNOWN ? reader_detect_array(reader, error) : STATUS_OK;
    if (status != STATUS_OK || reader->format == RECORDS_JSON_STREAM) {
        return status == STATUS_OK ? step_in_stream(reader, error) : status;
    }

    struct bytes line = {rest.data, reader_line_length(rest)};
    if (line.length > RECORD_MAX_BYTES) {
        report(reader, (struct bytes){0}, too_long);
        reader->is_skipping = true;
        return STATUS_OK;
    }
    return line.length == rest.length && !reader->is_last ? STATUS_WOULD_BLOCK
                                                          : take_line(reader, line, error);
}

static enum status check_so_far(struct record_reader *reader, struct error *error) {
    if (reader->format == RECORDS_UNKNOWN && reader->has_binary_title &&
        (reader->is_last || reader->skipped_lines > MOST_TITLE_LINES)) {
        return error_set(error, STATUS_INVALID,
                         "it is not UTF-8 text; unpack an archive, save a workbook as CSV, or name "
                         "the encoding, as in --encoding UTF-16LE");
    }
    if (reader->is_last && reader->is_in_array && !reader->is_lost) {
        report(reader, (struct bytes){0}, "the array is not closed, so the file may be cut short");
    }
    return STATUS_OK;
}

enum status record_reader_feed(struct record_reader *reader, struct bytes text, bool is_last,
                               struct error *error) {
    buffer_append_bytes(&reader->pending, text);
    if (reader->pending.failed) {
        return error_no_memory(error);
    }

    reader->rest = buffer_bytes(&reader->pending);
    reader->is_last = is_last;
    enum status status = STATUS_OK;
    while (reader->rest.length > 0 && status == STATUS_OK) {
        status = step(reader, error);
    }
    if (status != STATUS_OK && status != STATUS_WOULD_BLOCK) {
        return status;
    }

    if (reader->rest.length > 0) {
        memmove(reader->pending.data, reader->rest.data, reader->rest.length);
    }
    reader->pending.length = reader->rest.length;
    return check_so_far(reader, error);
}
