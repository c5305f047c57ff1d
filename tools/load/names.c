#include "tools/load/names.h"

#include "tools/common/text.h"

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

/* In lower case, or 0 at the end. Sets *has_gap_out if it passed over anything else. */
static ucs4_t take_letter(struct bytes *text, bool *has_gap_out) {
    *has_gap_out = false;
    while (text->length > 0) {
        ucs4_t character = 0;
        *text = text_after(*text, (size_t)u8_mbtouc(&character, text->data, text->length));
        if (uc_is_alnum(character)) {
            return uc_tolower(character);
        }
        *has_gap_out = true;
    }
    return 0;
}

bool names_match(struct bytes left, struct bytes right) {
    if (bytes_equal(left, right)) {
        return left.length > 0;
    }

    bool has_gap = false;
    for (size_t count = 0;; count++) {
        ucs4_t letter = take_letter(&left, &has_gap);
        if (letter != take_letter(&right, &has_gap)) {
            return false;
        }
        if (letter == 0) {
            return count > 0;
        }
    }
}

void names_append_column(struct buffer *out, struct bytes header) {
    size_t start = out->length;
    bool has_gap = false;
    struct bytes rest = header;
    for (ucs4_t letter = 0; (letter = take_letter(&rest, &has_gap)) != 0;) {
        uint8_t encoded[6];
        buffer_append(out, "_", has_gap && out->length > start);
        buffer_append(out, encoded, (size_t)u8_uctomb(encoded, letter, sizeof(encoded)));
    }
    if (out->length == start) {
        buffer_append_bytes(out, header);
    }
}
