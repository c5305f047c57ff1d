#include "cql_subset/select/grouping.h"

#include "types/identifier.h"
#include "types/value_key.h"

/* Each column once, as `const struct column *`. */
static void list_columns(const struct term *term, struct buffer *columns) {
    if (term->kind == TERM_COLUMN) {
        const struct column **listed = BUFFER_ITEMS(columns, const struct column *);
        for (size_t index = 0; index < BUFFER_COUNT(columns, struct column *); index++) {
            if (listed[index] == term->column) {
                return;
            }
        }
        buffer_append(columns, &term->column, sizeof(struct column *));
    }

    for (size_t index = 0; index < term->count; index++) {
        if (term->items[index] != NULL) {
            list_columns(term->items[index], columns);
        }
    }
}

static bool check_bucket_columns(struct compiler *compiler, const struct column **columns,
                                 size_t count) {
    struct cql_error *error = compiler->error;
    if (count == 0) {
        return cql_invalid(error,
                           "GROUP BY functions must have one clustering column name as parameter");
    }
    if (count == 1) {
        return columns[0]->kind == COLUMN_KIND_CLUSTERING ||
               cql_invalid(error,
                           "Group by functions are only supported on clustering columns, got %s",
                           columns[0]->name);
    }

    struct buffer names = {0};
    for (size_t index = 0; index < count; index++) {
        buffer_append_format(&names, "%s%s", index > 0 ? "," : "",
                             identifier_quoted(columns[index]->name).text);
    }
    return cql_invalid(error,
                       "GROUP BY functions accept only one clustering column as parameter, got: %s",
                       syntax_text_from(&names).text);
}

/* As in Cassandra, a function that another follows stands for its bare column. */
static const struct column *compile_bucket(struct compiler *compiler, struct expression *call,
                                           struct grouping *grouping) {
    compiler->first_column = NULL;
    const struct term *term = term_compile_selector(compiler, call);
    if (term == NULL) {
        return NULL;
    }
    if (term->kind == TERM_AGGREGATE) {
        cql_error_format(compiler->error, CQL_INVALID,
                         "Aggregate functions are not supported within the GROUP BY clause, got: "
                         "system.%s",
                         call->name);
        return NULL;
    }

    struct buffer list = {0};
    list_columns(term, &list);
    const struct column **columns = BUFFER_ITEMS(&list, const struct column *);
    bool is_valid =
        list.failed ? cql_no_memory(compiler->error)
                    : check_bucket_columns(compiler, columns, BUFFER_COUNT(&list, struct column *));
    grouping->bucket = term;
    grouping->bucket_column = is_valid ? columns[0] : NULL;
    buffer_free(&list);
    return grouping->bucket_column;
}

static bool refuse_item(struct cql_error *error) {
    return cql_invalid(error, "Only column names and monotonic scalar functions are supported in "
                              "the GROUP BY clause.");
}

/* The key column that an item of the clause is about, or NULL with an error. */
static const struct column *compile_item(struct compiler *compiler, struct expression *item,
                                         struct grouping *grouping) {
    if (item->kind == EXPRESSION_CALL || item->kind == EXPRESSION_OPERATION) {
        return compile_bucket(compiler, item, grouping);
    }
    if (item->kind != EXPRESSION_COLUMN) {
        (void)refuse_item(compiler->error);
        return NULL;
    }

    const struct column *column = table_find_column(compiler->table, item->name);
    if (!column_is_key(column)) {
        cql_error_format(compiler->error, CQL_INVALID,
                         "Group by is currently only supported on the columns of the PRIMARY KEY, "
                         "got %s",
                         column->name);
        return NULL;
    }
    if (grouping->bucket != NULL) {
        cql_error_format(compiler->error, CQL_INVALID,
                         "Functions are only supported on the last element of the GROUP BY clause");
        return NULL;
    }
    return column;
}

/* A column may be passed over only if the query fixes its value. */
static bool check_order(struct compiler *compiler, const struct restrictions *where,
                        const struct column *column, size_t next_index) {
    bool is_in_order = column->index >= next_index;
    for (size_t index = next_index; index < column->index; index++) {
        is_in_order &= where->has_equality[index];
    }
    return is_in_order ||
           cql_invalid(compiler->error, "Group by currently only support groups of columns "
                                        "following their declared order in the PRIMARY KEY");
}

bool grouping_compile(struct compiler *compiler, const struct expression *groups,
                      const struct restrictions *where, struct grouping *grouping) {
    *grouping = (struct grouping){.kind = GROUPING_BY_KEY};
    size_t key_count = 0;
    for (size_t index = 0; index < groups->count; index++) {
        const struct column *column = compile_item(compiler, groups->items[index], grouping);
        if (column == NULL || !check_order(compiler, where, column, key_count)) {
            return false;
        }
        key_count = column->index + 1;
    }

    size_t partition_count = compiler->table->partition_count;
    if (key_count < partition_count) {
        return cql_invalid(compiler->error,
                           "Group by is not supported on only a part of the partition key");
    }
    grouping->prefix_count = key_count - partition_count - (grouping->bucket != NULL);
    return true;
}

static bool refuse_unordered(const struct term *call, struct cql_error *error) {
    const struct function *function = call->function;
    struct buffer parameters = {0};
    for (size_t index = 0; index < call->count; index++) {
        buffer_append_format(&parameters, "%s%s%s", index > 0 ? ", " : "",
                             type_name(function->parameters[index]).text,
                             term_is_fixed(call->items[index]) ? "(constant)" : "");
    }
    return cql_invalid(error,
                       "Only monotonic functions are supported in the GROUP BY clause. Got: "
                       "system.%s : (%s) -> %s",
                       identifier_quoted(function_internal_name(function->name, call->count)).text,
                       syntax_text_from(&parameters).text, type_name(function->result).text);
}

/* Counts the nested calls. Cassandra prepares a statement without this check. */
static bool check_calls(const struct term *term, size_t *count, struct cql_error *error) {
    for (*count = 0; term->kind == TERM_CALL; term = term->items[0], ++*count) {
        function_body *body = term->function->body;
        bool is_monotonic = body == function_floor || body == function_convert_time;
        for (size_t index = 1; index < term->count; index++) {
            is_monotonic &= term_is_fixed(term->items[index]);
        }
        if (!is_monotonic) {
            return refuse_unordered(term, error);
        }
    }
    return term->kind == TERM_COLUMN || refuse_item(error);
}

static bool bind_floor(struct execution *execution, const struct term *call,
                       struct buckets *buckets) {
    struct wire_value arguments[FUNCTION_MAX_PARAMETERS] = {0};
    for (size_t index = 1; index < call->count; index++) {
        if (!term_evaluate(execution, call->items[index], &arguments[index])) {
            return false;
        }
        buckets->splits &= arguments[index].length > 0;
    }

    struct bucket_step *step = &buckets->steps[buckets->step_count++];
    step->is_floor = true;
    return !buckets->splits || floor_load_rule(execution, call->function, arguments, &step->rule);
}

static bool bind_steps(struct execution *execution, const struct term *call,
                       struct buckets *buckets) {
    const struct function *function = call->function;
    if (call->items[0]->kind == TERM_COLUMN) {
        buckets->kind = function->parameters[0]->kind;
    } else if (!bind_steps(execution, call->items[0], buckets)) {
        return false;
    }

    if (function->body == function_floor) {
        return bind_floor(execution, call, buckets);
    }
    /* The other conversions leave the milliseconds as they are. */
    if (function->result->kind == TYPE_DATE) {
        buckets->steps[buckets->step_count++] = (struct bucket_step){.is_floor = false};
    }
    return true;
}

bool buckets_bind(struct execution *execution, const struct grouping *grouping,
                  struct buckets *buckets) {
    *buckets = (struct buckets){.splits = grouping->bucket != NULL};
    if (grouping->bucket == NULL) {
        return true;
    }

    size_t call_count;
    if (!term_check_selector(execution, grouping->bucket) ||
        !check_calls(grouping->bucket, &call_count, execution->error)) {
        return false;
    }
    buckets->steps = execution_allocate(execution, call_count, sizeof(*buckets->steps));
    return buckets->steps != NULL && bind_steps(execution, grouping->bucket, buckets);
}

static bool find_start(const struct buckets *buckets, int64_t *time, struct cql_error *error) {
    for (size_t index = 0; index < buckets->step_count; index++) {
        const struct bucket_step *step = &buckets->steps[index];
        if (!step->is_floor) {
            *time = time_to_days(*time) * MILLISECONDS_PER_DAY;
        } else if (!floor_apply(&step->rule, time, error)) {
            return false;
        }
    }
    return true;
}

bool group_of_key(const struct grouping *grouping, const struct buckets *buckets, struct bytes key,
                  struct group *group_out, struct cql_error *error) {
    struct byte_reader rest = byte_reader_of(key);
    *group_out = (struct group){0};
    for (size_t index = 0; index < grouping->prefix_count; index++) {
        group_out->prefix_bytes += key_take_component(&rest).length;
    }

    const struct column *column = grouping->bucket_column;
    struct bytes component = key_take_component(&rest);
    if (!buckets->splits || component.length != 1 + type_fixed_bytes(column->type) ||
        component.length == 1) {
        return true;
    }

    uint8_t value[1 + KEY_FIXED_MAX_BYTES];
    size_t length = value_from_key(column->type, component, column->descending, value);
    group_out->has_bucket = true;
    group_out->bucket_start = time_to_number(buckets->kind, (struct bytes){value, length});
    return find_start(buckets, &group_out->bucket_start, error);
}
