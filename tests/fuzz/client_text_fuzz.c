/*
 * The input is read as a server's list of columns, and as a statement for `bench table`. No
 * statement that is let through may name a table outside the scratch keyspace.
 */
#include "bench/table/rewrite.h"
#include "types/lexer.h"

static void read_as_columns(struct bytes input) {
    struct arena arena = {0};
    struct typed_columns columns;
    struct error error;
    if (columns_of_prepared_rows(input, &arena, &columns, &error) == STATUS_OK) {
        for (size_t i = 0; i < columns.count; i++) {
            assert(type_name(columns.items[i].type).text[0] != '\0');
        }
    }
    arena_free(&arena);
}

static void check_tables(struct bytes text) {
    for (struct token token; (token = lexer_next(&text)).kind != TOKEN_END;) {
        if (token_is(token, "from") || token_is(token, "into") || token_is(token, "update")) {
            assert(token_is(lexer_next(&text), "scratch") && token_is(lexer_next(&text), "."));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    struct bytes input = {data, length};
    read_as_columns(input);

    struct renaming renaming = {&(struct table_name){"k", "t"}, "scratch"};
    struct rewritten_request request = {0};
    struct error error;
    if (length > 0 && rewrite_request(renaming, input, &request, &error) == STATUS_OK) {
        check_tables(buffer_bytes(&request.text));
    }
    if (length > 0) {
        rewrite_definition(renaming, input, &(struct definition_state){0}, &request.text);
        rewrite_keyspace_options(renaming, input);
    }
    buffer_free(&request.text);
    buffer_free(&request.lower_bounds);
    return 0;
}
