#include "cql_subset/select/run_compute.h"

enum {
    /* Each level takes an array of the stack. */
    MOST_DEPTH = 8
};

static bool can_compute(const struct term *term, unsigned depth) {
    if (!number_is_integer(term->type->kind) && !number_is_real(term->type->kind)) {
        return false;
    }
    if (term->kind == TERM_COLUMN) {
        return term->column->kind == COLUMN_KIND_REGULAR;
    }
    if (term_is_fixed(term)) {
        return true;
    }

    bool can =
        depth < MOST_DEPTH && term->kind == TERM_CALL && term->function->operation != NUMBER_NONE;
    for (size_t index = 0; can && index < term->count; index++) {
        can = can_compute(term->items[index], depth + 1) &&
              term->items[index]->type->kind == term->function->parameters[index]->kind;
    }
    return can;
}

/* Of a constant, a run's holes would be counted. */
bool run_can_compute(const struct term *term) {
    return !term_is_fixed(term) && can_compute(term, 0);
}

static void convert(union number *items, size_t count, enum type_kind from, enum type_kind to) {
    for (union number *item = items; from != to && item < items + count; item++) {
        if (number_is_real(to)) {
            item->real = number_is_real(from) ? number_real_to_real(item->real, to)
                                              : number_integer_to_real(item->integer, to);
        } else {
            item->integer = number_is_real(from) ? number_real_to_integer(item->real, to)
                                                 : number_integer_to_integer(item->integer, to);
        }
    }
}

static void operate(const struct function *function, struct run_numbers *left,
                    const struct run_numbers *right, size_t count) {
    enum number_operation operation = function->operation;
    enum type_kind kind = function->result->kind;
    union number *items = left->items;
    bitmap_intersect(left->present, right->present, count);
    for (size_t index = 0; number_is_real(kind) && index < count; index++) {
        items[index].real =
            number_operate_on_reals(operation, items[index].real, right->items[index].real, kind);
    }

    for (size_t index = 0; !number_is_real(kind) && index < count; index++) {
        int64_t operand = right->items[index].integer;
        if (number_divides_by_zero(operation, operand)) {
            left->are_sound &= !bitmap_get(left->present, index);
        } else {
            items[index].integer =
                number_operate_on_integers(operation, items[index].integer, operand, kind);
        }
    }
}

static bool repeat(struct execution *execution, const struct term *term, size_t count,
                   struct run_numbers *numbers) {
    struct number_form form = {type_hint(term->type), type_fixed_bytes(term->type)};
    struct wire_value value;
    arena_reset(execution->arena);
    if (!term_evaluate(execution, term, &value)) {
        return false;
    }

    numbers->are_sound = value.length == (int32_t)form.width_bytes;
    union number number =
        numbers->are_sound ? number_from_bytes(form, value.data) : (union number){0};
    for (size_t index = 0; index < count; index++) {
        numbers->items[index] = number;
    }
    return true;
}

static bool compute_operand(struct run_view *view, const struct term *call, size_t index,
                            struct stretch rows, const uint64_t *selected,
                            struct run_numbers *numbers) {
    if (!run_compute(view, call->items[index], rows, selected, numbers)) {
        return false;
    }
    convert(numbers->items, rows.count, call->items[index]->type->kind, call->type->kind);
    return true;
}

static bool compute_call(struct run_view *view, const struct term *call, struct stretch rows,
                         const uint64_t *selected, struct run_numbers *numbers) {
    struct run_numbers right;
    if (!compute_operand(view, call, 0, rows, selected, numbers) ||
        (call->count == 2 && !compute_operand(view, call, 1, rows, selected, &right))) {
        return false;
    }

    if (call->function->operation != NUMBER_CONVERT) {
        numbers->are_sound &= call->count != 2 || right.are_sound;
        operate(call->function, numbers, call->count == 2 ? &right : numbers, rows.count);
    }
    return true;
}

bool run_compute(struct run_view *view, const struct term *term, struct stretch rows,
                 const uint64_t *selected, struct run_numbers *numbers_out) {
    memcpy(numbers_out->present, selected, BITMAP_WORDS(rows.count) * sizeof(*selected));
    if (term->kind != TERM_COLUMN) {
        reader_count_work(view->reader, rows.count / 32);
        return term_is_fixed(term) ? repeat(view->execution, term, rows.count, numbers_out)
                                   : compute_call(view, term, rows, selected, numbers_out);
    }

    if (!run_view_load_numbers(view, term->column, rows)) {
        return false;
    }
    numbers_out->are_sound = view->numbers.are_sound;
    bitmap_intersect(numbers_out->present, view->numbers.present, rows.count);
    memcpy(numbers_out->items, view->numbers.items, rows.count * sizeof(union number));
    return true;
}
