#include "tools/load/type_guess.h"

#include "tools/fields/field_number.h"
#include "tools/fields/field_time.h"

#include <ctype.h>

static bool can_read(const struct field_rules *rules, enum type_kind kind, struct field field,
                     struct type_guess *guess) {
    struct error error;
    buffer_clear(&guess->scratch);
    enum status status = field_read(rules, &(struct field_state){0}, TYPE_SCALAR(kind), field,
                                    &guess->scratch, &error);
    if (status == STATUS_NOT_FOUND && guess->doubt_count++ == 0) {
        guess->first_doubt = error;
    }
    return status == STATUS_OK || status == STATUS_NOT_FOUND;
}

static enum type_kind kind_of_number(const struct field_rules *rules, struct field field,
                                     enum number_form form, struct type_guess *guess) {
    /* The zeros of a code such as 007 are part of it. */
    struct bytes text = field.text;
    if (text.length > 1 && text.data[0] == '0' && isdigit(text.data[1])) {
        return TYPE_TEXT;
    }

    guess->epoch_count += time_could_be_epoch(rules, text);
    guess->serial_count += time_could_be_serial(text);
    if (form != NUMBER_WHOLE) {
        return TYPE_DOUBLE;
    }
    return can_read(rules, TYPE_BIGINT, field, guess) ? TYPE_BIGINT : TYPE_VARINT;
}

static enum type_kind kind_of(const struct field_rules *rules, struct field field,
                              struct type_guess *guess) {
    struct bytes text = field.text = text_trim(field.text);
    enum number_form form = number_form_of(rules, field);
    if (form != NUMBER_UNCLEAR && rules->time_format == NULL) {
        return kind_of_number(rules, field, form, guess);
    }
    if (text_is_name(text, "true") || text_is_name(text, "false")) {
        return TYPE_BOOLEAN;
    }

    enum type_kind time_kind = time_kind_of(rules, text);
    if (time_kind != TYPE_TEXT && can_read(rules, time_kind, field, guess)) {
        return time_kind;
    }
    if (text.length == UUID_TEXT_BYTES && can_read(rules, TYPE_UUID, field, guess)) {
        return TYPE_UUID;
    }

    /* This spares wording an error for each word. NaN and inf start with letters. */
    bool is_word = text.length > 0 && isalpha(text.data[0]) && strchr("nNiI", text.data[0]) == NULL;
    return !is_word && can_read(rules, TYPE_DOUBLE, field, guess)
               ? kind_of_number(rules, field, form, guess)
               : TYPE_TEXT;
}

void type_guess_add(struct type_guess *guess, const struct field_rules *rules, struct field field) {
    guess->has_fields |= field.kind != FIELD_NULL;
    if (field_is_null(rules, TYPE_SCALAR(TYPE_DOUBLE), field)) {
        return;
    }

    enum type_kind kind = kind_of(rules, field, guess);
    if (guess->counts[kind]++ == 0 && kind == TYPE_TEXT) {
        guess->first_text = text_excerpt(field.text);
    }
}

static bool is_named_as_time(const char *name) {
    struct bytes text = bytes_of_text(name);
    return text_contains(text, "time") || text_contains(text, "date") ||
           text_contains(text, "epoch") || text_ends_with(text, "_at") ||
           text_ends_with(text, "_ts") || text_starts_with(text, "ts_") || text_is(text, "ts") ||
           text_is(text, "at") || text_is(text, "t");
}

/* The type that holds the most values, other than text. */
static enum type_kind likeliest(const struct type_guess *guess, uint64_t *count_out) {
    const uint64_t *counts = guess->counts;
    const struct {
        enum type_kind kind;
        uint64_t count;
    } choices[] = {
        {TYPE_BOOLEAN, counts[TYPE_BOOLEAN]},
        {TYPE_UUID, counts[TYPE_UUID]},
        {TYPE_TIME, counts[TYPE_TIME]},
        {TYPE_DATE, counts[TYPE_DATE]},
        {TYPE_TIMESTAMP, counts[TYPE_DATE] + counts[TYPE_TIMESTAMP]},
        {TYPE_BIGINT, counts[TYPE_BIGINT]},
        {TYPE_VARINT, counts[TYPE_BIGINT] + counts[TYPE_VARINT]},
        {TYPE_DOUBLE, counts[TYPE_BIGINT] + counts[TYPE_VARINT] + counts[TYPE_DOUBLE]},
    };

    size_t best = 0;
    for (size_t i = 1; i < ARRAY_LENGTH(choices); i++) {
        best = choices[i].count > choices[best].count ? i : best;
    }
    *count_out = choices[best].count;
    return choices[best].kind;
}

static uint64_t total_count(const struct type_guess *guess) {
    uint64_t total = 0;
    for (size_t kind = 0; kind < TYPE_SCALAR_END; kind++) {
        total += guess->counts[kind];
    }
    return total;
}

bool type_guess_is_spoilt(const struct type_guess *guess) {
    uint64_t count = 0;
    likeliest(guess, &count);
    return count > total_count(guess) / 2 && guess->counts[TYPE_TEXT] > 0;
}

/* For `count` numbers under a name such as time. It leaves the kind alone if they are no times. */
static enum status decide_on_numbers(const struct type_guess *guess,
                                     const struct field_rules *rules, bool is_in_key,
                                     uint64_t count, enum type_kind *kind, struct error *error) {
    if (guess->epoch_count > count / 2 || (is_in_key && rules->epoch_unit_nanoseconds > 0)) {
        *kind = TYPE_TIMESTAMP;
    } else if (rules->reads_serial_days && guess->serial_count > count / 2) {
        *kind = *kind == TYPE_BIGINT ? TYPE_DATE : TYPE_TIMESTAMP;
    } else if (is_in_key && guess->serial_count == count) {
        return error_set(error, STATUS_INVALID,
                         "its numbers look like a spreadsheet's dates; --time-format excel reads "
                         "them so, and --type keeps them as a %s",
                         type_kind_name(*kind));
    }
    return STATUS_OK;
}

enum status type_guess_decide(const struct type_guess *guess, const struct field_rules *rules,
                              const char *name, enum guess_place place, enum type_kind *kind_out,
                              struct error *error) {
    uint64_t count = 0;
    uint64_t total = total_count(guess);
    enum type_kind kind = likeliest(guess, &count);
    bool is_time = kind == TYPE_TIMESTAMP || kind == TYPE_DATE;
    uint64_t spared = place == GUESS_IN_PARTITION_KEY ? 0 : is_time ? total / 2 : total / 20;

    *kind_out = count > 0 && total - count <= spared ? kind : TYPE_TEXT;
    if ((*kind_out == TYPE_BIGINT || *kind_out == TYPE_DOUBLE) && is_named_as_time(name) &&
        decide_on_numbers(guess, rules, place != GUESS_OUTSIDE_KEY, count, kind_out, error) !=
            STATUS_OK) {
        return error_wrap(error, STATUS_INVALID, "column %s", name);
    }
    return *kind_out != TYPE_TEXT && guess->doubt_count > (is_time ? total / 2 : 0)
               ? error_set(error, STATUS_INVALID, "column %s: %s", name, guess->first_doubt.message)
               : STATUS_OK;
}
