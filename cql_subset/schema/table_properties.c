#include "cql_subset/schema/table_properties.h"

#include "cql_subset/syntax/literal.h"
#include "types/real_text.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

enum {
    LONGEST_TTL_SECONDS = 630720000
};

#define LOWEST_BLOOM_FILTER_FP_CHANCE 6.71E-5
#define LEVELED_BLOOM_FILTER_FP_CHANCE 0.1

static int find_option(const char *name) {
    for (int option = 0; option < TABLE_OPTION_COUNT; option++) {
        if (strcmp(table_options[option].name, name) == 0) {
            return option;
        }
    }
    return -1;
}

static bool is_caching_word(const char *text) {
    return properties_is_keyword(text, "ALL, NONE");
}

static bool put_caching(struct properties entries, struct buffer *map, struct cql_error *error) {
    const char *keys = properties_text(entries, "keys", "NONE");
    if (!is_caching_word(keys)) {
        return cql_misconfigured(error,
                                 "Invalid value '%.200s' for caching sub-option 'keys': only 'ALL' "
                                 "and 'NONE' are allowed",
                                 keys);
    }

    const char *rows = properties_text(entries, "rows_per_partition", "NONE");
    int64_t row_count = strcasecmp(rows, "ALL") == 0 ? INT32_MAX : 0;
    if (!is_caching_word(rows) && !value_parse_integer(rows, 0, INT32_MAX, &row_count)) {
        return cql_misconfigured(error,
                                 "Invalid value '%.200s' for caching sub-option "
                                 "'rows_per_partition': only 'ALL', 'NONE', and integer values are "
                                 "allowed",
                                 rows);
    }

    struct short_text unknown =
        properties_unknown_names(entries, properties_is_listed, "keys, rows_per_partition");
    if (unknown.text[0] != 0) {
        return cql_misconfigured(error,
                                 "Invalid caching sub-options [%s]: only 'keys' and "
                                 "'rows_per_partition' are allowed",
                                 unknown.text);
    }

    char digits[24];
    (void)snprintf(digits, sizeof(digits), "%lld", (long long)row_count);
    const char *shown_rows = row_count == 0 ? "NONE" : digits;
    text_map_put(map, "keys", strcasecmp(keys, "ALL") == 0 ? "ALL" : "NONE");
    text_map_put(map, "rows_per_partition", row_count == INT32_MAX ? "ALL" : shown_rows);
    return true;
}

/* When to retry: after a percentile of past latencies, or a fixed time. Negative if not given. */
struct retry_delays {
    double percentile;
    double milliseconds;
};

/* Takes a term like 99p or 10ms off the front, unless one of its kind is already there. */
static bool take_retry_delay(const char **text, struct retry_delays *delays) {
    static const char *const units[] = {"ms", "percentile", "p"};
    char *end;
    double number = strtod(*text, &end);
    if (end == *text || end != *text + strspn(*text, "0123456789.")) {
        return false;
    }

    for (size_t index = 0; index < ARRAY_LENGTH(units); index++) {
        double *delay = index == 0 ? &delays->milliseconds : &delays->percentile;
        if (*delay < 0 && strncasecmp(end, units[index], strlen(units[index])) == 0) {
            *delay = MIN(number, INT32_MAX);
            *text = end + strlen(units[index]);
            return true;
        }
    }
    return false;
}

static bool parse_retry_delays(const char *text, bool is_pair, struct retry_delays *delays) {
    if (!is_pair) {
        return take_retry_delay(&text, delays) && *text == 0;
    }

    text += strlen("MIN(");
    if (!take_retry_delay(&text, delays)) {
        return false;
    }
    text += strspn(text, " ");
    if (*text++ != ',') {
        return false;
    }
    text += strspn(text, " ");
    return take_retry_delay(&text, delays) && strcmp(text, ")") == 0;
}

static bool append_retry_policy(struct buffer *value, const char *text, struct cql_error *error) {
    bool is_always = strcasecmp(text, "ALWAYS") == 0;
    if (is_always || properties_is_keyword(text, "NEVER, NONE")) {
        buffer_append_format(value, "%s", is_always ? "ALWAYS" : "NEVER");
        return true;
    }

    bool is_least = strncasecmp(text, "MIN(", strlen("MIN(")) == 0;
    bool is_pair = is_least || strncasecmp(text, "MAX(", strlen("MAX(")) == 0;
    struct retry_delays delays = {-1, -1};
    if (!parse_retry_delays(text, is_pair, &delays)) {
        return cql_misconfigured(
            error,
            "Invalid value %.200s for option 'speculative_retry': write NEVER, "
            "ALWAYS, 99p, 10ms, MIN(99p,10ms) or MAX(99p,10ms)",
            text);
    }
    if (delays.percentile == 0 || delays.percentile >= 100) {
        return cql_misconfigured(error,
                                 "Invalid value %.200s for PERCENTILE option 'speculative_retry': "
                                 "must be between (0.0 and 100.0)",
                                 text);
    }

    double percentile = (double)(int64_t)(delays.percentile * 1e4 + 0.5) / 1e4;
    if (is_pair) {
        buffer_append_format(value, "%s(%gp,%dms)", is_least ? "MIN" : "MAX", percentile,
                             (int)delays.milliseconds);
    } else if (delays.percentile > 0) {
        buffer_append_format(value, "%gp", percentile);
    } else {
        buffer_append_format(value, "%dms", (int)delays.milliseconds);
    }
    return true;
}

static bool append_text_option(struct buffer *value, enum table_option option, const char *text,
                               struct cql_error *error) {
    switch (option) {
    case TABLE_OPTION_ADDITIONAL_WRITE_POLICY:
    case TABLE_OPTION_SPECULATIVE_RETRY:
        return append_retry_policy(value, text, error);
    case TABLE_OPTION_READ_REPAIR:
        if (!properties_is_keyword(text, "NONE, BLOCKING")) {
            return cql_misconfigured(
                error, "read_repair must be 'BLOCKING' or 'NONE' (got '%.200s')", text);
        }
        text = strcasecmp(text, "NONE") == 0 ? "NONE" : "BLOCKING";
        break;
    case TABLE_OPTION_MEMTABLE:
        if (strcmp(text, "default") != 0) {
            return cql_misconfigured(
                error, "Memtable configuration \"%.200s\" not found. There is only 'default'",
                text);
        }
        break;
    default:
        break;
    }

    buffer_append_bytes(value, bytes_of_text(text));
    return true;
}

static bool append_scalar_option(struct buffer *value, enum table_option option,
                                 const struct property *property, struct cql_error *error) {
    int64_t integer;
    double real;
    bool flag;
    switch (table_options[option].type->kind) {
    case TYPE_INT:
        if (!value_parse_integer(property->text, INT32_MIN, INT32_MAX, &integer)) {
            return cql_fail(error, CQL_SYNTAX_ERROR, "Invalid integer value %.200s for '%s'",
                            property->text, property->name);
        }
        buffer_append_u32(value, (uint32_t)integer);
        return true;
    case TYPE_DOUBLE:
        if (!properties_parse_real(property->text, &real)) {
            return cql_fail(error, CQL_SYNTAX_ERROR, "Invalid double value %.200s for '%s'",
                            property->text, property->name);
        }
        value_append_real(value, real, sizeof(real));
        return true;
    case TYPE_BOOLEAN:
        if (!property_to_boolean(property, &flag, error)) {
            return false;
        }
        buffer_append_u8(value, flag);
        return true;
    default:
        return append_text_option(value, option, property->text, error);
    }
}

static bool apply_map_option(enum table_option option, struct properties entries,
                             struct table *draft, bool *is_leveled_out, struct buffer *map,
                             struct cql_error *error) {
    if (option == TABLE_OPTION_CACHING) {
        return put_caching(entries, map, error);
    }
    if (option == TABLE_OPTION_COMPRESSION) {
        return table_properties_compression(entries, map, error);
    }

    struct compaction_choice choice;
    if (!table_properties_compaction(entries, map, &choice, error)) {
        return false;
    }
    draft->settings.window_seconds = choice.window_seconds;
    *is_leveled_out = choice.is_leveled;
    return true;
}

static bool apply_option(enum table_option option, const struct property *property,
                         struct table *draft, bool *is_leveled_out, struct arena *arena,
                         struct cql_error *error) {
    if (option == TABLE_OPTION_EXTENSIONS) {
        return true; /* Cassandra takes anything here, and keeps nothing. */
    }

    struct buffer value = {0};
    bool applied;
    if (table_options[option].type->kind == TYPE_MAP) {
        applied =
            property_check_map(property, error) &&
            apply_map_option(option, property->entries, draft, is_leveled_out, &value, error) &&
            text_map_finish(&value, arena, &draft->options[option], error);
    } else {
        applied = property_check_text(property, error) &&
                  append_scalar_option(&value, option, property, error) &&
                  literal_keep(&value, arena, &draft->options[option], error);
    }
    buffer_free(&value);
    return applied;
}

static long long integer_option(const struct table *draft, enum table_option option) {
    return value_to_integer(table_option(draft, option));
}

static bool check_at_least(const struct table *draft, enum table_option option, int lowest,
                           struct cql_error *error) {
    return integer_option(draft, option) >= lowest ||
           cql_misconfigured(error, "%s must be greater than or equal to %d (got %lld)",
                             table_options[option].name, lowest, integer_option(draft, option));
}

static bool check_chances(const struct table *draft, struct cql_error *error) {
    double chance = value_to_real(table_option(draft, TABLE_OPTION_BLOOM_FILTER_FP_CHANCE));
    if (chance <= LOWEST_BLOOM_FILTER_FP_CHANCE || chance > 1) {
        return cql_misconfigured(error,
                                 "bloom_filter_fp_chance must be larger than 6.71E-5 and less than "
                                 "or equal to 1.0 (got %s)",
                                 real_text(chance, TYPE_DOUBLE).text);
    }

    chance = value_to_real(table_option(draft, TABLE_OPTION_CRC_CHECK_CHANCE));
    if (chance < 0 || chance > 1) {
        return cql_misconfigured(error,
                                 "crc_check_chance must be larger than or equal to 0 and smaller "
                                 "than or equal to 1.0 (got %s)",
                                 real_text(chance, TYPE_DOUBLE).text);
    }
    return true;
}

static bool check_ranges(const struct table *draft, struct cql_error *error) {
    long long ttl_seconds = integer_option(draft, TABLE_OPTION_DEFAULT_TIME_TO_LIVE);
    if (ttl_seconds > LONGEST_TTL_SECONDS) {
        return cql_misconfigured(error,
                                 "default_time_to_live must be less than or equal to %d (got %lld)",
                                 LONGEST_TTL_SECONDS, ttl_seconds);
    }

    long long lowest = integer_option(draft, TABLE_OPTION_MIN_INDEX_INTERVAL);
    long long highest = integer_option(draft, TABLE_OPTION_MAX_INDEX_INTERVAL);
    if (highest < lowest) {
        return cql_misconfigured(error,
                                 "max_index_interval must be greater than or equal to "
                                 "min_index_interval (%lld) (got %lld)",
                                 lowest, highest);
    }

    if (!table_option_is_default(draft, TABLE_OPTION_CDC)) {
        return cql_invalid(error, "stationdb does not support CDC: remove cdc = true");
    }
    return check_chances(draft, error) &&
           check_at_least(draft, TABLE_OPTION_DEFAULT_TIME_TO_LIVE, 0, error) &&
           check_at_least(draft, TABLE_OPTION_GC_GRACE_SECONDS, 0, error) &&
           check_at_least(draft, TABLE_OPTION_MIN_INDEX_INTERVAL, 1, error) &&
           check_at_least(draft, TABLE_OPTION_MEMTABLE_FLUSH_PERIOD_IN_MS, 0, error);
}

bool table_properties_check_forms(struct properties properties, struct arena *arena,
                                  struct cql_error *error) {
    struct table blank = {0};
    bool is_leveled = false;
    for (int option = 0; option < TABLE_OPTION_COUNT; option++) {
        const struct property *property = properties_find(properties, table_options[option].name);
        if (property != NULL && option != TABLE_OPTION_COMPACTION &&
            !apply_option(option, property, &blank, &is_leveled, arena, error)) {
            return false;
        }
    }
    return true;
}

bool table_properties_apply(struct properties properties, struct table *draft, struct arena *arena,
                            struct cql_error *error) {
    for (size_t index = 0; index < properties.count; index++) {
        const char *name = properties.items[index].name;
        if (find_option(name) < 0 && strcmp(name, "id") != 0) {
            return cql_fail(error, CQL_SYNTAX_ERROR, "Unknown property '%s'", name);
        }
    }

    bool is_leveled = false;
    for (int option = 0; option < TABLE_OPTION_COUNT; option++) {
        const struct property *property = properties_find(properties, table_options[option].name);
        if (property != NULL && !apply_option(option, property, draft, &is_leveled, arena, error)) {
            return false;
        }
    }

    /* A new table, which has no storage yet, takes its default from its compaction class. */
    struct bytes *chance = &draft->options[TABLE_OPTION_BLOOM_FILTER_FP_CHANCE];
    if (is_leveled && draft->settings.storage_id == 0 && chance->data == NULL) {
        struct buffer value = {0};
        value_append_real(&value, LEVELED_BLOOM_FILTER_FP_CHANCE, sizeof(double));
        if (!literal_keep(&value, arena, chance, error)) {
            return false;
        }
    }
    return check_ranges(draft, error);
}
