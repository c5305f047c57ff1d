/* The processor's kernels give what the portable ones do, and both give what plain arithmetic does.
 */
#include "base/bytes.h"
#include "base/vector.h"
#include "tests/support/seeded.h"
#include "tests/support/testing.h"

#include <gmp.h>
#include <stdlib.h>

enum {
    ROUND_COUNT = 2000,
    MOST_COUNT = 300,
    ROOM = MOST_COUNT + VECTOR_LANES,
};

struct sample {
    size_t count;
    union number numbers[ROOM];
    uint64_t selected[BITMAP_WORDS(ROOM)];
};

static double finite_real(struct seeded *random) {
    return ldexp((double)(int64_t)seeded_next(random), (int)seeded_below(random, 40) - 70);
}

static union number any_number(struct seeded *random) {
    static const double odd[] = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY, 0x1p-1074, -1};
    return seeded_one_in(random, 4)
               ? (union number){.real = odd[seeded_below(random, ARRAY_LENGTH(odd))]}
               : (union number){seeded_next(random) >> seeded_below(random, 2) * 60};
}

/* What lies past the count is garbage, as it may be. */
static struct sample make_sample(struct seeded *random) {
    struct sample sample = {.count = seeded_below(random, MOST_COUNT + 1)};
    unsigned odds = 1 + seeded_below(random, 3);
    for (size_t index = 0; index < ROOM; index++) {
        sample.numbers[index] = any_number(random);
        if (index < sample.count && seeded_one_in(random, odds)) {
            bitmap_set(sample.selected, index);
        }
    }
    return sample;
}

static void unpacking_agrees_at_every_width(void **state) {
    (void)state;
    struct seeded random = {1, 0};
    uint64_t bits[MOST_COUNT + VECTOR_PADDING_BYTES];
    for (size_t index = 0; index < ARRAY_LENGTH(bits); index++) {
        bits[index] = seeded_next(&random);
    }

    for (unsigned width = 0; width <= 64; width += width == VECTOR_MOST_SHIFTED_BITS ? 8 : 1) {
        union number numbers[2][ROOM];
        size_t count = 1 + seeded_below(&random, MOST_COUNT);
        struct vector_line line = {seeded_next(&random), seeded_next(&random)};
        vector_portable.unpack((uint8_t *)bits, width, line, numbers[0], count);
        vector->unpack((uint8_t *)bits, width, line, numbers[1], count);
        assert_memory_equal(numbers[0], numbers[1], count * sizeof(union number));

        for (size_t bit = 0; bit < count * width; bit++) {
            uint64_t residue = numbers[0][bit / width].bits - line.base - line.step * (bit / width);
            assert_int_equal(residue >> bit % width & 1, ((uint8_t *)bits)[bit / 8] >> bit % 8 & 1);
        }
    }
}

static void scaling_rounds_as_division_does(void **state) {
    (void)state;
    struct seeded random = {2, 0};
    for (int round = 0; round < ROUND_COUNT; round++) {
        double divisor = pow(10, round % 16);
        int64_t integers[ROOM];
        union number numbers[ROOM];
        for (size_t index = 0; index < ROOM; index++) {
            integers[index] = (int64_t)seeded_next(&random) >> (13 + seeded_below(&random, 51));
            numbers[index].integer = integers[index];
        }

        vector->scale(numbers, MOST_COUNT, divisor);
        for (size_t index = 0; index < MOST_COUNT; index++) {
            assert_int_equal(numbers[index].bits,
                             (union number){.real = (double)integers[index] / divisor}.bits);
        }
    }
}

static void check_ranks(const struct vector_kernels *kernels, const struct sample *sample,
                        bool are_real, struct rank_range range) {
    struct sample narrowed = *sample;
    struct rank_range extremes = RANK_RANGE_EMPTY;
    kernels->select(sample->numbers, sample->count, are_real, range, narrowed.selected);
    for (size_t index = 0; index < ROOM; index++) {
        union number number = sample->numbers[index];
        int64_t rank = are_real ? real_rank(number.real) : number.integer;
        bool was_selected = bitmap_get(sample->selected, index);
        assert_int_equal(bitmap_get(narrowed.selected, index),
                         was_selected && rank >= range.lowest && rank <= range.highest);
        extremes.lowest = was_selected && rank < extremes.lowest ? rank : extremes.lowest;
        extremes.highest = was_selected && rank > extremes.highest ? rank : extremes.highest;
    }

    struct rank_range found =
        kernels->extremes(sample->numbers, sample->count, are_real, sample->selected);
    assert_memory_equal(&found, &extremes, sizeof(found));
}

static void selections_and_extremes_go_by_rank(void **state) {
    (void)state;
    static const double ascending[] = {-INFINITY, -1, -0x1p-1074, -0.0, 0.0, 1, INFINITY, -NAN};
    for (size_t index = 1; index < ARRAY_LENGTH(ascending); index++) {
        assert_true(real_rank(ascending[index - 1]) < real_rank(ascending[index]));
    }

    struct seeded random = {3, 0};
    for (int round = 0; round < ROUND_COUNT; round++) {
        struct sample sample = make_sample(&random);
        struct rank_range range = {real_rank(any_number(&random).real),
                                   real_rank(any_number(&random).real)};
        check_ranks(round % 2 == 0 ? vector : &vector_portable, &sample, round % 4 < 2, range);
    }
}

static void sums_are_exact_to_the_last_place(void **state) {
    (void)state;
    struct seeded random = {4, 0};
    mpq_t exact;
    mpq_t addend;
    mpq_inits(exact, addend, NULL);
    for (int round = 0; round < ROUND_COUNT; round++) {
        const struct vector_kernels *kernels = round % 2 == 0 ? vector : &vector_portable;
        struct sample integers = make_sample(&random);
        struct sample reals = integers;
        __int128 total = 0;
        mpq_set_ui(exact, 0, 1);
        for (size_t index = 0; index < integers.count; index++) {
            if (bitmap_get(integers.selected, index)) {
                reals.numbers[index].real = finite_real(&random);
                total += integers.numbers[index].integer;
                mpq_set_d(addend, reals.numbers[index].real);
                mpq_add(exact, exact, addend);
            }
        }

        assert_true(integer_sum_value(kernels->sum_integers(integers.numbers, integers.count,
                                                            integers.selected)) == total);
        struct real_sum sum = kernels->sum_reals(reals.numbers, reals.count, reals.selected);
        assert_true(llabs(real_rank(sum.high + sum.low) - real_rank(mpq_get_d(exact))) <= 1);
    }
    mpq_clears(exact, addend, NULL);
}

static void bitmaps_are_cut_and_searched_anywhere(void **state) {
    (void)state;
    struct seeded random = {5, 0};
    for (int round = 0; round < ROUND_COUNT; round++) {
        struct sample sample = make_sample(&random);
        size_t first = seeded_below(&random, MOST_COUNT);
        size_t count = seeded_below(&random, (unsigned)(MOST_COUNT - first));
        uint64_t part[BITMAP_WORDS(ROOM)];
        bitmap_extract(part, sample.selected, first, count);

        size_t set_count = 0;
        size_t ends[] = {SIZE_MAX, SIZE_MAX};
        for (size_t index = first; index < first + count; index++) {
            bool is_set = bitmap_get(sample.selected, index);
            assert_int_equal(bitmap_get(part, index - first), is_set);
            ends[0] = is_set && set_count == 0 ? index : ends[0];
            ends[1] = is_set ? index : ends[1];
            set_count += is_set;
        }
        assert_int_equal(bitmap_count(part, count), set_count);
        assert_int_equal(bitmap_find(sample.selected, first, first + count, false), ends[0]);
        assert_int_equal(bitmap_find(sample.selected, first, first + count, true), ends[1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unpacking_agrees_at_every_width),
        cmocka_unit_test(scaling_rounds_as_division_does),
        cmocka_unit_test(selections_and_extremes_go_by_rank),
        cmocka_unit_test(sums_are_exact_to_the_last_place),
        cmocka_unit_test(bitmaps_are_cut_and_searched_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
