/* The load driver's arithmetic: what it reports is only as good as this. */
#include "bench/histogram.h"
#include "bench/random.h"
#include "bench/text.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static void quantiles_err_upwards_by_under_a_percent(void **state) {
    (void)state;
    static struct histogram histogram;
    assert_int_equal(histogram_quantile(&histogram, 0.5), 0);

    for (uint64_t value = 1; value <= 100000; value++) {
        histogram_add(&histogram, value);
    }
    assert_int_equal(histogram_quantile(&histogram, 0.001), 100);
    assert_in_range(histogram_quantile(&histogram, 0.5), 50000, 50500);
    assert_in_range(histogram_quantile(&histogram, 0.99), 99000, 99990);
    assert_int_equal(histogram_quantile(&histogram, 1), 100000);

    histogram_add(&histogram, UINT64_MAX);
    assert_int_equal(histogram_quantile(&histogram, 1), UINT64_MAX);
}

static void numbers_are_spelt_as_printf_spells_them(void **state) {
    (void)state;
    struct random random = {1};
    for (int i = 0; i < 10000; i++) {
        char expected[64];
        uint8_t actual[64] = {0};
        uint32_t whole = (uint32_t)random_next(&random) >> i % 32;
        double real = random_normal(&random, 0, 300);

        snprintf(expected, sizeof(expected), "%05u %.1f %.2f", whole, real, real);
        uint8_t *next = text_put(text_put_number(actual, whole, 5), " ");
        text_put_decimal(text_put(text_put_decimal(next, real, 1), " "), real, 2);
        assert_string_equal((char *)actual, expected);
    }
}

static void noise_has_the_wanted_mean_and_deviation(void **state) {
    (void)state;
    enum {
        COUNT = 100000
    };
    struct random random = {1};
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < COUNT; i++) {
        double offset = random_normal(&random, 230, 2) - 230;
        sum += offset;
        squares += offset * offset;
    }
    assert_true(fabs(sum / COUNT) < 0.03);
    assert_true(fabs(sqrt(squares / COUNT) - 2) < 0.03);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_err_upwards_by_under_a_percent),
        cmocka_unit_test(numbers_are_spelt_as_printf_spells_them),
        cmocka_unit_test(noise_has_the_wanted_mean_and_deviation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
