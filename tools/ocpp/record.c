#include "tools/ocpp/record.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/records/json_walk.h"

void record_parser_free(struct record_parser *parser) {
    buffer_free(&parser->station);
    message_storage_free(&parser->storage);
}

static enum status set_field(struct record_parser *parser, enum record_field field,
                             struct bytes text, struct message *message, struct error *error) {
    if (field == FIELD_TIME) {
        return moment_parse(text, &message->time, error);
    }
    if (field == FIELD_FRAME) {
        return message_parse_frame(text, &parser->storage, message, error);
    }

    buffer_assign(&parser->station, text_trim(text));
    message->station = buffer_bytes(&parser->station);
    return parser->station.failed ? error_no_memory(error)
                                  : message_check_name(message->station, "station", error);
}

/* FIELD_COUNT for any other name. */
static enum record_field find_field(const struct record_parser *parser, struct bytes name) {
    enum record_field field = FIELD_STATION;
    while (field < FIELD_COUNT && !text_is_name(name, parser->layout.names[field])) {
        field++;
    }
    return field;
}

static enum status take_value(struct record_parser *parser, enum record_field field,
                              struct bytes *rest, struct message *message, struct error *error) {
    struct bytes ahead = *rest;
    if (field == FIELD_FRAME && json_walk_skip(&ahead, '[')) {
        return message_take_frame(rest, &parser->storage, message, error);
    }

    struct bytes text;
    json_t *value = json_walk_take(rest, &text, error);
    enum status status = value == NULL ? STATUS_INVALID : STATUS_OK;
    if (value == NULL || field == FIELD_COUNT) {
        json_decref(value);
        return status;
    }

    if (json_is_string(value)) {
        status = set_field(parser, field, json_string_bytes(value), message, error);
    } else if (json_is_number(value) && field == FIELD_STATION) {
        status = set_field(parser, field, text, message, error);
    } else {
        status =
            error_set(error, STATUS_INVALID, "\"%s\" is %s, not %s", parser->layout.names[field],
                      text_excerpt(text).text, field == FIELD_TIME ? "an ISO 8601 time" : "text");
    }
    json_decref(value);
    return status;
}

static enum status take_member(struct record_parser *parser, struct bytes *rest, bool *seen,
                               struct message *message, struct error *error) {
    struct bytes text;
    json_t *key = json_walk_take(rest, &text, error);
    if (key == NULL) {
        return STATUS_INVALID;
    }

    bool is_key = json_is_string(key);
    enum record_field field = find_field(parser, json_string_bytes(key));
    json_decref(key);
    if (!is_key || !json_walk_skip(rest, ':')) {
        return json_walk_refuse(is_key ? *rest : text, is_key ? "':'" : "a key", error);
    }
    if (field != FIELD_COUNT && seen[field]) {
        return error_set(error, STATUS_INVALID, "the record has \"%s\" twice",
                         parser->layout.names[field]);
    }

    seen[field] = true;
    return take_value(parser, field, rest, message, error);
}

enum status record_parse_json(struct record_parser *parser, struct bytes line,
                              struct message *message, struct error *error) {
    if (!json_walk_skip(&line, '{')) {
        return error_set(error, STATUS_INVALID, "not a JSON object: '%s'", text_excerpt(line).text);
    }

    bool seen[FIELD_COUNT + 1] = {false};
    if (!json_walk_skip(&line, '}')) {
        do {
            enum status status = take_member(parser, &line, seen, message, error);
            if (status != STATUS_OK) {
                return status;
            }
        } while (json_walk_skip(&line, ','));

        if (!json_walk_skip(&line, '}')) {
            return json_walk_refuse(line, "',' or '}'", error);
        }
    }
    if (text_trim(line).length > 0) {
        return json_walk_refuse(line, "the end of the line", error);
    }

    if (!seen[FIELD_TIME] && parser->layout.is_time_optional) {
        message->time = moment_present();
        seen[FIELD_TIME] = true;
    }
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        if (!seen[field]) {
            return error_set(error, STATUS_INVALID, "the record has no \"%s\"",
                             parser->layout.names[field]);
        }
    }
    return STATUS_OK;
}

bool record_adopt_header(struct record_parser *parser, const struct csv_record *row) {
    size_t columns[FIELD_COUNT + 1] = {SIZE_MAX, SIZE_MAX, SIZE_MAX};
    for (size_t column = csv_field_count(row); column > 0; column--) {
        columns[find_field(parser, csv_field(row, column - 1))] = column - 1;
    }
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        if (columns[field] == SIZE_MAX) {
            return false;
        }
    }

    memcpy(parser->columns, columns, sizeof(parser->columns));
    parser->column_count = csv_field_count(row);
    return true;
}

enum status record_parse_csv(struct record_parser *parser, const struct csv_record *row,
                             struct message *message, struct error *error) {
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
        if (parser->columns[field] >= count) {
            return error_set(error, STATUS_INVALID, "it ends before the column '%s'",
                             parser->layout.names[field]);
        }
        status = set_field(parser, field, csv_field(row, parser->columns[field]), message, error);
    }
    return status;
}
