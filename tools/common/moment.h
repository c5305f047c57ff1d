/* Times, as milliseconds since 1970, and their ISO 8601 text. */
#ifndef TOOLS_COMMON_MOMENT_H
#define TOOLS_COMMON_MOMENT_H

#include "base/bytes.h"
#include "base/status.h"

#define DAY_MILLISECONDS INT64_C(86400000)

struct moment_text {
    char text[32];
};

int64_t moment_present(void);

/* The UTC day of a time that is not negative, counted from 1970. */
static inline int64_t moment_day(int64_t milliseconds) {
    return milliseconds / DAY_MILLISECONDS;
}

/* A time without a zone is UTC, and a bare date is its midnight. Years run from 1970 to 2999. */
enum status moment_parse(struct bytes text, int64_t *milliseconds_out, struct error *error);

/* 2026-03-01T10:00:00.000Z */
struct moment_text moment_format(int64_t milliseconds);

/* 2026-03-01 */
struct moment_text moment_format_day(int64_t day);

#endif
