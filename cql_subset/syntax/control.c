#include "cql_subset/syntax/control.h"

#include "base/clock.h"
#include "cql_subset/syntax/literal.h"
#include "cql_subset/syntax/properties.h"
#include "types/value_time.h"

#include <strings.h>
#include <sys/param.h>

#define MICROSECONDS_PER_HOUR INT64_C(3600000000)
#define READ_OPTIONS "required, received, data_present"
#define WRITE_OPTIONS "applied, required, received, write_type"

static const struct failure_name {
    const char *word;
    struct failure failure;
    enum fault_scope scope;
    const char *options;
} failure_names[] = {
    {"read_timeout", {.code = CQL_READ_TIMEOUT}, FAULT_SCOPE_READS, READ_OPTIONS},
    {"read_failure", {.code = CQL_READ_FAILURE}, FAULT_SCOPE_READS, READ_OPTIONS},
    {"write_timeout", {.code = CQL_WRITE_TIMEOUT}, FAULT_SCOPE_WRITES, WRITE_OPTIONS},
    {"write_failure", {.code = CQL_WRITE_FAILURE}, FAULT_SCOPE_WRITES, WRITE_OPTIONS},
    {"unavailable", {.code = CQL_UNAVAILABLE}, FAULT_SCOPE_ANY, "required, alive"},
    {"overloaded", {.code = CQL_OVERLOADED}, FAULT_SCOPE_ANY, ""},
    {"server_error", {.code = CQL_SERVER_ERROR}, FAULT_SCOPE_ANY, "applied"},
    {"disconnect", {.disconnects = true}, FAULT_SCOPE_ANY, "applied"},
};

/* For a call that has set the parser's error itself. */
static void stop_parser(struct parser *parser) {
    struct cql_error error = *parser->error;
    parser_fail(parser, error.code, "%s", error.error.message);
}

/* Durations */

static bool read_duration(struct bytes text, struct duration *duration, struct cql_error *error) {
    struct buffer value = {0};
    enum status status = value_parse_duration(&value, text, &error->error);
    if (status == STATUS_OK) {
        status = value.failed ? error_no_memory(&error->error)
                              : duration_decode(buffer_bytes(&value), duration, &error->error);
    }
    if (status != STATUS_OK) {
        cql_error_from_status(error, status);
    }
    buffer_free(&value);
    return status == STATUS_OK;
}

/* It may be quoted, which is how a driver writes a text parameter into a statement. */
static int64_t take_microseconds(struct parser *parser, int64_t most, const char *most_text) {
    struct constant constant;
    bool is_duration = parser->token.kind == TOKEN_DURATION || parser->token.kind == TOKEN_STRING;
    if (!is_duration || !parser_accept_constant(parser, &constant) || parser->failed) {
        parser_fail_expected(parser, "a duration with its unit, such as 500ms, 25h or 30d");
        return 0;
    }

    struct duration duration;
    if (!read_duration(constant.text, &duration, parser->error)) {
        stop_parser(parser);
        return 0;
    }

    __int128 microseconds =
        (__int128)duration.days * 24 * MICROSECONDS_PER_HOUR + duration.nanoseconds / 1000;
    if (duration.months != 0) {
        parser_fail(parser, CQL_INVALID, "Months and years differ in length: give days, as in 30d");
    } else if (microseconds < 0 || microseconds > most) {
        parser_fail(parser, CQL_INVALID, "The duration must be from 0s to %s, not %.40s", most_text,
                    (const char *)constant.text.data);
    }
    return parser->failed ? 0 : (int64_t)microseconds;
}

/* Times */

static int64_t take_time(struct parser *parser) {
    struct constant constant;
    bool is_time = parser->token.kind == TOKEN_STRING || parser->token.kind == TOKEN_INTEGER;
    if (!is_time || !parser_accept_constant(parser, &constant) || parser->failed ||
        constant.text.length == 0) {
        parser_fail_expected(parser, "a time in quotes, such as '2030-01-01T10:00:00Z'");
        return 0;
    }

    struct buffer value = {0};
    int64_t real_milliseconds = clock_system()->wall_microseconds(clock_system()) / 1000;
    enum status status =
        value_parse_timestamp(&value, constant.text, real_milliseconds, &parser->error->error);
    if (status != STATUS_OK) {
        cql_error_from_status(parser->error, status);
    }

    bool succeeded = status == STATUS_OK && (!value.failed || cql_no_memory(parser->error));
    int64_t milliseconds = succeeded ? (int64_t)load_u64(value.data) : 0;
    buffer_free(&value);
    if (!succeeded) {
        stop_parser(parser);
    } else if (milliseconds < 0) {
        parser_fail(parser, CQL_INVALID, "The clock cannot be set to before 1970");
    }

    /* A time that large is refused later, as too far ahead. */
    return parser->failed ? 0 : MIN(milliseconds, INT64_MAX / 1000) * 1000;
}

/* Matches */

static int64_t take_count(struct parser *parser) {
    if (parser_accept(parser, "all")) {
        return 0;
    }
    if (!parser_accept(parser, "next")) {
        parser_fail_expected(parser, "NEXT and a count, or ALL");
    }

    struct constant constant;
    int64_t count = 0;
    if (parser->token.kind != TOKEN_INTEGER || !parser_accept_constant(parser, &constant) ||
        parser->failed) {
        parser_fail_expected(parser, "a count, as in NEXT 1");
    } else if (!value_parse_integer((const char *)constant.text.data, 1, INT32_MAX, &count)) {
        parser_fail(parser, CQL_INVALID, "NEXT takes a count from 1 to %d", INT32_MAX);
    }
    return count;
}

static void parse_match(struct parser *parser, struct fault_match *match) {
    match->count = take_count(parser);
    if (parser_accept(parser, "reads") || parser_accept(parser, "read")) {
        match->scope = FAULT_SCOPE_READS;
    } else if (parser_accept(parser, "writes") || parser_accept(parser, "write")) {
        match->scope = FAULT_SCOPE_WRITES;
    }

    if (parser_accept(parser, "on")) {
        if (parser_accept(parser, "keyspace")) {
            match->target.keyspace = parser_take_name(parser, "a keyspace name");
        } else {
            match->target = parser_take_qualified_name(parser, "a table name, or KEYSPACE");
        }
    }

    if (parser_accept(parser, "containing")) {
        struct constant constant = {0};
        if (parser->token.kind != TOKEN_STRING || !parser_accept_constant(parser, &constant)) {
            parser_fail_expected(parser, "text in single quotes");
        }
        match->text = constant.text;
    }
}

/* Failures */

static bool read_replica_count(const struct property *option, int32_t *count_out,
                               struct cql_error *error) {
    int64_t count = 0;
    if (!value_parse_integer(option->text, 0, INT32_MAX, &count)) {
        return cql_invalid(error, "%s takes a number of replicas, not '%.40s'", option->name,
                           option->text);
    }

    *count_out = (int32_t)count;
    return true;
}

static bool read_write_type(const char *text, int *type_out, struct cql_error *error) {
    for (int type = 0; type < WRITE_TYPE_COUNT; type++) {
        if (strcasecmp(text, write_type_name((enum write_type)type)) == 0) {
            *type_out = type;
            return true;
        }
    }
    return cql_invalid(error,
                       "write_type takes 'SIMPLE', 'BATCH', 'UNLOGGED_BATCH', 'BATCH_LOG', "
                       "'COUNTER' or 'CAS', not '%.40s'",
                       text);
}

static bool read_option(const struct property *option, const struct failure_name *name,
                        struct failure *failure, struct cql_error *error) {
    if (!properties_is_one_of(option->name, name->options)) {
        return cql_invalid(error, "%s has no option %.40s: it takes %s", name->word, option->name,
                           name->options[0] == 0 ? "none" : name->options);
    }
    if (!property_check_text(option, error)) {
        return false;
    }

    if (strcmp(option->name, "applied") == 0) {
        return property_to_boolean(option, &failure->is_applied, error);
    }
    if (strcmp(option->name, "data_present") == 0) {
        return property_to_boolean(option, &failure->is_data_present, error);
    }
    if (strcmp(option->name, "write_type") == 0) {
        return read_write_type(option->text, &failure->write_type, error);
    }
    bool is_required = strcmp(option->name, "required") == 0;
    return read_replica_count(
        option, is_required ? &failure->required_count : &failure->answered_count, error);
}

static const struct failure_name *take_failure_name(struct parser *parser) {
    for (size_t index = 0; index < ARRAY_LENGTH(failure_names); index++) {
        if (parser_accept(parser, failure_names[index].word)) {
            return &failure_names[index];
        }
    }

    parser_fail_expected(parser, "READ_TIMEOUT, WRITE_TIMEOUT, UNAVAILABLE, OVERLOADED, "
                                 "READ_FAILURE, WRITE_FAILURE, SERVER_ERROR or DISCONNECT");
    return NULL;
}

static void narrow_scope(struct parser *parser, struct fault_match *match,
                         const struct failure_name *name) {
    if (match->scope == FAULT_SCOPE_ANY) {
        match->scope = name->scope;
    } else if (name->scope != FAULT_SCOPE_ANY && name->scope != match->scope) {
        parser_fail(parser, CQL_INVALID, "Only %s can fail with %s",
                    name->scope == FAULT_SCOPE_READS ? "reads" : "writes", name->word);
    }
}

static void parse_failure(struct parser *parser, struct control *control) {
    const struct failure_name *name = take_failure_name(parser);
    if (name == NULL) {
        return;
    }
    narrow_scope(parser, &control->match, name);

    struct failure *failure = &control->failure;
    *failure = name->failure;
    failure->required_count = failure->answered_count = failure->write_type = FAILURE_DEFAULT;

    struct properties options = {0};
    if (parser_accept(parser, "and")) {
        properties_parse(parser, &options);
    }
    for (size_t index = 0; !parser->failed && index < options.count; index++) {
        if (!read_option(&options.items[index], name, failure, parser->error)) {
            stop_parser(parser);
        }
    }
}

/* Statements */

bool control_is_next(const struct parser *parser) {
    static const char *const words[] = {"clock", "fail",  "delay",     "down",    "forget",
                                        "clear", "reset", "savepoint", "rollback"};
    for (size_t index = 0; index < ARRAY_LENGTH(words); index++) {
        if (parser_at(parser, words[index])) {
            return true;
        }
    }
    return false;
}

static enum control_kind parse_cleared(struct parser *parser) {
    if (parser_accept(parser, "faults")) {
        return CONTROL_CLEAR_FAULTS;
    }
    if (!parser_accept(parser, "statements")) {
        parser_fail_expected(parser, "FAULTS or STATEMENTS");
    }
    return CONTROL_CLEAR_STATEMENTS;
}

static enum control_kind parse_clock(struct parser *parser, struct control *control) {
    if (parser_accept(parser, "freeze")) {
        return CONTROL_FREEZE_CLOCK;
    }
    if (parser_accept(parser, "resume")) {
        return CONTROL_RESUME_CLOCK;
    }
    if (parser_accept(parser, "set")) {
        control->microseconds = take_time(parser);
        return CONTROL_SET_CLOCK;
    }

    if (!parser_accept(parser, "advance")) {
        parser_fail_expected(parser, "ADVANCE, SET, FREEZE or RESUME");
    }
    control->microseconds = take_microseconds(parser, CONTROL_MAX_LEAD_MICROSECONDS, "36500d");
    return CONTROL_ADVANCE_CLOCK;
}

static enum control_kind parse_control(struct parser *parser, struct control *control) {
    if (parser_accept(parser, "clock")) {
        return parse_clock(parser, control);
    }
    if (parser_accept(parser, "fail")) {
        parse_match(parser, &control->match);
        parser_expect(parser, "with");
        parse_failure(parser, control);
        return CONTROL_FAIL;
    }
    if (parser_accept(parser, "delay")) {
        parse_match(parser, &control->match);
        parser_expect(parser, "by");
        control->microseconds = take_microseconds(parser, MICROSECONDS_PER_HOUR, "1h");
        return CONTROL_DELAY;
    }
    if (parser_accept(parser, "down")) {
        parser_expect(parser, "for");
        control->microseconds = take_microseconds(parser, MICROSECONDS_PER_HOUR, "1h");
        return CONTROL_DOWN;
    }
    if (parser_accept(parser, "forget")) {
        parser_expect(parser, "prepared");
        return CONTROL_FORGET_PREPARED;
    }
    if (parser_accept(parser, "clear")) {
        return parse_cleared(parser);
    }
    if (parser_accept(parser, "savepoint")) {
        return CONTROL_SAVEPOINT;
    }
    if (parser_accept(parser, "rollback")) {
        return CONTROL_ROLLBACK;
    }

    parser_expect(parser, "reset");
    return CONTROL_RESET;
}

const struct control *control_parse(struct parser *parser) {
    struct control *control = parser_allocate(parser, sizeof(*control));
    if (control != NULL) {
        control->kind = parse_control(parser, control);
    }
    return control;
}
