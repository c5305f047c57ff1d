#include "types/text_folding.h"

#include <assert.h>
#include <ctype.h>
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

/* Takes `data`, which is NULL if there was no memory for it. */
static void replace(struct buffer *text, uint8_t *data, size_t length) {
    buffer_free(text);
    length = data == NULL ? 0 : length;
    *text = (struct buffer){.length = length, .capacity = length, .failed = data == NULL};
    text->data = data;
}

struct buffer text_fold(struct bytes source, unsigned folding) {
    assert(folding != 0);
    struct buffer text = {0};
    size_t length = 0;
    if (source.length > 0 && (folding & FOLD_CASE)) {
        uint8_t *lower = u8_tolower(source.data, source.length, NULL, NULL, NULL, &length);
        replace(&text, lower, length);
        source = buffer_bytes(&text);
    }
    if (source.length > 0 && (folding & FOLD_COMPOSITION)) {
        uint8_t *composed = u8_normalize(UNINORM_NFC, source.data, source.length, NULL, &length);
        replace(&text, composed, length);
        source = buffer_bytes(&text);
    }
    if (source.length > 0 && (folding & FOLD_TO_ASCII)) {
        struct buffer plain = {0};
        append_as_ascii(&plain, source);
        buffer_free(&text);
        return plain;
    }
    return text;
}

static bool equal_in_lower_case(struct bytes text, struct bytes lower) {
    bool are_equal = text.length == lower.length;
    for (size_t index = 0; are_equal && index < text.length; index++) {
        are_equal = tolower(text.data[index]) == lower.data[index];
    }
    return are_equal;
}

bool text_folds_to(struct bytes text, unsigned folding, struct bytes folded, bool *is_equal_out) {
    if (is_ascii(text)) {
        *is_equal_out =
            folding & FOLD_CASE ? equal_in_lower_case(text, folded) : bytes_equal(text, folded);
        return true;
    }

    struct buffer own = text_fold(text, folding);
    bool succeeded = !own.failed;
    *is_equal_out = succeeded && bytes_equal(buffer_bytes(&own), folded);
    buffer_free(&own);
    return succeeded;
}
