/* Chooses the mode of a series from its bytes and its column's hint; see values.h. */
#include "sstable/dictionary.h"
#include "sstable/values.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* Longer values are left to the compressor, which finds their repeats without hashing them. */
    DICTIONARY_MEAN_MAX_BYTES = 64,
    KEPT_BUFFER_BYTES = 512 * 1024,

    DECIMAL_SAMPLE_COUNT = 32,
    /* A sum such as 0.1 + 0.2 misses its decimal by a unit or two, which is cheap to correct. */
    NEAR_DECIMAL_UNITS = 3,
    TENTH_BITS_PER_DIGIT = 33,
};

void value_series_note_length(struct value_series *series, size_t length) {
    if (series->count == 0) {
        series->common_length = length;
        return;
    }

    uint64_t stored = series->common_length;
    for (size_t count = BUFFER_COUNT(&series->lengths, uint64_t); count < series->count; count++) {
        buffer_append(&series->lengths, &stored, sizeof(stored));
    }
    stored = length;
    buffer_append(&series->lengths, &stored, sizeof(stored));
}

void value_series_free(struct value_series *series) {
    buffer_free(&series->data);
    buffer_free(&series->lengths);
}

void value_encoder_free(struct value_encoder *encoder) {
    buffer_free(&encoder->numbers);
    buffer_free(&encoder->text);
    buffer_free(&encoder->scratch);
}

static size_t length_at(const struct value_series *series, size_t index) {
    return series->lengths.length == 0 ? series->common_length
                                       : BUFFER_ITEMS(&series->lengths, const uint64_t)[index];
}

static void encode_integers(struct value_encoder *encoder, uint64_t *values, size_t count) {
    integers_encode(&encoder->numbers, values, count, encoder->effort);
}

static void append_mode(struct value_encoder *encoder, enum values_mode mode, size_t size) {
    buffer_append_u8(&encoder->numbers, mode);
    buffer_append_u8(&encoder->numbers, (uint8_t)size);
}

/* Bytes */

static void encode_plain(struct value_encoder *encoder, const struct value_series *series,
                         uint64_t *lengths) {
    for (size_t index = 0; index < series->count; index++) {
        lengths[index] = length_at(series, index);
    }
    buffer_append_u8(&encoder->numbers, VALUES_PLAIN);
    encode_integers(encoder, lengths, series->count);
    buffer_append_bytes(&encoder->text, buffer_bytes(&series->data));
}

static bool try_dictionary(struct value_encoder *encoder, const struct value_series *series,
                           uint64_t *ids) {
    struct bytes entries[DICTIONARY_MAX_COUNT];
    struct dictionary dictionary;
    dictionary_start(&dictionary, series->count);

    const uint8_t *next = series->data.data;
    for (size_t index = 0; index < series->count; next += length_at(series, index++)) {
        struct bytes value = {next, length_at(series, index)};
        if (index > 0 && bytes_equal(entries[ids[index - 1]], value)) {
            ids[index] = ids[index - 1];
            continue;
        }

        size_t known_count = dictionary.count;
        if ((index > 0 && series->data.length > series->count * DICTIONARY_MEAN_MAX_BYTES) ||
            !dictionary_find_or_add(&dictionary, XXH3_64bits(next, value.length), &ids[index])) {
            return false;
        }
        if (ids[index] == known_count) {
            entries[known_count] = value;
        } else if (!bytes_equal(entries[ids[index]], value)) {
            return false;
        }
    }

    uint64_t entry_lengths[DICTIONARY_MAX_COUNT];
    for (size_t id = 0; id < dictionary.count; id++) {
        entry_lengths[id] = entries[id].length;
        buffer_append_bytes(&encoder->text, entries[id]);
    }
    append_mode(encoder, VALUES_DICTIONARY, dictionary.count);
    encode_integers(encoder, entry_lengths, dictionary.count);
    encode_integers(encoder, ids, series->count);
    return true;
}

/* The series must be followed by a word of readable bytes. */
static void encode_words(struct value_encoder *encoder, const struct value_series *series,
                         uint64_t *words) {
    size_t length = series->common_length;
    append_mode(encoder, VALUES_WORDS, length);
    for (size_t start = 0; start < length; start += word_width(length, start)) {
        size_t unused_bits = 8 * (sizeof(uint64_t) - word_width(length, start));
        for (size_t index = 0; index < series->count; index++) {
            words[index] = load_u64(series->data.data + index * length + start) >> unused_bits;
        }
        encode_integers(encoder, words, series->count);
    }
}

static void encode_bytes(struct value_encoder *encoder, const struct value_series *series,
                         enum series_use use, uint64_t *scratch) {
    bool suits_words = use != SERIES_OF_TEXT && value_series_has_one_length(series) &&
                       series->common_length > 0 && series->common_length <= WORDS_MAX_BYTES;
    bool prefers_words = suits_words && use == SERIES_OF_KEYS &&
                         series->data.data[0] == KEY_TAG_FIXED + series->common_length - 1;
    if (use != SERIES_OF_TEXT && !prefers_words && try_dictionary(encoder, series, scratch)) {
        return;
    }
    (suits_words ? encode_words : encode_plain)(encoder, series, scratch);
}

/* Numbers */

static bool scale_up(double real, unsigned exponent, int64_t *scaled_out) {
    double product = real * powers_of_ten[exponent];
    bool fits = fabs(product) < (double)VECTOR_LARGEST_SCALED;
    if (fits) {
        *scaled_out = (int64_t)(product + copysign(0.5, product));
    }
    return fits;
}

/* The least exponent at which the value is a decimal, or one past the last. */
static unsigned count_digits(struct number_form form, union number number) {
    uint64_t slack = form.width_bytes == sizeof(double) ? NEAR_DECIMAL_UNITS : 0;
    int64_t scaled = 0;
    for (unsigned exponent = 0;
         exponent <= DECIMALS_MAX_EXPONENT && scale_up(number.real, exponent, &scaled);
         exponent++) {
        uint64_t miss =
            number_to_bits(form, number) - decimal_bits(form.width_bytes, scaled, exponent);
        if (miss + slack <= 2 * slack) {
            /* Any real is near a decimal of about as many digits as it has. */
            bool is_short = llabs(scaled) >> (form.width_bytes == sizeof(double) ? 43 : 20) == 0;
            return is_short ? exponent : DECIMALS_MAX_EXPONENT + 1;
        }
    }
    return DECIMALS_MAX_EXPONENT + 1;
}

/* Samples the changes, so that a value which stands for long does not hide the others. */
static size_t sample_digits(struct number_form form, const union number *numbers, size_t count,
                            size_t *digit_counts) {
    size_t stride = count / DECIMAL_SAMPLE_COUNT + 1;
    size_t sample_count = 0;
    for (size_t index = 0; index < count; sample_count++) {
        union number sample = numbers[index];
        digit_counts[count_digits(form, sample)]++;
        for (index += stride; index < count && numbers[index].bits == sample.bits; index++) {
        }
    }
    return sample_count;
}

/* False if too few are decimals. A digit more costs every value, and a miss a whole correction. */
static bool choose_exponent(struct number_form form, const union number *numbers, size_t count,
                            unsigned *exponent_out) {
    size_t digit_counts[DECIMALS_MAX_EXPONENT + 2] = {0};
    size_t sample_count = sample_digits(form, numbers, count, digit_counts);
    size_t miss_count = sample_count;
    size_t least_cost = SIZE_MAX;
    for (unsigned exponent = 0; exponent <= DECIMALS_MAX_EXPONENT; exponent++) {
        miss_count -= digit_counts[exponent];
        size_t cost =
            sample_count * exponent * TENTH_BITS_PER_DIGIT + miss_count * form.width_bytes * 100;
        if (cost < least_cost && miss_count <= sample_count / 4) {
            least_cost = cost;
            *exponent_out = exponent;
        }
    }
    return least_cost != SIZE_MAX;
}

/* One that cannot be scaled takes the integer before it, which disturbs its neighbours least. */
static void encode_decimals(struct value_encoder *encoder, const struct value_series *series,
                            unsigned exponent, union number *numbers, uint64_t *corrections) {
    size_t length = series->common_length;
    int64_t scaled = 0;
    for (size_t index = 0; index < series->count; index++) {
        scale_up(numbers[index].real, exponent, &scaled);
        numbers[index].integer = scaled;
        uint64_t bits = load_unsigned(series->data.data + index * length, length);
        corrections[index] =
            (uint64_t)sign_extend(bits - decimal_bits(length, scaled, exponent), length);
    }

    append_mode(encoder, VALUES_DECIMALS, length);
    buffer_append_u8(&encoder->numbers, (uint8_t)exponent);
    encode_integers(encoder, &numbers->bits, series->count);
    encode_integers(encoder, corrections, series->count);
}

/* Sums that are not finite, and so any NaN, leave the statistics without numbers. */
static void gather_statistics(struct number_form form, const union number *numbers, size_t count,
                              struct column_statistics *statistics) {
    uint64_t all[BITMAP_WORDS(RUN_MAX_ROWS)];
    bitmap_fill(all, count);
    statistics->extremes = vector->extremes(numbers, count, form.hint == HINT_REAL, all);
    if (form.hint == HINT_REAL) {
        statistics->real_sum = vector->sum_reals(numbers, count, all);
    } else {
        statistics->integer_sum = vector->sum_integers(numbers, count, all);
    }
    if (isfinite(statistics->real_sum.high + statistics->real_sum.low)) {
        statistics->form = form;
    }
}

static void encode_numbers(struct value_encoder *encoder, const struct value_series *series,
                           struct number_form form, union number *numbers,
                           struct column_statistics *statistics) {
    size_t count = series->count;
    for (size_t index = 0; index < count; index++) {
        numbers[index] = number_from_bytes(form, series->data.data + index * form.width_bytes);
    }
    memset(numbers + count, 0, VECTOR_LANES * sizeof(*numbers));
    if (count <= RUN_MAX_ROWS) {
        gather_statistics(form, numbers, count, statistics);
    }

    unsigned exponent = 0;
    if (form.hint == HINT_INTEGER) {
        append_mode(encoder, VALUES_INTEGERS, form.width_bytes);
        encode_integers(encoder, &numbers->bits, count);
    } else if (choose_exponent(form, numbers, count, &exponent)) {
        encode_decimals(encoder, series, exponent, numbers, &numbers[count].bits);
    } else {
        encode_words(encoder, series, &numbers->bits);
    }
}

/* Room for two numbers for each value, or NULL if there is nothing to do. */
static union number *prepare(struct value_encoder *encoder, struct value_series *series) {
    void *scratch = buffer_reserve(&encoder->scratch,
                                   (2 * series->count + VECTOR_LANES) * sizeof(union number));
    void *padding = buffer_reserve(&series->data, sizeof(uint64_t));
    if (scratch == NULL || padding == NULL || series->data.failed || series->lengths.failed) {
        encoder->numbers.failed = true;
        return NULL;
    }
    memset(padding, 0, sizeof(uint64_t));
    return series->count == 0 ? NULL : scratch;
}

static void empty(struct value_series *series) {
    buffer_shrink(&series->data, KEPT_BUFFER_BYTES);
    buffer_clear(&series->lengths);
    series->count = 0;
}

void values_encode(struct value_encoder *encoder, struct value_series *series,
                   enum series_use use) {
    union number *scratch = prepare(encoder, series);
    if (scratch != NULL) {
        encode_bytes(encoder, series, use, &scratch->bits);
    }
    empty(series);
}

void values_encode_column(struct value_encoder *encoder, struct value_series *series,
                          enum column_hint hint, struct column_statistics *statistics_out) {
    struct number_form form = {hint, series->common_length};
    *statistics_out = (struct column_statistics){.count = series->count};
    if (!value_series_has_one_length(series) || !number_form_is_sound(form)) {
        values_encode(encoder, series, SERIES_OF_BYTES);
        return;
    }

    union number *scratch = prepare(encoder, series);
    if (scratch != NULL) {
        encode_numbers(encoder, series, form, scratch, statistics_out);
    }
    empty(series);
}
