#include "protocol/compression.h"
#include "protocol/request.h"
#include "protocol/response.h"
#include "protocol/segment.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define LITERAL(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

static struct buffer out;
static struct request_storage storage;
static struct cql_error error;

static int free_all(void **state) {
    (void)state;
    buffer_free(&out);
    request_storage_free(&storage);
    return 0;
}

static void expect_bytes(struct bytes actual, struct bytes expected) {
    assert_int_equal(actual.length, expected.length);
    assert_memory_equal(actual.data, expected.data, expected.length);
}

static void expect_out(struct bytes expected) {
    expect_bytes(buffer_bytes(&out), expected);
    buffer_clear(&out);
}

static struct bytes body_of(struct bytes frame) {
    return (struct bytes){frame.data + FRAME_HEADER_BYTES, frame.length - FRAME_HEADER_BYTES};
}

static bool decode(uint8_t version, enum opcode opcode, struct bytes body,
                   struct request *request) {
    struct frame_header header = {.version = version, .opcode = (uint8_t)opcode};
    return request_decode(header, body, &storage, request, &error);
}

/* Requests */

#define FULL_EXECUTE                                                                               \
    LITERAL("\0\2id\0\1m\0\6\0\0\1\xFF\0\3"                                                        \
            "\0\1a\0\0\0\1x\0\1b\xFF\xFF\xFF\xFF\0\1c\xFF\xFF\xFF\xFE"                             \
            "\0\0\0\x64\0\0\0\2ps\0\x09\0\0\0\0\0\0\1\0\0\2ks\0\0\0\7")

static void every_parameter_of_v5_is_decoded_in_place_and_encoded_back(void **state) {
    (void)state;
    struct bytes body = FULL_EXECUTE;
    struct request request;
    assert_true(decode(PROTOCOL_V5, OPCODE_EXECUTE, body, &request));

    const struct query_parameters *parameters = &request.parameters;
    expect_bytes(request.id, LITERAL("id"));
    expect_bytes(request.result_metadata_id, LITERAL("m"));
    assert_int_equal(parameters->consistency, CONSISTENCY_LOCAL_QUORUM);
    assert_int_equal(parameters->values.count, 3);
    assert_ptr_equal(parameters->values.items[0].data, memchr(body.data, 'x', body.length));
    assert_int_equal(parameters->values.items[1].length, WIRE_NULL);
    assert_int_equal(parameters->values.items[2].length, WIRE_UNSET);
    expect_bytes(parameters->values.names[2], LITERAL("c"));
    assert_true(parameters->skip_metadata);
    assert_int_equal(parameters->page_size, 100);
    expect_bytes(parameters->paging_state, LITERAL("ps"));
    assert_int_equal(parameters->serial_consistency, CONSISTENCY_LOCAL_SERIAL);
    assert_int_equal(parameters->timestamp, 256);
    expect_bytes(parameters->keyspace, LITERAL("ks"));
    assert_int_equal(parameters->now_seconds, 7);

    request_append(&out, 5, &request);
    expect_bytes(body_of(buffer_bytes(&out)), body);
}

static void v3_has_no_unset_value(void **state) {
    (void)state;
    struct request request;
    assert_true(decode(PROTOCOL_V3, OPCODE_QUERY, LITERAL("\0\0\0\1q\0\1\1\0\1\xFF\xFF\xFF\xFE"),
                       &request));
    assert_int_equal(request.parameters.values.items[0].length, WIRE_NULL);
}

/* Enough values for their array to move while the batch is decoded. */
static void append_batch(uint8_t version) {
    static const uint8_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    struct wire_value values[ARRAY_LENGTH(numbers)];
    struct batch_statement statements[ARRAY_LENGTH(numbers)];
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        values[i] = (struct wire_value){&numbers[i], 1};
        statements[i] = (struct batch_statement){
            i % 2 == 1, LITERAL("name"), {&values[i], NULL, ARRAY_LENGTH(numbers) - i}};
    }

    request_append(&out, 0,
                   &(struct request){.opcode = OPCODE_BATCH,
                                     .version = version,
                                     .parameters = {.has_timestamp = true, .timestamp = -5},
                                     .batch_type = BATCH_UNLOGGED,
                                     .statements = statements,
                                     .statement_count = ARRAY_LENGTH(statements)});
}

static void each_statement_of_a_batch_has_its_own_values(void **state) {
    (void)state;
    append_batch(PROTOCOL_V4);
    struct request request;
    assert_true(decode(PROTOCOL_V4, OPCODE_BATCH, body_of(buffer_bytes(&out)), &request));
    assert_int_equal(request.batch_type, BATCH_UNLOGGED);
    assert_int_equal(request.parameters.timestamp, -5);
    assert_int_equal(request.statement_count, 16);
    for (size_t i = 0; i < request.statement_count; i++) {
        const struct bound_values *values = &request.statements[i].values;
        assert_int_equal(request.statements[i].is_prepared, i % 2);
        assert_int_equal(values->count, 16 - i);
        assert_int_equal(values->items[0].data[0], i);
        assert_int_equal(values->items[values->count - 1].data[0], 15);
    }
}

/* From a block of its exact size, so that the sanitizer sees any step past the end. */
static bool decode_copy(enum opcode opcode, struct bytes body, size_t damage_count,
                        unsigned *seed) {
    uint8_t *copy = malloc(body.length + (body.length == 0));
    assert_non_null(copy);
    bytes_copy_to(copy, body);
    for (size_t i = 0; i < damage_count && body.length > 0; i++) {
        copy[(size_t)rand_r(seed) % body.length] = (uint8_t)(rand_r(seed) % 8 - 4);
    }

    struct request request;
    bool is_decoded = decode(PROTOCOL_V5, opcode, (struct bytes){copy, body.length}, &request);
    assert_true(is_decoded || error.code == CQL_PROTOCOL_ERROR || error.code == CQL_INVALID);
    free(copy);
    return is_decoded;
}

static void cut_requests_are_refused_and_damaged_ones_stay_in_bounds(void **state) {
    (void)state;
    append_batch(PROTOCOL_V5);
    const struct {
        enum opcode opcode;
        struct bytes body;
    } cases[] = {
        {OPCODE_EXECUTE, FULL_EXECUTE},
        {OPCODE_BATCH, body_of(buffer_bytes(&out))},
        {OPCODE_PREPARE, LITERAL("\0\0\0\1q\0\0\0\1\0\2ks")},
    };

    unsigned seed = 1;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct bytes body = cases[i].body;
        for (size_t length = 0; length <= body.length; length++) {
            assert_int_equal(
                decode_copy(cases[i].opcode, (struct bytes){body.data, length}, 0, &seed),
                length == body.length);
        }
        for (int round = 0; round < 20000; round++) {
            decode_copy(cases[i].opcode, body, 2, &seed);
        }
    }
}

/* Responses */

static void errors_carry_the_fields_of_their_code_and_version(void **state) {
    (void)state;
    cql_error_format(&error, CQL_WRITE_FAILURE, "m");
    error.consistency = CONSISTENCY_QUORUM;
    cql_error_append(&out, PROTOCOL_V3, &error);
    expect_out(LITERAL("\0\0\x11\0\0\1m\0\4\0\0\0\0\0\0\0\1\0\6SIMPLE"));
    cql_error_append(&out, PROTOCOL_V4, &error);
    expect_out(LITERAL("\0\0\x15\0\0\1m\0\4\0\0\0\0\0\0\0\1\0\0\0\1\0\6SIMPLE"));
    cql_error_append(&out, PROTOCOL_V5, &error);
    expect_out(LITERAL("\0\0\x15\0\0\1m\0\4\0\0\0\0\0\0\0\1\0\0\0\1\4\x7F\0\0\1\0\0\0\6SIMPLE"));

    cql_error_from_status(&error, STATUS_TIMEOUT);
    cql_error_append(&out, PROTOCOL_V4, &error);
    expect_out(LITERAL("\0\0\x12\0\0\1m\0\1\0\0\0\0\0\0\0\1\0"));

    cql_error_unavailable(&error, CONSISTENCY_TWO, 2, 1);
    cql_error_append(&out, PROTOCOL_V4, &error);
    expect_out(LITERAL("\0\0\x10\0\0\44Cannot achieve consistency level TWO\0\2\0\0\0\2\0\0\0\1"));

    cql_error_already_exists(&error, "k", "");
    cql_error_append(&out, PROTOCOL_V4, &error);
    expect_out(LITERAL("\0\0\x24\0\0\40Cannot add existing keyspace \"k\"\0\1k\0\0"));
}

static void a_message_cut_inside_a_character_is_still_utf8(void **state) {
    (void)state;
    wire_append_message(&out, "\xC3\xA9 \xFF \xE2\x82");
    expect_out(LITERAL("\0\7\xC3\xA9 ? ??"));
}

#define TWO_COLUMNS                                                                                \
    ((struct column_specs){LITERAL("\0\1k\0\1t\0\1a\0\x21\0\x09\0\x20\0\x0D\0\1b\0\x09"), 2, true})

static void a_page_with_every_prefix_reads_back(void **state) {
    (void)state;
    buffer_append_u8(&out, 0xEE);
    size_t start = frame_begin(&out, PROTOCOL_V5 | FRAME_RESPONSE_BIT, 3, OPCODE_RESULT);
    struct rows_result rows = result_begin_rows(&out, &TWO_COLUMNS, true, LITERAL("new"));
    wire_append_null(&out);
    wire_append_bytes(&out, LITERAL("1234"));
    result_end_rows(&out, rows, 1, LITERAL("state"));
    frame_end(&out, start);

    struct warnings warnings = {0};
    warnings_add(&warnings, "%d rows", 7);
    frame_add_warnings(&out, start, &warnings);
    buffer_free(&warnings.strings);
    frame_add_tracing_id(&out, start, (const uint8_t *)"0123456789abcdef");

    struct bytes frame = {out.data + start, out.length - start};
    struct frame_header header = frame_header_load(frame.data);
    struct response response;
    assert_int_equal(header.body_bytes, body_of(frame).length);
    assert_true(response_decode(header, body_of(frame), &response));
    expect_bytes(response.warnings, LITERAL("\0\0067 rows"));
    expect_bytes(response.paging_state, LITERAL("state"));
    expect_bytes(response.result_metadata_id, LITERAL("new"));
    assert_int_equal(response.row_count, 1);
    assert_int_equal(wire_take_bytes(&response.rest).length, WIRE_NULL);
    expect_bytes(wire_value_bytes(wire_take_bytes(&response.rest)), LITERAL("1234"));
    assert_int_equal(response.rest.remaining_bytes, 0);

    struct response_column columns[2];
    response_list_columns(&response.columns, columns);
    assert_int_equal(columns[0].type, WIRE_TYPE_MAP);
    expect_bytes(columns[1].name, LITERAL("b"));

    struct bytes cut = {body_of(frame).data, body_of(frame).length - 5};
    assert_false(response_decode(header, cut, &response));
}

static void a_prepared_result_grows_with_the_version(void **state) {
    (void)state;
    struct prepared_result prepared = {.id = LITERAL("i"),
                                       .result_metadata_id = LITERAL("m"),
                                       .markers = {LITERAL("specs"), 1, true},
                                       .key_indexes = (const uint16_t[]){0},
                                       .key_index_count = 1};
    result_append_prepared(&out, PROTOCOL_V3, &prepared);
    expect_out(LITERAL("\0\0\0\4\0\1i\0\0\0\1\0\0\0\1specs\0\0\0\4\0\0\0\0"));
    result_append_prepared(&out, PROTOCOL_V5, &prepared);
    expect_out(LITERAL("\0\0\0\4\0\1i\0\1m\0\0\0\1\0\0\0\1\0\0\0\1\0\0specs\0\0\0\4\0\0\0\0"));
}

/* Compression and segments */

static void append_frame(struct buffer *target, size_t body_bytes, unsigned alphabet_size) {
    unsigned seed = (unsigned)body_bytes;
    size_t start = frame_begin(target, PROTOCOL_V5, 0, OPCODE_QUERY);
    for (size_t i = 0; i < body_bytes; i++) {
        buffer_append_u8(target, (uint8_t)((unsigned)rand_r(&seed) % alphabet_size));
    }
    frame_end(target, start);
}

static void a_body_is_compressed_only_if_that_shortens_it(void **state) {
    (void)state;
    for (enum compression kind = COMPRESSION_LZ4; kind <= COMPRESSION_SNAPPY; kind++) {
        struct buffer frame = {0};
        append_frame(&frame, 5000, 256);
        compression_append_frame(&out, kind, buffer_bytes(&frame));
        expect_out(buffer_bytes(&frame));

        buffer_clear(&frame);
        append_frame(&frame, 5000, 2);
        compression_append_frame(&out, kind, buffer_bytes(&frame));
        assert_int_equal(frame_header_load(out.data).flags, FRAME_COMPRESSED);

        struct bytes body = body_of(buffer_bytes(&out));
        uint8_t original[5000];
        size_t length = 0;
        assert_true(compression_original_bytes(kind, body, &length));
        assert_int_equal(length, sizeof(original));
        assert_true(compression_expand(kind, body, original, length));
        expect_bytes((struct bytes){original, length}, body_of(buffer_bytes(&frame)));
        assert_false(compression_expand(kind, body, original, length - 1));
        body.length--;
        assert_false(compression_expand(kind, body, original, length));
        buffer_free(&frame);
        buffer_clear(&out);
    }
}

static uint8_t scratch[SEGMENT_MAX_PAYLOAD_BYTES];

static void short_frames_share_a_segment_and_a_long_one_has_its_own(void **state) {
    (void)state;
    enum {
        FULL = SEGMENT_MAX_PAYLOAD_BYTES
    };
    static const size_t frame_bytes[] = {100, FULL - 100, 9, FULL + 1, 20, 30};
    static const size_t payload_bytes[] = {FULL, 9, FULL, 1, 50};

    struct buffer frames = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(frame_bytes); i++) {
        append_frame(&frames, frame_bytes[i] - FRAME_HEADER_BYTES, i == 1 ? 256 : 2);
    }

    for (int is_lz4 = 0; is_lz4 <= 1; is_lz4++) {
        buffer_clear(&out);
        segment_append_frames(&out, is_lz4, buffer_bytes(&frames));
        struct byte_reader expected = byte_reader_of(buffer_bytes(&frames));
        size_t offset = 0;
        for (size_t i = 0; i < ARRAY_LENGTH(payload_bytes); i++) {
            struct segment segment;
            struct bytes source = {out.data + offset, out.length - offset};
            assert_int_equal(segment_decode(source, is_lz4, scratch, &segment), SEGMENT_WHOLE);
            expect_bytes(segment.payload, byte_reader_take(&expected, payload_bytes[i]));

            bool is_self_contained = is_lz4 ? source.data[4] & 4 : source.data[2] & 2;
            assert_int_equal(is_self_contained, i != 2 && i != 3);
            offset += segment.wire_bytes;
        }
        assert_int_equal(offset, out.length);
    }
    buffer_free(&frames);
}

static void no_cut_or_flipped_segment_passes(void **state) {
    (void)state;
    struct buffer frame = {0};
    append_frame(&frame, 400, 2);
    for (int is_lz4 = 0; is_lz4 <= 1; is_lz4++) {
        buffer_clear(&out);
        segment_append_frames(&out, is_lz4, buffer_bytes(&frame));
        for (size_t bit = 0; bit < 8 * out.length; bit++) {
            struct segment segment;
            assert_int_equal(
                segment_decode((struct bytes){out.data, bit / 8}, is_lz4, scratch, &segment),
                SEGMENT_PARTIAL);

            out.data[bit / 8] ^= 1 << bit % 8;
            assert_int_equal(segment_decode(buffer_bytes(&out), is_lz4, scratch, &segment),
                             SEGMENT_DAMAGED);
            out.data[bit / 8] ^= 1 << bit % 8;
        }
    }
    buffer_free(&frame);
}

#define TEST(name) cmocka_unit_test_teardown(name, free_all)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_parameter_of_v5_is_decoded_in_place_and_encoded_back),
        TEST(v3_has_no_unset_value),
        TEST(each_statement_of_a_batch_has_its_own_values),
        TEST(cut_requests_are_refused_and_damaged_ones_stay_in_bounds),
        TEST(errors_carry_the_fields_of_their_code_and_version),
        TEST(a_message_cut_inside_a_character_is_still_utf8),
        TEST(a_page_with_every_prefix_reads_back),
        TEST(a_prepared_result_grows_with_the_version),
        TEST(a_body_is_compressed_only_if_that_shortens_it),
        TEST(short_frames_share_a_segment_and_a_long_one_has_its_own),
        TEST(no_cut_or_flipped_segment_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
