/* How the headers of a file are compared with the names of columns. */
#ifndef TOOLS_LOAD_NAMES_H
#define TOOLS_LOAD_NAMES_H

#include "base/buffer.h"

/* Whether they have the same letters and digits, in any case. */
bool names_match(struct bytes left, struct bytes right);

static inline bool names_match_texts(const char *left, const char *right) {
    return names_match(bytes_of_text(left), bytes_of_text(right));
}

/* Appends the name that a new column gets: "Energy (Wh)" becomes energy_wh. */
void names_append_column(struct buffer *out, struct bytes header);

#endif
