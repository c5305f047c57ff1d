#include "cql_subset/select/select.h"

#include "cql_subset/expression/typing.h"
#include "cql_subset/syntax/literal.h"
#include "cql_subset/syntax/type.h"
#include "types/value_json.h"

/* What stands in the brackets of a subscript is a plain value. */
static size_t count_selected_items(const struct expression *expression) {
    bool is_subscript =
        expression->kind == EXPRESSION_ELEMENT || expression->kind == EXPRESSION_SLICE;
    return is_subscript ? 1 : expression->count;
}

/* Looks up an expression's columns and functions, and marks the columns by their index. */
static bool mark_columns(struct compiler *compiler, struct expression *expression, bool *is_used) {
    if (expression->kind == EXPRESSION_CONSTANT && expression->name != NULL &&
        table_find_column(compiler->table, expression->name) != NULL) {
        expression->kind = EXPRESSION_COLUMN;
    }
    if (expression->kind == EXPRESSION_COLUMN) {
        const struct column *column = compiler_find_column(compiler, expression->name);
        if (column == NULL) {
            return false;
        }
        is_used[column->index] = true;
    }

    bool is_call = expression->kind == EXPRESSION_CALL || expression->kind == EXPRESSION_OPERATION;
    bool wants_scalars = expression->kind == EXPRESSION_HINT
                             ? expression->hint->kind < TYPE_SCALAR_END
                             : is_call && strcmp(expression->name, "token") != 0;
    for (size_t index = 0; index < count_selected_items(expression); index++) {
        struct expression *item = expression->items[index];
        /* Where no user type is expected, Cassandra reads `{a: 1}` as a map with a column in it. */
        bool has_key = wants_scalars && item->kind == EXPRESSION_FIELDS;
        if ((has_key && compiler_find_column(compiler, item->items[0]->label) == NULL) ||
            !mark_columns(compiler, item, is_used)) {
            return false;
        }
    }
    return !is_call || typing_resolve_call(compiler, expression, NULL) != NULL;
}

static bool is_static(const struct column *column) {
    return column->kind == COLUMN_KIND_STATIC;
}

static bool is_of_row(const struct column *column) {
    return column->kind != COLUMN_KIND_PARTITION && column->kind != COLUMN_KIND_STATIC;
}

/* Cassandra has the test the wrong way round for the values of a map or a user type. */
static bool selects(const struct table *table, const struct expression *expression,
                    bool (*is_wanted)(const struct column *column)) {
    enum expression_kind kind = expression->kind;
    if (kind == EXPRESSION_COLUMN) {
        return is_wanted(table_find_column(table, expression->name));
    }

    for (size_t index = 0; index < count_selected_items(expression); index++) {
        bool is_value = kind == EXPRESSION_FIELDS || (kind == EXPRESSION_MAP && index % 2 == 1);
        if (selects(table, expression->items[index], is_wanted) != is_value) {
            return true;
        }
    }
    return false;
}

/*
 * Cassandra stops at the first selector that settles this, and does not ask it of a table without
 * static columns. So a fault in any other selector is named only after those in the WHERE clause.
 */
static bool find_only_statics(struct compiler *compiler, const struct select_syntax *syntax,
                              bool *is_used, bool *only_statics_out) {
    const struct table *table = compiler->table;
    bool has_statics = false;
    for (size_t index = 0; index < table->column_count; index++) {
        has_statics |= is_static(&table->columns[index]);
    }

    bool selects_static = false;
    bool selects_row = false;
    for (size_t index = 0;
         has_statics && index < syntax->selector_count && !(selects_static && selects_row);
         index++) {
        struct expression *expression = syntax->selectors[index].expression;
        if (!mark_columns(compiler, expression, is_used)) {
            return false;
        }
        selects_static |= selects(table, expression, is_static);
        selects_row |= selects(table, expression, is_of_row);
    }

    *only_statics_out = selects_static && !selects_row;
    return true;
}

static bool reads_statics(const struct select_plan *plan, const bool *is_used) {
    const struct restrictions *where = &plan->where;
    bool is_read = false;
    for (size_t index = 0; index < where->table->column_count; index++) {
        is_read |= is_used[index] && is_static(&where->table->columns[index]);
    }
    for (size_t index = 0; index < where->partition_filter_count; index++) {
        is_read |= is_static(where->filters.items[index]->column);
    }
    return is_read;
}

static bool selects_only_keys(const struct table *table, const bool *is_used) {
    bool uses_others = false;
    for (size_t index = table->partition_count + table->clustering_count;
         index < table->column_count; index++) {
        uses_others |= is_used[index];
    }
    return !uses_others;
}

static const char *name_column(struct compiler *compiler, const struct selector_syntax *selector) {
    struct buffer text = {0};
    if (selector->alias != NULL) {
        buffer_append_bytes(&text, bytes_of_text(selector->alias));
    } else {
        expression_append_column_name(&text, selector->expression);
    }

    const char *name = text.failed ? NULL : arena_copy(compiler->arena, buffer_bytes(&text));
    buffer_free(&text);
    if (name == NULL) {
        (void)cql_no_memory(compiler->error);
    }
    return name;
}

static bool compile_selector(struct compiler *compiler, const struct select_syntax *syntax,
                             size_t index, bool *is_used, struct select_plan *plan) {
    const struct term *term;
    const char *name;
    if (syntax->selector_count == 0) {
        is_used[index] = true;
        name = compiler->table->columns[index].name;
        term = term_compile_selector(compiler,
                                     &(struct expression){.kind = EXPRESSION_COLUMN, .name = name});
    } else {
        struct expression *expression = syntax->selectors[index].expression;
        term = mark_columns(compiler, expression, is_used)
                   ? term_compile_selector(compiler, expression)
                   : NULL;
        name = term == NULL ? NULL : name_column(compiler, &syntax->selectors[index]);
    }
    if (term == NULL || name == NULL) {
        return false;
    }

    plan->selectors[index] = term;
    plan->columns[index] = (struct receiver){name, term->type, NULL};
    return true;
}

static bool compile_selectors(struct compiler *compiler, const struct select_syntax *syntax,
                              bool *is_used, struct select_plan *plan) {
    size_t count =
        syntax->selector_count > 0 ? syntax->selector_count : compiler->table->column_count;
    plan->column_count = count;
    plan->columns = compiler_allocate(compiler, count, sizeof(*plan->columns));
    plan->selectors = compiler_allocate(compiler, count, sizeof(struct term *));
    uint32_t *indexes = compiler_allocate(compiler, count, sizeof(*indexes));
    if (plan->columns == NULL || plan->selectors == NULL || indexes == NULL) {
        return false;
    }

    compiler->in_selector = true;
    plan->plain_indexes = indexes;
    for (size_t index = 0; index < count; index++) {
        if (!compile_selector(compiler, syntax, index, is_used, plan)) {
            return false;
        }
        if (plan->selectors[index]->kind == TERM_COLUMN) {
            indexes[index] = plan->selectors[index]->column->index;
        } else {
            plan->plain_indexes = NULL;
        }
    }
    compiler->in_selector = false;

    plan->reads_statics = reads_statics(plan, is_used);
    plan->selects_only_keys = selects_only_keys(plan->where.table, is_used);
    plan->aggregate_count = BUFFER_COUNT(&compiler->aggregates, struct term *);
    plan->aggregates = compiler_allocate(compiler, plan->aggregate_count, sizeof(struct term *));
    if (plan->aggregates != NULL) {
        bytes_copy_to((uint8_t *)plan->aggregates, buffer_bytes(&compiler->aggregates));
    }
    return plan->aggregates != NULL;
}

/* The first column in a term that belongs to a row rather than to its partition, or NULL. */
static const struct column *find_row_column(const struct term *term) {
    if (term->kind == TERM_COLUMN) {
        return is_of_row(term->column) ? term->column : NULL;
    }

    const struct column *found = NULL;
    for (size_t index = 0; found == NULL && index < term->count; index++) {
        found = term->items[index] == NULL ? NULL : find_row_column(term->items[index]);
    }
    return found;
}

static bool check_distinct(struct compiler *compiler, const struct select_syntax *syntax,
                           const struct select_plan *plan, const bool *is_used) {
    const struct restrictions *where = &plan->where;
    const struct table *table = compiler->table;
    struct cql_error *error = compiler->error;
    if (syntax->partition_limit != NULL) {
        return cql_invalid(error,
                           "PER PARTITION LIMIT is not allowed with SELECT DISTINCT queries");
    }
    if (where->restricts_clustering || where->restricts_regular) {
        return cql_invalid(error, "SELECT DISTINCT with WHERE clause only supports restriction by "
                                  "partition key and/or static columns.");
    }

    for (size_t index = 0; index < plan->column_count; index++) {
        const struct column *column = find_row_column(plan->selectors[index]);
        if (column != NULL) {
            return cql_invalid(
                error,
                "SELECT DISTINCT queries must only request partition key columns and/or "
                "static columns (not %s)",
                column->name);
        }
    }
    for (size_t index = 0; restrictions_scan(where) && index < table->partition_count; index++) {
        if (!is_used[index]) {
            return cql_invalid(error,
                               "SELECT DISTINCT queries must request all the partition key columns "
                               "(missing %s)",
                               table->columns[index].name);
        }
    }
    return true;
}

static bool compile_groups(struct compiler *compiler, const struct select_syntax *syntax,
                           struct select_plan *plan) {
    struct grouping *grouping = &plan->grouping;
    if (syntax->groups == NULL) {
        grouping->kind = plan->aggregate_count > 0 ? GROUPING_ALL : GROUPING_NONE;
        return grouping->kind == GROUPING_NONE || syntax->partition_limit == NULL ||
               cql_invalid(compiler->error,
                           "PER PARTITION LIMIT is not allowed with aggregate queries.");
    }

    bool *is_used = compiler_allocate(compiler, compiler->table->column_count, sizeof(bool));
    compiler->in_selector = true;
    if (is_used == NULL || !mark_columns(compiler, syntax->groups, is_used) ||
        !grouping_compile(compiler, syntax->groups, &plan->where, grouping)) {
        return false;
    }
    compiler->in_selector = false;

    return !plan->is_distinct || (grouping->prefix_count == 0 && grouping->bucket == NULL) ||
           cql_invalid(compiler->error,
                       "Grouping on clustering columns is not allowed for SELECT DISTINCT queries");
}

static bool find_ordered_columns(struct compiler *compiler, const struct select_syntax *syntax) {
    for (size_t index = 0; index < syntax->ordering_count; index++) {
        if (compiler_find_column(compiler, syntax->orderings[index].column) == NULL) {
            return false;
        }
    }
    return true;
}

/* A column may be passed over only if the query fixes its value. */
static bool check_ordered_column(struct compiler *compiler, const struct restrictions *where,
                                 const struct column *column, size_t next_position) {
    if (column->kind != COLUMN_KIND_CLUSTERING) {
        return cql_invalid(compiler->error,
                           "Order by is currently only supported on the clustered columns of the "
                           "PRIMARY KEY, got %s",
                           column->name);
    }

    bool is_in_order = column->position >= next_position;
    for (size_t position = next_position; position < column->position; position++) {
        is_in_order &= where->has_equality[where->table->partition_count + position];
    }
    return is_in_order ||
           cql_invalid(compiler->error, "Order by currently only supports the ordering of columns "
                                        "following their declared order in the PRIMARY KEY");
}

/* By the column's index: one that is named again keeps its place and takes the new direction. */
static const struct ordering_syntax **find_last_orderings(struct compiler *compiler,
                                                          const struct select_syntax *syntax) {
    const struct ordering_syntax **last = compiler_allocate(compiler, compiler->table->column_count,
                                                            sizeof(struct ordering_syntax *));
    for (size_t index = 0; last != NULL && index < syntax->ordering_count; index++) {
        const struct ordering_syntax *ordering = &syntax->orderings[index];
        last[table_find_column(compiler->table, ordering->column)->index] = ordering;
    }
    return last;
}

static bool compile_order(struct compiler *compiler, const struct select_syntax *syntax,
                          struct select_plan *plan) {
    if (plan->where.uses_index) {
        return cql_invalid(
            compiler->error,
            "ORDER BY with 2ndary indexes is not supported, except for ANN queries.");
    }
    if (restrictions_scan(&plan->where)) {
        return cql_invalid(compiler->error, "ORDER BY is only supported when the partition key is "
                                            "restricted by an EQ or an IN.");
    }

    const struct ordering_syntax **last_orderings = find_last_orderings(compiler, syntax);
    if (last_orderings == NULL) {
        return false;
    }

    size_t next_position = 0;
    bool is_mixed = false;
    for (size_t index = 0; index < syntax->ordering_count; index++) {
        const struct column *column =
            table_find_column(compiler->table, syntax->orderings[index].column);
        const struct ordering_syntax *ordering = last_orderings[column->index];
        last_orderings[column->index] = NULL;
        if (ordering == NULL) {
            continue;
        }
        if (!check_ordered_column(compiler, &plan->where, column, next_position)) {
            return false;
        }

        bool is_reversed = ordering->descending != column->descending;
        is_mixed |= index > 0 && is_reversed != plan->is_reversed;
        plan->is_reversed = is_reversed;
        next_position = column->position + 1;
    }

    plan->sorted_column_count = plan->where.has_partition_in ? next_position : 0;
    return !is_mixed || cql_invalid(compiler->error, "Unsupported order by relation: follow the "
                                                     "clustering order, or reverse all of it");
}

/* What stands before a column's value in its row. NULL on failure. */
static const char *make_json_label(struct compiler *compiler, const char *name, bool is_first) {
    struct buffer text = {0};
    buffer_append_bytes(&text, bytes_of_text(is_first ? "{" : ", "));
    value_json_append_name(&text, name);

    struct bytes label;
    return literal_keep(&text, compiler->arena, &label, compiler->error) ? (const char *)label.data
                                                                         : NULL;
}

/* Makes the selectors the arguments of one call, which is then the only column. */
static bool select_as_json(struct compiler *compiler, struct select_plan *plan) {
    size_t count = plan->column_count;
    const struct type *text = TYPE_SCALAR(TYPE_TEXT);
    const char **labels = compiler_allocate(compiler, count, sizeof(char *));
    const struct type **types = compiler_allocate(compiler, count, sizeof(struct type *));
    struct function *function = compiler_allocate(compiler, 1, sizeof(*function));
    struct term *call = term_create(compiler, TERM_CALL, text, count);
    if (labels == NULL || types == NULL || function == NULL || call == NULL) {
        return false;
    }

    for (size_t index = 0; index < count; index++) {
        call->items[index] = plan->selectors[index];
        types[index] = plan->columns[index].type;
        labels[index] = make_json_label(compiler, plan->columns[index].name, index == 0);
        if (labels[index] == NULL) {
            return false;
        }
    }

    *function = (struct function){.name = "json",
                                  .body = function_row_to_json,
                                  .result = text,
                                  .parameters = types,
                                  .parameter_count = count,
                                  .takes_nulls = true,
                                  .labels = labels};
    call->function = function;
    plan->selectors[0] = call;
    plan->columns[0] = (struct receiver){"[json]", text, NULL};
    plan->column_count = 1;
    plan->plain_indexes = NULL;
    return true;
}

bool select_compile(struct compiler *compiler, const struct select_syntax *syntax,
                    struct select_plan *plan) {
    if (!compiler_enter_table(compiler, syntax->table)) {
        return false;
    }

    struct restrictions_context context = {.is_select = true,
                                           .allows_filtering =
                                               syntax->allows_filtering ||
                                               compiler->keyspace->kind == KEYSPACE_VIRTUAL};
    bool *is_used = compiler_allocate(compiler, compiler->table->column_count, sizeof(bool));
    compiler->in_selector = true;
    if (is_used == NULL || !find_only_statics(compiler, syntax, is_used, &context.only_statics) ||
        !find_ordered_columns(compiler, syntax)) {
        return false;
    }
    compiler->in_selector = false;

    *plan = (struct select_plan){.replication_factor = compiler->keyspace->replication_factor,
                                 .is_distinct = syntax->is_distinct};
    if (!restrictions_compile(compiler, syntax->where, context, &plan->where) ||
        !compile_selectors(compiler, syntax, is_used, plan) ||
        (syntax->is_distinct && !check_distinct(compiler, syntax, plan, is_used)) ||
        !compile_groups(compiler, syntax, plan)) {
        return false;
    }

    if (syntax->ordering_count > 0 && !compile_order(compiler, syntax, plan)) {
        return false;
    }
    if (plan->where.lacks_allow_filtering) {
        return restrictions_refuse_filtering(compiler->error);
    }
    return term_compile_optional(compiler, syntax->limit, "[limit]", TYPE_INT, &plan->limit) &&
           term_compile_optional(compiler, syntax->partition_limit, "[per_partition_limit]",
                                 TYPE_INT, &plan->partition_limit) &&
           restrictions_check_filters(&plan->where, compiler->error) &&
           (!syntax->is_json || select_as_json(compiler, plan)) && needs_compile(compiler, plan);
}
