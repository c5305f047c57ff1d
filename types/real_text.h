/* Floats and doubles as Cassandra prints them on Java 11 and 17: `0.001`, `3.0`, `1.0E7`, `NaN`. */
#ifndef TYPES_REAL_TEXT_H
#define TYPES_REAL_TEXT_H

#include "types/type.h"

/* `kind` is TYPE_FLOAT or TYPE_DOUBLE. The text reads back as the same number of that type. */
struct short_text real_text(double number, enum type_kind kind);

#endif
