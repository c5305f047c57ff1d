/* The load driver's arithmetic: what it reports is only as good as this. */
#include "bench/dataset.h"
#include "bench/histogram.h"
#include "bench/random.h"
#include "bench/report.h"
#include "bench/text.h"
#include "types/value.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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

static void the_driver_is_the_limit_when_it_hardly_waits(void **state) {
    (void)state;
    static struct report report = {.seconds = 10, .cpu_seconds = 9.5};
    assert_true(report_was_driver_limit(&report));
    report.cpu_seconds = 6;
    assert_false(report_was_driver_limit(&report));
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

static int compare_ids(const void *left, const void *right) {
    return memcmp(left, right, UUID_BYTES);
}

/* One would overwrite the other, and --verify would blame the server. */
static void no_two_commands_share_an_id_though_the_clock_stands_still(void **state) {
    (void)state;
    enum {
        COUNT = 25000,
        ID_COLUMN = 4
    };
    static uint8_t ids[COUNT][UUID_BYTES];
    struct generator *generator =
        dataset_ocpp.create_generator(&(struct generator_options){.partition_count = 1});
    for (size_t count = 0; count < COUNT;) {
        struct operation write = {0};
        generator->next_write(generator, INT64_C(1700000000000), &write);
        if (write.shape == 0) {
            bytes_copy_to(ids[count++], wire_value_bytes(write.values[ID_COLUMN]));
        }
    }
    generator->destroy(generator);

    qsort(ids, COUNT, UUID_BYTES, compare_ids);
    for (size_t i = 1; i < COUNT; i++) {
        assert_int_not_equal(compare_ids(ids[i - 1], ids[i]), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_err_upwards_by_under_a_percent),
        cmocka_unit_test(the_driver_is_the_limit_when_it_hardly_waits),
        cmocka_unit_test(numbers_are_spelt_as_printf_spells_them),
        cmocka_unit_test(noise_has_the_wanted_mean_and_deviation),
        cmocka_unit_test(no_two_commands_share_an_id_though_the_clock_stands_still),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
