#include "tools/ocpp/record.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/fields/field_time.h"
#include "tools/records/json_walk.h"

#include <strings.h>

const char *const record_field_names[FIELD_COUNT] = {"station", "time", "frame", "direction"};

/* One record on its way into a message. */
struct parse {
    struct record_parser *parser;
    struct message *message;
    bool seen[FIELD_COUNT];
};

/* One object of a JSON record, with what is left of each field's name inside it, or NULL. */
struct level {
    struct parse *parse;
    const char *names[FIELD_COUNT];
};

const char *record_layout_name(const struct record_layout *layout, enum record_field field) {
    return layout->names[field] != NULL ? layout->names[field] : record_field_names[field];
}

void record_parser_free(struct record_parser *parser) {
    buffer_free(&parser->station);
    message_storage_free(&parser->storage);
}

static enum status set_station(struct parse *parse, struct bytes name, struct error *error) {
    struct record_parser *parser = parse->parser;
    name = text_trim(name);
    if (name.length == 0 && parser->layout.station != NULL) {
        name = text_trim(bytes_of_text(parser->layout.station));
    }

    buffer_assign(&parser->station, name);
    parse->message->station = buffer_bytes(&parser->station);
    return parser->station.failed ? error_no_memory(error)
                                  : message_check_name(name, "station", error);
}

/* A field that merely has the usual name may mean anything, so any value passes there. */
static enum status set_direction(struct parse *parse, struct bytes word, struct error *error) {
    struct message *message = parse->message;
    message->direction = direction_parse(word);
    if (message->is_direction_firm && message->direction == DIRECTION_NONE &&
        text_trim(word).length > 0) {
        return error_set(error, STATUS_INVALID,
                         "the direction '%s' is not a word such as in, out, received, sent, "
                         "station or backend",
                         text_excerpt(word).text);
    }
    return STATUS_OK;
}

static enum status read_time(struct record_layout *layout, struct bytes text,
                             int64_t *milliseconds_out, struct error *error) {
    if (layout->time_numbers == NULL) {
        return time_reader_read(&layout->times, text, milliseconds_out, error);
    }

    const int64_t start_of_3000 = INT64_C(32503680000000);
    struct written_moment moment;
    if (!time_parse_number(layout->time_numbers, text_trim(text), &moment) ||
        moment.milliseconds < 0 || moment.milliseconds >= start_of_3000) {
        return error_set(error, STATUS_INVALID,
                         "'%s' is not a time from 1970 to 2999 in the format '%s'",
                         text_excerpt(text).text, layout->times.format);
    }
    return time_reader_place(&layout->times, text, moment, milliseconds_out, error);
}

static enum status set_field(struct parse *parse, enum record_field field, struct bytes text,
                             struct error *error) {
    parse->seen[field] = true;
    switch (field) {
    case FIELD_TIME:
        return read_time(&parse->parser->layout, text, &parse->message->time, error);
    case FIELD_FRAME:
        return message_parse_frame(text, &parse->parser->storage, parse->message, error);
    case FIELD_DIRECTION:
        return set_direction(parse, text, error);
    default:
        return set_station(parse, text, error);
    }
}

/* `field` is FIELD_COUNT for a value that is passed over. */
static enum status take_value(struct parse *parse, enum record_field field, struct bytes *rest,
                              struct error *error) {
    struct bytes ahead = *rest;
    if (field == FIELD_FRAME && json_walk_skip(&ahead, '[')) {
        parse->seen[field] = true;
        return message_take_frame(rest, &parse->parser->storage, parse->message, error);
    }

    struct bytes text;
    json_t *value = json_walk_take(rest, &text, error);
    enum status status = value == NULL ? STATUS_INVALID : STATUS_OK;
    if (value == NULL || field == FIELD_COUNT) {
        json_decref(value);
        return status;
    }

    if (json_is_string(value) ||
        (json_is_null(value) && field != FIELD_TIME && field != FIELD_FRAME)) {
        status = set_field(parse, field, json_string_bytes(value), error);
    } else if (field == FIELD_DIRECTION || (json_is_number(value) && field != FIELD_FRAME)) {
        status = set_field(parse, field, text, error);
    } else {
        status = error_set(error, STATUS_INVALID, "\"%s\" is %s, not %s",
                           record_layout_name(&parse->parser->layout, field),
                           text_excerpt(text).text, field == FIELD_TIME ? "a time" : "text");
    }
    json_decref(value);
    return status;
}

/* Whether any field lies inside the member with this key. */
static bool descend(const struct level *level, struct bytes key, struct level *inner) {
    bool has_field = false;
    *inner = (struct level){.parse = level->parse};
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        const char *name = level->names[field];
        if (name != NULL && strlen(name) > key.length && name[key.length] == '.' &&
            strncasecmp(name, (const char *)key.data, key.length) == 0) {
            inner->names[field] = name + key.length + 1;
            has_field = true;
        }
    }
    return has_field;
}

static enum status take_member(void *context, struct bytes key, struct bytes *rest,
                               struct error *error) {
    struct level *level = context;
    enum record_field field = FIELD_STATION;
    while (field < FIELD_COUNT &&
           (level->names[field] == NULL || !text_is_name(key, level->names[field]))) {
        field++;
    }

    struct level inner;
    if (field == FIELD_COUNT && descend(level, key, &inner) &&
        text_starts_with(text_skip_spaces(*rest), "{")) {
        return json_walk_object(rest, take_member, &inner, error);
    }
    if (field < FIELD_DIRECTION && level->parse->seen[field]) {
        return error_set(error, STATUS_INVALID, "the record has \"%s\" twice",
                         record_layout_name(&level->parse->parser->layout, field));
    }
    return take_value(level->parse, field, rest, error);
}

static enum status parse_json(struct parse *parse, struct bytes text, struct error *error) {
    const struct record_layout *layout = &parse->parser->layout;
    struct level top = {.parse = parse};
    for (enum record_field field = 0; field < FIELD_COUNT; field++) {
        top.names[field] = record_layout_name(layout, field);
    }

    enum status status = json_walk_object(&text, take_member, &top, error);
    if (status == STATUS_OK && text_trim(text).length > 0) {
        return json_walk_refuse(text, "the end of the line", error);
    }
    if (!parse->seen[FIELD_TIME] && layout->is_time_optional) {
        parse->message->time = moment_present();
        parse->seen[FIELD_TIME] = true;
    }
    return status;
}

static bool is_needed(const struct record_layout *layout, enum record_field field) {
    if (field == FIELD_DIRECTION) {
        return layout->names[field] != NULL;
    }
    return field != FIELD_STATION || layout->station == NULL;
}

bool record_adopt_header(struct record_parser *parser, const struct csv_record *row) {
    size_t columns[FIELD_COUNT];
    for (enum record_field field = 0; field < FIELD_COUNT; field++) {
        const char *name = record_layout_name(&parser->layout, field);
        size_t column = 0;
        while (column < csv_field_count(row) && !text_is_name(csv_field(row, column), name)) {
            column++;
        }

        columns[field] = column < csv_field_count(row) ? column : SIZE_MAX;
        if (columns[field] == SIZE_MAX && is_needed(&parser->layout, field)) {
            return false;
        }
    }

    memcpy(parser->columns, columns, sizeof(parser->columns));
    parser->column_count = csv_field_count(row);
    return true;
}

static enum status parse_csv(struct parse *parse, const struct csv_record *row,
                             struct error *error) {
    const struct record_parser *parser = parse->parser;
    size_t count = csv_field_count(row);
    while (count > parser->column_count && csv_field(row, count - 1).length == 0) {
        count--;
    }
    if (count > parser->column_count) {
        return error_set(error, STATUS_INVALID,
                         "it has %zu fields and the header has %zu; is the frame in quotes?", count,
                         parser->column_count);
    }

    enum status status = STATUS_OK;
    for (enum record_field field = 0; field < FIELD_COUNT && status == STATUS_OK; field++) {
        if (parser->columns[field] < count) {
            status = set_field(parse, field, csv_field(row, parser->columns[field]), error);
        } else if (field != FIELD_DIRECTION && is_needed(&parser->layout, field)) {
            return error_set(error, STATUS_INVALID, "it ends before the column '%s'",
                             record_layout_name(&parser->layout, field));
        }
    }
    return status;
}

static enum status parse_text(struct parse *parse, const struct file_record *record,
                              struct error *error) {
    enum status status = set_field(parse, FIELD_FRAME, record->value, error);
    for (enum record_field field = 0; field < FIELD_COUNT && status == STATUS_OK; field++) {
        struct bytes text = pattern_group(record->match, record_field_names[field]);
        if (field != FIELD_FRAME && text.data != NULL) {
            status = set_field(parse, field, text, error);
        }
    }

    if (status == STATUS_OK && !parse->seen[FIELD_TIME]) {
        return error_set(error, STATUS_INVALID,
                         "the line has no time that starts with its year; log one, or describe "
                         "the line with --pattern and --time-format");
    }
    return status;
}

enum status record_parse(struct record_parser *parser, const struct file_record *record,
                         struct message *message, struct error *error) {
    const struct record_layout *layout = &parser->layout;
    struct parse parse = {.parser = parser, .message = message};
    message->is_direction_firm =
        record->format == RECORDS_TEXT || layout->names[FIELD_DIRECTION] != NULL;

    enum status status = STATUS_OK;
    if (record->format == RECORDS_CSV) {
        status = parse_csv(&parse, record->row, error);
    } else if (record->format == RECORDS_TEXT) {
        status = parse_text(&parse, record, error);
    } else {
        status = parse_json(&parse, record->text, error);
    }

    if (status == STATUS_OK && !parse.seen[FIELD_STATION] && layout->station != NULL) {
        status = set_field(&parse, FIELD_STATION, (struct bytes){0}, error);
    }
    for (enum record_field field = 0; field < FIELD_COUNT && status == STATUS_OK; field++) {
        if (!parse.seen[field] && field != FIELD_DIRECTION) {
            return error_set(error, STATUS_INVALID, "the record has no \"%s\"",
                             record_layout_name(layout, field));
        }
    }
    return status;
}
