#include "tools/records/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

struct pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    const uint8_t *line;
};

struct pattern_problem {
    char text[256];
};

static struct pattern_problem describe(int code) {
    struct pattern_problem problem = {""};
    pcre2_get_error_message(code, (PCRE2_UCHAR *)problem.text, sizeof(problem.text));
    return problem;
}

enum status pattern_compile(const char *text, struct pattern **pattern_out, struct error *error) {
    int problem = 0;
    PCRE2_SIZE place = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, &problem, &place, NULL);
    if (code == NULL) {
        return error_set(error, STATUS_INVALID, "%s, at byte %zu", describe(problem).text, place);
    }

    /* Where executable memory is denied, PCRE2 interprets the pattern. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);

    struct pattern *pattern = calloc(1, sizeof(*pattern));
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, NULL);
    if (pattern == NULL || match == NULL) {
        pcre2_match_data_free(match);
        pcre2_code_free(code);
        free(pattern);
        return error_no_memory(error);
    }

    *pattern = (struct pattern){code, match, NULL};
    *pattern_out = pattern;
    return STATUS_OK;
}

void pattern_free(struct pattern *pattern) {
    if (pattern != NULL) {
        pcre2_match_data_free(pattern->match);
        pcre2_code_free(pattern->code);
        free(pattern);
    }
}

bool pattern_has_group(const struct pattern *pattern, const char *name) {
    return pcre2_substring_number_from_name(pattern->code, (PCRE2_SPTR)name) > 0;
}

enum status pattern_match(struct pattern *pattern, struct bytes line, struct error *error) {
    int result = pcre2_match(pattern->code, line.data, line.length, 0, 0, pattern->match, NULL);
    pattern->line = line.data;
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH) {
        return result >= 0 ? STATUS_OK : STATUS_NOT_FOUND;
    }
    return error_set(error, STATUS_INVALID, "matching the pattern: %s", describe(result).text);
}

struct bytes pattern_group(const struct pattern *pattern, const char *name) {
    int number = pcre2_substring_number_from_name(pattern->code, (PCRE2_SPTR)name);
    if (number < 0) {
        return (struct bytes){0};
    }

    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(pattern->match) + 2 * (size_t)number;
    return bounds[0] == PCRE2_UNSET
               ? (struct bytes){0}
               : (struct bytes){pattern->line + bounds[0], bounds[1] - bounds[0]};
}

const uint8_t *pattern_match_end(const struct pattern *pattern) {
    return pattern->line + pcre2_get_ovector_pointer(pattern->match)[1];
}
