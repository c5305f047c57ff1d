/* Values: their validation, their order, and the keys that must keep that order. */
#include "bench/random.h"
#include "cql_subset/syntax/literal.h"
#include "types/real_text.h"
#include "types/value_json.h"
#include "types/value_key.h"
#include "types/value_number.h"
#include "types/value_time.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define BYTES(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

enum {
    SEED = 1,
    VALUES_PER_TYPE = 24
};

static struct arena arena;
static struct random source = {SEED};

static size_t below(size_t limit) {
    return random_next(&source) % limit;
}

static int sign(int number) {
    return (number > 0) - (number < 0);
}

static struct bytes keep(struct buffer *buffer) {
    struct bytes kept;
    struct cql_error error;
    assert_true(literal_keep(buffer, &arena, &kept, &error));
    return kept;
}

static struct bytes key_of(const struct type *type, struct bytes value, bool descending) {
    struct buffer key = {0};
    value_append_key(&key, type, value, descending);
    return keep(&key);
}

static void assert_order(const struct type *type, struct bytes left, struct bytes right,
                         int order) {
    assert_int_equal(sign(value_compare(type, left, right)), order);
    for (int descending = 0; descending < 2; descending++) {
        int key_order =
            bytes_compare(key_of(type, left, descending), key_of(type, right, descending));
        assert_int_equal(sign(key_order), descending ? -order : order);
    }
}

/* `constants` ascend, except that one after `=` equals the one before it. */
static void assert_ascending(enum type_kind kind, const char *constants) {
    struct bytes values[32];
    int ranks[32];
    size_t count = 0;
    struct cql_error error;
    struct parser parser;
    parser_start(&parser, bytes_of_text(constants), &arena, &error);
    for (int rank = 0; parser.token.kind != TOKEN_END; count++) {
        rank += !parser_accept(&parser, "=");
        ranks[count] = rank;
        struct constant constant;
        assert_true(parser_accept_constant(&parser, &constant));
        assert_true(literal_to_value(constant, TYPE_SCALAR(kind),
                                     (struct literal_context){"", &arena, 0}, &values[count],
                                     &error));
    }

    assert_true(count > 1);
    for (size_t left = 0; left < count; left++) {
        for (size_t right = 0; right < count; right++) {
            assert_order(TYPE_SCALAR(kind), values[left], values[right],
                         sign(ranks[left] - ranks[right]));
        }
    }
}

static void scalars_sort_as_in_cassandra(void **state) {
    (void)state;
    assert_ascending(TYPE_TINYINT, "-128 -1 0 1 127");
    assert_ascending(TYPE_SMALLINT, "-32768 -256 -1 0 255 256 32767");
    assert_ascending(TYPE_INT, "-2147483648 -1 0 128 2147483647");
    assert_ascending(TYPE_BIGINT, "-9223372036854775808 -1 0 4294967296 9223372036854775807");
    assert_ascending(TYPE_TIMESTAMP, "'' '1969-12-31' -1 0 = '1970-01-01 01:00+01' '2024-03-01'");
    assert_ascending(TYPE_DATE, "0 '1969-12-31' '1970-01-01' = 2147483648 4294967295");
    assert_ascending(TYPE_TIME, "0 '00:00:00.5' = 500000000 '23:59:59'");
    assert_ascending(TYPE_BOOLEAN, "false true");
    assert_ascending(TYPE_TEXT, "'' 'B' 'a' 'aa' 'b' 'é'");
    assert_ascending(TYPE_BLOB, "0x 0x00 0x0000 0x0001 0x00ff 0x01 0xff 0xff00 0xffff");
    assert_ascending(TYPE_INET, "'' '::1' '1.2.3.4' = '::ffff:1.2.3.4' '200.0.0.1' 'fe80::'");
    assert_ascending(TYPE_FLOAT, "-Infinity -1e30 -1 -1e-45 -0.0 0 1e-45 1.5 Infinity NaN");
    assert_ascending(TYPE_DOUBLE, "-Infinity -1e300 -1 -0.0 0 5e-324 2 Infinity NaN = -NaN");
    assert_ascending(TYPE_VARINT, "-99999999999999999999 -257 -256 -129 -128 -1 0 127 128 256 "
                                  "99999999999999999999");
    assert_ascending(TYPE_DECIMAL, "-1e2000000000 -10 = -1e1 -1.11 -1.1 -1 -1e-9 0 = 0.00 = 0e9 "
                                   "1e-2000000000 0.99 1 = 1.00 1.01 9 10 1e2000000000");
    assert_ascending(TYPE_TIMEUUID, "ffffffff-0000-1000-8080-808080808080 "
                                    "ffffffff-0000-1000-80ff-000000000000 "
                                    "ffffffff-0000-1000-8000-000000000000 "
                                    "ffffffff-0000-1000-7f7f-7f7f7f7f7f7f "
                                    "00000000-0001-1000-8000-000000000000 "
                                    "00000000-0000-1001-8000-000000000000");
    assert_ascending(TYPE_UUID, "ffffffff-0000-1000-7f00-000000000000 "
                                "ffffffff-0000-1000-8000-000000000000 "
                                "00000000-0001-1000-8000-000000000000 "
                                "00000000-0001-4fff-8000-000000000000 "
                                "ffffffff-0000-4000-8000-000000000000");
}

static const struct type *random_type(unsigned depth) {
    static const enum type_kind composites[] = {TYPE_LIST, TYPE_SET, TYPE_MAP, TYPE_TUPLE};
    while (depth == 0 || below(3) == 0) {
        size_t kind = below(TYPE_DURATION);
        if (type_kind_name(kind) != NULL) {
            return TYPE_SCALAR(kind);
        }
    }

    enum type_kind kind = composites[below(ARRAY_LENGTH(composites))];
    const struct type *parameters[] = {random_type(depth - 1), random_type(depth - 1)};
    return type_create(&arena, kind, false, parameters,
                       kind == TYPE_LIST || kind == TYPE_SET ? 1 : 2);
}

/* Few different bytes, so that values often tie or share a prefix. */
static void append_random_scalar(struct buffer *value, const struct type *type) {
    static const uint8_t edges[] = {0x00, 0x00, 0x01, 0x0A, 0x10, 0x7F, 0x80, 0xF8, 0xFF};
    size_t length = type_fixed_bytes(type) > 0 && below(8) > 0 ? type_fixed_bytes(type) : below(5);
    if (type->kind == TYPE_DECIMAL && length > 0) {
        buffer_append_u32(value, (uint32_t)below(5) - 2);
    }
    for (; length > 0; length--) {
        buffer_append_u8(value, edges[below(ARRAY_LENGTH(edges))]);
    }
}

static struct bytes random_value(const struct type *type) {
    struct error error;
    struct bytes value;
    do {
        struct buffer built = {0};
        size_t count = type_is_scalar(type) ? 0 : below(3);
        if (type_is_scalar(type)) {
            append_random_scalar(&built, type);
        } else if (type_is_collection(type)) {
            buffer_append_u32(&built, (uint32_t)count);
            count *= type->parameter_count;
        }

        for (size_t index = 0; index < count; index++) {
            bool is_null = type->kind == TYPE_TUPLE && below(3) == 0;
            struct bytes bytes = is_null ? BYTES("") : random_value(type_of_element(type, index));
            value_append_element(&built, (struct element){bytes, is_null});
        }
        value = keep(&built);
    } while (value_validate(type, value, &error) != STATUS_OK);

    assert_int_equal(value_normalize(type, &value, &arena, &error), STATUS_OK);
    assert_int_equal(value_validate(type, value, &error), STATUS_OK);
    return value;
}

/* Booleans and NaNs have several spellings of which the key keeps one; the rest return exactly. */
static void assert_round_trip(const struct type *type, struct bytes value, bool descending) {
    struct bytes key = key_of(type, value, descending);
    struct byte_reader reader = byte_reader_of(key);
    assert_int_equal(key_take_component(&reader).length, key.length);
    if (!value_key_is_reversible(type)) {
        return;
    }

    uint8_t *target = arena_allocate(&arena, key.length);
    struct bytes restored = {target, value_from_key(type, key, descending, target)};
    assert_int_equal(value_compare(type, restored, value), 0);
    bool is_real = type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
    if (type->kind != TYPE_BOOLEAN && !(is_real && __builtin_isnan(value_to_real(value)))) {
        assert_true(bytes_equal(restored, value));
    }
}

static void keys_sort_as_their_values_and_turn_back(void **state) {
    (void)state;
    for (unsigned round = 0; round < 600; round++) {
        const struct type *type = random_type(round % 4);
        struct bytes values[VALUES_PER_TYPE];
        for (size_t index = 0; index < VALUES_PER_TYPE; index++) {
            values[index] = random_value(type);
            assert_round_trip(type, values[index], index % 2 == 1);
            for (size_t other = 0; other < index; other++) {
                assert_order(type, values[index], values[other],
                             -sign(value_compare(type, values[other], values[index])));
            }
        }
        arena_reset(&arena);
    }
}

/* JSON has no text for a time outside the day or a key with a NUL, and pads a short tuple. */
static bool has_json(const struct type *type, struct bytes value) {
    if (type_is_scalar(type)) {
        bool is_text = type->kind == TYPE_TEXT || type->kind == TYPE_ASCII;
        return type->kind == TYPE_TIME
                   ? (uint64_t)value_to_integer(value) < UINT64_C(86400000000000)
                   : !is_text || value.length == 0 || memchr(value.data, 0, value.length) == NULL;
    }

    struct byte_reader reader = byte_reader_of(value);
    if (type_is_collection(type)) {
        byte_reader_take_u32(&reader);
    }
    size_t count = 0;
    for (; reader.remaining_bytes > 0; count++) {
        struct element element = value_take_element(&reader);
        if (!element.is_null && !has_json(type_of_element(type, count), element.bytes)) {
            return false;
        }
    }
    return type->kind != TYPE_TUPLE || count == type->parameter_count;
}

static void lossless_json_turns_back(void **state) {
    (void)state;
    unsigned tried_count = 0;
    for (unsigned round = 0; round < 4000; round++, arena_reset(&arena)) {
        const struct type *type = random_type(round % 4);
        struct element sent = {random_value(type), false};
        if (!has_json(type, sent.bytes)) {
            continue;
        }

        struct buffer json = {0};
        value_json_append(&json, type, sent, JSON_LOSSLESS);
        struct json_reader reader = {.arena = &arena, .style = JSON_LOSSLESS};
        struct element received;
        struct error error;
        assert_int_equal(value_json_read(&reader, type, keep(&json), &received, &error), STATUS_OK);
        assert_false(received.is_null);
        assert_int_equal(value_compare(type, sent.bytes, received.bytes), 0);
        tried_count++;
    }
    assert_true(tried_count > 2000);
}

static void a_map_is_sorted_and_keeps_the_last_value_of_a_key(void **state) {
    (void)state;
    const struct type *parameters[] = {TYPE_SCALAR(TYPE_TINYINT), TYPE_SCALAR(TYPE_TEXT)};
    const struct type *map = type_create(&arena, TYPE_MAP, false, parameters, 2);
    struct bytes value = BYTES("\0\0\0\3"
                               "\0\0\0\1\x05\0\0\0\1x"
                               "\0\0\0\1\xFF\0\0\0\1y"
                               "\0\0\0\1\x05\0\0\0\1z");
    struct error error;
    assert_int_equal(value_normalize(map, &value, &arena, &error), STATUS_OK);
    assert_true(bytes_equal(value, BYTES("\0\0\0\2"
                                         "\0\0\0\1\xFF\0\0\0\1y"
                                         "\0\0\0\1\x05\0\0\0\1z")));
}

/* In a random order and with repeats, so that sorting it must give the set that the keys order. */
static void any_set_is_sorted_as_its_keys_are(void **state) {
    (void)state;
    for (unsigned round = 0; round < 300; round++) {
        const struct type *element = random_type(round % 3);
        const struct type *set = type_create(&arena, TYPE_SET, false, &element, 1);
        struct bytes keys[VALUES_PER_TYPE];
        size_t distinct_count = 0;
        struct buffer built = {0};
        buffer_append_u32(&built, VALUES_PER_TYPE);
        for (size_t index = 0; index < VALUES_PER_TYPE; index++) {
            struct bytes value = random_value(element);
            value_append_element(&built, (struct element){value, false});
            keys[index] = key_of(element, value, false);
            size_t first = 0;
            while (!bytes_equal(keys[first], keys[index])) {
                first++;
            }
            distinct_count += first == index;
        }

        struct error error;
        struct bytes value = keep(&built);
        assert_int_equal(value_normalize(set, &value, &arena, &error), STATUS_OK);
        assert_int_equal(load_u32(value.data), distinct_count);
        struct byte_reader sorted = value_elements(set, value);
        for (struct bytes last = value_take_element(&sorted).bytes; sorted.remaining_bytes > 0;) {
            struct bytes next = value_take_element(&sorted).bytes;
            assert_order(element, last, next, -1);
            last = next;
        }
        arena_reset(&arena);
    }
}

static void bad_text_is_found_at_every_offset(void **state) {
    (void)state;
    struct error error;
    for (size_t length = 2; length < 300; length++) {
        uint8_t *text = malloc(length); /* Exactly, so that the sanitizer sees an overrun. */
        assert_non_null(text);
        struct bytes value = {text, length};
        for (size_t offset = 0; offset < length; offset++) {
            memset(text, 'a', length);
            text[offset] = 0xC3;
            assert_int_equal(value_validate(TYPE_SCALAR(TYPE_TEXT), value, &error), STATUS_INVALID);

            text[(offset + 1) % length] = 0xA9;
            assert_int_equal(value_validate(TYPE_SCALAR(TYPE_TEXT), value, &error),
                             offset + 1 < length ? STATUS_OK : STATUS_INVALID);
            assert_int_equal(value_validate(TYPE_SCALAR(TYPE_ASCII), value, &error),
                             STATUS_INVALID);
        }
        free(text);
    }
}

static void assert_verdict(const struct type *type, struct bytes value, const char *phrase) {
    struct error error = {""};
    assert_int_equal(value_validate(type, value, &error),
                     *phrase == 0 ? STATUS_OK : STATUS_INVALID);
    assert_memory_equal(error.message, phrase, strlen(phrase));
}

static void validation_is_as_strict_and_as_lax_as_cassandras(void **state) {
    (void)state;
    const struct type *text = TYPE_SCALAR(TYPE_TEXT);
    assert_verdict(text, BYTES("\xC0\x80 \xED\xA0\x80 \xF7\xBF\xBF\xBF \0"), "");
    assert_verdict(text, BYTES("\xC0\x81"), "String didn't validate.");
    assert_verdict(text, BYTES("\xE0\x80\x80"), "String didn't validate.");
    assert_verdict(text, BYTES("\xF0\x80\x80\x80"), "String didn't validate.");
    assert_verdict(TYPE_SCALAR(TYPE_ASCII), BYTES("\x80"), "Invalid byte for ascii: -128");
    assert_verdict(TYPE_SCALAR(TYPE_INT), BYTES(""), "");
    assert_verdict(TYPE_SCALAR(TYPE_INT), BYTES("abc"), "Expected 4 or 0 byte int (3)");
    assert_verdict(TYPE_SCALAR(TYPE_DATE), BYTES(""), "Expected 4 byte long for date (0)");
    assert_verdict(TYPE_SCALAR(TYPE_TIMEUUID), BYTES("012345@789abcdef"), "Invalid version");
    assert_verdict(TYPE_SCALAR(TYPE_DURATION), BYTES("\2\1\0"), "The duration months, days and");

    const struct type *set = type_create(&arena, TYPE_SET, true, &text, 1);
    assert_verdict(set, BYTES("\x7F\xFF\xFF\xFF"), "Not enough bytes to read a set");
    assert_verdict(set, BYTES("\0\0\0\0!"), "Unexpected extraneous bytes after set value");
    assert_verdict(set, BYTES("\0\0\0\1\xFF\xFF\xFF\xFF"), "Null value read when not allowed");

    const struct type *tuple = type_create(&arena, TYPE_TUPLE, false, &text, 1);
    assert_verdict(tuple, BYTES("\0\0\0\2a"), "Not enough bytes to read 0th component");
    assert_verdict(tuple, BYTES("\0\0\0\1ab"), "Invalid remaining data after end of tuple value");
}

static void durations_and_varints_of_every_width_turn_back(void **state) {
    (void)state;
    mpz_t number;
    mpz_init(number);
    for (unsigned round = 0; round < 6400; round++) {
        int64_t size = (int64_t)(random_next(&source) >> 1 >> round % 63);
        int64_t wide = below(2) == 0 ? size : -size;
        struct duration sent = {(int32_t)(wide % INT32_MAX), (int32_t)(wide % 1000), wide};
        struct duration received;
        struct error error;
        struct buffer value = {0};
        duration_append(&value, sent);
        assert_int_equal(duration_decode(keep(&value), &received, &error), STATUS_OK);
        assert_memory_equal(&received, &sent, sizeof(sent));

        mpz_set_si(number, wide);
        varint_append(&value, number);
        struct bytes varint = keep(&value);
        assert_int_equal(value_to_integer(varint), wide);
        assert_true(varint.length == 1 ||
                    value_to_integer((struct bytes){varint.data + 1, varint.length - 1}) != wide);
        varint_import(number, varint);
        assert_int_equal(mpz_get_si(number), wide);
    }
    mpz_clear(number);
}

static void reals_are_printed_as_java_17_prints_them(void **state) {
    (void)state;
    static const char *const doubles[][2] = {{"-0", "-0.0"},
                                             {"0.001", "0.001"},
                                             {"0.000999", "9.99E-4"},
                                             {"-2.5", "-2.5"},
                                             {"9999999", "9999999.0"},
                                             {"1e7", "1.0E7"},
                                             {"0.30000000000000004", "0.30000000000000004"},
                                             {"2e23", "1.9999999999999998E23"},
                                             {"5e-324", "4.9E-324"},
                                             {"-inf", "-Infinity"},
                                             {"-nan", "NaN"}};
    for (size_t index = 0; index < ARRAY_LENGTH(doubles); index++) {
        assert_string_equal(real_text(strtod(doubles[index][0], NULL), TYPE_DOUBLE).text,
                            doubles[index][1]);
    }
    assert_string_equal(real_text(0.1F, TYPE_FLOAT).text, "0.1");
    assert_string_equal(real_text(3e10F, TYPE_FLOAT).text, "3.0000001E10");
    assert_string_equal(real_text(0x1p-149, TYPE_FLOAT).text, "1.4E-45");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_sort_as_in_cassandra),
        cmocka_unit_test(keys_sort_as_their_values_and_turn_back),
        cmocka_unit_test(lossless_json_turns_back),
        cmocka_unit_test(a_map_is_sorted_and_keeps_the_last_value_of_a_key),
        cmocka_unit_test(any_set_is_sorted_as_its_keys_are),
        cmocka_unit_test(bad_text_is_found_at_every_offset),
        cmocka_unit_test(validation_is_as_strict_and_as_lax_as_cassandras),
        cmocka_unit_test(reals_are_printed_as_java_17_prints_them),
        cmocka_unit_test(durations_and_varints_of_every_width_turn_back),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
