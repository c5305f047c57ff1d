/* stationdb clock advance. */
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/units.h"
#include "types/value.h"

#include <stdio.h>

static enum status advance(struct client *client, const char *duration, struct error *error) {
    struct buffer text = {0};
    buffer_append_bytes(&text, bytes_of_text("STATIONDB CLOCK ADVANCE "));
    identifier_append_quoted(&text, bytes_of_text(duration), '\'');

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

static enum status advance_and_print(struct client *client, void *context, struct error *error) {
    const char *const *duration = context;
    enum status status = advance(client, *duration, error);
    return status == STATUS_OK ? print_time(client, error) : status;
}

int clock_main(int argc, char **argv) {
    struct remote remote = REMOTE_DEFAULT;
    const char *duration = NULL;
    const struct flag flags[] = {REMOTE_ACTION_FLAGS(&remote)};
    const struct command_line line = {
        .command = "stationdb clock advance",
        .description = "Moves a test server's clock ahead by a duration such as 90s, 25h or 30d, "
                       "and prints its\nnew time. TTLs run out and now() moves as if that time had "
                       "passed.\n",
        .examples = "  stationdb clock advance 25h --port 9042\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "DURATION",
        .operand = &duration,
    };
    bool has_verb = argc > 1 && strcmp(argv[1], "advance") == 0;
    if (!has_verb && (argc < 2 || (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0))) {
        options_refuse(&line, "write it like: stationdb clock advance 25h --port 9042");
    }
    options_parse(&line, argc - has_verb, argv + has_verb);
    return remote_act(&line, &remote, advance_and_print, &duration);
}
