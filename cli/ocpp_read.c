#include "cli/ocpp.h"
#include "tools/common/moment.h"
#include "tools/ocpp/render.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

struct read_command {
    struct query_words words;
    bool wants_json;
};

static enum status print_page(const struct history_page *page, const struct read_command *command,
                              struct error *error) {
    bool is_complete = false;
    if (command->wants_json) {
        /* Escaping all but ASCII keeps C1 and bidirectional controls from a terminal. */
        json_t *json = render_json(page);
        is_complete = json_dumpf(json, stdout, JSON_COMPACT | JSON_ENSURE_ASCII) == 0;
        putchar('\n');
        json_decref(json);
    } else {
        struct buffer text = {0};
        render_text(page, command->words.message_id != NULL, &text);
        is_complete = !text.failed && fwrite(text.data, text.length, 1, stdout) == 1;
        buffer_free(&text);
    }
    return fflush(stdout) == 0 && is_complete
               ? STATUS_OK
               : error_from_errno(error, errno, "writing", "the result");
}

/* A log that was imported long after the fact lies outside the default range. */
static void hint_at_range(const struct read_command *command, const struct history_query *query) {
    if (!command->wants_json && command->words.from == NULL) {
        fprintf(stderr, "Nothing before %s was searched; --from goes further back.\n",
                moment_format(query->from).text);
    }
}

static int run(const struct command_line *line, struct read_command *command, int argc,
               char **argv) {
    struct ocpp_flags shared;
    ocpp_parse(*line, &shared, argc, argv);

    struct error error;
    struct history_query query;
    if (query_parse(&command->words, &query, &error) != STATUS_OK) {
        options_refuse(line, "%s", error.message);
    }

    bool is_lookup = command->words.message_id != NULL;
    struct history_store store;
    struct history_page page = {0};
    enum status status = store_open(&shared.store, &store, &error);
    if (status == STATUS_OK) {
        status = (is_lookup ? page_read_lookup : page_read_history)(&store, &query, &page, &error);
    }
    if (status == STATUS_OK) {
        status = print_page(&page, command, &error);
    }
    if (status == STATUS_OK && is_lookup && page.count == 0) {
        status = error_set(&error, STATUS_NOT_FOUND,
                           "no command has that id; an id is kept for a day after its import");
    }

    if (status == STATUS_OK && !is_lookup && page.count == 0) {
        hint_at_range(command, &query);
    }

    page_free(&page);
    store_close(&store);
    return ocpp_finish(line, &shared, status, &error);
}

int ocpp_history_main(int argc, char **argv) {
    struct read_command command = {0};
    struct query_words *words = &command.words;
    const struct flag flags[] = {
        {"from", "TIME", "the oldest time (default 90 days before --to)", .text = &words->from},
        {"to", "TIME", "the newest time (default now)", .text = &words->to},
        {"method", "A,B", "only these methods", .text = &words->method},
        {"connector", "N", "only this connector", .text = &words->connector},
        {"evse", "N", "only this EVSE", .text = &words->evse},
        {"trigger-reason", "REASON", "only this trigger reason", .text = &words->trigger_reason},
        {"limit", "N", "rows on the page, up to 1000 (default 50)", .text = &words->limit},
        {"cursor", "CURSOR", "go on after an earlier page", .text = &words->cursor},
        {"count-cap", "N", "count this far, up to 100000 (default 10000)",
         .text = &words->count_cap},
        {"json", NULL, "print one JSON object", .is_set = &command.wants_json},
    };
    const struct command_line line = {
        .command = "stationdb ocpp history",
        .description =
            "Shows a station's commands, newest first. Times are ISO 8601, in UTC unless\n"
            "they say otherwise, and a bare date is its midnight.\n",
        .examples = "  stationdb ocpp history CS-000001 --method StatusNotification --connector 1\n"
                    "  stationdb ocpp history CS-000001 --from 2026-03-01 --to 2026-03-02 --json\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "STATION",
        .operand = &words->station,
    };
    return run(&line, &command, argc, argv);
}

int ocpp_lookup_main(int argc, char **argv) {
    struct read_command command = {0};
    struct query_words *words = &command.words;
    const struct flag flags[] = {
        {"station", "STATION", "only this station's", .text = &words->station},
        {"limit", "N", "rows to show, up to 1000 (default 50)", .text = &words->limit},
        {"json", NULL, "print one JSON object", .is_set = &command.wants_json},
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
