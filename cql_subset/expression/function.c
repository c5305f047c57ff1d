/* Finds functions by name, and holds those that are not about time or arithmetic. */
#include "cql_subset/expression/function.h"

#include "cql_subset/expression/aggregate.h"
#include "cql_subset/expression/arithmetic.h"
#include "cql_subset/expression/key_values.h"

#include <bsd/stdlib.h>
#include <stdio.h>

bool function_has_name(const char *given, const char *name) {
    if (strcmp(given, name) == 0) {
        return true;
    }

    for (; *name != 0; name++) {
        if (*name != '_' && *name != *given++) {
            return false;
        }
    }
    return *given == 0;
}

bool function_return_integer(struct execution *execution, const struct function *function,
                             int64_t number, struct wire_value *result_out) {
    value_append_integer(execution_scratch(execution), number, type_fixed_bytes(function->result));
    return execution_keep_scratch(execution, result_out);
}

bool function_return_real(struct execution *execution, const struct function *function,
                          double number, struct wire_value *result_out) {
    value_append_real(execution_scratch(execution), number, type_fixed_bytes(function->result));
    return execution_keep_scratch(execution, result_out);
}

bool function_token(struct execution *execution, const struct function *function,
                    const struct wire_value *arguments, struct wire_value *result_out) {
    struct bytes key;
    if (!key_values_join_partition(execution, arguments, function->parameter_count,
                                   execution_scratch(execution), &key)) {
        return false;
    }

    int64_t token = key.length == 0 ? INT64_MIN : key_token(key);
    return function_return_integer(execution, function, token, result_out);
}

static bool random_uuid(struct execution *execution, const struct function *function,
                        const struct wire_value *arguments, struct wire_value *result_out) {
    (void)function;
    (void)arguments;
    uint8_t uuid[UUID_BYTES];
    arc4random_buf(uuid, sizeof(uuid));
    uuid[6] = (uuid[6] & 0x0F) | 0x40;
    uuid[8] = (uuid[8] & 0x3F) | 0x80;
    buffer_append(execution_scratch(execution), uuid, sizeof(uuid));
    return execution_keep_scratch(execution, result_out);
}

static bool reinterpret(struct execution *execution, const struct function *function,
                        const struct wire_value *arguments, struct wire_value *result_out) {
    struct bytes value = wire_value_bytes(arguments[0]);
    if (value_validate(function->result, value, &execution->error->error) == STATUS_OK) {
        *result_out = arguments[0];
        return true;
    }

    char hex[129] = "";
    for (size_t index = 0; index < value.length && index < sizeof(hex) / 2; index++) {
        (void)snprintf(hex + 2 * index, 3, "%02x", value.data[index]);
    }
    return cql_invalid(execution->error,
                       "In call to function system.%s, value 0x%s is not a valid binary "
                       "representation for type %s",
                       function->name, hex, type_name(function->result).text);
}

/* The type named by what is left of `name` without the prefix and the suffix, or NULL. */
static const struct type *find_type_between(const char *name, const char *prefix,
                                            const char *suffix) {
    size_t length = strlen(name);
    size_t margins = strlen(prefix) + strlen(suffix);
    if (length <= margins || strncmp(name, prefix, strlen(prefix)) != 0 ||
        strcmp(name + length - strlen(suffix), suffix) != 0) {
        return NULL;
    }

    const struct type *type =
        type_find_scalar((struct bytes){(const uint8_t *)name + strlen(prefix), length - margins});
    return type == TYPE_SCALAR(TYPE_BLOB) ? NULL : type;
}

static size_t find_blob_conversion(const char *name, struct overload *overload_out) {
    static const char *const forms[][2] = {
        {"blob_as_", ""}, {"blobas", ""}, {"", "_as_blob"}, {"", "asblob"}};
    for (size_t index = 0; index < ARRAY_LENGTH(forms); index++) {
        const struct type *type = find_type_between(name, forms[index][0], forms[index][1]);
        if (type != NULL) {
            bool is_to_blob = forms[index][0][0] == 0;
            *overload_out = (struct overload){.body = reinterpret,
                                              .result = is_to_blob ? TYPE_BLOB : type->kind,
                                              .parameters = {is_to_blob ? type->kind : TYPE_BLOB}};
            return 1;
        }
    }
    return 0;
}

static size_t list_numeric_overloads(function_body *body, enum aggregate_kind aggregate,
                                     struct overload *overloads_out) {
    for (size_t index = 0; index < ARITHMETIC_KIND_COUNT; index++) {
        enum type_kind kind = arithmetic_kinds[index];
        overloads_out[index] = (struct overload){body, aggregate, kind, {kind}};
    }
    return ARITHMETIC_KIND_COUNT;
}

size_t function_find_overloads(const char *name, struct overload *overloads_out) {
    if (strcmp(name, "count_rows") == 0 || strcmp(name, "countRows") == 0) {
        *overloads_out = (struct overload){.aggregate = AGGREGATE_COUNT, .result = TYPE_BIGINT};
        return 1;
    }
    if (strcmp(name, "count") == 0) {
        *overloads_out = (struct overload){NULL, AGGREGATE_COUNT, TYPE_BIGINT, {TYPE_BLOB}};
        return 1;
    }
    if (strcmp(name, "uuid") == 0) {
        *overloads_out = (struct overload){.body = random_uuid, .result = TYPE_UUID};
        return 1;
    }
    if (strcmp(name, "sum") == 0 || strcmp(name, "avg") == 0) {
        return list_numeric_overloads(NULL, name[0] == 's' ? AGGREGATE_SUM : AGGREGATE_AVERAGE,
                                      overloads_out);
    }

    function_body *math = arithmetic_find_function(name);
    if (math != NULL) {
        return list_numeric_overloads(math, AGGREGATE_NONE, overloads_out);
    }

    size_t count = function_find_time_overloads(name, overloads_out);
    count = count > 0 ? count : function_find_casts(name, overloads_out);
    return count > 0 ? count : find_blob_conversion(name, overloads_out);
}

static bool take_half_of_map(struct execution *execution, struct wire_value map, size_t half,
                             struct wire_value *result_out) {
    struct byte_reader reader = byte_reader_of(wire_value_bytes(map));
    struct buffer *result = execution_scratch(execution);
    buffer_append_u32(result, byte_reader_take_u32(&reader));
    for (size_t index = 0; reader.remaining_bytes > 0; index++) {
        struct element element = value_take_element(&reader);
        if (index % 2 == half) {
            value_append_element(result, element);
        }
    }
    return execution_keep_scratch(execution, result_out);
}

bool function_map_keys(struct execution *execution, const struct function *function,
                       const struct wire_value *arguments, struct wire_value *result_out) {
    (void)function;
    return take_half_of_map(execution, arguments[0], 0, result_out);
}

bool function_map_values(struct execution *execution, const struct function *function,
                         const struct wire_value *arguments, struct wire_value *result_out) {
    (void)function;
    return take_half_of_map(execution, arguments[0], 1, result_out);
}

static bool count_elements(struct execution *execution, const struct function *function,
                           const struct wire_value *arguments, struct wire_value *result_out) {
    return function_return_integer(execution, function, load_u32(arguments[0].data), result_out);
}

static bool aggregate_elements(struct execution *execution, const struct function *function,
                               const struct wire_value *arguments, struct wire_value *result_out) {
    struct aggregate aggregate = {.kind = function->aggregate, .type = function->result};
    struct byte_reader reader =
        value_elements(function->parameters[0], wire_value_bytes(arguments[0]));
    bool succeeded = true;
    while (succeeded && reader.remaining_bytes > 0) {
        succeeded = aggregate_add(execution, &aggregate, wire_take_bytes(&reader));
    }

    succeeded = succeeded && aggregate_finish(execution, &aggregate, result_out);
    aggregate_free(&aggregate);
    return succeeded;
}

const struct generic_function *function_find_generic(const char *name) {
    static const struct generic_function generics[] = {
        {"min", NULL, AGGREGATE_MIN, GENERIC_ANY},
        {"max", NULL, AGGREGATE_MAX, GENERIC_ANY},
        {"to_json", function_to_json, AGGREGATE_NONE, GENERIC_ANY_TO_TEXT},
        {"tojson", function_to_json, AGGREGATE_NONE, GENERIC_ANY_TO_TEXT},
        {"map_keys", function_map_keys, AGGREGATE_NONE, GENERIC_MAP},
        {"map_values", function_map_values, AGGREGATE_NONE, GENERIC_MAP},
        {"collection_count", count_elements, AGGREGATE_COUNT, GENERIC_COLLECTION},
        {"collection_min", aggregate_elements, AGGREGATE_MIN, GENERIC_SET_OR_LIST},
        {"collection_max", aggregate_elements, AGGREGATE_MAX, GENERIC_SET_OR_LIST},
        {"collection_sum", aggregate_elements, AGGREGATE_SUM, GENERIC_NUMBERS},
        {"collection_avg", aggregate_elements, AGGREGATE_AVERAGE, GENERIC_NUMBERS},
    };

    for (size_t index = 0; index < ARRAY_LENGTH(generics); index++) {
        if (strcmp(name, generics[index].name) == 0) {
            return &generics[index];
        }
    }
    return NULL;
}

bool function_is_left_out(const char *name) {
    return strncmp(name, "mask_", strlen("mask_")) == 0;
}
