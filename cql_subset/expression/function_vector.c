/*
 * How alike two vectors of floats are, from 0 to 1 if they have length 1. The sums are of floats,
 * and partly in groups of eight, which gives the last digits that Cassandra has.
 */
#include "cql_subset/expression/function.h"

#include <math.h>

enum {
    GROUP_SIZE = 8
};

static float element_at(struct wire_value vector, size_t index) {
    return (float)value_to_real((struct bytes){vector.data + index * sizeof(float), sizeof(float)});
}

static float product_at(const struct wire_value *vectors, size_t index) {
    return element_at(vectors[0], index) * element_at(vectors[1], index);
}

static float square_distance_at(const struct wire_value *vectors, size_t index) {
    float difference = element_at(vectors[0], index) - element_at(vectors[1], index);
    return difference * difference;
}

typedef float summand(const struct wire_value *vectors, size_t index);

static float add_singly(float sum, summand *part, const struct wire_value *vectors, size_t start,
                        size_t end) {
    for (size_t index = start; index < end; index++) {
        sum += part(vectors, index);
    }
    return sum;
}

static float add_in_groups(float sum, summand *part, const struct wire_value *vectors, size_t start,
                           size_t end) {
    for (; start < end; start += GROUP_SIZE) {
        sum += add_singly(0, part, vectors, start, start + GROUP_SIZE);
    }
    return sum;
}

static bool dot_product(struct execution *execution, const struct function *function,
                        const struct wire_value *arguments, struct wire_value *result_out) {
    size_t count = function->parameters[0]->dimension;
    float sum = add_singly(0, product_at, arguments, 0, count % GROUP_SIZE);
    sum = add_in_groups(sum, product_at, arguments, count % GROUP_SIZE, count);
    return function_return_real(execution, function, (1 + sum) / 2, result_out);
}

static bool euclidean(struct execution *execution, const struct function *function,
                      const struct wire_value *arguments, struct wire_value *result_out) {
    size_t count = function->parameters[0]->dimension;
    size_t grouped_count = count - count % GROUP_SIZE;
    float sum = add_in_groups(0, square_distance_at, arguments, 0, grouped_count);
    sum = add_singly(sum, square_distance_at, arguments, grouped_count, count);
    return function_return_real(execution, function, 1 / (1 + sum), result_out);
}

static bool is_all_zero(struct wire_value vector, size_t count) {
    size_t index = 0;
    while (index < count && element_at(vector, index) == 0) {
        index++;
    }
    return index == count;
}

static bool cosine(struct execution *execution, const struct function *function,
                   const struct wire_value *arguments, struct wire_value *result_out) {
    size_t count = function->parameters[0]->dimension;
    if (is_all_zero(arguments[0], count) || is_all_zero(arguments[1], count)) {
        return cql_invalid(execution->error, "Function system.%s doesn't support all-zero vectors.",
                           function->name);
    }

    double squares = 1;
    for (size_t side = 0; side < 2; side++) {
        const struct wire_value twice[] = {arguments[side], arguments[side]};
        squares *= add_singly(0, product_at, twice, 0, count);
    }
    float angle_cosine = (float)(add_singly(0, product_at, arguments, 0, count) / sqrt(squares));
    return function_return_real(execution, function, (1 + angle_cosine) / 2, result_out);
}

function_body *function_find_similarity(const char *name) {
    return strcmp(name, "similarity_cosine") == 0        ? cosine
           : strcmp(name, "similarity_euclidean") == 0   ? euclidean
           : strcmp(name, "similarity_dot_product") == 0 ? dot_product
                                                         : NULL;
}
