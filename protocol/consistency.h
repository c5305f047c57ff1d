/* Consistency levels, by their numbers on the wire. */
#ifndef PROTOCOL_CONSISTENCY_H
#define PROTOCOL_CONSISTENCY_H

#include <stdbool.h>

enum consistency {
    CONSISTENCY_ANY,
    CONSISTENCY_ONE,
    CONSISTENCY_TWO,
    CONSISTENCY_THREE,
    CONSISTENCY_QUORUM,
    CONSISTENCY_ALL,
    CONSISTENCY_LOCAL_QUORUM,
    CONSISTENCY_EACH_QUORUM,
    CONSISTENCY_SERIAL,
    CONSISTENCY_LOCAL_SERIAL,
    CONSISTENCY_LOCAL_ONE,
    CONSISTENCY_NODE_LOCAL,
    CONSISTENCY_COUNT,
};

/* As CQL spells it, such as "LOCAL_QUORUM". */
const char *consistency_name(enum consistency consistency);

static inline bool consistency_is_serial(enum consistency consistency) {
    return consistency == CONSISTENCY_SERIAL || consistency == CONSISTENCY_LOCAL_SERIAL;
}

#endif
