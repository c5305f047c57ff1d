#include "cql_subset/where/restrictions.h"

#include "cql_subset/schema/attached_index.h"

#include <sys/param.h>

/* All that restricts one column, or the token. */
struct claim {
    const struct predicate *first;
    struct range_predicates range;
    size_t count;
    bool has_plain_index;
    bool has_attached_index;
    bool picks_keys;
};

struct analysis {
    struct compiler *compiler;
    const struct table *table;
    struct restrictions_context context;
    struct restrictions *result;

    struct predicate *predicates;
    size_t predicate_count;
    struct claim *claims; /* By the column's index. A tuple claims each of its columns. */
    struct claim token;
    size_t key_end; /* The index of the first column that is not part of the primary key. */
    const struct predicate *last_clustering;
    bool has_index;
};

bool restrictions_refuse_filtering(struct cql_error *error) {
    return cql_invalid(error,
                       "Cannot execute this query as it might involve data filtering and thus may "
                       "have unpredictable performance. If you want to execute this query despite "
                       "the performance unpredictability, use ALLOW FILTERING");
}

static bool is_slice(const struct predicate *predicate) {
    return comparison_is_slice(predicate->comparison);
}

static bool is_contains(const struct predicate *predicate) {
    return comparison_is_contains(predicate->comparison) || predicate->element != NULL;
}

static bool names_values(const struct predicate *predicate) {
    return predicate != NULL && !is_slice(predicate) && !is_contains(predicate);
}

/* The index of that kind which answers the predicate for one of its columns, or NULL. */
static const struct table_index *find_index(const struct analysis *analysis,
                                            const struct predicate *predicate,
                                            const struct column *column, bool is_attached) {
    bool is_answerable = is_contains(predicate) || predicate->comparison == COMPARISON_EQUAL ||
                         (is_attached && is_slice(predicate) && attached_index_has_order(column));
    if (!is_answerable || !analysis->context.is_select) {
        return NULL;
    }

    enum index_target target = predicate->element != NULL                     ? INDEX_TARGET_ENTRIES
                               : predicate->comparison == COMPARISON_CONTAINS ? INDEX_TARGET_VALUES
                               : is_contains(predicate)                       ? INDEX_TARGET_KEYS
                               : type_is_collection(column->type)             ? INDEX_TARGET_FULL
                                                                              : INDEX_TARGET_SIMPLE;
    return table_find_index_on(analysis->table, column->name, target, is_attached);
}

/* Returns whether any index serves the predicate. */
static bool note_indexes(struct analysis *analysis, struct predicate *predicate) {
    bool has_attached_index = false;
    for (size_t index = 0; index < predicate->column_count; index++) {
        const struct column *column = &predicate->column[index];
        const struct table_index *attached = find_index(analysis, predicate, column, true);
        predicate->has_plain_index |= find_index(analysis, predicate, column, false) != NULL;
        if (attached != NULL) {
            has_attached_index = true;
            analysis->claims[column->index].has_attached_index = true;
            predicate->folding = attached_index_folding(attached);
        }
    }

    for (size_t index = 0; index < predicate->column_count; index++) {
        analysis->claims[predicate->column->index + index].has_plain_index =
            predicate->has_plain_index;
    }
    return has_attached_index || predicate->has_plain_index;
}

static struct syntax_text list_shared_columns(const struct predicate *left,
                                              const struct predicate *right) {
    const struct column *start = MAX(left->column, right->column);
    const struct column *end =
        MIN(left->column + left->column_count, right->column + right->column_count);
    return compiler_list_columns(start, (size_t)(end - start));
}

/* Whether `added` may join what already restricts one of its columns. */
static bool check_overlap(struct cql_error *error, const struct claim *claim,
                          const struct predicate *added) {
    const struct predicate *first = claim->first;
    if (is_contains(first)) {
        return is_contains(added) ||
               cql_invalid(
                   error,
                   "Collection column %s can only be restricted by CONTAINS, CONTAINS KEY, or "
                   "map-entry equality",
                   first->column->name);
    }
    if (!is_slice(first)) {
        return cql_invalid(error,
                           "%s cannot be restricted by more than one relation if it includes %s",
                           list_shared_columns(first, added).text,
                           first->comparison == COMPARISON_IN ? "a IN" : "an Equal");
    }
    if (!is_slice(added)) {
        return cql_invalid(error,
                           "Column%s \"%s\" cannot be restricted by both an equality and an "
                           "inequality relation",
                           added->kind == RELATION_TOKEN ? "s" : "",
                           list_shared_columns(first, added).text);
    }
    if (first->column != added->column) {
        return cql_invalid(
            error,
            "Column \"%s\" cannot be restricted by two inequalities not starting with "
            "the same column",
            MAX(first->column, added->column)->name);
    }

    bool is_lower = comparison_is_lower_bound(added->comparison);
    return (is_lower ? claim->range.lower : claim->range.upper) == NULL ||
           cql_invalid(error, "More than one restriction was found for the %s bound on %s",
                       is_lower ? "start" : "end", list_shared_columns(first, added).text);
}

static bool stake_claim(struct analysis *analysis, struct claim *claim,
                        const struct predicate *predicate) {
    if (claim->first != NULL && !check_overlap(analysis->compiler->error, claim, predicate)) {
        return false;
    }

    claim->first = claim->first == NULL ? predicate : claim->first;
    claim->count++;
    if (comparison_is_lower_bound(predicate->comparison)) {
        claim->range.lower = predicate;
    } else if (is_slice(predicate)) {
        claim->range.upper = predicate;
    }
    return true;
}

/* Without filtering, no clustering column may be restricted after one that has a range. */
static bool check_clustering_order(struct analysis *analysis, const struct predicate *added,
                                   bool is_indexed) {
    const struct predicate *last = analysis->last_clustering;
    if (last == NULL || added->column > last->column) {
        analysis->last_clustering = added;
    }
    if (last == NULL || analysis->context.allows_filtering || is_indexed) {
        return true;
    }

    static const char format[] =
        "%s column \"%s\" cannot be restricted (preceding column \"%s\" is "
        "restricted by a non-EQ relation)";
    struct cql_error *error = analysis->compiler->error;
    if (is_slice(last) && added->column > last->column) {
        return cql_invalid(error, format, "Clustering", added->column->name, last->column->name);
    }
    if (is_slice(added) && added->column < last->column) {
        const struct column *next = added->column + 1;
        while (analysis->claims[next->index].first == NULL) {
            next++;
        }
        return cql_invalid(error, format, "PRIMARY KEY", next->name, added->column->name);
    }
    return true;
}

static bool add_relation(struct analysis *analysis, const struct relation_syntax *relation) {
    if (comparison_is_contains(relation->comparison) && !analysis->context.is_select) {
        return cql_invalid(analysis->compiler->error, "Cannot use %s with %s",
                           write_kind_name(analysis->context.write_kind),
                           comparison_name(relation->comparison));
    }

    struct predicate *predicate = &analysis->predicates[analysis->predicate_count++];
    if (!predicate_compile_restriction(analysis->compiler, relation, predicate)) {
        return false;
    }
    if (predicate->kind == RELATION_TOKEN) {
        return stake_claim(analysis, &analysis->token, predicate);
    }

    bool is_indexed = note_indexes(analysis, predicate);
    analysis->has_index |= is_indexed;
    for (size_t index = 0; index < predicate->column_count; index++) {
        struct claim *claim = &analysis->claims[predicate->column->index + index];
        if (!stake_claim(analysis, claim, predicate)) {
            return false;
        }
    }

    struct restrictions *result = analysis->result;
    enum column_kind kind = predicate->column->kind;
    bool is_in = predicate->comparison == COMPARISON_IN;
    result->has_partition_in |= is_in && kind == COLUMN_KIND_PARTITION;
    result->has_clustering_in |= is_in && kind == COLUMN_KIND_CLUSTERING;
    result->restricts_clustering |= kind == COLUMN_KIND_CLUSTERING;
    result->restricts_regular |= kind == COLUMN_KIND_REGULAR;
    return kind != COLUMN_KIND_CLUSTERING ||
           check_clustering_order(analysis, predicate, is_indexed);
}

static size_t count_claimed(const struct analysis *analysis, size_t start, size_t end) {
    size_t count = 0;
    for (size_t index = start; index < end; index++) {
        count += analysis->claims[index].first != NULL;
    }
    return count;
}

static struct syntax_text list_columns(const struct analysis *analysis, size_t start, size_t end,
                                       bool claimed) {
    struct buffer text = {0};
    for (size_t index = start; index < end; index++) {
        if ((analysis->claims[index].first != NULL) == claimed) {
            buffer_append_format(&text, "%s%s", text.length > 0 ? ", " : "",
                                 analysis->table->columns[index].name);
        }
    }
    return syntax_text_from(&text);
}

static bool check_write_partition(const struct analysis *analysis, bool names_partitions) {
    struct cql_error *error = analysis->compiler->error;
    const char *statement = write_kind_name(analysis->context.write_kind);
    size_t count = analysis->table->partition_count;
    if (analysis->token.first != NULL && !names_partitions) {
        return cql_invalid(error,
                           "The token function cannot be used in WHERE clauses for %s statements",
                           statement);
    }
    if (count_claimed(analysis, 0, count) < count) {
        return cql_invalid(error, "Some partition key parts are missing: %s",
                           list_columns(analysis, 0, count, false).text);
    }
    return names_partitions ||
           cql_invalid(error,
                       "Only EQ and IN relation are supported on the partition key (unless you use "
                       "the token() function) for %s statements",
                       statement);
}

static bool sort_partition(struct analysis *analysis) {
    struct restrictions *result = analysis->result;
    size_t count = analysis->table->partition_count;
    bool names_partitions = true;
    for (size_t index = 0; index < count; index++) {
        names_partitions &= names_values(analysis->claims[index].first);
    }
    for (size_t index = 0; names_partitions && index < count; index++) {
        result->partition.items[result->partition.count++] = analysis->claims[index].first;
        analysis->claims[index].picks_keys = true;
    }

    const struct predicate *token = analysis->token.first;
    result->restricts_partition = token != NULL || count_claimed(analysis, 0, count) > 0;
    result->tokens =
        names_values(token) ? (struct range_predicates){token, token} : analysis->token.range;
    if (!analysis->context.is_select) {
        return check_write_partition(analysis, names_partitions);
    }

    result->uses_index = !names_partitions && analysis->has_index;
    return names_partitions || count_claimed(analysis, 0, count) == 0 ||
           analysis->context.allows_filtering || analysis->has_index ||
           restrictions_refuse_filtering(analysis->compiler->error);
}

/* Returns whether any clustering restriction is left over for a filter. */
static bool pick_clustering(struct analysis *analysis) {
    struct restrictions *result = analysis->result;
    size_t start = analysis->table->partition_count;
    size_t index = start;
    while (index < analysis->key_end && names_values(analysis->claims[index].first)) {
        const struct predicate *predicate = analysis->claims[index].first;
        result->prefix.items[result->prefix.count++] = predicate;
        analysis->claims[index].picks_keys = true;
        index += predicate->column_count;
    }
    result->prefix_column_count = index - start;

    if (index < analysis->key_end && analysis->claims[index].first != NULL &&
        is_slice(analysis->claims[index].first)) {
        result->range = analysis->claims[index].range;
        analysis->claims[index].picks_keys = true;
    }

    bool has_leftover = false;
    for (; index < analysis->key_end; index++) {
        const struct predicate *first = analysis->claims[index].first;
        has_leftover |= first != NULL && !analysis->claims[first->column->index].picks_keys;
    }
    return has_leftover;
}

static bool check_whole_rows(const struct analysis *analysis) {
    struct cql_error *error = analysis->compiler->error;
    size_t start = analysis->table->partition_count;
    for (size_t index = start; index < analysis->key_end; index++) {
        if (analysis->claims[index].first != NULL && is_slice(analysis->claims[index].first)) {
            return cql_invalid(
                error,
                "Slice restrictions are not supported on the clustering columns in %s "
                "statements",
                write_kind_name(analysis->context.write_kind));
        }
    }
    return analysis->context.only_statics || restrictions_name_rows(analysis->result) ||
           cql_invalid(error, "Some clustering keys are missing: %s",
                       list_columns(analysis, start, analysis->key_end, false).text);
}

static bool check_leftover_clustering(const struct analysis *analysis) {
    const struct column *skipped = NULL;
    const struct column *restricted = NULL;
    for (size_t index = analysis->table->partition_count; index < analysis->key_end; index++) {
        const struct predicate *first = analysis->claims[index].first;
        if (first != NULL && is_contains(first)) {
            return cql_invalid(analysis->compiler->error,
                               "Clustering columns can only be restricted with CONTAINS with a "
                               "secondary index or filtering");
        }
        if (first == NULL && skipped == NULL) {
            skipped = &analysis->table->columns[index];
        } else if (first != NULL && skipped != NULL && restricted == NULL) {
            restricted = &analysis->table->columns[index];
        }
    }
    return restricted == NULL ||
           cql_invalid(
               analysis->compiler->error,
               "PRIMARY KEY column \"%s\" cannot be restricted as preceding column \"%s\" is "
               "not restricted",
               restricted->name, skipped->name);
}

static bool sort_clustering(struct analysis *analysis, bool *needs_filter_out) {
    struct restrictions_context context = analysis->context;
    if (context.only_statics && analysis->result->restricts_clustering) {
        return context.is_select
                   ? cql_invalid(
                         analysis->compiler->error,
                         "Cannot restrict clustering columns when selecting only static columns")
                   : cql_invalid(
                         analysis->compiler->error,
                         "Invalid restrictions on clustering columns since the %s statement "
                         "modifies only static columns",
                         write_kind_name(context.write_kind));
    }

    *needs_filter_out = pick_clustering(analysis);
    if (!context.is_select && context.write_kind != WRITE_DELETE) {
        return check_whole_rows(analysis);
    }

    analysis->result->uses_index |= *needs_filter_out && analysis->has_index;
    return !*needs_filter_out || analysis->has_index || context.allows_filtering ||
           check_leftover_clustering(analysis);
}

/* Cassandra looks only at the first vector that is restricted. */
static bool restricts_indexed_vector(const struct analysis *analysis) {
    const struct table *table = analysis->table;
    size_t first = analysis->key_end;
    while (first < table->column_count && (analysis->claims[first].first == NULL ||
                                           table->columns[first].type->kind != TYPE_VECTOR)) {
        first++;
    }

    for (size_t index = 0; first < table->column_count && index < table->index_count; index++) {
        if (strcmp(table->indexes[index].column_name, table->columns[first].name) == 0) {
            return true;
        }
    }
    return false;
}

static bool check_other_columns(struct analysis *analysis) {
    struct cql_error *error = analysis->compiler->error;
    size_t end = analysis->table->column_count;
    if (count_claimed(analysis, analysis->key_end, end) == 0) {
        return true;
    }
    if (!analysis->context.is_select) {
        return cql_invalid(error,
                           "Non PRIMARY KEY columns found in where clause: %s . Put them in IF",
                           list_columns(analysis, analysis->key_end, end, true).text);
    }
    if (restricts_indexed_vector(analysis)) {
        return cql_invalid(error, "Vector indexes only support ANN queries");
    }

    analysis->result->uses_index |= analysis->has_index;
    return analysis->has_index || analysis->context.allows_filtering ||
           restrictions_refuse_filtering(error);
}

/* Whether Cassandra counts the clustering restrictions among the filters of a scan. */
static bool scan_filters_clustering(const struct analysis *analysis) {
    size_t start = analysis->table->partition_count;
    bool is_counted = analysis->token.first == NULL || count_claimed(analysis, 0, start) > 0;
    for (size_t index = start; index < analysis->key_end; index++) {
        is_counted |=
            analysis->claims[index].has_plain_index || analysis->claims[index].has_attached_index;
    }
    return is_counted || !analysis->has_index;
}

/*
 * Of the restrictions that pick no key, a plain index spares ALLOW FILTERING if it answers the only
 * one. Storage-attached indexes spare it if they answer all between them.
 */
static bool needs_allow_filtering(const struct analysis *analysis, bool filters_clustering) {
    const struct restrictions *result = analysis->result;
    bool is_scan = restrictions_scan(result);
    filters_clustering |= is_scan && scan_filters_clustering(analysis);
    size_t count = 0;
    bool are_plain = true;
    bool are_attached = true;
    for (size_t index = is_scan ? 0 : analysis->table->partition_count;
         index < analysis->table->column_count; index++) {
        const struct claim *claim = &analysis->claims[index];
        bool is_clustering = analysis->table->columns[index].kind == COLUMN_KIND_CLUSTERING;
        if (claim->first != NULL && (!is_clustering || filters_clustering)) {
            count += claim->count;
            are_plain &= claim->has_plain_index;
            are_attached &= claim->has_attached_index;
        }
    }
    return (is_scan || result->uses_index) && (count > 1 || !are_plain) && !are_attached;
}

static void list_filters(struct analysis *analysis, bool of_partition) {
    struct predicate_list *filters = &analysis->result->filters;
    for (size_t index = 0; index < analysis->predicate_count; index++) {
        const struct predicate *predicate = &analysis->predicates[index];
        enum column_kind kind = predicate->column->kind;
        if (predicate->kind != RELATION_TOKEN &&
            !analysis->claims[predicate->column->index].picks_keys &&
            of_partition == (kind == COLUMN_KIND_PARTITION || kind == COLUMN_KIND_STATIC)) {
            filters->items[filters->count++] = predicate;
        }
    }
}

bool restrictions_check_filters(const struct restrictions *restrictions, struct cql_error *error) {
    for (size_t index = 0; index < restrictions->filters.count; index++) {
        const struct predicate *predicate = restrictions->filters.items[index];
        if (predicate->kind == RELATION_TUPLE && is_slice(predicate)) {
            return cql_invalid(error,
                               "Multi-column slice restrictions cannot be used for filtering.");
        }
        if (predicate->column_count > 1 && predicate->comparison == COMPARISON_IN) {
            return cql_invalid(error, "Multicolumn IN filters are not supported");
        }
    }
    return true;
}

static bool summarise(struct analysis *analysis) {
    struct restrictions *result = analysis->result;
    size_t count = analysis->table->partition_count + result->prefix_column_count;
    const struct term **terms = compiler_allocate(analysis->compiler, count, sizeof(struct term *));
    bool *has_equality = compiler_allocate(analysis->compiler, analysis->key_end, sizeof(bool));
    if (terms == NULL || has_equality == NULL) {
        return false;
    }

    bool is_plain = analysis->token.first == NULL;
    for (size_t index = 0; index < analysis->key_end; index++) {
        const struct predicate *first = analysis->claims[index].first;
        has_equality[index] = names_values(first) && first->comparison == COMPARISON_EQUAL;
        if (index < count) {
            is_plain = is_plain && has_equality[index] && first->kind == RELATION_SINGLE;
            terms[index] = is_plain ? first->operands[0] : NULL;
        }
    }

    result->key_terms = is_plain ? terms : NULL;
    result->has_equality = has_equality;
    return true;
}

static bool analyse(struct analysis *analysis) {
    struct restrictions *result = analysis->result;
    bool filters_clustering = false;
    if (!sort_partition(analysis) || !sort_clustering(analysis, &filters_clustering) ||
        !check_other_columns(analysis)) {
        return false;
    }
    /* Beside a token and a partition key that is incomplete, IN is only a filter. */
    result->has_partition_in &= analysis->token.first == NULL || result->partition.count > 0;
    if (result->uses_index && result->has_partition_in) {
        return cql_invalid(
            analysis->compiler->error,
            "Select on indexed columns and with IN clause for the PRIMARY KEY are not "
            "supported");
    }

    result->lacks_allow_filtering =
        !analysis->context.allows_filtering && needs_allow_filtering(analysis, filters_clustering);
    list_filters(analysis, true);
    result->partition_filter_count = result->filters.count;
    list_filters(analysis, false);
    return summarise(analysis);
}

bool restrictions_compile(struct compiler *compiler, struct relation_list where,
                          struct restrictions_context context, struct restrictions *restrictions) {
    const struct table *table = compiler->table;
    *restrictions = (struct restrictions){
        .table = table,
        .is_select = context.is_select,
        .partition.items = compiler_allocate(compiler, table->partition_count, sizeof(void *)),
        .prefix.items = compiler_allocate(compiler, table->clustering_count, sizeof(void *)),
        .filters.items = compiler_allocate(compiler, where.count, sizeof(void *)),
    };
    struct analysis analysis = {
        .compiler = compiler,
        .table = table,
        .context = context,
        .result = restrictions,
        .predicates = compiler_allocate(compiler, where.count, sizeof(struct predicate)),
        .claims = compiler_allocate(compiler, table->column_count, sizeof(struct claim)),
        .key_end = table->partition_count + table->clustering_count,
    };
    if (restrictions->partition.items == NULL || restrictions->prefix.items == NULL ||
        restrictions->filters.items == NULL || analysis.predicates == NULL ||
        analysis.claims == NULL) {
        return false;
    }

    for (size_t index = 0; index < where.count; index++) {
        if (!add_relation(&analysis, &where.items[index])) {
            return false;
        }
    }
    return analyse(&analysis);
}
