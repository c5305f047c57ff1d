/* The functions between values and JSON. */
#include "cql_subset/expression/function.h"

#include "types/value_json.h"

#include <bsd/string.h>
#include <sys/param.h>

static struct element element_of(struct wire_value value) {
    return (struct element){wire_value_bytes(value), value.length < 0};
}

bool function_to_json(struct execution *execution, const struct function *function,
                      const struct wire_value *arguments, struct wire_value *result_out) {
    const struct type *type = function->parameters[0];
    struct element value = element_of(arguments[0]);
    value.is_null |= value_is_void(type, value.bytes);
    value_json_append(execution_scratch(execution), type, value, JSON_AS_CASSANDRA);
    return execution_keep_scratch(execution, result_out);
}

bool function_row_to_json(struct execution *execution, const struct function *function,
                          const struct wire_value *arguments, struct wire_value *result_out) {
    struct buffer *json = execution_scratch(execution);
    for (size_t index = 0; index < function->parameter_count && json->length <= EXECUTION_MAX_BYTES;
         index++) {
        buffer_append_bytes(json, bytes_of_text(function->labels[index]));
        value_json_append(json, function->parameters[index], element_of(arguments[index]),
                          JSON_AS_CASSANDRA);
    }
    buffer_append_u8(json, '}');
    return execution_keep_scratch(execution, result_out);
}

static void fail_reading(const struct function *function, enum json_fault fault, struct bytes json,
                         struct cql_error *error) {
    if (fault == JSON_FAULT_OTHER) {
        cql_error_set_code(error, CQL_INVALID);
        return;
    }

    if (fault == JSON_FAULT_SYNTAX) {
        error_prefix(&error->error, "Could not decode JSON string '%.*s'",
                     (int)MIN(json.length, 200), json.length > 0 ? (const char *)json.data : "");
        error_prefix(&error->error, "execution of 'system.%s[text]' failed", function->name);
    }
    cql_error_set_code(error, CQL_FUNCTION_FAILURE);
    strlcpy(error->keyspace, "system", sizeof(error->keyspace));
    strlcpy(error->name, function->name, sizeof(error->name));
}

bool function_from_json(struct execution *execution, const struct function *function,
                        const struct wire_value *arguments, struct wire_value *result_out) {
    struct json_reader reader = {.arena = execution->arena,
                                 .now_milliseconds = execution->wall_microseconds / 1000};
    struct bytes json = wire_value_bytes(arguments[0]);
    struct element value;
    enum status status =
        value_json_read(&reader, function->result, json, &value, &execution->error->error);
    if (status == STATUS_INVALID) {
        fail_reading(function, reader.fault, json, execution->error);
        return false;
    }

    *result_out = status != STATUS_OK || value.is_null ? VALUE_NULL : wire_value_of(value.bytes);
    return execution_check(execution, status) && execution_check_size(execution);
}
