/* Encodes the stamps of a block's rows; see shape.h. Private to this folder. */
#ifndef SSTABLE_STAMPS_H
#define SSTABLE_STAMPS_H

#include "sstable/values.h"

/* Adds one row's. The first list is for first stamps, and the second for later ones. */
void stamps_add(struct buffer lists[2], const struct stamp *stamps, size_t count);

/* Empties the lists. The components are those of the same rows' keys. */
void stamps_encode(struct value_encoder *encoder, struct buffer lists[2],
                   const struct value_series *components, size_t component_count);

#endif
