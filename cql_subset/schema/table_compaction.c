/* The `compaction` option. */
#include "cql_subset/schema/table_properties.h"
#include "cql_subset/syntax/literal.h"

#include <stdlib.h>
#include <strings.h>

#define PACKAGE "org.apache.cassandra.db.compaction."

enum strategy {
    SIZE_TIERED = 1,
    TIME_WINDOW = 2,
    LEVELED = 4,
    UNIFIED = 8,
    TIERED = SIZE_TIERED | TIME_WINDOW | LEVELED,
    ANY_STRATEGY = TIERED | UNIFIED,
};

static const struct {
    const char *name;
    enum strategy strategy;
} classes[] = {
    {"SizeTieredCompactionStrategy", SIZE_TIERED},
    {"TimeWindowCompactionStrategy", TIME_WINDOW},
    {"LeveledCompactionStrategy", LEVELED},
    {"UnifiedCompactionStrategy", UNIFIED},
};

enum form {
    FORM_ANY,
    FORM_WORD,    /* One of `words`. */
    FORM_KEYWORD, /* The same, in any case. */
    FORM_INTEGER, /* At least `lowest`. */
    FORM_REAL,    /* The same. */
};

#define NOT_AN_INTEGER "%1$.200s is not a parsable int (base10) for %2$s"
#define NOT_A_FLOAT "%1$.200s is not a parsable float for %2$s"
#define NOT_A_THRESHOLD                                                                            \
    "Invalid value %1$.200s for '%2$s' compaction sub-option - must be an integer"
#define NOT_VALID "%1$.200s is not valid for %2$s"

/* In the two messages the first argument is the value and the second is the option's name. */
static const struct rule {
    const char *name;
    unsigned strategies;
    enum form form;
    const char *malformed;
    const char *words;
    int lowest;
    const char *too_low;
} rules[] = {
    {"class", ANY_STRATEGY, FORM_ANY, NULL, NULL, 0, NULL},
    {"enabled", ANY_STRATEGY, FORM_KEYWORD, "%2$s should either be 'true' or 'false', not %1$.200s",
     "true, false", 0, NULL},
    {"log_all", ANY_STRATEGY, FORM_KEYWORD,
     "'%2$s' should either be 'true' or 'false', not %1$.200s", "true, false", 0, NULL},
    {"unchecked_tombstone_compaction", ANY_STRATEGY, FORM_KEYWORD,
     "'%2$s' should be either 'true' or 'false', not '%1$.200s'", "true, false", 0, NULL},
    {"only_purge_repaired_tombstones", ANY_STRATEGY, FORM_ANY, NULL, NULL, 0, NULL},
    {"provide_overlapping_tombstones", ANY_STRATEGY, FORM_KEYWORD,
     "Invalid value %1$.200s for '%2$s' compaction sub-option - must be one of the following "
     "[NONE, ROW, CELL].",
     "none, row, cell", 0, NULL},
    {"tombstone_threshold", ANY_STRATEGY, FORM_REAL, NOT_AN_INTEGER, NULL, 0,
     "%2$s must be greater than 0, but was %1$.200s"},
    {"tombstone_compaction_interval", ANY_STRATEGY, FORM_INTEGER, NOT_AN_INTEGER, NULL, 0,
     "%2$s must be greater than 0, but was %1$.200s"},
    {"min_threshold", TIERED, FORM_INTEGER, NOT_A_THRESHOLD, NULL, INT32_MIN, NOT_A_THRESHOLD},
    {"max_threshold", TIERED, FORM_INTEGER, NOT_A_THRESHOLD, NULL, INT32_MIN, NOT_A_THRESHOLD},
    {"min_sstable_size", TIERED, FORM_INTEGER, NOT_AN_INTEGER, NULL, 0,
     "%2$s must be non negative: %1$.200s"},
    {"bucket_low", TIERED, FORM_REAL, NOT_A_FLOAT, NULL, INT32_MIN, NOT_A_FLOAT},
    {"bucket_high", TIERED, FORM_REAL, NOT_A_FLOAT, NULL, INT32_MIN, NOT_A_FLOAT},
    {"compaction_window_unit", TIME_WINDOW, FORM_WORD, NOT_VALID ": use MINUTES, HOURS or DAYS",
     "MINUTES, HOURS, DAYS", 0, NULL},
    {"compaction_window_size", TIME_WINDOW, FORM_INTEGER, NOT_AN_INTEGER, NULL, 1,
     "%1$.200s must be greater than 1 for %2$s"},
    {"timestamp_resolution", TIME_WINDOW, FORM_WORD, NOT_VALID,
     "SECONDS, MILLISECONDS, MICROSECONDS, NANOSECONDS", 0, NULL},
    {"expired_sstable_check_frequency_seconds", TIME_WINDOW | UNIFIED, FORM_INTEGER, NOT_AN_INTEGER,
     NULL, 0, "%2$s must not be negative, but was %1$.200s"},
    {"unsafe_aggressive_sstable_expiration", TIME_WINDOW | UNIFIED, FORM_KEYWORD,
     "%2$s is not 'true' or 'false' (%1$.200s)", "true, false", 0, NULL},
    {"sstable_size_in_mb", LEVELED, FORM_INTEGER, NOT_AN_INTEGER, NULL, 1,
     "%2$s must be larger than 0, but was %1$.200s"},
    {"fanout_size", LEVELED, FORM_INTEGER, NOT_AN_INTEGER, NULL, 1,
     "%2$s must be larger than 0, but was %1$.200s"},
    {"single_sstable_uplevel", LEVELED, FORM_ANY, NULL, NULL, 0, NULL},
    {"base_shard_count", UNIFIED, FORM_INTEGER, NOT_AN_INTEGER, NULL, 1,
     "Invalid configuration, %2$s should be positive: %1$.200s"},
    {"max_sstables_to_compact", UNIFIED, FORM_INTEGER, NOT_AN_INTEGER, NULL, INT32_MIN,
     NOT_AN_INTEGER},
    {"scaling_parameters", UNIFIED, FORM_ANY, NULL, NULL, 0, NULL},
    {"target_sstable_size", UNIFIED, FORM_ANY, NULL, NULL, 0, NULL},
    {"min_sstable_size", UNIFIED, FORM_ANY, NULL, NULL, 0, NULL},
    {"flush_size_override", UNIFIED, FORM_ANY, NULL, NULL, 0, NULL},
    {"sstable_growth", UNIFIED, FORM_ANY, NULL, NULL, 0, NULL},
    {"overlap_inclusion_method", UNIFIED, FORM_KEYWORD, NOT_VALID, "none, single, transitive", 0,
     NULL},
};

static bool is_known(const char *name, const void *strategy) {
    for (size_t index = 0; index < ARRAY_LENGTH(rules); index++) {
        if ((rules[index].strategies & *(const enum strategy *)strategy) != 0 &&
            strcmp(rules[index].name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* The message for what is wrong with the text, or NULL. */
static const char *find_fault(const struct rule *rule, const char *text) {
    int64_t integer;
    double real;
    switch (rule->form) {
    case FORM_WORD:
        return properties_is_one_of(text, rule->words) ? NULL : rule->malformed;
    case FORM_KEYWORD:
        return properties_is_keyword(text, rule->words) ? NULL : rule->malformed;
    case FORM_INTEGER:
        if (!value_parse_integer(text, INT64_MIN, INT64_MAX, &integer)) {
            return rule->malformed;
        }
        return integer < rule->lowest ? rule->too_low : NULL;
    case FORM_REAL:
        if (!properties_parse_real(text, &real)) {
            return rule->malformed;
        }
        return real < rule->lowest ? rule->too_low : NULL;
    default:
        return NULL;
    }
}

static bool check_rules(struct properties entries, enum strategy strategy,
                        struct cql_error *error) {
    for (size_t index = 0; index < ARRAY_LENGTH(rules); index++) {
        const struct rule *rule = &rules[index];
        const char *text = properties_text(entries, rule->name, NULL);
        const char *fault =
            text != NULL && (rule->strategies & strategy) != 0 ? find_fault(rule, text) : NULL;
        if (fault != NULL) {
            return cql_misconfigured(error, fault, text, rule->name);
        }
    }

    const char *aggressive = properties_text(entries, "unsafe_aggressive_sstable_expiration", "");
    if (strcasecmp(aggressive, "true") == 0) {
        return cql_misconfigured(error, "unsafe_aggressive_sstable_expiration is requested but not "
                                        "allowed: remove it, as files already expire at their TTL");
    }
    return true;
}

static bool check_tiers(struct properties entries, struct cql_error *error) {
    const char *low = properties_text(entries, "bucket_low", "0.5");
    const char *high = properties_text(entries, "bucket_high", "1.5");
    if (strtod(high, NULL) <= strtod(low, NULL)) {
        return cql_misconfigured(
            error, "bucket_high value (%.200s) is less than or equal to the bucket_low value (%s)",
            high, low);
    }

    long long fewest = strtoll(properties_text(entries, "min_threshold", "4"), NULL, 10);
    long long most = strtoll(properties_text(entries, "max_threshold", "32"), NULL, 10);
    if (fewest <= 0 || most <= 0) {
        return cql_misconfigured(
            error, "Disabling compaction by setting compaction thresholds to 0 has "
                   "been removed, set the compaction option 'enabled' to false instead.");
    }
    if (fewest < 2) {
        return cql_misconfigured(error, "Min compaction threshold cannot be less than 2 (got 1)");
    }
    if (fewest > most) {
        return cql_misconfigured(error,
                                 "Min compaction threshold (got %lld) cannot be greater than max "
                                 "compaction threshold (got %lld)",
                                 fewest, most);
    }
    return true;
}

static bool read_window(struct properties entries, int64_t *seconds_out, struct cql_error *error) {
    const char *size = properties_text(entries, "compaction_window_size", "1");
    if (!value_parse_integer(size, 1, INT32_MAX, seconds_out)) {
        return cql_misconfigured(error, NOT_AN_INTEGER, size, "compaction_window_size");
    }

    const char *unit = properties_text(entries, "compaction_window_unit", "DAYS");
    *seconds_out *= 60;
    if (strcmp(unit, "MINUTES") != 0) {
        *seconds_out *= strcmp(unit, "HOURS") == 0 ? 60 : 24 * 60;
    }
    return true;
}

bool table_properties_compaction(struct properties entries, struct buffer *map,
                                 struct compaction_choice *choice_out, struct cql_error *error) {
    const char *given = properties_text(entries, "class", NULL);
    if (given == NULL) {
        return cql_misconfigured(error, "Missing sub-option 'class' for the 'compaction' option");
    }

    struct short_text class_name = properties_class_name(PACKAGE, given);
    size_t index = 0;
    while (index < ARRAY_LENGTH(classes) &&
           strcmp(class_name.text, properties_class_name(PACKAGE, classes[index].name).text) != 0) {
        index++;
    }
    if (index == ARRAY_LENGTH(classes)) {
        return cql_misconfigured(error,
                                 "Unable to find compaction strategy class '%s': for time series "
                                 "use TimeWindowCompactionStrategy",
                                 class_name.text);
    }

    enum strategy strategy = classes[index].strategy;
    struct short_text unknown = properties_unknown_names(entries, is_known, &strategy);
    if (!check_rules(entries, strategy, error)) {
        return false;
    }
    if (unknown.text[0] != 0) {
        return cql_misconfigured(error, "Properties specified [%s] are not understood by %s",
                                 unknown.text, classes[index].name);
    }

    if (strategy != UNIFIED) {
        text_map_put(map, "min_threshold", "4");
        text_map_put(map, "max_threshold", "32");
    }
    text_map_put_all(map, entries);
    text_map_put(map, "class", class_name.text);

    *choice_out = (struct compaction_choice){.is_leveled = strategy == LEVELED};
    return check_tiers(entries, error) &&
           (strategy != TIME_WINDOW || read_window(entries, &choice_out->window_seconds, error));
}
