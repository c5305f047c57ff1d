#include "tools/ocpp/log_reader.h"

#include "tools/common/text.h"

#include <stdlib.h>
#include <unistr.h>

enum {
    MOST_TITLE_LINES = 20
};

enum log_format {
    FORMAT_UNKNOWN,
    FORMAT_JSON_LINES,
    FORMAT_CSV,
};

struct log_reader {
    struct log_listener listener;
    struct record_parser parser;
    struct csv_record row;
    enum log_format format;
    uint8_t delimiter;

    struct buffer pending; /* From the start of a record that is not whole yet. */
    uint64_t line;         /* The number of its first line. */
    bool is_after_return;  /* A line feed that comes next ends no line of its own. */
    bool is_skipping;      /* The rest of an overlong line. */

    /* The lines that came before the format was known. */
    uint64_t title_lines[MOST_TITLE_LINES];
    size_t title_count;
    struct excerpt first_title;
    bool has_binary_title;
};

struct log_reader *log_reader_create(struct record_layout layout, struct log_listener listener) {
    struct log_reader *reader = calloc(1, sizeof(*reader));
    if (reader != NULL) {
        reader->listener = listener;
        reader->parser.layout = layout;
        reader->line = 1;
    }
    return reader;
}

void log_reader_free(struct log_reader *reader) {
    if (reader != NULL) {
        record_parser_free(&reader->parser);
        csv_record_free(&reader->row);
        buffer_free(&reader->pending);
        free(reader);
    }
}

static void report(const struct log_reader *reader, uint64_t line, const char *reason) {
    reader->listener.on_bad_line(reader->listener.context, line, reason);
}

static enum status refuse_format(const struct log_reader *reader, struct error *error) {
    const char *const *names = reader->parser.layout.names;
    if (reader->has_binary_title) {
        return error_set(error, STATUS_INVALID,
                         "it is not UTF-8 text; unpack an archive, save a workbook as CSV, or name "
                         "the encoding, as in --encoding UTF-16LE");
    }
    if (reader->first_title.text[0] == '[') {
        return error_set(error, STATUS_INVALID,
                         "it starts with a JSON array, but each line must be one object with "
                         "\"%s\", \"%s\" and \"%s\"",
                         names[FIELD_STATION], names[FIELD_TIME], names[FIELD_FRAME]);
    }
    return error_set(
        error, STATUS_INVALID,
        "it is neither JSON Lines nor CSV with the columns '%s', '%s' and '%s'; "
        "--station-column, --time-column and --frame-column name others. It starts: %s",
        names[FIELD_STATION], names[FIELD_TIME], names[FIELD_FRAME], reader->first_title.text);
}

/* Leaves the format unknown if the line is a title. */
static enum status detect_format(struct log_reader *reader, struct bytes line,
                                 struct error *error) {
    if (reader->first_title.text[0] == '[' && strlen(reader->first_title.text) == 1) {
        return refuse_format(reader, error);
    }

    bool is_binary = memchr(line.data, 0, line.length) != NULL;
    if (line.data[0] == '{' && !is_binary) {
        reader->format = FORMAT_JSON_LINES;
        for (size_t i = 0; i < reader->title_count; i++) {
            report(reader, reader->title_lines[i], "not a JSON object");
        }
        return STATUS_OK;
    }

    for (const char *delimiter = ",;\t|"; *delimiter != '\0'; delimiter++) {
        if (csv_split(line, *delimiter, &reader->row) == CSV_WHOLE &&
            record_adopt_header(&reader->parser, &reader->row)) {
            reader->format = FORMAT_CSV;
            reader->delimiter = *delimiter;
            return STATUS_OK;
        }
    }

    if (reader->title_count == MOST_TITLE_LINES) {
        return refuse_format(reader, error);
    }
    if (reader->title_count == 0) {
        reader->first_title = text_excerpt(line);
    }
    reader->has_binary_title |= is_binary;
    reader->title_lines[reader->title_count++] = reader->line;
    return STATUS_OK;
}

static enum status parse_record(struct log_reader *reader, struct bytes text,
                                struct message *message, struct error *error) {
    enum status status = reader->format == FORMAT_CSV
                             ? record_parse_csv(&reader->parser, &reader->row, message, error)
                             : record_parse_json(&reader->parser, text, message, error);
    if (status == STATUS_INVALID && u8_check(text.data, text.length) != NULL) {
        return error_set(error, status,
                         "the text is not UTF-8; name its encoding, as in --encoding windows-1252");
    }
    return status;
}

static enum status deliver(struct log_reader *reader, struct bytes text, bool *is_bad_out,
                           struct error *error) {
    struct message message = {.line = reader->line};
    enum status status = parse_record(reader, text, &message, error);
    *is_bad_out = status == STATUS_INVALID;
    if (*is_bad_out) {
        report(reader, reader->line, error->message);
        return STATUS_OK;
    }
    return status == STATUS_OK
               ? reader->listener.on_message(reader->listener.context, &message, error)
               : status;
}

static uint64_t count_line_endings(struct bytes text) {
    uint64_t count = 0;
    for (size_t i = 0; i < text.length; i++) {
        bool follows_return = i > 0 && text.data[i - 1] == '\r';
        count += text.data[i] == '\r' || (text.data[i] == '\n' && !follows_return);
    }
    return count;
}

/* `*length` is that of the first line, and becomes the record's, or SIZE_MAX to wait for more. */
static enum status take_csv(struct log_reader *reader, struct bytes rest, bool is_last,
                            size_t *length, struct error *error) {
    struct csv_record *row = &reader->row;
    rest.length = rest.length <= RECORD_MAX_BYTES ? rest.length : RECORD_MAX_BYTES + 1;
    bool is_overlong = rest.length > RECORD_MAX_BYTES;

    enum csv_outcome outcome = csv_split(rest, reader->delimiter, row);
    bool is_open =
        outcome == CSV_OPEN_QUOTE || (outcome == CSV_WHOLE && row->length == rest.length);
    if (row->text.failed || row->ends.failed) {
        return error_no_memory(error);
    }
    if (is_open && !is_last && !is_overlong) {
        *length = SIZE_MAX;
        return STATUS_OK;
    }
    if (outcome != CSV_WHOLE || (is_open && is_overlong)) {
        report(reader, reader->line,
               "a quoted field is not closed, or a quote in it is not doubled");
        return STATUS_OK;
    }

    /* Spreadsheets leave rows of bare delimiters, and joined files repeat their header. */
    bool is_bad = false;
    enum status status = STATUS_OK;
    rest.length = row->length;
    if (text_trim(buffer_bytes(&row->text)).length > 0 &&
        !record_adopt_header(&reader->parser, row)) {
        status = deliver(reader, rest, &is_bad, error);
    }
    if (!is_bad && rest.length > *length) {
        reader->line += count_line_endings(rest);
        *length = rest.length;
    }
    return status;
}

static enum status take_record(struct log_reader *reader, struct bytes rest, bool is_last,
                               size_t *length, struct error *error) {
    struct bytes line = text_trim((struct bytes){rest.data, *length});
    if (line.length == 0 || (line.length == 1 && line.data[0] == '\x1a')) { /* DOS's end mark. */
        return STATUS_OK;
    }
    if (reader->format == FORMAT_CSV) {
        return take_csv(reader, rest, is_last, length, error);
    }

    enum status status = STATUS_OK;
    if (reader->format == FORMAT_UNKNOWN) {
        status = detect_format(reader, line, error);
    }

    bool is_bad = false;
    return reader->format == FORMAT_JSON_LINES ? deliver(reader, line, &is_bad, error) : status;
}

static size_t line_length(struct bytes text) {
    size_t length = 0;
    while (length < text.length && text.data[length] != '\n' && text.data[length] != '\r') {
        length++;
    }
    return length;
}

/* Moves past one record and its line ending. STATUS_WOULD_BLOCK if it is not whole yet. */
static enum status step(struct log_reader *reader, struct bytes *rest, bool is_last,
                        struct error *error) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (reader->is_after_return) {
        reader->is_after_return = false;
        *rest = text_after(*rest, rest->data[0] == '\n');
        return STATUS_OK;
    }
    if (rest->length >= 3 && memcmp(rest->data, byte_order_mark, 3) == 0) {
        *rest = text_after(*rest, 3);
        return STATUS_OK;
    }

    size_t length = line_length(*rest);
    if (length > RECORD_MAX_BYTES && !reader->is_skipping) {
        report(reader, reader->line, "it is longer than 4 MiB");
        reader->is_skipping = true;
    }
    if (!reader->is_skipping) {
        if (length == rest->length && !is_last) {
            return STATUS_WOULD_BLOCK;
        }
        enum status status = take_record(reader, *rest, is_last, &length, error);
        if (status != STATUS_OK || length == SIZE_MAX) {
            return status == STATUS_OK ? STATUS_WOULD_BLOCK : status;
        }
    }

    *rest = text_after(*rest, length);
    if (rest->length > 0) {
        reader->is_after_return = rest->data[0] == '\r';
        reader->is_skipping = false;
        reader->line++;
        *rest = text_after(*rest, 1);
    }
    return STATUS_OK;
}

enum status log_reader_feed(struct log_reader *reader, struct bytes text, bool is_last,
                            struct error *error) {
    buffer_append_bytes(&reader->pending, text);
    if (reader->pending.failed) {
        return error_no_memory(error);
    }

    struct bytes rest = buffer_bytes(&reader->pending);
    enum status status = STATUS_OK;
    while (rest.length > 0 && status == STATUS_OK) {
        status = step(reader, &rest, is_last, error);
    }
    if (status != STATUS_OK && status != STATUS_WOULD_BLOCK) {
        return status;
    }

    if (rest.length > 0) {
        memmove(reader->pending.data, rest.data, rest.length);
    }
    reader->pending.length = rest.length;

    bool has_no_format = reader->format == FORMAT_UNKNOWN && reader->title_count > 0;
    return is_last && has_no_format ? refuse_format(reader, error) : STATUS_OK;
}
