#include "tools/common/example_schema.h"

#include <assert.h>
#include <ctype.h>

__asm__(".pushsection .rodata\n"
        ".global example_schema_text\n"
        "example_schema_text:\n"
        ".incbin \"examples/schema.cql\"\n"
        ".byte 0\n"
        ".popsection\n");

extern const char example_schema_text[];

/* Every statement starts a line with CREATE, names its object on that line and ends at a ';'. */
static const char *find_statement(const char *name, const char **name_end_out) {
    static const char before_name[] = " IF NOT EXISTS ";
    const char *statement = example_schema_text;
    for (;;) {
        statement = strstr(statement + 1, "\nCREATE ");
        assert(statement != NULL);

        const char *found = strstr(statement, before_name) + strlen(before_name);
        if (strncmp(found, name, strlen(name)) == 0 && isspace(found[strlen(name)])) {
            *name_end_out = found + strlen(name);
            return statement;
        }
    }
}

struct bytes example_schema_definition(const char *name) {
    const char *name_end = NULL;
    find_statement(name, &name_end);
    return (struct bytes){(const uint8_t *)name_end, strcspn(name_end, ";")};
}

enum status example_schema_create(struct client *client, const char *name, const char *suffix,
                                  struct error *error) {
    const char *name_end = NULL;
    const char *statement = find_statement(name, &name_end);

    struct buffer text = {0};
    buffer_append_format(&text, "%.*s%s%.*s", (int)(name_end - statement), statement, suffix,
                         (int)strcspn(name_end, ";"), name_end);

    struct response response;
    struct request request = client_request(OPCODE_QUERY, buffer_bytes(&text));
    enum status status =
        text.failed ? error_no_memory(error) : client_call(client, &request, &response, error);
    buffer_free(&text);
    return status == STATUS_OK ? status : error_wrap(error, status, "creating %s%s", name, suffix);
}
