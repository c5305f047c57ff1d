/* Compares text while passing over some of its differences. */
#ifndef TYPES_TEXT_FOLDING_H
#define TYPES_TEXT_FOLDING_H

#include "base/buffer.h"

/* Bits, which are applied in this order. */
enum text_folding {
    FOLD_CASE = 1,
    FOLD_COMPOSITION = 2, /* To Unicode's NFC. */
    FOLD_TO_ASCII = 4, /* Latin letters lose their accents, and typographic marks become plain. */
};

/* `folding` has at least one bit. The caller frees the result, which may have failed. */
struct buffer text_fold(struct bytes source, unsigned folding);

/* Compares with a result of text_fold. False when out of memory. */
bool text_folds_to(struct bytes text, unsigned folding, struct bytes folded, bool *is_equal_out);

#endif
