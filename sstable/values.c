#include "sstable/values.h"

#include <sys/param.h>

enum {
    /* The processor sees for itself what follows. */
    PREFETCHED_TEXT_BYTES = 2048
};

const double powers_of_ten[DECIMALS_MAX_EXPONENT + 1] = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

static void parse_text(struct series_parser *parser, size_t count, struct values *values) {
    struct buffer room = {0};
    const uint64_t *lengths = integers_parse_whole(parser, count, &room);
    uint32_t *offsets = series_allocate(parser, count + 1, sizeof(*offsets));
    if (offsets != NULL) {
        values->text = parser->text.next;
        values->text_count = (uint32_t)count;
        values->text_offsets = offsets;
        offsets[0] = 0;
        for (size_t index = 0; index < count; index++) {
            offsets[index + 1] =
                offsets[index] + (uint32_t)byte_reader_take(&parser->text, lengths[index]).length;
        }
    }
    buffer_free(&room);
}

static size_t count_words(const struct values *values) {
    if (values->mode == VALUES_WORDS) {
        return howmany(values->length, sizeof(uint64_t));
    }
    return values->mode == VALUES_DECIMALS ? 2 : 1;
}

static struct number_form form_of(const struct values *values) {
    return (struct number_form){values->mode == VALUES_DECIMALS ? HINT_REAL : HINT_INTEGER,
                                values->length};
}

void values_parse(struct series_parser *parser, size_t count, struct values *values) {
    *values = (struct values){0};
    if (count == 0) {
        return;
    }

    uint8_t mode = byte_reader_take_u8(&parser->numbers);
    series_require(parser, mode <= VALUES_DECIMALS);
    values->mode = series_has_failed(parser) ? VALUES_PLAIN : mode;
    if (values->mode == VALUES_PLAIN) {
        parse_text(parser, count, values);
        return;
    }

    uint8_t size = byte_reader_take_u8(&parser->numbers);
    series_require(parser, size > 0);
    if (mode == VALUES_DICTIONARY) {
        parse_text(parser, size, values);
    } else {
        values->length = size;
        values->exponent = mode == VALUES_DECIMALS ? byte_reader_take_u8(&parser->numbers) : 0;
        series_require(parser, mode == VALUES_WORDS ? size <= WORDS_MAX_BYTES
                                                    : number_form_is_sound(form_of(values)));
        series_require(parser, values->exponent <= DECIMALS_MAX_EXPONENT);
    }
    for (size_t word = 0; !series_has_failed(parser) && word < count_words(values); word++) {
        values->words[word] = integers_parse(parser, count);
    }
}

/* A wrong entry behind a good checksum must still be safe to read. */
static struct bytes text_at(const struct values *values, uint64_t index) {
    const uint32_t *offset = &values->text_offsets[MIN(index, values->text_count - 1U)];
    return (struct bytes){values->text + offset[0], offset[1] - offset[0]};
}

/* A short word is stored whole, and spills only into bytes that are written after it. */
static void store_word(uint8_t *target, uint64_t word, size_t width_bytes) {
    store_u64(target, word << 8 * (sizeof(uint64_t) - width_bytes));
}

struct bytes values_get(const struct values *values, const struct unpacked *unpacked, size_t index,
                        uint8_t **room) {
    if (values->mode == VALUES_PLAIN) {
        return text_at(values, index);
    }

    uint64_t word = integers_get(&values->words[0], unpacked, index);
    if (values->mode == VALUES_DICTIONARY) {
        return text_at(values, word);
    }
    if (values->mode == VALUES_DECIMALS) {
        word = decimal_bits(values->length, (int64_t)word, values->exponent) +
               integers_get(&values->words[1], unpacked, index);
    }

    uint8_t *target = *room;
    size_t start = word_width(values->length, 0);
    store_word(target, word, start);
    for (size_t later = 1; start < values->length; start += sizeof(uint64_t), later++) {
        store_u64(target + start, integers_get(&values->words[later], unpacked, index));
    }
    *room += values->length;
    return (struct bytes){target, values->length};
}

static bool has_corrections(const struct integers *corrections, size_t index) {
    if (corrections->groups == NULL) {
        return corrections->constant != 0;
    }

    const struct packed_group *group = &corrections->groups[index / GROUP_COUNT];
    return corrections->entries != NULL || group->width > 0 || group->has_exceptions ||
           group->line.base != 0 || group->line.step != 0;
}

static void read_decimals(const struct values *values, const struct unpacked *unpacked,
                          struct stretch wanted, union number *numbers) {
    struct number_form form = form_of(values);
    vector->scale(numbers, wanted.count, powers_of_ten[values->exponent]);
    for (size_t index = 0; form.width_bytes == sizeof(float) && index < wanted.count; index++) {
        numbers[index].real = (float)numbers[index].real;
    }

    const struct integers *corrections = &values->words[1];
    for (size_t index = 0; index < wanted.count;) {
        size_t end =
            MIN(roundup(wanted.first + index + 1, GROUP_COUNT) - wanted.first, wanted.count);
        for (size_t next = index; has_corrections(corrections, wanted.first + index) && next < end;
             next++) {
            uint64_t correction = integers_get(corrections, unpacked, wanted.first + next);
            numbers[next] =
                number_from_bits(form, number_to_bits(form, numbers[next]) + correction);
        }
        index = end;
    }
}

bool values_read_numbers(const struct values *values, const struct unpacked *unpacked,
                         struct number_form form, struct stretch wanted,
                         union number *numbers_out) {
    bool has_form = values->mode == VALUES_WORDS
                        ? form.width_bytes == values->length
                        : values->mode > VALUES_WORDS && number_form_equal(form, form_of(values));
    if (!has_form) {
        return false;
    }

    integers_read(&values->words[0], unpacked, wanted.first, wanted.count, numbers_out);
    if (values->mode == VALUES_DECIMALS) {
        read_decimals(values, unpacked, wanted, numbers_out);
    } else if (values->mode == VALUES_WORDS && form.width_bytes < sizeof(uint64_t)) {
        for (size_t index = 0; index < wanted.count; index++) {
            numbers_out[index] = number_from_bits(form, numbers_out[index].bits);
        }
    }
    return true;
}

/* At most GROUP_COUNT reals, end to end. */
static void store_reals(const struct values *values, const struct unpacked *unpacked,
                        struct stretch wanted, uint8_t *room) {
    union number reals[GROUP_COUNT + 2 * VECTOR_LANES];
    struct number_form form = form_of(values);
    integers_read(&values->words[0], unpacked, wanted.first, wanted.count, reals);
    read_decimals(values, unpacked, wanted, reals);
    for (size_t index = 0; index < wanted.count; index++) {
        uint8_t *target = room + index * form.width_bytes;
        if (isnan(reals[index].real)) {
            values_get(values, unpacked, wanted.first + index, &target);
        } else {
            store_word(target, number_to_bits(form, reals[index]), form.width_bytes);
        }
    }
}

/* The same for any other values that are made from numbers. */
static void store_words(const struct values *values, const struct unpacked *unpacked,
                        struct stretch wanted, uint8_t *room) {
    union number words[GROUP_COUNT + 2 * VECTOR_LANES];
    size_t length = values->length;
    for (size_t start = 0, word = 0; start < length; start += word_width(length, start), word++) {
        size_t width_bytes = word_width(length, start);
        integers_read(&values->words[word], unpacked, wanted.first, wanted.count, words);
        for (size_t index = 0; index < wanted.count; index++) {
            store_word(room + index * length + start, words[index].bits, width_bytes);
        }
    }
}

static void read_some(const struct values *values, const struct unpacked *unpacked,
                      struct stretch wanted, uint8_t *room, struct bytes *values_out) {
    if (values->mode == VALUES_PLAIN) {
        const uint32_t *offsets = values->text_offsets + wanted.first;
        assert(wanted.first + wanted.count <= values->text_count);
        size_t text_bytes = offsets[wanted.count] - offsets[0];
        bytes_prefetch(
            (struct bytes){values->text + offsets[0], MIN(text_bytes, PREFETCHED_TEXT_BYTES)});
        for (size_t index = 0; index < wanted.count; index++) {
            values_out[index] =
                (struct bytes){values->text + offsets[index], offsets[index + 1] - offsets[index]};
        }
    } else if (wanted.count < VECTOR_LANES) {
        for (size_t index = 0; index < wanted.count; index++) {
            values_out[index] = values_get(values, unpacked, wanted.first + index, &room);
        }
    } else if (values->mode == VALUES_DICTIONARY) {
        union number entries[GROUP_COUNT + 2 * VECTOR_LANES];
        integers_read(&values->words[0], unpacked, wanted.first, wanted.count, entries);
        for (size_t index = 0; index < wanted.count; index++) {
            values_out[index] = text_at(values, entries[index].bits);
        }
    } else {
        size_t length = values->length;
        (values->mode == VALUES_DECIMALS ? store_reals : store_words)(values, unpacked, wanted,
                                                                      room);
        for (size_t index = 0; index < wanted.count; index++) {
            values_out[index] = (struct bytes){room + index * length, length};
        }
    }
}

bool values_read(const struct values *values, const struct unpacked *unpacked,
                 struct stretch wanted, struct arena *arena, struct bytes *values_out) {
    uint8_t *room = arena_allocate(arena, wanted.count * values->length + sizeof(uint64_t));
    for (size_t done = 0; room != NULL && done < wanted.count; done += GROUP_COUNT) {
        struct stretch some = {wanted.first + done, MIN(wanted.count - done, (size_t)GROUP_COUNT)};
        read_some(values, unpacked, some, room + done * values->length, values_out + done);
    }
    return room != NULL;
}
