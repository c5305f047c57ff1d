/* Compares text while passing over some of its differences. */
#ifndef TYPES_TEXT_FOLDING_H
#define TYPES_TEXT_FOLDING_H

#include "base/bytes.h"

/* Bits, which are applied in this order. */
enum text_folding {
    FOLD_CASE = 1,
    FOLD_COMPOSITION = 2, /* To Unicode's NFC. */
    FOLD_TO_ASCII = 4, /* Latin letters lose their accents, and typographic marks become plain. */
};

/* Like GMP's functions, this ends the process if there is no memory for a long text. */
bool text_folded_equal(struct bytes left, struct bytes right, unsigned folding);

#endif
