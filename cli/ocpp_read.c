#include "cli/ocpp.h"
#include "tools/common/moment.h"
#include "tools/ocpp/answer.h"

#include <errno.h>
#include <stdio.h>

struct read_command {
    history_question *question;
    struct query_words words;
    const char *zone;
    bool wants_json;
    bool wants_faulted;
    bool wants_reverse;
};

/* clang-format off */
#define RANGE_FLAGS(command)                                                                       \
    {"from", "TIME", "the oldest time (default 90 days before --to)",                              \
     .text = &(command)->words.from},                                                              \
    {"to", "TIME", "the newest time (default now)", .text = &(command)->words.to},                 \
    {"day", "DATE", "one whole day instead, or today or yesterday", .text = &(command)->words.day},\
    {"zone", "ZONE", "that of those times, if they name none (default UTC)",                       \
     .text = &(command)->zone},                                                                    \
    {"connector", "N", "only this connector", .text = &(command)->words.connector},                \
    {"evse", "N", "only this EVSE", .text = &(command)->words.evse}

#define JSON_FLAG(command) {"json", NULL, "print one JSON object", .is_set = &(command)->wants_json}
/* clang-format on */

static enum status print_answer(struct history_answer *answer, struct error *error) {
    if (answer->wants_json) {
        history_answer_dump(answer);
        buffer_append_u8(&answer->text, '\n');
    }
    if (answer->text.failed) {
        return error_no_memory(error);
    }

    bool is_complete = fwrite(answer->text.data, answer->text.length, 1, stdout) == 1;
    return fflush(stdout) == 0 && is_complete
               ? STATUS_OK
               : error_from_errno(error, errno, "writing", "the result");
}

/* They go to stderr, so that the output holds only what was asked for. */
static void print_remarks(const struct history_query *query, bool has_range,
                          const struct history_answer *answer) {
    if (has_range && answer->is_empty && !query->has_from) {
        fprintf(stderr, "Searched up to %s. Nothing before %s was searched.\n",
                moment_format(query->to).text, moment_format(query->from).text);
    } else if (has_range) {
        fprintf(stderr, "Searched from %s to %s.\n", moment_format(query->from).text,
                moment_format(query->to).text);
    }

    for (size_t i = 0; i < json_array_size(answer->notes); i++) {
        const json_t *note = json_array_get(answer->notes, i);
        fprintf(stderr, "%s\n", json_string_value(json_object_get(note, "text")));
    }
}

static enum status ask(struct history_store *store, const struct read_command *command,
                       const struct history_query *query, struct error *error) {
    history_question *question = command->question;
    bool is_one_charge = query->transaction_id.length > 0;
    bool has_range =
        (question == question_history || question == question_transactions) && !is_one_charge;
    question = question == question_transactions && is_one_charge ? question_transaction : question;

    struct history_answer answer = {.wants_json = command->wants_json};
    enum status status = question(store, query, &answer, error);
    if (status == STATUS_OK) {
        status = print_answer(&answer, error);
    }
    if (status == STATUS_OK && !command->wants_json) {
        print_remarks(query, has_range, &answer);
    }
    if (status == STATUS_OK && question == question_lookup && answer.is_empty) {
        status = error_set(error, STATUS_NOT_FOUND,
                           "no command has that id; an id is kept for a day after its import");
    }

    history_answer_free(&answer);
    return status;
}

static int run(const struct command_line *line, struct read_command *command, int argc,
               char **argv) {
    struct ocpp_flags shared;
    ocpp_parse(*line, &shared, argc, argv);
    command->words.zone = ocpp_open_zone(line, command->zone);
    command->words.faulted = command->wants_faulted ? "true" : NULL;
    command->words.reverse = command->wants_reverse ? "true" : NULL;

    struct error error;
    struct history_query query;
    if (query_parse(&command->words, &query, &error) != STATUS_OK) {
        options_refuse(line, "%s", error.message);
    }

    struct history_store store;
    enum status status = store_open(&shared.store, &store, &error);
    if (status == STATUS_OK) {
        status = ask(&store, command, &query, &error);
    }
    store_close(&store);
    return ocpp_finish(line, &shared, status, &error);
}

int ocpp_stations_main(int argc, char **argv) {
    struct read_command command = {.question = question_stations};
    struct query_words *words = &command.words;
    const struct flag flags[] = {
        {"name", "TEXT", "only names that hold this, in any case", .text = &words->name},
        {"silent", "TIME", "only those not heard for this long: 30m, 1h, 2d",
         .text = &words->silent},
        {"faulted", NULL, "only those with a connector that is faulted now",
         .is_set = &command.wants_faulted},
        {"health", "A,B", "only those that are faulted, silent, errors or ok",
         .text = &words->health},
        {"sort", "BY", "health (default), name, heard, faults, errors or rejections",
         .text = &words->sort},
        {"reverse", NULL, "turn the order round", .is_set = &command.wants_reverse},
        {"limit", "N", "show only this many, up to 1000", .text = &words->limit},
        {"offset", "N", "pass over this many", .text = &words->offset},
        JSON_FLAG(&command),
    };
    const struct command_line line = {
        .command = "stationdb ocpp stations",
        .description =
            "Lists the stations, those in trouble first: when each was last heard, its\n"
            "faults, errors and rejections of the last day, and its connectors' states.\n",
        .examples = "  stationdb ocpp stations --faulted\n"
                    "  stationdb ocpp stations --name depot --silent 1h --json\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
    };
    return run(&line, &command, argc, argv);
}

int ocpp_transactions_main(int argc, char **argv) {
    struct read_command command = {.question = question_transactions};
    struct query_words *words = &command.words;
    const struct flag flags[] = {
        RANGE_FLAGS(&command),
        {"transaction", "ID", "show this one, with its meter's readings",
         .text = &words->transaction},
        {"limit", "N", "show only this many, up to 1000", .text = &words->limit},
        {"offset", "N", "pass over this many", .text = &words->offset},
        JSON_FLAG(&command),
    };
    const struct command_line line = {
        .command = "stationdb ocpp transactions",
        .description =
            "Lists a station's charges that reach into a range, newest first, with their\n"
            "start, end, energy and stop reason. Times are as for 'ocpp history'.\n",
        .examples = "  stationdb ocpp transactions CS-000001 --from 7d\n"
                    "  stationdb ocpp transactions CS-000001 --transaction 1042\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "STATION",
        .operand = &words->station,
    };
    return run(&line, &command, argc, argv);
}

int ocpp_history_main(int argc, char **argv) {
    struct read_command command = {.question = question_history};
    struct query_words *words = &command.words;
    const struct flag flags[] = {
        RANGE_FLAGS(&command),
        {"transaction", "ID", "one charge, from its start to its end", .text = &words->transaction},
        {"method", "A,B", "only these methods", .text = &words->method},
        {"except", "A,B", "all methods but these", .text = &words->except},
        {"outcome", "A,B", "ok, rejected, faulted, error, unanswered, sent, result or problem",
         .text = &words->outcome},
        {"trigger-reason", "REASON", "only this trigger reason", .text = &words->trigger_reason},
        {"limit", "N", "rows on the page, up to 1000 (default 50)", .text = &words->limit},
        {"cursor", "CURSOR", "go on after an earlier page", .text = &words->cursor},
        {"count-cap", "N", "count this far, up to 100000 (default 10000)",
         .text = &words->count_cap},
        JSON_FLAG(&command),
    };
    const struct command_line line = {
        .command = "stationdb ocpp history",
        .description =
            "Shows a station's commands, newest first. A time is ISO 8601, now, or a time ago\n"
            "such as 1h. A bare date is its midnight, but the same date twice is that whole day.\n",
        .examples = "  stationdb ocpp history CS-000001 --from 1h --outcome problem\n"
                    "  stationdb ocpp history CS-000001 --day 2026-03-01 --connector 1 --json\n"
                    "  stationdb ocpp history CS-000001 --transaction 1042\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "STATION",
        .operand = &words->station,
    };
    return run(&line, &command, argc, argv);
}

int ocpp_lookup_main(int argc, char **argv) {
    struct read_command command = {.question = question_lookup};
    struct query_words *words = &command.words;
    const struct flag flags[] = {
        {"station", "STATION", "only this station's", .text = &words->station},
        {"limit", "N", "rows to show, up to 1000 (default 50)", .text = &words->limit},
        {"cursor", "CURSOR", "go on after an earlier page", .text = &words->cursor},
        JSON_FLAG(&command),
    };
    const struct command_line line = {
        .command = "stationdb ocpp lookup",
        .description = "Shows the commands with a message id that were imported in the last day,\n"
                       "newest first. Chargers reuse ids, so there may be several.\n",
        .examples = "  stationdb ocpp lookup 5f86922c-040a-4559-9b48-db8fc52f152f\n"
                    "  stationdb ocpp lookup 100 --station CS-000004\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "MESSAGE_ID",
        .operand = &words->message_id,
    };
    return run(&line, &command, argc, argv);
}
