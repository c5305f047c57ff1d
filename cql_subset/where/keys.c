#include "cql_subset/where/keys.h"

#include "cql_subset/expression/key_values.h"
#include "types/value_key.h"

#include <stdlib.h>

static bool check_partition(struct execution *execution, struct bytes key) {
    return key.length > 0 ||
           cql_invalid(execution->error, "Key may not be empty: give the partition key a value");
}

bool keys_check_partitions(struct execution *execution, const struct partition_key *partitions,
                           size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (!check_partition(execution, partitions[index].bytes)) {
            return false;
        }
    }
    return true;
}

static bool make_prefix(struct execution *execution, const struct restrictions *restrictions,
                        const struct wire_value *values, struct prefix *prefix_out) {
    size_t count = restrictions->prefix_column_count;
    bool is_stored = !restrictions->is_select && restrictions_name_rows(restrictions);
    if (is_stored && !key_values_check_length(execution, values, count)) {
        return false;
    }

    const struct column *columns = table_clustering_columns(restrictions->table);
    struct buffer *key = &execution->workspace->clustering;
    buffer_clear(key);
    for (size_t index = 0; index < count; index++) {
        value_append_key(key, columns[index].type, wire_value_bytes(values[index]),
                         columns[index].descending);
    }

    *prefix_out = (struct prefix){.key = buffer_bytes(key)};
    if (key->failed) {
        return cql_no_memory(execution->error);
    }
    if (!restrictions->table->needs_key_spelling) {
        return true;
    }

    struct buffer *spelling = execution_scratch(execution);
    for (size_t index = 0; index < count; index++) {
        wire_append_value(spelling, values[index]);
    }
    return execution_keep(execution, spelling, &prefix_out->spelling);
}

bool keys_evaluate_plain(struct execution *execution, const struct restrictions *restrictions,
                         struct bytes *partition_out, struct prefix *prefix_out) {
    const struct table *table = restrictions->table;
    size_t count = table->partition_count + restrictions->prefix_column_count;
    struct wire_value *values = execution_allocate(execution, count, sizeof(*values));
    if (values == NULL) {
        return false;
    }

    for (size_t index = 0; index < count; index++) {
        if (!term_evaluate(execution, restrictions->key_terms[index], &values[index])) {
            return false;
        }
        if (values[index].length < 0) {
            return predicate_refuse_key(execution, &table->columns[index], values[index]);
        }
    }
    return key_values_join_partition(execution, values, table->partition_count,
                                     &execution->workspace->partition_key, partition_out) &&
           check_partition(execution, *partition_out) &&
           make_prefix(execution, restrictions, values + table->partition_count, prefix_out);
}

static bool evaluate_token(struct execution *execution, const struct predicate *predicate,
                           int64_t *token_out) {
    *token_out = INT64_MIN;
    if (predicate == NULL) {
        return true;
    }

    struct bound_predicate bound;
    if (!predicate_bind_key(execution, predicate, &bound)) {
        return false;
    }

    *token_out = value_to_integer(wire_value_bytes(bound.operands[0]));
    return true;
}

bool keys_evaluate_tokens(struct execution *execution, const struct restrictions *restrictions,
                          struct token_range *range_out) {
    struct range_predicates tokens = restrictions->tokens;
    struct token_range range = {0};
    if (!evaluate_token(execution, tokens.lower, &range.first) ||
        !evaluate_token(execution, tokens.upper, &range.last)) {
        return false;
    }

    /* The ring ends where it starts, so as an upper bound the lowest token is no bound at all. */
    bool omits_first = tokens.lower != NULL && tokens.lower->comparison == COMPARISON_GREATER;
    if (range.last == INT64_MIN) {
        range.last = INT64_MAX;
    } else {
        bool omits_last = tokens.upper->comparison == COMPARISON_LESS;
        range.has_crossed_bounds =
            range.first > range.last || (range.first == range.last && (omits_first || omits_last));
        range.last -= omits_last;
    }

    if (omits_first && range.first == INT64_MAX) {
        range.last = INT64_MIN;
    } else {
        range.first += omits_first;
    }
    *range_out = range;
    return true;
}

bool keys_check_combinations(struct execution *execution, size_t count, size_t factor) {
    return factor == 0 || count <= KEYS_MAX_COMBINATIONS / factor ||
           cql_invalid(execution->error,
                       "The IN lists name more than %d keys between them: split the statement",
                       KEYS_MAX_COMBINATIONS);
}

static int compare_operands(const void *left, const void *right, void *type) {
    return value_compare(type, wire_value_bytes(*(const struct wire_value *)left),
                         wire_value_bytes(*(const struct wire_value *)right));
}

static bool sort_operands(struct execution *execution, struct bound_predicate *bound) {
    if (bound->operand_count < 2) {
        return true;
    }
    if (!keys_check_combinations(execution, bound->operand_count, 1)) {
        return false;
    }

    void *type = (void *)bound->predicate->type;
    struct wire_value *operands = bound->operands;
    qsort_r(operands, bound->operand_count, sizeof(*operands), compare_operands, type);
    size_t count = 1;
    for (size_t index = 1; index < bound->operand_count; index++) {
        if (compare_operands(&operands[count - 1], &operands[index], type) != 0) {
            operands[count++] = operands[index];
        }
    }
    bound->operand_count = count;
    return true;
}

/* Every way to take one operand from each predicate. */
struct combinations {
    struct bound_predicate *choices;
    size_t choice_count;
    size_t count;
    struct wire_value *values; /* Of the one that was picked last: one for each column. */
    size_t column_count;
};

static bool combine(struct execution *execution, struct predicate_list predicates,
                    size_t column_count, struct combinations *all) {
    *all = (struct combinations){
        .choices = execution_allocate(execution, predicates.count, sizeof(*all->choices)),
        .choice_count = predicates.count,
        .count = 1,
        .values = execution_allocate(execution, column_count, sizeof(*all->values)),
        .column_count = column_count};
    if (all->choices == NULL || all->values == NULL) {
        return false;
    }

    for (size_t index = 0; index < predicates.count; index++) {
        struct bound_predicate *choice = &all->choices[index];
        if (!predicate_bind_key(execution, predicates.items[index], choice) ||
            !sort_operands(execution, choice) ||
            !keys_check_combinations(execution, all->count, choice->operand_count)) {
            return false;
        }
        all->count *= choice->operand_count;
    }
    return true;
}

static void pick(struct combinations *all, size_t number) {
    struct wire_value *values = all->values + all->column_count;
    for (size_t index = all->choice_count; index-- > 0;) {
        const struct bound_predicate *choice = &all->choices[index];
        struct wire_value operand = choice->operands[number % choice->operand_count];
        number /= choice->operand_count;

        bool is_tuple = choice->predicate->kind == RELATION_TUPLE;
        struct byte_reader fields = byte_reader_of(wire_value_bytes(operand));
        values -= choice->predicate->column_count;
        for (size_t column = 0; column < choice->predicate->column_count; column++) {
            values[column] = is_tuple ? wire_take_bytes(&fields) : operand;
        }
    }
}

/* The bounds on the tokens of listed partitions. Unlike a scan's, they may wrap around the ring. */
struct token_filter {
    struct range_predicates predicates;
    int64_t lower;
    int64_t upper;
};

static bool token_passes(const struct token_filter *filter, int64_t token) {
    const struct predicate *lower = filter->predicates.lower;
    const struct predicate *upper = filter->predicates.upper;
    bool is_above = lower == NULL || token > filter->lower ||
                    (token == filter->lower && lower->comparison != COMPARISON_GREATER);
    bool is_below = upper == NULL || token < filter->upper ||
                    (token == filter->upper && upper->comparison != COMPARISON_LESS);
    return upper != NULL && filter->lower > filter->upper ? is_above || is_below
                                                          : is_above && is_below;
}

bool keys_list_partitions(struct execution *execution, const struct restrictions *restrictions,
                          struct partition_key **partitions_out, size_t *count_out) {
    size_t column_count = restrictions->table->partition_count;
    struct combinations all;
    struct token_filter tokens = {.predicates = restrictions->tokens};
    if (!combine(execution, restrictions->partition, column_count, &all) ||
        !evaluate_token(execution, tokens.predicates.lower, &tokens.lower) ||
        !evaluate_token(execution, tokens.predicates.upper, &tokens.upper)) {
        return false;
    }

    *count_out = 0;
    *partitions_out = execution_allocate(execution, all.count, sizeof(struct partition_key));
    for (size_t number = 0; *partitions_out != NULL && number < all.count; number++) {
        pick(&all, number);
        struct bytes key;
        if (!key_values_join_partition(execution, all.values, column_count,
                                       &execution->workspace->partition_key, &key) ||
            (column_count > 1 &&
             !execution_keep(execution, &execution->workspace->partition_key, &key))) {
            return false;
        }

        struct partition_key partition = partition_key_of(key);
        if (token_passes(&tokens, partition.token)) {
            (*partitions_out)[(*count_out)++] = partition;
        }
    }
    return *partitions_out != NULL;
}

static int compare_prefixes(const void *left, const void *right) {
    return bytes_compare(((const struct prefix *)left)->key, ((const struct prefix *)right)->key);
}

bool keys_list_prefixes(struct execution *execution, const struct restrictions *restrictions,
                        struct prefix **prefixes_out, size_t *count_out) {
    struct combinations all;
    if (!combine(execution, restrictions->prefix, restrictions->prefix_column_count, &all)) {
        return false;
    }

    struct prefix *prefixes = execution_allocate(execution, all.count, sizeof(*prefixes));
    if (prefixes == NULL) {
        return false;
    }

    for (size_t number = 0; number < all.count; number++) {
        pick(&all, number);
        if (!make_prefix(execution, restrictions, all.values, &prefixes[number]) ||
            !execution_keep(execution, &execution->workspace->clustering, &prefixes[number].key)) {
            return false;
        }
    }

    if (all.count > 1) {
        qsort(prefixes, all.count, sizeof(*prefixes), compare_prefixes);
    }
    *prefixes_out = prefixes;
    *count_out = all.count;
    return true;
}
