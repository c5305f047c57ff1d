/* Whatever goes into a series comes back bit for bit, by every way of reading it. */
#include "sstable/values.h"
#include "tests/support/seeded.h"
#include "tests/support/testing.h"

#include <stdlib.h>

enum {
    ROUND_COUNT = 1500,
    MOST_COUNT = 700,
};

/* A parsed series, with all that it needs. */
struct loaded {
    struct value_encoder encoder;
    struct arena arena;
    struct series_parser parser;
    uint32_t group_numbers[WORDS_MAX_COUNT + 1];
    union number room[(WORDS_MAX_COUNT + 1) * GROUP_COUNT];
    struct unpacked unpacked;
};

static void start_parsing(struct loaded *loaded) {
    memset(buffer_reserve(&loaded->encoder.numbers, VECTOR_PADDING_BYTES), 0, VECTOR_PADDING_BYTES);
    buffer_reserve(&loaded->encoder.text, 0);
    loaded->parser = (struct series_parser){byte_reader_of(buffer_bytes(&loaded->encoder.numbers)),
                                            byte_reader_of(buffer_bytes(&loaded->encoder.text)),
                                            .arena = &loaded->arena};
    loaded->unpacked = (struct unpacked){loaded->group_numbers, loaded->room};
}

static void end_parsing(struct loaded *loaded) {
    assert_false(series_has_failed(&loaded->parser));
    assert_int_equal(loaded->parser.numbers.remaining_bytes + loaded->parser.text.remaining_bytes,
                     0);
    value_encoder_free(&loaded->encoder);
    arena_free(&loaded->arena);
}

static uint64_t noise(struct seeded *random, unsigned bits) {
    return bits == 0 ? 0 : seeded_next(random) >> (64 - bits);
}

/* A line, a walk or a few values, with noise of any width and now and then a jump. */
static size_t make_integers(struct seeded *random, uint64_t *values) {
    size_t count = 1 + seeded_below(random, MOST_COUNT);
    unsigned bits = seeded_below(random, seeded_one_in(random, 2) ? 12 : 65);
    unsigned jump_odds = 2 + seeded_below(random, 400);
    unsigned kind = seeded_below(random, 3);
    uint64_t step = noise(random, seeded_below(random, 30)) - 500;
    uint64_t base = seeded_next(random);
    for (size_t index = 0; index < count; index++) {
        base = seeded_one_in(random, jump_odds) ? noise(random, seeded_below(random, 65)) : base;
        base += kind == 0 ? step : kind * noise(random, bits) % 2 * noise(random, bits);
        values[index] =
            kind == 2 ? step * noise(random, 2) : base + (kind == 0 ? noise(random, bits) : 0);
    }
    return count;
}

static int compare_unsigned(const void *left, const void *right) {
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

static void check_searches(struct seeded *random, const struct integers *series,
                           const struct loaded *loaded, const uint64_t *values) {
    for (int search = 0; search < 20; search++) {
        size_t low = seeded_below(random, series->count);
        size_t high = low + seeded_below(random, (unsigned)(series->count - low + 1));
        uint64_t wanted = values[seeded_below(random, series->count)] + seeded_below(random, 2);
        size_t expected = low;
        while (expected < high && values[expected] < wanted) {
            expected++;
        }
        assert_int_equal(integers_lower_bound(series, &loaded->unpacked, low, high, wanted),
                         expected);
    }
}

static void integers_come_back(void **state) {
    (void)state;
    struct seeded random = {1, 0};
    for (int round = 0; round < ROUND_COUNT; round++) {
        uint64_t values[MOST_COUNT];
        uint64_t copy[MOST_COUNT];
        size_t count = make_integers(&random, values);
        bool is_sorted = round % 3 == 0;
        if (is_sorted) {
            qsort(values, count, sizeof(*values), compare_unsigned);
        }

        struct loaded loaded = {0};
        integers_encode(&loaded.encoder.numbers, memcpy(copy, values, count * sizeof(*values)),
                        count, round % 2);
        start_parsing(&loaded);
        struct integers series = integers_parse(&loaded.parser, count);
        for (size_t index = 0; index < count; index++) {
            assert_int_equal(integers_get(&series, &loaded.unpacked, index), values[index]);
        }

        union number numbers[MOST_COUNT + VECTOR_LANES];
        size_t first = seeded_below(&random, (unsigned)count);
        integers_read(&series, &loaded.unpacked, first, count - first, numbers);
        assert_memory_equal(numbers, values + first, (count - first) * sizeof(*values));
        if (is_sorted) {
            check_searches(&random, &series, &loaded, values);
        }
        end_parsing(&loaded);
    }
}

static uint64_t make_real(struct seeded *random, struct number_form form, unsigned odd_odds,
                          double scale) {
    static const double odd[] = {-0.0,  NAN,       INFINITY,  -INFINITY,
                                 1e300, 0x1p-1074, 0.1 + 0.2, 0x1p50};
    double real = (double)((int64_t)noise(random, 14) - 5000) / scale;
    if (!seeded_one_in(random, odd_odds)) {
        return number_to_bits(form, (union number){.real = real});
    }
    return seeded_one_in(random, 2)
               ? seeded_next(random)
               : number_to_bits(
                     form, (union number){.real = odd[seeded_below(random, ARRAY_LENGTH(odd))]});
}

static void check_numbers(struct loaded *loaded, const struct values *values,
                          struct number_form form, const uint64_t *expected,
                          struct stretch wanted) {
    union number numbers[MOST_COUNT + VECTOR_LANES];
    assert_true(values_read_numbers(values, &loaded->unpacked, form, wanted, numbers));
    for (size_t index = 0; index < wanted.count; index++) {
        union number number = number_from_bits(form, expected[wanted.first + index]);
        assert_true(numbers[index].bits == number.bits ||
                    (form.hint == HINT_REAL && isnan(number.real) && isnan(numbers[index].real)));
    }
}

/* Returns the bytes that they take. */
static size_t check_column(struct seeded *random, struct number_form form, const uint64_t *bits,
                           size_t count) {
    struct value_series series = {0};
    struct buffer original = {0};
    for (size_t index = 0; index < count; index++) {
        uint8_t word[sizeof(uint64_t)];
        store_u64(word, bits[index]);
        value_series_append(
            &series, (struct bytes){word + sizeof(word) - form.width_bytes, form.width_bytes});
    }
    buffer_assign(&original, buffer_bytes(&series.data));

    struct loaded loaded = {.encoder.effort = EFFORT_THOROUGH};
    struct column_statistics statistics;
    struct values values;
    values_encode_column(&loaded.encoder, &series, form.hint, &statistics);
    size_t size_bytes = loaded.encoder.numbers.length;
    start_parsing(&loaded);
    values_parse(&loaded.parser, count, &values);

    struct bytes found[MOST_COUNT];
    assert_true(
        values_read(&values, &loaded.unpacked, (struct stretch){0, count}, &loaded.arena, found));
    for (size_t index = 0; index < count; index++) {
        assert_true(
            bytes_equal(found[index], (struct bytes){original.data + index * form.width_bytes,
                                                     form.width_bytes}));
    }
    size_t first = seeded_below(random, (unsigned)count);
    check_numbers(&loaded, &values, form, bits, (struct stretch){first, count - first});

    end_parsing(&loaded);
    value_series_free(&series);
    buffer_free(&original);
    return size_bytes;
}

static void numbers_come_back_whatever_they_are(void **state) {
    (void)state;
    struct seeded random = {2, 0};
    const struct vector_kernels *best = vector;
    for (int round = 0; round < ROUND_COUNT; round++) {
        uint64_t bits[MOST_COUNT];
        size_t count = make_integers(&random, bits);
        struct number_form form = {HINT_INTEGER, (size_t)1 << seeded_below(&random, 4)};
        if (round % 3 != 0) {
            form = (struct number_form){HINT_REAL, round % 3 * sizeof(float)};
            unsigned odd_odds = 1 + seeded_below(&random, 100);
            double scale = powers_of_ten[seeded_below(&random, DECIMALS_MAX_EXPONENT + 1)];
            for (size_t index = 0; index < count; index++) {
                bits[index] = make_real(&random, form, odd_odds, scale);
            }
        }
        vector = round % 2 == 0 ? best : &vector_portable;
        check_column(&random, form, bits, count);
    }
    vector = best;
}

static void short_decimals_cost_what_their_digits_do(void **state) {
    (void)state;
    struct seeded random = {3, 0};
    for (size_t width_bytes = sizeof(float); width_bytes <= sizeof(double); width_bytes *= 2) {
        struct number_form form = {HINT_REAL, width_bytes};
        uint64_t bits[MOST_COUNT];
        for (size_t index = 0; index < MOST_COUNT; index++) {
            double real = index == 99 ? NAN : (double)(2270 + noise(&random, 6)) / 10;
            bits[index] = number_to_bits(form, (union number){.real = real});
        }
        assert_in_range(check_column(&random, form, bits, MOST_COUNT), MOST_COUNT * 6 / 8,
                        MOST_COUNT * 7 / 8);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_come_back),
        cmocka_unit_test(numbers_come_back_whatever_they_are),
        cmocka_unit_test(short_decimals_cost_what_their_digits_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
