/* stationdb undrop. */
#include "cli/commands.h"
#include "cli/remote.h"
#include "types/identifier.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    COLUMN_COUNT = 4 /* The old keyspace and table, and the new ones. */
};

struct wish {
    const char *source;
    int64_t id;
    const char *target;
};

/* Names are taken as `status` prints them: in their own case, with or without double quotes. */
static void append_name(struct buffer *text, const char *name, size_t length) {
    size_t quote_bytes = length >= 2 && name[0] == '"' && name[length - 1] == '"';
    struct bytes bare = {(const uint8_t *)name + quote_bytes, length - 2 * quote_bytes};
    identifier_append_quoted(text, bare, '"');
}

static void append_names(struct buffer *text, const char *names) {
    size_t length = strcspn(names, ".");
    append_name(text, names, length);
    if (names[length] == '.') {
        buffer_append_u8(text, '.');
        append_name(text, names + length + 1, strlen(names + length + 1));
    }
}

static enum status print_tables(struct response *response, struct error *error) {
    for (size_t row = 0; row < response->row_count; row++) {
        struct bytes names[COLUMN_COUNT];
        for (size_t column = 0; column < COLUMN_COUNT; column++) {
            names[column] = wire_value_bytes(wire_take_bytes(&response->rest));
        }
        if (response->rest.failed) {
            return error_set(error, STATUS_CORRUPT, "the server's answer has an unknown form");
        }

        printf("%.*s.%.*s is back", (int)names[0].length, (const char *)names[0].data,
               (int)names[1].length, (const char *)names[1].data);
        if (!bytes_equal(names[0], names[2]) || !bytes_equal(names[1], names[3])) {
            printf(", as %.*s.%.*s", (int)names[2].length, (const char *)names[2].data,
                   (int)names[3].length, (const char *)names[3].data);
        }
        putchar('\n');
    }
    return STATUS_OK;
}

static enum status undrop(struct client *client, void *context, struct error *error) {
    const struct wish *wish = context;
    struct buffer text = {0};
    buffer_append_format(&text, "STATIONDB UNDROP ");
    append_names(&text, wish->source);
    if (wish->id != 0) {
        buffer_append_format(&text, " ID %" PRId64, wish->id);
    }
    if (wish->target != NULL) {
        buffer_append_format(&text, " AS ");
        append_names(&text, wish->target);
    }

    struct response response;
    struct request request = client_request(OPCODE_QUERY, buffer_bytes(&text));
    enum status status =
        text.failed ? error_no_memory(error) : client_call(client, &request, &response, error);
    buffer_free(&text);
    return status == STATUS_OK ? print_tables(&response, error) : status;
}

int undrop_main(int argc, char **argv) {
    struct remote remote = REMOTE_DEFAULT;
    struct wish wish = {0};
    const struct flag flags[] = {
        {"as", "NAME", "the keyspace to put it in, or a table's new [KEYSPACE.]TABLE",
         .text = &wish.target},
        {"id", "N", "which drop, from 'stationdb status', if not the last with rows",
         .number = &wish.id, .minimum = 1, .maximum = INT64_MAX},
        REMOTE_ACTION_FLAGS(&remote),
    };
    const struct command_line line = {
        .command = "stationdb undrop",
        .description =
            "Brings back what DROP or TRUNCATE has removed from a running server. A table whose\n"
            "name is in use comes back as NAME_undropped. 'stationdb status' lists what is kept.\n",
        .examples = "  stationdb undrop ocpp\n"
                    "  stationdb undrop ocpp.commands --as commands_before\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "KEYSPACE[.TABLE]",
        .operand = &wish.source,
    };
    options_parse(&line, argc, argv);
    if (wish.target != NULL && strchr(wish.target, '.') != NULL &&
        strchr(wish.source, '.') == NULL) {
        options_refuse(&line, "for a whole keyspace, --as takes the name of a keyspace");
    }
    return remote_act(&line, &remote, undrop, &wish);
}
