#include "cql_subset/select.h"

#include "cql_subset/typing.h"

/* Looks up an expression's columns and functions, and marks the columns by their index. */
static bool mark_columns(struct compiler *compiler, struct expression *expression, bool *is_used) {
    if (expression->kind == EXPRESSION_COLUMN) {
        const struct column *column = compiler_find_column(compiler, expression->name);
        if (column == NULL) {
            return false;
        }
        is_used[column->index] = true;
    }

    bool is_subscript =
        expression->kind == EXPRESSION_ELEMENT || expression->kind == EXPRESSION_SLICE;
    for (size_t index = 0; index < (is_subscript ? 1 : expression->count); index++) {
        if (!mark_columns(compiler, expression->items[index], is_used)) {
            return false;
        }
    }
    return expression->kind != EXPRESSION_CALL ||
           typing_resolve_call(compiler, expression, NULL) != NULL;
}

/* NULL on failure. */
static const bool *find_used_columns(struct compiler *compiler,
                                     const struct select_syntax *syntax) {
    size_t column_count = compiler->table->column_count;
    bool *is_used = compiler_allocate(compiler, column_count, sizeof(bool));
    if (is_used == NULL) {
        return NULL;
    }

    memset(is_used, syntax->selector_count == 0, column_count);
    compiler->in_selector = true;
    for (size_t index = 0; index < syntax->selector_count; index++) {
        if (!mark_columns(compiler, syntax->selectors[index].expression, is_used)) {
            return NULL;
        }
    }
    compiler->in_selector = false;
    return is_used;
}

static bool uses_only_statics(const struct table *table, const bool *is_used) {
    bool uses_static = false;
    for (size_t index = table->partition_count; index < table->column_count; index++) {
        if (is_used[index] && table->columns[index].kind != COLUMN_KIND_STATIC) {
            return false;
        }
        uses_static |= is_used[index];
    }
    return uses_static;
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
                             size_t index, struct select_plan *plan) {
    const struct term *term;
    const char *name;
    if (syntax->selector_count == 0) {
        name = compiler->table->columns[index].name;
        term = term_compile_selector(compiler,
                                     &(struct expression){.kind = EXPRESSION_COLUMN, .name = name});
    } else {
        term = term_compile_selector(compiler, syntax->selectors[index].expression);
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
                              struct select_plan *plan) {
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
        if (!compile_selector(compiler, syntax, index, plan)) {
            return false;
        }
        if (plan->selectors[index]->kind == TERM_COLUMN) {
            indexes[index] = plan->selectors[index]->column->index;
        } else {
            plan->plain_indexes = NULL;
        }
    }
    compiler->in_selector = false;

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
        enum column_kind kind = term->column->kind;
        return kind == COLUMN_KIND_PARTITION || kind == COLUMN_KIND_STATIC ? NULL : term->column;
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

bool select_compile(struct compiler *compiler, const struct select_syntax *syntax,
                    struct select_plan *plan) {
    if (!compiler_enter_table(compiler, syntax->table)) {
        return false;
    }

    const bool *is_used = find_used_columns(compiler, syntax);
    if (is_used == NULL || !find_ordered_columns(compiler, syntax)) {
        return false;
    }

    *plan = (struct select_plan){.replication_factor = compiler->keyspace->replication_factor,
                                 .is_distinct = syntax->is_distinct};
    struct restrictions_context context = {.is_select = true,
                                           .allows_filtering = syntax->allows_filtering,
                                           .only_statics =
                                               uses_only_statics(compiler->table, is_used)};
    if (!restrictions_compile(compiler, syntax->where, context, &plan->where) ||
        !compile_selectors(compiler, syntax, plan) ||
        (syntax->is_distinct && !check_distinct(compiler, syntax, plan, is_used))) {
        return false;
    }

    if (plan->aggregate_count > 0 && syntax->partition_limit != NULL) {
        return cql_invalid(compiler->error,
                           "PER PARTITION LIMIT is not allowed with aggregate queries.");
    }
    if (syntax->ordering_count > 0 && !compile_order(compiler, syntax, plan)) {
        return false;
    }
    if (plan->where.lacks_allow_filtering) {
        return restrictions_refuse_filtering(compiler->error);
    }
    return term_compile_optional(compiler, syntax->limit, "[limit]", TYPE_INT, &plan->limit) &&
           term_compile_optional(compiler, syntax->partition_limit, "[per_partition_limit]",
                                 TYPE_INT, &plan->partition_limit);
}
