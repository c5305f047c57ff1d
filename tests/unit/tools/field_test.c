/* The fields of CSV and JSON: the fast ways must agree with the C library's. */
#include "bench/random.h"
#include "tests/support/testing.h"
#include "tools/fields/field_read.h"
#include "tools/fields/field_write.h"
#include "tools/load/repeats.h"
#include "types/value_time.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static struct buffer value;
static struct buffer written;

static enum status read_text(enum type_kind kind, struct bytes text) {
    static const struct field_rules rules = {.mark_by_point = DECIMAL_POINT};
    struct error error;
    buffer_clear(&value);
    return field_read(&rules, &(struct field_state){0}, TYPE_SCALAR(kind),
                      (struct field){FIELD_BARE, text}, &value, &error);
}

static void reals_are_rounded_as_the_c_library_rounds_them(void **state) {
    (void)state;
    struct random random = {1};
    for (int i = 0; i < 50000; i++) {
        char text[64];
        snprintf(text, sizeof(text), "%.*f", (int)random_below(&random, 20),
                 random_normal(&random, 0, pow(10, random_below(&random, 12))));
        assert_int_equal(read_text(TYPE_DOUBLE, bytes_of_text(text)), STATUS_OK);
        assert_true(value_to_real(buffer_bytes(&value)) == strtod(text, NULL));
        assert_int_equal(read_text(TYPE_FLOAT, bytes_of_text(text)), STATUS_OK);
        assert_true(value_to_real(buffer_bytes(&value)) == strtof(text, NULL));
    }
}

static void any_bytes_of_a_scalar_come_back(void **state) {
    (void)state;
    struct random random = {2};
    for (int i = 0; i < 100000; i++) {
        enum type_kind kind = random_below(&random, TYPE_SCALAR_END);
        if (type_kind_name(kind) == NULL || kind == TYPE_TEXT || kind == TYPE_ASCII) {
            continue;
        }

        const struct type *type = TYPE_SCALAR(kind);
        uint8_t bits[16];
        store_u64(bits, (uint64_t)((int64_t)random_next(&random) >> random_below(&random, 64)));
        store_u64(bits + 8, random_next(&random));
        size_t length = type_fixed_bytes(type);
        struct bytes original = {bits, length > 0 ? length : random_below(&random, 17)};
        if (value_validate(type, original, &(struct error){0}) == STATUS_OK) {
            buffer_clear(&written);
            field_append_plain(&written, type, original);
            assert_int_equal(read_text(kind, buffer_bytes(&written)), STATUS_OK);
            assert_true(bytes_equal(buffer_bytes(&value), original));
        }
    }
}

static void numbers_as_people_write_them(void **state) {
    (void)state;
    static const struct {
        const char *text;
        enum status status;
        int64_t number;
    } cases[] = {
        {"+5", STATUS_OK, 5},
        {"5.0", STATUS_OK, 5},
        {"1,5e3", STATUS_OK, 1500},
        {"1,234,567", STATUS_OK, 1234567},
        {"1.234.567,00", STATUS_OK, 1234567},
        {"-1 234", STATUS_OK, -1234},
        {"1'234", STATUS_OK, 1234},
        {"1\u202F234", STATUS_OK, 1234},
        {"1,234", STATUS_NOT_FOUND, 0},
        {"5.5", STATUS_INVALID, 0},
        {"2147483648", STATUS_INVALID, 0},
        {"1e999999999", STATUS_INVALID, 0},
        {"12,34,567", STATUS_INVALID, 0},
        {"1,234,5", STATUS_INVALID, 0},
        {"10.0.0.1", STATUS_INVALID, 0},
        {"0x10", STATUS_INVALID, 0},
        {"5 kW", STATUS_INVALID, 0},
        {"-", STATUS_INVALID, 0},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_int_equal(read_text(TYPE_INT, bytes_of_text(cases[i].text)), cases[i].status);
        if (cases[i].status == STATUS_OK) {
            assert_int_equal(value_to_integer(buffer_bytes(&value)), cases[i].number);
        }
    }
    assert_int_equal(read_text(TYPE_FLOAT, bytes_of_text("1e39")), STATUS_INVALID);
    assert_int_not_equal(read_text(TYPE_DATE, bytes_of_text("2100-02-29")), STATUS_OK);
    assert_int_not_equal(read_text(TYPE_TIMESTAMP, bytes_of_text("2026-04-31T10:00Z")), STATUS_OK);
}

static void repeats_are_exact_among_few_keys_and_close_among_many(void **state) {
    (void)state;
    static struct repeats repeats;
    for (uint64_t key = 0; key < 2000000; key++) {
        uint64_t hash = random_next(&(struct random){key});
        assert_false(repeats_add(&repeats, hash));
        if (key == 700000) {
            assert_true(repeats_add(&repeats, hash));
            assert_int_equal(repeats.repeat_count, 1);
        }
    }

    for (uint64_t key = 0; key < 200000; key++) {
        repeats_add(&repeats, random_next(&(struct random){key}));
    }
    assert_in_range(repeats.repeat_count, 196000, 204000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_are_rounded_as_the_c_library_rounds_them),
        cmocka_unit_test(any_bytes_of_a_scalar_come_back),
        cmocka_unit_test(numbers_as_people_write_them),
        cmocka_unit_test(repeats_are_exact_among_few_keys_and_close_among_many),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    buffer_free(&value);
    buffer_free(&written);
    return failures;
}
