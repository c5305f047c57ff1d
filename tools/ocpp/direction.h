/* Which way a frame went. A call and its response go opposite ways. */
#ifndef TOOLS_OCPP_DIRECTION_H
#define TOOLS_OCPP_DIRECTION_H

#include "base/bytes.h"

enum direction {
    DIRECTION_NONE,
    DIRECTION_IN,  /* From the station, or received by whoever wrote the log. */
    DIRECTION_OUT, /* From the backend, or sent. */
    DIRECTION_CS,  /* From "CS", which is the backend in OCPP 1.6 and the station in 2.0.1. */
};

/* DIRECTION_NONE for a word that is not known. */
enum direction direction_parse(struct bytes word);

/* What is stored: "in", "out", "cs" or "". */
const char *direction_name(enum direction direction);

static inline bool direction_is_same(enum direction left, enum direction right) {
    return left == right && left != DIRECTION_NONE;
}

#endif
