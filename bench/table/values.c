#include "bench/table/values.h"

#include "bench/text.h"
#include "types/value_number.h"
#include "types/value_time.h"

#include <sys/param.h>

enum {
    USUAL_BLOB_BYTES = 32,
    USUAL_ELEMENTS = 3,
    USUAL_LABELS = 8,
    LABEL_NAME_BYTES = 12,
    LABEL_DIGITS = 5,
    VOCABULARY_WORDS = 4096,
    SMALL_FILLER_BYTES = 1 << 20,
    /* For large values: far more than a compressor looks back over. */
    LARGE_FILLER_BYTES = 32 << 20,
};

static size_t put_word(uint8_t *target, uint64_t number) {
    uint64_t bits = value_hash(0, number);
    size_t length = 3 + bits % 6;
    for (size_t i = 0; i < length; i++) {
        bits >>= 6;
        target[i] = (uint8_t)(i % 2 == 0 ? "bcdfghklmnprstvw"[bits % 16] : "aeio"[bits % 4]);
    }
    target[length] = ' ';
    return length + 1;
}

bool value_style_fill(struct value_style *style, const struct type *type, struct arena *arena) {
    bool has_blob = type_contains(type, TYPE_BLOB);
    if (!has_blob && (style->size == 0 || !type_has_meaningful_empty(type))) {
        return true;
    }

    size_t length = style->size + (style->size >= 1024 ? LARGE_FILLER_BYTES : SMALL_FILLER_BYTES);
    uint8_t *filler = arena_allocate(arena, length + 2 * sizeof(uint64_t));
    struct random random = {style->salt};
    for (size_t done = 0; filler != NULL && done < length;) {
        if (has_blob) {
            store_u64(filler + done, random_next(&random));
            done += sizeof(uint64_t);
        } else {
            done += put_word(filler + done, random_below(&random, VOCABULARY_WORDS));
        }
    }
    style->filler = (struct bytes){filler, length};
    return filler != NULL;
}

static void append_filler(struct buffer *out, const struct value_style *style, size_t length,
                          uint64_t hash) {
    buffer_append(out, style->filler.data + hash % (style->filler.length - length), length);
}

static size_t blob_bytes(const struct value_style *style) {
    return style->size > 0 ? style->size : USUAL_BLOB_BYTES;
}

/* The parts of a value have no size of their own. */
static struct value_style style_of_part(const struct value_style *style, size_t index) {
    struct value_style part = *style;
    part.size = 0;
    part.salt += index + 1;
    return part;
}

uint64_t value_capacity(const struct value_style *style, const struct type *type) {
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return 2;
    case TYPE_TINYINT:
    case TYPE_SMALLINT:
    case TYPE_INT:
        return UINT64_C(1) << 8 * type_fixed_bytes(type);
    case TYPE_BLOB:
        return blob_bytes(style) < 5 ? UINT64_C(1) << 8 * blob_bytes(style) : 0;
    case TYPE_FLOAT:
        return 1 << 24;
    case TYPE_TIME:
        return (uint64_t)MAX(MILLISECONDS_PER_DAY / style->step_milliseconds, 1);
    default: {
        struct value_style part = style_of_part(style, 0);
        return type_is_scalar(type) ? 0 : value_capacity(&part, type->parameters[0]);
    }
    }
}

/* As in station-00042, or with a size 42 and then words. */
static void append_label(struct buffer *out, const struct value_style *style, uint64_t number) {
    uint8_t label[LABEL_NAME_BYTES + 24];
    uint8_t *end = label;
    for (const char *letter = style->name;
         style->size == 0 && *letter >= 'a' && *letter <= 'z' && end < label + LABEL_NAME_BYTES;
         letter++) {
        *end++ = (uint8_t)*letter;
    }
    end = text_put(end, end > label ? "-" : "");

    const uint32_t billion = 1000000000;
    end = number < billion ? end : text_put_number(end, (uint32_t)(number / billion), 1);
    end = text_put_number(end, (uint32_t)(number % billion),
                          number >= billion  ? 9
                          : style->size == 0 ? LABEL_DIGITS
                                             : 1);

    size_t length = (size_t)(end - label);
    buffer_append(out, label, length);
    if (style->size > length) {
        append_filler(out, style, style->size - length, value_hash(style->salt, number));
    }
}

static void append_exact(struct buffer *out, enum type_kind kind, int64_t number, int32_t scale) {
    mpz_t exact;
    mpz_init_set_si(exact, number);
    if (kind == TYPE_DECIMAL) {
        decimal_append(out, exact, scale);
    } else {
        varint_append(out, exact);
    }
    mpz_clear(exact);
}

static void append_uuid(struct buffer *out, enum type_kind kind, int64_t milliseconds,
                        uint64_t hash) {
    uint8_t uuid[UUID_BYTES];
    uint64_t ticks =
        (uint64_t)milliseconds * 1000 * TIMEUUID_TICKS_PER_MICROSECOND + TIMEUUID_EPOCH_TICKS;
    timeuuid_store(uuid, kind == TYPE_TIMEUUID ? ticks : value_hash(hash, 1), hash);
    uuid_set_version(uuid, kind == TYPE_TIMEUUID ? 1 : 4);
    buffer_append(out, uuid, sizeof(uuid));
}

static void append_time(struct buffer *out, enum type_kind kind, int64_t milliseconds,
                        uint64_t hash) {
    if (kind == TYPE_TIMESTAMP) {
        buffer_append_u64(out, (uint64_t)milliseconds);
    } else if (kind == TYPE_DATE) {
        buffer_append_u32(out, (uint32_t)(milliseconds / MILLISECONDS_PER_DAY + DATE_EPOCH_DAY));
    } else if (kind == TYPE_TIME) {
        buffer_append_u64(
            out, (uint64_t)(milliseconds % MILLISECONDS_PER_DAY * NANOSECONDS_PER_MILLISECOND));
    } else {
        append_uuid(out, kind, milliseconds, hash);
    }
}

/* Its parts are those of `number`, or readings if `place` is given. Keys are in order. */
static void append_composite(struct buffer *out, const struct value_style *style,
                             const struct type *type, uint64_t number,
                             const struct value_place *place) {
    size_t count = type->kind == TYPE_VECTOR ? type->dimension : type->parameter_count;
    if (type_is_collection(type)) {
        size_t elements = style->size > 0 ? style->size : USUAL_ELEMENTS;
        buffer_append_u32(out, (uint32_t)elements);
        count *= elements;
    }

    struct buffer part = {0};
    for (size_t i = 0; i < count; i++) {
        bool is_key = type->kind == TYPE_SET || (type->kind == TYPE_MAP && i % 2 == 0);
        struct value_style part_style = style_of_part(style, is_key ? 0 : i);
        size_t element = i / type->parameter_count;
        buffer_clear(&part);
        if (place == NULL || is_key) {
            value_append_nth(&part, &part_style, type_of_element(type, i), number + element);
        } else {
            value_append_reading(&part, &part_style, type_of_element(type, i), *place);
        }
        value_append_part(out, type, (struct element){buffer_bytes(&part), false});
        out->failed |= part.failed;
    }
    buffer_free(&part);
}

/* As a server stores it, so that it reads back the same. */
static void append_normalized(struct buffer *out, const struct value_style *style,
                              const struct type *type, uint64_t number,
                              const struct value_place *place) {
    size_t start = out->length;
    append_composite(out, style, type, number, place);
    if (out->failed || (type->kind != TYPE_SET && type->kind != TYPE_MAP)) {
        return;
    }

    struct arena arena = {0};
    struct error error;
    struct bytes value = {out->data + start, out->length - start};
    if (value_normalize(type, &value, &arena, &error) == STATUS_OK) {
        out->length = start;
        buffer_append_bytes(out, value);
    } else {
        out->failed = true;
    }
    arena_free(&arena);
}

void value_append_nth(struct buffer *out, const struct value_style *style, const struct type *type,
                      uint64_t number) {
    uint64_t hash = value_hash(style->salt, number);
    int64_t step = type->kind == TYPE_DATE ? MILLISECONDS_PER_DAY : style->step_milliseconds;
    switch (type->kind) {
    case TYPE_ASCII:
    case TYPE_TEXT:
        append_label(out, style, number);
        break;
    case TYPE_BLOB: {
        size_t head_bytes = MIN(blob_bytes(style), sizeof(number));
        value_append_integer(out, (int64_t)number, head_bytes);
        append_filler(out, style, blob_bytes(style) - head_bytes, hash);
        break;
    }
    case TYPE_BOOLEAN:
        buffer_append_u8(out, number % 2);
        break;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        value_append_real(out, (double)number, type_fixed_bytes(type));
        break;
    case TYPE_VARINT:
    case TYPE_DECIMAL:
        append_exact(out, type->kind, (int64_t)number, 0);
        break;
    case TYPE_INET:
        buffer_append_u32(out, (uint32_t)(number + (10 << 24) + 1));
        break;
    case TYPE_DURATION:
        duration_append(
            out, (struct duration){.nanoseconds = (int64_t)(number % INT32_MAX) * 1000000000});
        break;
    case TYPE_UUID:
    case TYPE_TIMEUUID:
    case TYPE_TIMESTAMP:
    case TYPE_DATE:
    case TYPE_TIME:
        append_time(
            out, type->kind,
            (int64_t)(((uint64_t)style->first_milliseconds + number * (uint64_t)step) & INT64_MAX),
            hash);
        break;
    default:
        if (type_is_scalar(type)) {
            value_append_integer(out, (int64_t)number, type_fixed_bytes(type));
        } else {
            append_normalized(out, style, type, number, NULL);
        }
    }
}

/* From 0 to 1, on a line between random heights that lie 2^`shift` steps apart. */
static double wave(uint64_t series, uint64_t step, unsigned shift) {
    double from = (double)(value_hash(series + shift, step >> shift) >> 32) * 0x1p-32;
    double to = (double)(value_hash(series + shift, (step >> shift) + 1) >> 32) * 0x1p-32;
    return from + (to - from) * (double)(step & ((1U << shift) - 1)) / (1U << shift);
}

/* In hundredths, from 0 to 100. */
static int64_t walk(uint64_t series, uint64_t step) {
    return (int64_t)(9500 * wave(series, step, 11) + 400 * wave(series, step, 5)) +
           (int64_t)(value_hash(series, step) % 8);
}

void value_append_reading(struct buffer *out, const struct value_style *style,
                          const struct type *type, struct value_place place) {
    uint64_t series = value_hash(style->salt, place.series);
    uint64_t hash = value_hash(series, place.step);
    switch (type->kind) {
    case TYPE_ASCII:
    case TYPE_TEXT:
    case TYPE_BLOB:
        if (type->kind == TYPE_BLOB || style->size > 0) {
            append_filler(out, style, blob_bytes(style), hash);
        } else {
            append_label(out, style, hash % USUAL_LABELS);
        }
        break;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        value_append_real(out, (double)walk(series, place.step) / 100, type_fixed_bytes(type));
        break;
    case TYPE_DECIMAL:
        append_exact(out, type->kind, walk(series, place.step), 2);
        break;
    case TYPE_BOOLEAN:
    case TYPE_TINYINT:
    case TYPE_DURATION:
        value_append_nth(out, style, type,
                         (uint64_t)walk(series, place.step) /
                             (type->kind == TYPE_BOOLEAN ? 1000 : 100));
        break;
    case TYPE_COUNTER:
        buffer_append_u64(out, 1);
        break;
    case TYPE_INET:
        value_append_nth(out, style, type, place.series);
        break;
    case TYPE_UUID:
    case TYPE_TIMEUUID:
    case TYPE_TIMESTAMP:
    case TYPE_DATE:
    case TYPE_TIME:
        append_time(out, type->kind, place.milliseconds, hash);
        break;
    default:
        if (type_is_scalar(type)) {
            value_append_nth(out, style, type, (uint64_t)walk(series, place.step));
        } else {
            append_normalized(out, style, type, 0, &place);
        }
    }
}
