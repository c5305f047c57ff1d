/* The grammar of whole statements. Those about the schema have their own. */
#include "cql_subset/syntax/backup.h"
#include "cql_subset/syntax/clause.h"
#include "cql_subset/syntax/control.h"
#include "cql_subset/syntax/ddl.h"
#include "cql_subset/syntax/describe.h"
#include "cql_subset/syntax/undrop.h"

static struct qualified_name parse_table_name(struct grammar *grammar) {
    return parser_take_qualified_name(&grammar->parser, "a table name");
}

/* JSON and DISTINCT are not reserved, so each may also be the first column. */
static bool accept_select_modifier(struct parser *parser, const char *word) {
    if (!parser_at(parser, word)) {
        return false;
    }

    struct token next = parser_peek(parser, 1);
    bool is_column = token_is(next, "from") || token_is(next, ",") || token_is(next, ".") ||
                     (token_is(next, "as") && token_is_name(parser_peek(parser, 2)));
    return !is_column && parser_accept(parser, word);
}

static void parse_selectors(struct grammar *grammar, struct select_syntax *select) {
    struct parser *parser = &grammar->parser;
    grammar->in_selector = true;
    do {
        select->selectors = parser_grow(parser, select->selectors, select->selector_count,
                                        sizeof(*select->selectors));
        if (select->selectors == NULL) {
            break;
        }

        struct selector_syntax *selector = &select->selectors[select->selector_count++];
        selector->expression = expression_parse(grammar);
        if (parser_accept(parser, "as")) {
            selector->alias = parser_take_name(parser, "an alias");
        }
    } while (parser_accept(parser, ","));
    grammar->in_selector = false;
}

static void parse_orderings(struct grammar *grammar, struct select_syntax *select) {
    struct parser *parser = &grammar->parser;
    parser_expect(parser, "by");
    do {
        select->orderings = parser_grow(parser, select->orderings, select->ordering_count,
                                        sizeof(*select->orderings));
        if (select->orderings == NULL) {
            return;
        }

        struct ordering_syntax *ordering = &select->orderings[select->ordering_count++];
        ordering->column = parser_take_name(parser, "a clustering column");
        if (parser_at(parser, "ann")) {
            grammar_refuse(grammar, "Vector search", "order by a clustering column");
        }
        ordering->descending = !parser_accept(parser, "asc") && parser_accept(parser, "desc");
    } while (parser_accept(parser, ","));
}

static void parse_select(struct grammar *grammar, struct select_syntax *select) {
    struct parser *parser = &grammar->parser;
    select->is_json = accept_select_modifier(parser, "json");
    select->is_distinct = accept_select_modifier(parser, "distinct");
    if (!parser_accept(parser, "*")) {
        parse_selectors(grammar, select);
    }

    parser_expect(parser, "from");
    select->table = parse_table_name(grammar);
    if (parser_accept(parser, "where")) {
        select->where = clause_parse_where(grammar);
    }
    if (parser_accept(parser, "group")) {
        parser_expect(parser, "by");
        select->groups = expression_parse_selectors(grammar);
    }
    if (parser_accept(parser, "order")) {
        parse_orderings(grammar, select);
    }
    if (parser_accept(parser, "per")) {
        parser_expect(parser, "partition");
        parser_expect(parser, "limit");
        select->partition_limit = clause_parse_integer(grammar);
    }
    if (parser_accept(parser, "limit")) {
        select->limit = clause_parse_integer(grammar);
    }
    if (parser_accept(parser, "allow")) {
        parser_expect(parser, "filtering");
        select->allows_filtering = true;
    }
}

static void add_change(struct parser *parser, struct write_syntax *write,
                       struct change_syntax change) {
    struct change_syntax *changes =
        parser_grow(parser, write->changes, write->change_count, sizeof(change));
    if (changes != NULL) {
        changes[write->change_count++] = change;
        write->changes = changes;
    }
}

static void parse_inserted_json(struct grammar *grammar, struct write_syntax *write) {
    struct parser *parser = &grammar->parser;
    if (parser->token.kind != TOKEN_STRING && !expression_is_marker_next(grammar)) {
        parser_fail_expected(parser, "JSON in single quotes, or a marker");
    }

    write->json = expression_parse_simple(grammar);
    if (parser_accept(parser, "default") && !parser_accept(parser, "null")) {
        parser_expect(parser, "unset");
        write->defaults_to_unset = true;
    }
}

static void parse_inserted_values(struct grammar *grammar, struct write_syntax *write) {
    struct parser *parser = &grammar->parser;
    parser_expect(parser, "(");
    do {
        const char *column = parser_take_name(parser, "a column name");
        add_change(parser, write, (struct change_syntax){.target.column = column});
    } while (parser_accept(parser, ","));
    parser_expect(parser, ")");

    parser_expect(parser, "values");
    parser_expect(parser, "(");
    do {
        struct expression *value = expression_parse(grammar);
        if (write->value_count < write->change_count) {
            write->changes[write->value_count].value = value;
        }
        write->value_count++;
    } while (parser_accept(parser, ","));
    parser_expect(parser, ")");
}

static void parse_insert(struct grammar *grammar, struct write_syntax *write) {
    struct parser *parser = &grammar->parser;
    parser_expect(parser, "into");
    write->table = parse_table_name(grammar);
    if (parser_accept(parser, "json")) {
        parse_inserted_json(grammar, write);
    } else {
        parse_inserted_values(grammar, write);
    }

    write->guard = parser_accept_if_not_exists(parser) ? GUARD_NOT_EXISTS : GUARD_NONE;
    write->using = clause_parse_using(grammar, true);
}

static void expect_same_column(struct parser *parser, const char *column, const char *form) {
    if (strcmp(parser_take_name(parser, "a column name"), column) != 0) {
        parser_fail(parser, CQL_SYNTAX_ERROR,
                    "Only expressions of the form %s are supported. Name %s on both sides", form,
                    column);
    }
}

/* What follows the `=` when the column stands again at the start. */
static void parse_self_change(struct grammar *grammar, struct change_syntax *change) {
    struct parser *parser = &grammar->parser;
    struct token sign = parser_peek(parser, 1);
    bool is_number = sign.kind == TOKEN_INTEGER; /* As in `n = n -1`, and even `n = n 1`. */
    if (!token_is(sign, "+") && !token_is(sign, "-") && !is_number) {
        parser_fail_expected(parser, "a value; text goes in single quotes");
    }

    change->kind = token_is(sign, "-") ? CHANGE_SUBTRACT : CHANGE_ADD;
    expect_same_column(parser, change->target.column,
                       token_is(sign, "+") ? "X = X +<value>" : "X = X -<value>");
    if (!is_number) {
        parser_advance(parser);
    }
    change->value = expression_parse(grammar);
}

static struct change_syntax parse_assignment(struct grammar *grammar) {
    struct parser *parser = &grammar->parser;
    struct change_syntax change = {.kind = CHANGE_SET, .target = clause_parse_target(grammar)};
    bool is_whole = change.target.element == NULL && change.target.field == NULL;
    if (is_whole && parser_accept(parser, "+=")) {
        change.kind = CHANGE_ADD;
    } else if (is_whole && parser_accept(parser, "-=")) {
        change.kind = CHANGE_SUBTRACT;
    } else {
        parser_expect(parser, "=");
    }

    bool may_name_itself = is_whole && change.kind == CHANGE_SET;
    struct token next = parser_peek(parser, 1);
    bool is_duration = parser->token.kind == TOKEN_DURATION && !token_is(next, "+") &&
                       !token_is(next, "-") && next.kind != TOKEN_INTEGER;
    if (may_name_itself && expression_is_column_at(grammar, 0) && !is_duration) {
        parse_self_change(grammar, &change);
        return change;
    }

    change.value = expression_parse(grammar);
    if (may_name_itself && parser_accept(parser, "+")) {
        change.kind = CHANGE_PREPEND;
        expect_same_column(parser, change.target.column, "X = <value> + X");
    }
    return change;
}

static void parse_where_and_if(struct grammar *grammar, struct write_syntax *write) {
    struct parser *parser = &grammar->parser;
    parser_expect(parser, "where");
    write->where = clause_parse_where(grammar);
    if (!parser_accept(parser, "if")) {
        return;
    }

    /* EXISTS is not reserved, so it may be the column of a condition. */
    struct token next = parser_peek(parser, 1);
    bool is_compared = token_is(next, "in") || (next.kind == TOKEN_SYMBOL && !token_is(next, ";"));
    if (!is_compared && parser_accept(parser, "exists")) {
        write->guard = GUARD_EXISTS;
    } else {
        write->guard = GUARD_COLUMNS;
        write->conditions = clause_parse_conditions(grammar);
    }
}

static void parse_update(struct grammar *grammar, struct write_syntax *write) {
    struct parser *parser = &grammar->parser;
    write->table = parse_table_name(grammar);
    write->using = clause_parse_using(grammar, true);
    parser_expect(parser, "set");
    do {
        add_change(parser, write, parse_assignment(grammar));
    } while (parser_accept(parser, ","));
    parse_where_and_if(grammar, write);
}

static void parse_delete(struct grammar *grammar, struct write_syntax *write) {
    struct parser *parser = &grammar->parser;
    if (!parser_at(parser, "from")) {
        do {
            add_change(parser, write,
                       (struct change_syntax){CHANGE_DELETE, clause_parse_target(grammar), NULL});
        } while (parser_accept(parser, ","));
    }

    parser_expect(parser, "from");
    write->table = parse_table_name(grammar);
    write->using = clause_parse_using(grammar, false);
    parse_where_and_if(grammar, write);
}

static bool accept_write(struct grammar *grammar, struct statement_syntax *syntax) {
    struct parser *parser = &grammar->parser;
    struct write_syntax write = {0};
    if (parser_accept(parser, "insert")) {
        write.kind = WRITE_INSERT;
        parse_insert(grammar, &write);
    } else if (parser_accept(parser, "update")) {
        write.kind = WRITE_UPDATE;
        parse_update(grammar, &write);
    } else if (parser_accept(parser, "delete")) {
        write.kind = WRITE_DELETE;
        parse_delete(grammar, &write);
    } else {
        return false;
    }

    syntax->writes = parser_grow(parser, syntax->writes, syntax->write_count, sizeof(write));
    if (syntax->writes != NULL) {
        syntax->writes[syntax->write_count++] = write;
    }
    return true;
}

static void parse_batch(struct grammar *grammar, struct statement_syntax *syntax) {
    struct parser *parser = &grammar->parser;
    syntax->batch_type = parser_accept(parser, "unlogged")  ? BATCH_UNLOGGED
                         : parser_accept(parser, "counter") ? BATCH_COUNTER
                                                            : BATCH_LOGGED;
    parser_expect(parser, "batch");
    syntax->batch_using = clause_parse_using(grammar, true);
    while (accept_write(grammar, syntax)) {
        parser_accept(parser, ";");
    }

    if (!parser_accept(parser, "apply")) {
        parser_fail_expected(parser, "INSERT, UPDATE, DELETE or APPLY BATCH");
    }
    parser_expect(parser, "batch");
}

static enum statement_kind parse_maintenance(struct parser *parser) {
    if (parser_accept(parser, "flush")) {
        return STATEMENT_FLUSH;
    }
    if (!parser_accept(parser, "compact")) {
        parser_fail_expected(
            parser, "FLUSH, COMPACT, BACKUP, UNDROP, CLOCK, FAIL, DELAY, DOWN, FORGET, CLEAR, "
                    "RESET, SAVEPOINT or ROLLBACK");
    }
    return STATEMENT_COMPACT;
}

static enum statement_kind parse_statement(struct grammar *grammar,
                                           struct statement_syntax *syntax) {
    struct parser *parser = &grammar->parser;
    if (accept_write(grammar, syntax)) {
        return STATEMENT_WRITE;
    }
    if (parser_accept(parser, "select")) {
        parse_select(grammar, &syntax->select);
        return STATEMENT_SELECT;
    }
    if (parser_accept(parser, "begin")) {
        parse_batch(grammar, syntax);
        return STATEMENT_BATCH;
    }
    if (parser_accept(parser, "use")) {
        parser_refuse_marker(parser, "keyspace");
        syntax->keyspace = parser_take_name(parser, "a keyspace name");
        return STATEMENT_USE;
    }
    if (parser_accept(parser, "stationdb")) {
        if (parser_accept(parser, "backup")) {
            syntax->backup = backup_parse(parser);
            return STATEMENT_BACKUP;
        }
        if (parser_accept(parser, "undrop")) {
            syntax->undrop = undrop_parse(parser);
            return STATEMENT_UNDROP;
        }
        if (control_is_next(parser)) {
            syntax->control = control_parse(parser);
            return STATEMENT_CONTROL;
        }
        return parse_maintenance(parser);
    }
    if (describe_is_next(parser)) {
        syntax->describe = describe_parse(parser);
        return STATEMENT_DESCRIBE;
    }

    if (ddl_is_next(parser)) {
        syntax->ddl = ddl_parse(parser);
    } else if (parser_at(parser, "grant") || parser_at(parser, "revoke") ||
               parser_at(parser, "list") || parser_at(parser, "add")) {
        grammar_refuse(grammar, "Managing roles and permissions", "leave the statement out");
    } else {
        parser_fail_expected(parser, "a statement such as SELECT, INSERT or CREATE");
    }
    return STATEMENT_DDL;
}

bool syntax_parse(struct bytes text, struct arena *arena, struct statement_syntax *syntax,
                  struct cql_error *error) {
    struct grammar grammar = {0};
    parser_start(&grammar.parser, text, arena, error);
    *syntax = (struct statement_syntax){0};
    syntax->kind = parse_statement(&grammar, syntax);
    syntax->marker_count = grammar.marker_count;
    syntax->objection = grammar.objection;
    if (!parser_finish(&grammar.parser)) {
        return false;
    }

    if (syntax->marker_count > SYNTAX_MAX_MARKERS) {
        return cql_invalid(error,
                           "Too many markers(?). %zu markers exceed the allowed maximum of %d. "
                           "Bind a long IN list as one value",
                           syntax->marker_count, SYNTAX_MAX_MARKERS);
    }
    return true;
}
