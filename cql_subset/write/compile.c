#include "cql_subset/write/write.h"

#include "cql_subset/write/json_row.h"

#include <stdlib.h>

/* How a statement has used a column so far. */
struct use {
    bool is_whole;
    bool is_partial;
    bool *has_set_field;
};

bool write_compile_timestamp(struct compiler *compiler, struct using_syntax using,
                             const struct term **term_out) {
    return term_compile_optional(compiler, using.timestamp, "[timestamp]", TYPE_BIGINT, term_out);
}

/* Gives false, without an error, for a change that clashes with an earlier one. */
static bool note_use(struct use *use, const struct change_syntax *change, const struct type *type) {
    bool is_whole = change->kind == CHANGE_SET && change->target.element == NULL &&
                    change->target.field == NULL;
    bool clashes = use->is_whole || (is_whole && use->is_partial);
    use->is_whole |= is_whole;
    use->is_partial |= !is_whole;

    bool sets_field =
        change->kind == CHANGE_SET && change->target.field != NULL && type->kind == TYPE_USER;
    int field = sets_field ? type_find_field(type, change->target.field) : -1;
    if (field >= 0) {
        clashes |= use->has_set_field[field];
        use->has_set_field[field] = true;
    }
    return !clashes;
}

static bool check_uses(struct compiler *compiler, const struct write_syntax *syntax) {
    const struct table *table = compiler->table;
    struct use *uses = compiler_allocate(compiler, table->column_count, sizeof(*uses));
    for (size_t index = 0; uses != NULL && index < syntax->change_count; index++) {
        const struct change_syntax *change = &syntax->changes[index];
        const struct column *column = table_find_column(table, change->target.column);
        if (column == NULL) {
            continue;
        }

        struct use *use = &uses[column->index];
        if (change->target.field != NULL && use->has_set_field == NULL) {
            use->has_set_field =
                compiler_allocate(compiler, column->type->parameter_count, sizeof(bool));
            if (use->has_set_field == NULL) {
                return false;
            }
        }
        if (!note_use(use, change, column->type)) {
            return syntax->kind == WRITE_INSERT
                       ? cql_invalid(compiler->error, "The column names contains duplicates: %s",
                                     column->name)
                       : cql_fail(compiler->error, CQL_SYNTAX_ERROR,
                                  "Multiple incompatible setting of column %s", column->name);
        }
    }
    return uses != NULL;
}

static bool prepare_insert(struct compiler *compiler, struct write_syntax *syntax) {
    if (compiler->table->is_counter) {
        return cql_invalid(
            compiler->error,
            "INSERT statements are not allowed on counter tables, use UPDATE instead");
    }
    if (syntax->json != NULL) {
        return json_row_compile(compiler, syntax);
    }
    if (syntax->value_count != syntax->change_count) {
        return cql_invalid(compiler->error,
                           "Unmatched column names/values: %zu names but %zu values",
                           syntax->change_count, syntax->value_count);
    }
    return check_uses(compiler, syntax);
}

static bool check_guard_timestamp(struct compiler *compiler, const struct write_plan *plan) {
    return plan->guard == GUARD_NONE || plan->timestamp == NULL ||
           cql_invalid(compiler->error, "Cannot provide custom timestamp for conditional updates");
}

static bool compile_conditions(struct compiler *compiler, const struct write_syntax *syntax,
                               struct write_plan *plan) {
    plan->condition_count = syntax->conditions.count;
    plan->conditions = compiler_allocate(compiler, plan->condition_count, sizeof(struct predicate));
    if (plan->conditions == NULL) {
        return false;
    }

    for (size_t index = 0; index < plan->condition_count; index++) {
        if (!predicate_compile_condition(compiler, &syntax->conditions.items[index],
                                         &plan->conditions[index])) {
            return false;
        }
    }
    return true;
}

static bool add_change(struct compiler *compiler, const struct change_syntax *syntax,
                       const struct column *column, struct write_plan *plan) {
    if (column_is_key(column)) {
        return cql_invalid(
            compiler->error,
            plan->kind == WRITE_DELETE
                ? "Invalid identifier %s for deletion (should not be a PRIMARY KEY part)"
                : "PRIMARY KEY part %s found in SET part: put it in WHERE",
            column->name);
    }

    struct change_list *list =
        column->kind == COLUMN_KIND_STATIC ? &plan->statics : &plan->regulars;
    struct change *change = &list->items[list->count++];
    if (!change_compile(compiler, syntax, column, plan->guard != GUARD_NONE, change)) {
        return false;
    }

    plan->reads_list |= change_reads_list(change);
    return true;
}

/* An INSERT's key columns become relations, which `where` has room for. */
static bool compile_changes(struct compiler *compiler, const struct write_syntax *syntax,
                            struct write_plan *plan, struct relation_list *where,
                            bool *names_clustering_out) {
    plan->regulars.items = compiler_allocate(compiler, syntax->change_count, sizeof(struct change));
    plan->statics.items =
        compiler_allocate(compiler, compiler->table->static_count > 0 ? syntax->change_count : 0,
                          sizeof(struct change));
    if (plan->regulars.items == NULL || plan->statics.items == NULL) {
        return false;
    }

    for (size_t index = 0; index < syntax->change_count; index++) {
        const struct change_syntax *change = &syntax->changes[index];
        const struct column *column = compiler_find_column(compiler, change->target.column);
        if (column == NULL) {
            return false;
        }

        if (plan->kind == WRITE_INSERT && column_is_key(column)) {
            where->items[where->count++] =
                (struct relation_syntax){.target = change->target, .value = change->value};
            *names_clustering_out |= column->kind == COLUMN_KIND_CLUSTERING;
        } else if (!add_change(compiler, change, column, plan)) {
            return false;
        }
    }
    return true;
}

/* Changes to one column keep the order in which they were written. */
static int compare_changes(const void *left_change, const void *right_change) {
    const struct change *left = left_change;
    const struct change *right = right_change;
    if (left->column_id != right->column_id) {
        return left->column_id < right->column_id ? -1 : 1;
    }
    return left->position < right->position ? -1 : 1;
}

static void sort_changes(struct change_list *list) {
    list->are_plain = true;
    for (size_t index = 0; index < list->count; index++) {
        list->items[index].position = (uint32_t)index;
        list->are_plain &= list->items[index].is_plain;
    }
    qsort(list->items, list->count, sizeof(struct change), compare_changes);
}

size_t write_count_conditions(const struct write_plan *plan, enum column_kind kind) {
    size_t count = 0;
    for (size_t index = 0; index < plan->condition_count; index++) {
        count += plan->conditions[index].column->kind == kind;
    }
    return count;
}

static bool check_delete(struct compiler *compiler, const struct write_plan *plan) {
    const struct restrictions *where = &plan->where;
    if (plan->guard == GUARD_NONE || restrictions_name_rows(where)) {
        return true;
    }

    static const char format[] = "DELETE statements must restrict all PRIMARY KEY columns with "
                                 "equality relations in order to %s";
    if (plan->regulars.count > 0 || plan->statics.count == 0) {
        return cql_invalid(compiler->error, format, "delete non static columns");
    }
    return write_count_conditions(plan, COLUMN_KIND_REGULAR) == 0 ||
           cql_invalid(compiler->error, format, "use IF condition on non static columns");
}

static bool check_counters(struct compiler *compiler, const struct write_plan *plan) {
    struct cql_error *error = compiler->error;
    if (plan->guard != GUARD_NONE) {
        return cql_invalid(error, "Conditional updates are not supported on counter tables");
    }
    if (plan->timestamp != NULL) {
        return cql_invalid(error, "Cannot provide custom timestamp for counter updates");
    }
    return plan->ttl == NULL || cql_invalid(error, "Cannot provide custom TTL for counter updates");
}

static bool knows_datacenters(const struct keyspace *keyspace) {
    struct wire_value class = collection_find(&type_text_map, wire_value_of(keyspace->replication),
                                              bytes_of_text("class"));
    return !bytes_equal(wire_value_bytes(class),
                        bytes_of_text("org.apache.cassandra.locator.SimpleStrategy"));
}

bool write_compile(struct compiler *compiler, struct write_syntax *syntax,
                   struct write_plan *plan) {
    if (!compiler_enter_table(compiler, syntax->table)) {
        return false;
    }

    const struct table *table = compiler->table;
    *plan = (struct write_plan){.kind = syntax->kind,
                                .guard = syntax->guard,
                                .replication_factor = compiler->keyspace->replication_factor,
                                .knows_datacenters = knows_datacenters(compiler->keyspace)};
    struct relation_list where = syntax->where;
    if (syntax->kind == WRITE_INSERT) {
        where.items = compiler_allocate(compiler, table->partition_count + table->clustering_count,
                                        sizeof(struct relation_syntax));
    }

    bool inserts_clustering = false;
    if (where.items == NULL || (syntax->kind == WRITE_UPDATE && !check_uses(compiler, syntax)) ||
        !write_compile_timestamp(compiler, syntax->using, &plan->timestamp) ||
        !term_compile_optional(compiler, syntax->using.ttl, "[ttl]", TYPE_INT, &plan->ttl) ||
        !compile_conditions(compiler, syntax, plan) ||
        (syntax->kind == WRITE_INSERT && !prepare_insert(compiler, syntax)) ||
        !compile_changes(compiler, syntax, plan, &where, &inserts_clustering)) {
        return false;
    }

    sort_changes(&plan->regulars);
    sort_changes(&plan->statics);
    plan->reads_first = plan->guard != GUARD_NONE || table->is_counter || plan->reads_list;
    bool changes_row =
        plan->regulars.count > 0 || (plan->kind == WRITE_DELETE && plan->statics.count == 0);
    plan->only_statics = !inserts_clustering && !changes_row &&
                         write_count_conditions(plan, COLUMN_KIND_REGULAR) == 0 &&
                         plan->statics.count + write_count_conditions(plan, COLUMN_KIND_STATIC) > 0;

    struct restrictions_context context = {.write_kind = plan->kind,
                                           .only_statics = plan->only_statics};
    return restrictions_compile(compiler, where, context, &plan->where) &&
           (plan->kind != WRITE_DELETE || check_delete(compiler, plan)) &&
           catalog_check_writable(compiler->keyspace, table, compiler->error) &&
           check_guard_timestamp(compiler, plan) &&
           (!table->is_counter || check_counters(compiler, plan));
}
