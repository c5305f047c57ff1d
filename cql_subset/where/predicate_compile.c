#include "cql_subset/where/predicate.h"

static bool compile_operands(struct compiler *compiler, const struct relation_syntax *relation,
                             struct receiver receiver, struct predicate *predicate) {
    bool is_in = relation->comparison == COMPARISON_IN;
    bool is_list = is_in && relation->value->kind == EXPRESSION_LIST;
    predicate->type = receiver.type;
    predicate->is_bound_list = is_in && !is_list;
    predicate->operand_count = is_list ? relation->value->count : 1;
    predicate->operands =
        compiler_allocate(compiler, predicate->operand_count, sizeof(struct term *));
    if (predicate->operands == NULL || receiver.name == NULL) {
        return false;
    }

    if (predicate->is_bound_list) {
        /* The name of a tuple has its parentheses already. */
        const struct type *list = compiler_make_type(compiler, TYPE_LIST, &receiver.type, 1);
        const char *form = relation->kind == RELATION_TUPLE ? "in%s" : "in(%s)";
        receiver = (struct receiver){
            list == NULL ? NULL : compiler_format(compiler, form, receiver.name), list, NULL};
    }
    for (size_t index = 0; index < predicate->operand_count; index++) {
        predicate->operands[index] = term_compile(
            compiler, is_list ? relation->value->items[index] : relation->value, receiver);
        if (predicate->operands[index] == NULL) {
            return false;
        }
    }
    return true;
}

/* `clause` is "restrictions" or "conditions". */
static bool check_ordered(struct compiler *compiler, enum comparison comparison,
                          const struct type *type, const char *clause) {
    if (!comparison_is_slice(comparison) || !type_shows_duration(type)) {
        return true;
    }

    if (!type_is_scalar(type)) {
        return cql_invalid(compiler->error, "Slice %s are not supported on %s containing durations",
                           clause,
                           type->kind == TYPE_TUPLE  ? "tuples"
                           : type->kind == TYPE_USER ? "UDTs"
                                                     : "collections");
    }
    return clause[0] == 'r'
               ? cql_invalid(compiler->error,
                             "Slice restrictions are not supported on duration columns")
               : cql_invalid(compiler->error,
                             "Slice conditions ( %s ) are not supported on durations",
                             comparison_name(comparison));
}

/* Points the receiver at what CONTAINS or CONTAINS KEY looks for. */
static bool narrow_for_contains(struct compiler *compiler, enum comparison comparison,
                                struct receiver *receiver) {
    /* Cassandra does not see the collection in a column that is in descending order. */
    bool is_opaque = receiver->column != NULL && receiver->column->descending;
    if (comparison == COMPARISON_CONTAINS_KEY && (is_opaque || receiver->type->kind != TYPE_MAP)) {
        return cql_invalid(compiler->error, "Cannot use CONTAINS KEY on non-map column %s",
                           receiver->name);
    }
    if (comparison == COMPARISON_CONTAINS && (is_opaque || !type_is_collection(receiver->type))) {
        return cql_invalid(compiler->error, "Cannot use CONTAINS on non-collection column %s",
                           receiver->name);
    }

    if (comparison_is_contains(comparison)) {
        *receiver =
            compiler_element_receiver(compiler, *receiver, comparison == COMPARISON_CONTAINS);
    }
    return receiver->name != NULL;
}

static bool narrow_to_element(struct compiler *compiler, struct expression *element,
                              struct receiver *receiver, struct predicate *predicate) {
    predicate->element =
        term_compile(compiler, element, compiler_subscript_receiver(compiler, *receiver));
    if (predicate->element == NULL) {
        return false;
    }

    *receiver = compiler_element_receiver(compiler, *receiver, 1);
    return receiver->name != NULL;
}

static bool check_entry_restriction(struct compiler *compiler, const struct column *column,
                                    enum comparison comparison) {
    struct cql_error *error = compiler->error;
    if (column->type->kind == TYPE_LIST && !column->descending) {
        return cql_invalid(
            error, "Indexes on list entries (%s[index] = value) are not currently supported.",
            column->name);
    }
    if (column->type->kind != TYPE_MAP || column->descending) {
        return cql_invalid(error, "Column %s cannot be used as a map", column->name);
    }
    if (!column->type->is_multi_cell) {
        return cql_invalid(
            error, "Map-entry equality predicates on frozen map column %s are not supported",
            column->name);
    }
    return comparison == COMPARISON_EQUAL ||
           cql_invalid(error, "Only EQ relations are supported on map entries");
}

static bool compile_single(struct compiler *compiler, const struct relation_syntax *relation,
                           struct predicate *predicate) {
    const struct column *column = compiler_find_column(compiler, relation->target.column);
    enum comparison comparison = relation->comparison;
    if (column == NULL || !check_ordered(compiler, comparison, column->type, "restrictions")) {
        return false;
    }

    predicate->column = column;
    struct receiver receiver = receiver_of_column(column);
    if (relation->target.element != NULL) {
        return check_entry_restriction(compiler, column, comparison) &&
               narrow_to_element(compiler, relation->target.element, &receiver, predicate) &&
               compile_operands(compiler, relation, receiver, predicate);
    }
    if (!narrow_for_contains(compiler, comparison, &receiver)) {
        return false;
    }

    if (column->type->is_multi_cell && column->type->kind == TYPE_USER) {
        return cql_invalid(compiler->error,
                           "Non-frozen UDT column '%s' (%s) cannot be restricted by any relation",
                           column->name, type_name(column->type).text);
    }
    if (column->type->is_multi_cell && !comparison_is_contains(comparison)) {
        return cql_invalid(
            compiler->error,
            "Collection column '%s' (%s) cannot be restricted by a '%s' relation: use "
            "CONTAINS",
            column->name, type_name(column->type).text, comparison_name(comparison));
    }
    return compile_operands(compiler, relation, receiver, predicate);
}

/* NULL on failure. */
static const struct column **find_columns(struct compiler *compiler,
                                          const struct relation_syntax *relation) {
    const struct column **columns =
        compiler_allocate(compiler, relation->column_count, sizeof(struct column *));
    for (size_t index = 0; columns != NULL && index < relation->column_count; index++) {
        columns[index] = compiler_find_column(compiler, relation->columns[index]);
        if (columns[index] == NULL) {
            return NULL;
        }
    }
    return columns;
}

static bool check_tuple_columns(struct compiler *compiler, const struct relation_syntax *relation,
                                const struct column *const *columns) {
    for (size_t index = 0; index < relation->column_count; index++) {
        const struct column *column = columns[index];
        if (column->kind != COLUMN_KIND_CLUSTERING) {
            return cql_invalid(
                compiler->error,
                "Multi-column relations can only be applied to clustering columns but "
                "was applied to: %s",
                column->name);
        }
        if (column >= columns[0] && column < columns[0] + index) {
            return cql_invalid(compiler->error, "Column \"%s\" appeared twice in a relation: %s",
                               column->name, relation_text(relation).text);
        }
        if (column != columns[0] + index) {
            return cql_invalid(compiler->error,
                               "Clustering columns must appear in the PRIMARY KEY order in "
                               "multi-column relations: %s",
                               relation_text(relation).text);
        }
    }
    return true;
}

/* The tuple `(a,b)` of the columns. */
static struct receiver make_tuple_receiver(struct compiler *compiler,
                                           const struct predicate *predicate) {
    const struct type **types =
        compiler_allocate(compiler, predicate->column_count, sizeof(struct type *));
    if (types == NULL) {
        return (struct receiver){0};
    }

    struct buffer names = {0};
    for (size_t index = 0; index < predicate->column_count; index++) {
        types[index] = predicate->column[index].type;
        buffer_append_format(&names, "%s%s", index > 0 ? "," : "", predicate->column[index].name);
    }
    return compiler_part_receiver(
        compiler, "", syntax_text_from(&names).text,
        compiler_make_type(compiler, TYPE_TUPLE, types, predicate->column_count));
}

/* Each item of a written tuple is for its own column, and a marker there is named after it. */
static const struct term *compile_written_tuple(struct compiler *compiler, struct expression *tuple,
                                                const struct predicate *predicate) {
    if (tuple->count != predicate->column_count) {
        cql_error_format(compiler->error, CQL_INVALID,
                         "Expected %zu elements in value tuple, but got %zu: %s",
                         predicate->column_count, tuple->count, expression_text(tuple).text);
        return NULL;
    }

    struct term *term = term_create(compiler, TERM_COMPOSITE, predicate->type, tuple->count);
    for (size_t index = 0; term != NULL && index < tuple->count; index++) {
        term->items[index] = term_compile(compiler, tuple->items[index],
                                          receiver_of_column(&predicate->column[index]));
        if (term->items[index] == NULL) {
            return NULL;
        }
    }
    return term;
}

static bool compile_tuple(struct compiler *compiler, const struct relation_syntax *relation,
                          struct predicate *predicate) {
    const struct column **columns = find_columns(compiler, relation);
    if (columns == NULL || !check_tuple_columns(compiler, relation, columns)) {
        return false;
    }

    predicate->column = columns[0];
    predicate->column_count = relation->column_count;
    struct receiver receiver = make_tuple_receiver(compiler, predicate);
    bool is_list = relation->value->kind == EXPRESSION_LIST;
    struct expression *const *tuples = is_list ? relation->value->items : &relation->value;
    size_t count = is_list ? relation->value->count : 1;
    if (receiver.name == NULL || count == 0 || tuples[0]->kind == EXPRESSION_MARKER) {
        return compile_operands(compiler, relation, receiver, predicate);
    }

    predicate->type = receiver.type;
    predicate->operand_count = count;
    predicate->operands = compiler_allocate(compiler, count, sizeof(struct term *));
    for (size_t index = 0; predicate->operands != NULL && index < count; index++) {
        predicate->operands[index] = compile_written_tuple(compiler, tuples[index], predicate);
        if (predicate->operands[index] == NULL) {
            return false;
        }
    }
    return predicate->operands != NULL;
}

static bool refuse_token_columns(struct compiler *compiler, const struct column *const *columns,
                                 size_t count) {
    const struct table *table = compiler->table;
    size_t *uses = compiler_allocate(compiler, table->column_count, sizeof(*uses));
    if (uses == NULL) {
        return false;
    }

    size_t key_count = 0;
    bool has_repeat = false;
    for (size_t index = 0; index < count; index++) {
        bool is_new = uses[columns[index]->index]++ == 0;
        key_count += is_new && columns[index]->kind == COLUMN_KIND_PARTITION;
        has_repeat |= !is_new;
    }

    struct cql_error *error = compiler->error;
    if (key_count < table->partition_count) {
        return cql_invalid(error, "The token() function must be applied to all partition key "
                                  "components or none of them");
    }
    if (has_repeat) {
        return cql_invalid(error,
                           "The token() function contains duplicate partition key components");
    }
    if (count > key_count) {
        return cql_invalid(error,
                           "The token() function must contains only partition key components");
    }
    return cql_invalid(error, "The token function arguments must be in the partition key order: %s",
                       compiler_list_columns(table->columns, key_count).text);
}

static bool compile_token(struct compiler *compiler, const struct relation_syntax *relation,
                          struct predicate *predicate) {
    const struct table *table = compiler->table;
    const struct column **columns = find_columns(compiler, relation);
    if (columns == NULL) {
        return false;
    }

    bool is_partition_key = relation->column_count == table->partition_count;
    for (size_t index = 0; is_partition_key && index < table->partition_count; index++) {
        is_partition_key = columns[index] == &table->columns[index];
    }
    if (!is_partition_key) {
        return refuse_token_columns(compiler, columns, relation->column_count);
    }

    predicate->column = table->columns;
    predicate->column_count = table->partition_count;
    struct receiver receiver = {"partition key token", TYPE_SCALAR(TYPE_BIGINT), NULL};
    return compile_operands(compiler, relation, receiver, predicate);
}

static void start(const struct relation_syntax *relation, struct predicate *predicate) {
    *predicate = (struct predicate){
        .kind = relation->kind, .comparison = relation->comparison, .column_count = 1, .field = -1};
}

bool predicate_compile_restriction(struct compiler *compiler,
                                   const struct relation_syntax *relation,
                                   struct predicate *predicate) {
    if (relation->comparison == COMPARISON_NOT_EQUAL) {
        return cql_invalid(compiler->error,
                           "Unsupported \"!=\" relation: %s. Filter in the application",
                           relation_text(relation).text);
    }
    if (relation->comparison == COMPARISON_IS_NOT) {
        return cql_invalid(compiler->error,
                           "Unsupported restriction: %s. Filter in the application",
                           relation_text(relation).text);
    }

    start(relation, predicate);
    if (!(relation->kind == RELATION_SINGLE  ? compile_single(compiler, relation, predicate)
          : relation->kind == RELATION_TUPLE ? compile_tuple(compiler, relation, predicate)
                                             : compile_token(compiler, relation, predicate))) {
        return false;
    }

    if (predicate->comparison == COMPARISON_IN && !predicate->is_bound_list &&
        predicate->operand_count == 1) {
        predicate->comparison = COMPARISON_EQUAL;
    }
    return relation->comparison != COMPARISON_LIKE ||
           cql_invalid(compiler->error,
                       "LIKE restriction is only supported on properly indexed columns. %s is not "
                       "valid. Use a range on a clustering column",
                       relation_text(relation).text);
}

static bool narrow_condition(struct compiler *compiler, const struct relation_syntax *relation,
                             struct receiver *receiver, struct predicate *predicate) {
    const struct type *type = receiver->type;
    if (relation->target.element != NULL) {
        if (type->kind != TYPE_LIST && type->kind != TYPE_MAP) {
            return cql_invalid(compiler->error, "Invalid element access syntax for %s column %s",
                               type->kind == TYPE_SET ? "set" : "non-collection", receiver->name);
        }
        return narrow_to_element(compiler, relation->target.element, receiver, predicate);
    }
    if (relation->target.field == NULL) {
        return narrow_for_contains(compiler, relation->comparison, receiver);
    }

    predicate->field = type->kind == TYPE_USER ? type_find_field(type, relation->target.field) : -1;
    if (predicate->field < 0) {
        return cql_invalid(compiler->error, "Unknown field %s for column %s",
                           relation->target.field, receiver->name);
    }
    *receiver = compiler_field_receiver(compiler, *receiver, (size_t)predicate->field);
    return true;
}

bool predicate_compile_condition(struct compiler *compiler, const struct relation_syntax *relation,
                                 struct predicate *predicate) {
    start(relation, predicate);
    predicate->column = compiler_find_column(compiler, relation->target.column);
    if (predicate->column == NULL) {
        return false;
    }
    if (predicate->column->type->kind == TYPE_COUNTER) {
        return cql_invalid(compiler->error, "Conditions on counters are not supported");
    }

    struct receiver receiver = receiver_of_column(predicate->column);
    if (!narrow_condition(compiler, relation, &receiver, predicate) ||
        !check_ordered(compiler, relation->comparison, receiver.type, "conditions") ||
        !compile_operands(compiler, relation, receiver, predicate)) {
        return false;
    }
    return !column_is_key(predicate->column) ||
           cql_invalid(compiler->error,
                       "PRIMARY KEY column '%s' cannot have IF conditions: put it in WHERE",
                       predicate->column->name);
}
