/* The built-in functions and operators. */
#ifndef CQL_SUBSET_EXPRESSION_FUNCTION_H
#define CQL_SUBSET_EXPRESSION_FUNCTION_H

#include "cql_subset/expression/execution.h"
#include "cql_subset/expression/number.h"
#include "types/value.h"

struct function;

/*
 * No argument is null, nor empty unless it is text or a blob: such a call gives null by itself,
 * unless the function takes nulls.
 */
typedef bool function_body(struct execution *execution, const struct function *function,
                           const struct wire_value *arguments, struct wire_value *result_out);

enum aggregate_kind {
    AGGREGATE_NONE,
    AGGREGATE_COUNT,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_SUM,
    AGGREGATE_AVERAGE,
};

/* A function with its types settled. */
struct function {
    const char *name;
    function_body *body;           /* NULL for an aggregate over rows. */
    enum aggregate_kind aggregate; /* With a body, what it does to a collection. */
    /* Set for an operator or a CAST whose parameters and result are integers or reals. */
    enum number_operation operation;
    const struct type *result;
    const struct type *const *parameters;
    size_t parameter_count;
    bool takes_nulls;
    const char *const *labels; /* For the row of SELECT JSON: the key of each parameter. */
};

enum {
    FUNCTION_MAX_PARAMETERS = 3,
    FUNCTION_MAX_OVERLOADS = 96,
};

/* One form of a function over scalars. Parameters that it lacks are 0. */
struct overload {
    function_body *body;
    enum aggregate_kind aggregate;
    enum type_kind result;
    enum type_kind parameters[FUNCTION_MAX_PARAMETERS];
};

/* Each fills in the forms of the function that it is asked for, and says how many there are. */
size_t function_find_overloads(const char *name, struct overload *overloads_out);
size_t function_find_time_overloads(const char *name, struct overload *overloads_out);
size_t function_find_casts(const char *name, struct overload *overloads_out);
size_t function_find_operators(const char *symbol, size_t operand_count,
                               struct overload *overloads_out);

/* A function of one argument, whose types follow from that argument's. */
struct generic_function {
    const char *name;
    function_body *body;
    enum aggregate_kind aggregate;
    enum {
        GENERIC_ANY,
        GENERIC_COLLECTION,
        GENERIC_SET_OR_LIST,
        GENERIC_NUMBERS,
        GENERIC_MAP,
        GENERIC_ANY_TO_TEXT,
    } argument;
};

const struct generic_function *function_find_generic(const char *name);

/* The body of a function that compares two vectors of floats, or NULL for any other name. */
function_body *function_find_similarity(const char *name);

/* Whether it is one of Cassandra's that stationdb leaves out. */
bool function_is_left_out(const char *name);

/* Cassandra spells most names two ways: `to_date` is also `todate`. */
bool function_has_name(const char *given, const char *name);

function_body function_token;
function_body function_map_keys;
function_body function_map_values;
function_body function_to_json;
function_body function_from_json;
function_body function_row_to_json;
function_body function_cast;
function_body function_floor;
function_body function_convert_time; /* Between a timeuuid, a timestamp, a date and a bigint. */
function_body function_shift_time;   /* A timestamp or a date, plus or minus a duration. */

/* Sets Cassandra's FunctionFailure for an operator, and yields false. */
bool function_fail_operation(struct execution *execution, const struct function *function,
                             const char *reason);

bool function_return_integer(struct execution *execution, const struct function *function,
                             int64_t number, struct wire_value *result_out);
bool function_return_real(struct execution *execution, const struct function *function,
                          double number, struct wire_value *result_out);

#endif
