#include "types/lexer.h"

#include <ctype.h>
#include <sys/param.h>

/*
 * Each match_ function gives the length of the longest token of its kind at the front of the text,
 * or 0. As in Cassandra's grammar the longest match wins, which is how `1h` is a duration, `1e3` a
 * float and `abcdef01-...` a uuid.
 */

static int lower_at(struct bytes text, size_t offset) {
    return offset < text.length ? tolower(text.data[offset]) : -1;
}

/* The length of `prefix` if it stands at `offset` in any letter case, or 0. */
static size_t match_text(struct bytes text, size_t offset, const char *prefix) {
    size_t length = 0;
    for (; prefix[length] != 0; length++) {
        if (lower_at(text, offset + length) != (uint8_t)prefix[length]) {
            return 0;
        }
    }
    return length;
}

static size_t match_digits(struct bytes text, size_t offset) {
    size_t end = offset;
    while (isdigit(lower_at(text, end))) {
        end++;
    }
    return end - offset;
}

/* In a pattern `9` is any digit and `x` any hex digit. */
static size_t match_pattern(struct bytes text, size_t offset, const char *pattern) {
    size_t length = 0;
    for (; pattern[length] != 0; length++) {
        int character = lower_at(text, offset + length);
        bool matches = pattern[length] == '9'   ? isdigit(character)
                       : pattern[length] == 'x' ? isxdigit(character)
                                                : character == pattern[length];
        if (!matches) {
            return 0;
        }
    }
    return length;
}

static size_t match_word(struct bytes text) {
    if (!isalpha(lower_at(text, 0))) {
        return 0;
    }

    size_t end = 1;
    while (isalnum(lower_at(text, end)) || lower_at(text, end) == '_') {
        end++;
    }
    return end;
}

static size_t match_integer(struct bytes text) {
    size_t sign = match_text(text, 0, "-");
    size_t digits = match_digits(text, sign);
    return digits == 0 ? 0 : sign + digits;
}

static size_t match_float(struct bytes text) {
    size_t end = match_integer(text);
    if (end == 0) {
        size_t sign = match_text(text, 0, "-");
        size_t word = match_text(text, sign, "nan") + match_text(text, sign, "infinity");
        return word == 0 ? 0 : sign + word;
    }

    /* In `[1..2]` the dots are a range, but in `[1...2]` the first belongs to the number. */
    if (match_text(text, end, ".") &&
        (!match_text(text, end, "..") || match_text(text, end, "..."))) {
        end += 1 + match_digits(text, end + 1);
    }
    if (match_text(text, end, "e")) {
        size_t sign = match_text(text, end + 1, "+") + match_text(text, end + 1, "-");
        size_t digits = match_digits(text, end + 1 + sign);
        end += digits == 0 ? 0 : 1 + sign + digits;
    }
    return end;
}

static size_t match_boolean(struct bytes text) {
    return match_text(text, 0, "true") + match_text(text, 0, "false");
}

static size_t match_hex(struct bytes text) {
    size_t end = match_text(text, 0, "0x");
    while (end > 0 && isxdigit(lower_at(text, end))) {
        end++;
    }
    return end;
}

static size_t match_uuid(struct bytes text) {
    return match_pattern(text, 0, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx");
}

/* Digits and then a unit. */
static size_t match_quantity(struct bytes text, size_t offset, const char *unit) {
    size_t digits = match_digits(text, offset);
    size_t length = digits == 0 ? 0 : match_text(text, offset + digits, unit);
    return length == 0 ? 0 : digits + length;
}

/* Each unit at most once, in order. */
static size_t match_quantities(struct bytes text, size_t offset, const char *units) {
    size_t end = offset;
    for (; *units != 0; units++) {
        end += match_quantity(text, end, (const char[]){*units, 0});
    }
    return end - offset;
}

static size_t match_iso_duration(struct bytes text, size_t offset) {
    /* Only a capital starts one, which leaves `p1d` a name. */
    if (offset >= text.length || text.data[offset] != 'P') {
        return 0;
    }

    size_t end = offset + 1;
    end += match_quantities(text, end, "ymd");
    if (match_text(text, end, "t")) {
        size_t time = match_quantities(text, end + 1, "hms");
        end += time == 0 ? 0 : 1 + time;
    }

    size_t length = MAX(end - offset - 1, match_quantity(text, offset + 1, "w"));
    length = MAX(length, match_pattern(text, offset + 1, "9999-99-99t99:99:99"));
    return length == 0 ? 0 : 1 + length;
}

static size_t match_duration(struct bytes text) {
    static const char *const units[] = {"mo", "ms", "us", "\xC2\xB5s", "ns", "y",
                                        "w",  "d",  "h",  "m",         "s"};
    size_t sign = match_text(text, 0, "-");
    size_t end = sign + match_iso_duration(text, sign);
    if (end > sign) {
        return end;
    }

    for (size_t index = 0; index < ARRAY_LENGTH(units) && match_digits(text, end) > 0;) {
        size_t length = match_quantity(text, end, units[index]);
        end += length;
        index = length > 0 ? 0 : index + 1;
    }
    return end > sign ? end : 0;
}

static size_t match_symbol(struct bytes text) {
    static const char *const pairs[] = {"..", "+=", "-=", "!=", "<=", ">="};
    for (size_t index = 0; index < ARRAY_LENGTH(pairs); index++) {
        if (match_text(text, 0, pairs[index])) {
            return 2;
        }
    }
    return text.data[0] != 0 && strchr("()[]{},;:.?*/%+-=<>", text.data[0]) != NULL;
}

/* The offset just past the first `closer` at or after `offset`, or 0. */
static size_t find_end(struct bytes text, size_t offset, const char *closer) {
    const uint8_t *found = memmem(text.data + offset, text.length - offset, closer, strlen(closer));
    return found == NULL ? 0 : (size_t)(found - text.data) + strlen(closer);
}

/* Inside, the quote stands for itself when doubled. */
static size_t match_quoted(struct bytes text, const char *quote) {
    size_t end = 0;
    while (match_text(text, end, quote)) {
        end = find_end(text, end + 1, quote);
        if (end == 0) {
            break;
        }
    }
    return end;
}

static size_t match_quoted_name(struct bytes text) {
    return match_quoted(text, "\"");
}

static size_t match_string(struct bytes text) {
    return match_text(text, 0, "$$") ? find_end(text, 2, "$$") : match_quoted(text, "'");
}

static bool starts_line_comment(struct bytes text) {
    return match_text(text, 0, "--") || match_text(text, 0, "//");
}

static size_t match_blank(struct bytes text) {
    if (starts_line_comment(text)) {
        size_t end = 2;
        while (end < text.length && text.data[end] != '\n' && text.data[end] != '\r') {
            end++;
        }
        return end;
    }
    if (match_text(text, 0, "/*")) {
        return find_end(text, 2, "*/");
    }

    int first = lower_at(text, 0);
    return first == ' ' || first == '\t' || first == '\n' || first == '\r';
}

static void skip(struct bytes *text, size_t length) {
    text->data += length;
    text->length -= length;
}

static struct token match_longest(struct bytes text) {
    /* The first wins a tie. */
    static const struct {
        enum token_kind kind;
        size_t (*match)(struct bytes text);
    } kinds[] = {
        {TOKEN_INTEGER, match_integer}, {TOKEN_FLOAT, match_float},
        {TOKEN_BOOLEAN, match_boolean}, {TOKEN_DURATION, match_duration},
        {TOKEN_WORD, match_word},       {TOKEN_HEX, match_hex},
        {TOKEN_UUID, match_uuid},
    };

    struct token token = {TOKEN_SYMBOL, {text.data, 0}};
    if (isalnum(text.data[0]) || text.data[0] == '-') {
        for (size_t index = 0; index < ARRAY_LENGTH(kinds); index++) {
            size_t length = kinds[index].match(text);
            if (length > token.text.length) {
                token = (struct token){kinds[index].kind, {text.data, length}};
            }
        }
    } else if (text.data[0] == '"') {
        token = (struct token){TOKEN_QUOTED_NAME, {text.data, match_quoted_name(text)}};
    } else {
        token = (struct token){TOKEN_STRING, {text.data, match_string(text)}};
    }

    if (token.text.length == 0 && !match_text(text, 0, "/*")) {
        token = (struct token){TOKEN_SYMBOL, {text.data, match_symbol(text)}};
    }
    return token.text.length > 0 ? token : (struct token){TOKEN_INVALID, text};
}

struct token lexer_next(struct bytes *rest) {
    for (size_t blank = match_blank(*rest); blank > 0; blank = match_blank(*rest)) {
        struct bytes skipped = *rest;
        skip(rest, blank);
        if (rest->length == 0 && starts_line_comment(skipped)) {
            return (struct token){TOKEN_END, skipped};
        }
    }
    if (rest->length == 0) {
        return (struct token){TOKEN_END, *rest};
    }

    struct token token = match_longest(*rest);
    skip(rest, token.text.length);
    return token;
}

bool token_is(struct token token, const char *text) {
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) &&
           match_text(token.text, 0, text) == token.text.length;
}

bool token_is_loose_duration(struct token token) {
    if (token.kind != TOKEN_DURATION || memchr(token.text.data, 'P', token.text.length) == NULL) {
        return false;
    }

    bool has_small_letter = false;
    for (size_t index = 0; index < token.text.length; index++) {
        has_small_letter |= islower(token.text.data[index]) != 0;
    }
    return has_small_letter;
}
