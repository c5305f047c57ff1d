#include "types/text_folding.h"

#include "base/buffer.h"

#include <ctype.h>
#include <stdlib.h>
#include <unicase.h>
#include <unictype.h>
#include <uninorm.h>
#include <unistr.h>

/* The usual characters that Unicode does not take apart into ASCII and accents. */
static const struct {
    const char *characters;
    const char *ascii;
} spellings[] = {
    {"ÆǢǼ", "AE"},    {"æǣǽ", "ae"},    {"Œ", "OE"},    {"œ", "oe"}, {"ẞ", "SS"}, {"ß", "ss"},
    {"Þ", "TH"},      {"þ", "th"},      {"ØǾ", "O"},    {"øǿ", "o"}, {"ĐÐ", "D"}, {"đð", "d"},
    {"ŁĿ", "L"},      {"łŀ", "l"},      {"Ħ", "H"},     {"ħ", "h"},  {"Ŧ", "T"},  {"ŧ", "t"},
    {"Ŋ", "N"},       {"ŋ", "n"},       {"Ə", "A"},     {"ə", "a"},  {"ı", "i"},  {"ƒ", "f"},
    {"«»“”„″", "\""}, {"‘’‚‛′‹›", "'"}, {"‐‑‒–—", "-"},
};

static bool is_ascii(struct bytes text) {
    uint8_t bits = 0;
    for (size_t index = 0; index < text.length; index++) {
        bits |= text.data[index];
    }
    return bits < 0x80;
}

static bool append_spelling(struct buffer *text, ucs4_t character) {
    for (size_t index = 0; index < ARRAY_LENGTH(spellings); index++) {
        if (u8_strchr((const uint8_t *)spellings[index].characters, character) != NULL) {
            buffer_append_bytes(text, bytes_of_text(spellings[index].ascii));
            return true;
        }
    }
    return false;
}

/* False if anything but ASCII and accents is left, and then the text means nothing. */
static bool append_without_accents(struct buffer *text, ucs4_t character) {
    if (character < 0x80) {
        buffer_append_u8(text, (uint8_t)character);
        return true;
    }

    int tag;
    ucs4_t parts[UC_DECOMPOSITION_MAX_LENGTH];
    int count = uc_decomposition(character, &tag, parts);
    bool is_plain = count > 0 && parts[0] != ' ';
    for (int index = 0; is_plain && index < count; index++) {
        is_plain = (index > 0 && uc_combining_class(parts[index]) != 0) ||
                   append_without_accents(text, parts[index]);
    }
    return is_plain;
}

static void append_as_ascii(struct buffer *folded, struct bytes text) {
    for (size_t offset = 0, length = 0; offset < text.length; offset += length) {
        ucs4_t character;
        length = (size_t)u8_mbtouc(&character, text.data + offset, text.length - offset);

        size_t start = folded->length;
        if ((character < 0x80 || !append_spelling(folded, character)) &&
            !append_without_accents(folded, character)) {
            folded->length = start;
            buffer_append(folded, text.data + offset, length);
        }
    }
}

static void replace(struct buffer *text, uint8_t *data, size_t length) {
    if (data == NULL) {
        abort();
    }
    buffer_free(text);
    *text = (struct buffer){.length = length, .capacity = length};
    text->data = data;
}

static struct buffer fold(struct bytes source, unsigned folding) {
    struct buffer text = {0};
    size_t length = 0;
    if (folding & FOLD_CASE) {
        uint8_t *lower = u8_tolower(source.data, source.length, NULL, NULL, NULL, &length);
        replace(&text, lower, length);
        source = buffer_bytes(&text);
    }
    if (folding & FOLD_COMPOSITION) {
        uint8_t *composed = u8_normalize(UNINORM_NFC, source.data, source.length, NULL, &length);
        replace(&text, composed, length);
        source = buffer_bytes(&text);
    }
    if (folding & FOLD_TO_ASCII) {
        struct buffer plain = {0};
        append_as_ascii(&plain, source);
        replace(&text, plain.failed ? NULL : plain.data, plain.length);
    }
    return text;
}

static bool equal_in_any_case(struct bytes left, struct bytes right) {
    bool are_equal = left.length == right.length;
    for (size_t index = 0; are_equal && index < left.length; index++) {
        are_equal = tolower(left.data[index]) == tolower(right.data[index]);
    }
    return are_equal;
}

bool text_folded_equal(struct bytes left, struct bytes right, unsigned folding) {
    if (folding == 0 || left.length == 0 || right.length == 0 ||
        (is_ascii(left) && is_ascii(right))) {
        return folding & FOLD_CASE ? equal_in_any_case(left, right) : bytes_equal(left, right);
    }

    struct buffer first = fold(left, folding);
    struct buffer second = fold(right, folding);
    bool are_equal = bytes_equal(buffer_bytes(&first), buffer_bytes(&second));
    buffer_free(&first);
    buffer_free(&second);
    return are_equal;
}
