#include "cql_subset/select/select.h"

struct finder {
    struct compiler *compiler;
    struct needs *needs;
    struct need need;
    struct buffer columns;
    bool *is_listed; /* In `columns`, by the column's index. */
};

static void note_column(struct finder *finder, const struct column *column) {
    bool is_regular = column->kind == COLUMN_KIND_REGULAR;
    finder->needs->is_used[column->index] = true;
    if ((!is_regular && column->kind != COLUMN_KIND_CLUSTERING) ||
        finder->is_listed[column->index]) {
        return;
    }

    finder->is_listed[column->index] = true;
    buffer_append(&finder->columns, &column, sizeof(struct column *));
    finder->need.has_regular |= is_regular;
    finder->need.is_whole_row |=
        is_regular ? column->type->is_multi_cell : finder->compiler->table->needs_key_spelling;
}

static void note_term(struct finder *finder, const struct term *term) {
    if (term->kind == TERM_COLUMN) {
        note_column(finder, term->column);
    }
    if (term->kind == TERM_TTL || term->kind == TERM_WRITETIME ||
        term->kind == TERM_MAX_WRITETIME) {
        finder->needs->has_stamps = true;
        finder->need.is_whole_row = true;
    }

    for (size_t index = 0; term->kind != TERM_AGGREGATE && index < term->count; index++) {
        if (term->items[index] != NULL) {
            note_term(finder, term->items[index]);
        }
    }
}

/* Takes what was noted since the last call. */
static bool take_need(struct finder *finder, struct need *need) {
    *need = finder->need;
    need->count = BUFFER_COUNT(&finder->columns, struct column *);
    need->columns = compiler_allocate(finder->compiler, need->count, sizeof(struct column *));
    if (need->columns == NULL) {
        return false;
    }

    bytes_copy_to((uint8_t *)need->columns, buffer_bytes(&finder->columns));
    for (size_t index = 0; index < need->count; index++) {
        finder->is_listed[need->columns[index]->index] = false;
    }
    finder->need = (struct need){0};
    finder->columns.length = 0;
    return !finder->columns.failed || cql_no_memory(finder->compiler->error);
}

static bool find_needs(struct finder *finder, const struct select_plan *plan) {
    struct needs *needs = finder->needs;
    for (size_t index = 0; index < plan->column_count; index++) {
        note_term(finder, plan->selectors[index]);
    }
    finder->need.is_whole_row |= plan->sorted_column_count > 0;
    bool succeeded = take_need(finder, &needs->selected);

    for (size_t index = 0; succeeded && index < plan->aggregate_count; index++) {
        if (plan->aggregates[index]->count > 0) {
            note_term(finder, plan->aggregates[index]->items[0]);
        }
        succeeded = take_need(finder, &needs->aggregates[index]);
    }

    for (size_t index = 0; succeeded && index < plan->where.filters.count; index++) {
        const struct predicate *filter = plan->where.filters.items[index];
        for (size_t column = 0; column < filter->column_count; column++) {
            note_column(finder, &filter->column[column]);
        }
        succeeded = take_need(finder, &needs->filters[index]);
    }
    return succeeded;
}

static void list_column_ids(const struct table *table, struct needs *needs) {
    for (uint32_t id = 0; id < table->next_column_id; id++) {
        const struct column *column = table->columns_by_id[id];
        if (column != NULL && needs->is_used[column->index] &&
            column->kind == COLUMN_KIND_REGULAR && !column->type->is_multi_cell) {
            needs->column_ids[needs->column_id_count++] = id;
        }
    }
}

bool needs_compile(struct compiler *compiler, struct select_plan *plan) {
    size_t column_count = compiler->table->column_count;
    struct needs *needs = &plan->needs;
    *needs = (struct needs){
        .filters = compiler_allocate(compiler, plan->where.filters.count, sizeof(struct need)),
        .aggregates = compiler_allocate(compiler, plan->aggregate_count, sizeof(struct need)),
        .is_used = compiler_allocate(compiler, column_count, sizeof(bool)),
        .column_ids = compiler_allocate(compiler, column_count, sizeof(uint32_t))};
    struct finder finder = {compiler, needs,
                            .is_listed = compiler_allocate(compiler, column_count, sizeof(bool))};

    bool succeeded = needs->filters != NULL && needs->aggregates != NULL &&
                     needs->is_used != NULL && needs->column_ids != NULL &&
                     finder.is_listed != NULL && find_needs(&finder, plan);
    buffer_free(&finder.columns);
    if (succeeded) {
        list_column_ids(compiler->table, needs);
    }
    return succeeded;
}
