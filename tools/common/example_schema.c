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
struct bytes example_schema_definition(const char *name) {
    static const char before_name[] = " IF NOT EXISTS ";
    const char *statement = example_schema_text;
    for (;;) {
        statement = strstr(statement + 1, "\nCREATE ");
        assert(statement != NULL);

        const char *found = strstr(statement, before_name) + strlen(before_name);
        if (strncmp(found, name, strlen(name)) == 0 && isspace(found[strlen(name)])) {
            const char *definition = found + strlen(name);
            return (struct bytes){(const uint8_t *)definition, strcspn(definition, ";")};
        }
    }
}
