/* stationdb clock advance, set, freeze and resume. */
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/units.h"
#include "types/value.h"

#include <stdio.h>

struct move {
    const char *verb;
    const char *operand_name; /* NULL if it takes none. */
    const char *operand;
};

static enum status send_move(struct client *client, const struct move *move, struct error *error) {
    struct buffer text = {0};
    buffer_append_format(&text, "STATIONDB CLOCK %s ", move->verb);
    if (move->operand != NULL) {
        identifier_append_quoted(&text, bytes_of_text(move->operand), '\'');
    }

    struct response response;
    struct request request = client_request(OPCODE_QUERY, buffer_bytes(&text));
    enum status status =
        text.failed ? error_no_memory(error) : client_call(client, &request, &response, error);
    buffer_free(&text);
    return status;
}

static enum status print_time(struct client *client, struct error *error) {
    struct response response;
    enum status status =
        client_query(client, "SELECT currentTimestamp() FROM system.local", &response, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct wire_value now = wire_take_bytes(&response.rest);
    if (now.length != sizeof(int64_t)) {
        return error_set(error, STATUS_INVALID, "the server did not tell its time");
    }

    puts(units_time(value_to_integer(wire_value_bytes(now)) / 1000).text);
    return STATUS_OK;
}

static enum status move_and_print(struct client *client, void *move, struct error *error) {
    enum status status = send_move(client, move, error);
    return status == STATUS_OK ? print_time(client, error) : status;
}

/* All zeros if there is none. */
static struct move find_move(const char *verb) {
    static const struct move moves[] = {{"advance", "DURATION", NULL},
                                        {"set", "TIME", NULL},
                                        {"freeze", NULL, NULL},
                                        {"resume", NULL, NULL}};
    for (size_t index = 0; index < ARRAY_LENGTH(moves); index++) {
        if (strcmp(verb, moves[index].verb) == 0) {
            return moves[index];
        }
    }
    return (struct move){0};
}

int clock_main(int argc, char **argv) {
    const char *first = argc > 1 ? argv[1] : "";
    struct move move = find_move(first);
    bool has_verb = move.verb != NULL;
    char command[sizeof("stationdb clock advance")];
    snprintf(command, sizeof(command), "stationdb clock%s%s", has_verb ? " " : "",
             has_verb ? move.verb : "");

    struct remote remote = REMOTE_DEFAULT;
    const struct flag flags[] = {REMOTE_ACTION_FLAGS(&remote)};
    const struct command_line line = {
        .command = command,
        .description =
            "Moves a test server's clock ahead, sets it, stops it or lets it run on, and "
            "prints its\ntime. TTLs and now() follow that clock.\n",
        .examples = "  stationdb clock advance 25h --port 9042\n"
                    "  stationdb clock set 2030-01-01T10:00:00Z\n"
                    "  stationdb clock freeze\n"
                    "  stationdb clock resume\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = move.operand_name,
        .operand = move.operand_name != NULL ? &move.operand : NULL,
    };
    if (!has_verb && strcmp(first, "--help") != 0 && strcmp(first, "-h") != 0) {
        options_refuse(
            &line, "write it like: stationdb clock advance 25h, or use set TIME, freeze or resume");
    }
    options_parse(&line, argc - has_verb, argv + has_verb);
    return remote_act(&line, &remote, move_and_print, &move);
}
