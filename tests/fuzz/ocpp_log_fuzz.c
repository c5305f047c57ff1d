/*
 * The input is a byte that picks the size of the pieces, and a log in any format. It must give the
 * same records piece by piece as it does whole, and every reader of a payload must bear each frame.
 */
#include "tools/ocpp/charge_event.h"
#include "tools/ocpp/record.h"
#include "tools/ocpp/verdict.h"

#include <assert.h>
#include <sys/param.h>

struct reading {
    struct record_parser parser;
    struct buffer transcript;
    enum record_format format;
};

static bool adopt_header(void *context, const struct csv_record *row) {
    return record_adopt_header(&((struct reading *)context)->parser, row);
}

static void examine(const struct message *message) {
    struct command command = command_of_call(message);
    struct judgement judgement;
    command.response = message->payload;
    verdict_judge(&command, &judgement);
    command_sender(&command);
    charge_event_read(&command, message->tree);
    assert(charge_event_transaction_id(&command).length <= MESSAGE_NAME_BYTES);
}

static enum status take_record(void *context, const struct file_record *record, bool *is_bad,
                               struct error *error) {
    struct reading *reading = context;
    struct message message = {0};
    *is_bad = record_parse(&reading->parser, record, &message, error) != STATUS_OK;
    if (!*is_bad) {
        examine(&message);
        buffer_append_varint(&reading->transcript, record->line);
        buffer_append_varint(&reading->transcript, (uint64_t)message.time);
        buffer_append_sized(&reading->transcript, message.payload);
    }
    return STATUS_OK;
}

static void note_bad_line(void *context, uint64_t line, struct bytes text, const char *reason) {
    (void)text, (void)reason;
    buffer_append_varint(&((struct reading *)context)->transcript, line);
}

static struct reading read_in_pieces(struct bytes log, size_t piece_bytes) {
    static const char *const patterns[] = {"^(?<time>\\S+) (?<direction>[<>]+)(?<frame>.*)"};
    struct reading reading = {.parser.layout = {.names[FIELD_STATION] = "a.b", .station = "S"}};
    struct record_reader *reader = record_reader_create(
        (struct record_options){patterns, ARRAY_LENGTH(patterns), "frame", false, false},
        (struct record_listener){adopt_header, take_record, note_bad_line, &reading});

    struct error error;
    enum status status = STATUS_OK;
    for (size_t done = 0; done < log.length && status == STATUS_OK; done += piece_bytes) {
        struct bytes piece = {log.data + done, MIN(piece_bytes, log.length - done)};
        status = record_reader_feed(reader, piece, false, &error);
    }
    if (status == STATUS_OK) {
        status = record_reader_feed(reader, (struct bytes){0}, true, &error);
    }

    reading.format = status == STATUS_OK ? record_reader_progress(reader).format : RECORDS_UNKNOWN;
    record_reader_free(reader);
    record_parser_free(&reading.parser);
    return reading;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    if (length < 2) {
        return 0;
    }

    struct bytes log = {data + 1, length - 1};
    struct reading whole = read_in_pieces(log, log.length);
    struct reading pieces = read_in_pieces(log, data[0] % 16 + 1);

    /* Only text that has arrived can show that a log is a text log, whatever its first lines. */
    assert(whole.format != pieces.format || whole.format == RECORDS_UNKNOWN ||
           bytes_equal(buffer_bytes(&whole.transcript), buffer_bytes(&pieces.transcript)));
    buffer_free(&whole.transcript);
    buffer_free(&pieces.transcript);
    return 0;
}
