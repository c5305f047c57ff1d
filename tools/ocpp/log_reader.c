#include "tools/ocpp/log_reader.h"

#include "tools/common/text.h"

#include <stdlib.h>

#define TIME                                                                                       \
    "(?<time>\\d{4}[-/]\\d\\d[-/]\\d\\d[T\\s]\\d\\d:\\d\\d:\\d\\d(?:[.,]\\d+)?"                    \
    "(?:Z|\\s?[+-]\\d\\d:?\\d\\d\\b)?)"

/* The first time on a line that is not JSON. The search never comes back to try a later one. */
#define LEAD "^(?!\\s*\\{)(?>(?:.*?" TIME ")?)"

static const char *const known_patterns[] = {
    /* SteVe. */
    LEAD ".*?\\[chargeBoxId=(?<station>.{1,255}?),\\s+sessionId=[^\\]]{0,255}\\]\\s+"
         "(?<direction>Received|Sending)(?:\\smessage)?:",

    /* mobilityhouse/ocpp, in Home Assistant's format, in Python's default one, or in any other. */
    LEAD "(?|.*?\\[ocpp\\]\\s(?<station>.{1,255}?)|.*?\\bocpp:(?<station>\\S{1,255}?)|"
         ".*?\\s(?<station>\\S{1,255})):\\s(?<direction>receive\\smessage|send)\\s(?=\\[)",

    /* EVerest, whose frame starts on the next line. */
    "^" TIME ":\\s+(?<direction>ChargePoint|ChargingStation|CentralSystem|CSMS)>\\w+.*",
};

struct log_reader {
    struct record_reader *records;
    struct record_parser parser;
    struct importer *importer;
    const char *source;
    uint64_t first_line;
    bool has_records; /* Good or bad. */
};

enum status log_layout_check(const struct record_layout *layout, struct error *error) {
    if (layout->pattern == NULL) {
        return STATUS_OK;
    }

    struct pattern *pattern = NULL;
    enum status status = pattern_compile(layout->pattern, &pattern, error);
    if (status == STATUS_OK && !pattern_has_group(pattern, record_field_names[FIELD_TIME])) {
        status = error_set(error, STATUS_INVALID, "it needs a group (?<time>...)");
    }
    if (status == STATUS_OK && layout->station == NULL &&
        !pattern_has_group(pattern, record_field_names[FIELD_STATION])) {
        status = error_set(error, STATUS_INVALID, "it needs a group (?<station>...), or --station");
    }
    pattern_free(pattern);
    return status;
}

static bool adopt_header(void *context, const struct csv_record *row) {
    struct log_reader *reader = context;
    return record_adopt_header(&reader->parser, row);
}

static enum status take_record(void *context, const struct file_record *record, bool *is_bad,
                               struct error *error) {
    struct log_reader *reader = context;
    reader->has_records = true;
    if (record->format == RECORDS_TEXT && reader->parser.layout.station == NULL &&
        !pattern_has_group(record->match, record_field_names[FIELD_STATION])) {
        return error_set(error, STATUS_INVALID,
                         "EVerest's log does not name its station; give a name with --station");
    }
    if (record->line < reader->first_line) {
        return STATUS_OK;
    }

    struct message message = {.source = reader->source, .line = record->line};
    enum status status = record_parse(&reader->parser, record, &message, error);
    *is_bad = status == STATUS_INVALID;
    if (status != STATUS_OK) {
        return *is_bad ? STATUS_OK : status;
    }
    return importer_add(reader->importer, &message, error);
}

static void note_bad_line(void *context, uint64_t line, struct bytes text, const char *reason) {
    (void)text;
    struct log_reader *reader = context;
    reader->has_records = true;
    if (line >= reader->first_line) {
        importer_note_bad_line(reader->importer, reader->source, line, reason);
    }
}

struct log_reader *log_reader_create(const struct record_layout *layout, const char *source,
                                     struct log_position start, struct importer *importer) {
    struct log_reader *reader = calloc(1, sizeof(*reader));
    if (reader == NULL) {
        return NULL;
    }
    *reader = (struct log_reader){
        .parser.layout = *layout, .importer = importer, .source = source, .first_line = start.line};
    reader->parser.layout.times.previous = start.previous_time;

    bool has_own = layout->pattern != NULL;
    struct record_options options = {
        .patterns = has_own ? &reader->parser.layout.pattern : known_patterns,
        .pattern_count = has_own ? 1 : ARRAY_LENGTH(known_patterns),
        .value_group = record_field_names[FIELD_FRAME],
        .is_text_log = has_own,
    };
    struct record_listener listener = {adopt_header, take_record, note_bad_line, reader};
    reader->records = record_reader_create(options, listener);
    if (reader->records == NULL) {
        free(reader);
        return NULL;
    }
    return reader;
}

void log_reader_free(struct log_reader *reader) {
    if (reader != NULL) {
        record_reader_free(reader->records);
        record_parser_free(&reader->parser);
        free(reader);
    }
}

enum status log_reader_feed(struct log_reader *reader, struct bytes text, bool is_last,
                            struct error *error) {
    return record_reader_feed(reader->records, text, is_last, error);
}

enum status log_reader_check_format(const struct log_reader *reader, struct error *error) {
    struct record_progress progress = record_reader_progress(reader->records);
    const struct record_layout *layout = &reader->parser.layout;
    const char *station = record_layout_name(layout, FIELD_STATION);
    const char *time = record_layout_name(layout, FIELD_TIME);
    const char *frame = record_layout_name(layout, FIELD_FRAME);
    const char *direction = layout->names[FIELD_DIRECTION];
    const char *start = progress.first_line;

    if (progress.format != RECORDS_UNKNOWN || progress.skipped_lines == 0) {
        return STATUS_OK;
    }
    if (layout->pattern != NULL) {
        return error_set(error, STATUS_INVALID,
                         "it has no frame: no line matches --pattern. It starts: %s", start);
    }
    if (start[0] == '[' && start[strspn(start, "[ 23456")] == ',') {
        return error_set(error, STATUS_INVALID,
                         "it starts with a frame as a bare JSON array, but each must be in an "
                         "object with \"%s\", \"%s\" and \"%s\"",
                         station, time, frame);
    }
    return error_set(error, STATUS_INVALID,
                     "it has no frame that can be read. It is not JSON, nor a log of SteVe, "
                     "mobilityhouse/ocpp or EVerest, nor CSV with the columns '%s', '%s'%s%s and "
                     "'%s'. --station-column, --time-column and --frame-column name other "
                     "columns, and --pattern describes another log. It starts: %s",
                     station, time, direction != NULL ? ", " : "",
                     direction != NULL ? direction : "", frame, start);
}

enum status log_reader_check_frames(const struct log_reader *reader, struct error *error) {
    if (!reader->has_records && record_reader_progress(reader->records).format != RECORDS_UNKNOWN) {
        return error_set(error, STATUS_INVALID, "it has no frame");
    }
    return log_reader_check_format(reader, error);
}

struct log_position log_reader_position(const struct log_reader *reader) {
    uint64_t line = record_reader_progress(reader->records).line;
    return (struct log_position){line > reader->first_line ? line : reader->first_line,
                                 reader->parser.layout.times.previous};
}

uint64_t log_reader_skipped_lines(const struct log_reader *reader) {
    struct record_progress progress = record_reader_progress(reader->records);
    return progress.format == RECORDS_TEXT ? progress.skipped_lines : 0;
}
