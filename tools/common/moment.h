/* Times, as milliseconds since 1970, and their ISO 8601 text. */
#ifndef TOOLS_COMMON_MOMENT_H
#define TOOLS_COMMON_MOMENT_H

#include "base/bytes.h"
#include "base/status.h"

#define MINUTE_MILLISECONDS INT64_C(60000)
#define HOUR_MILLISECONDS INT64_C(3600000)
#define DAY_MILLISECONDS INT64_C(86400000)

/* Later than any time that is read. */
#define MOMENT_END (400000 * DAY_MILLISECONDS)

/* A time as it was written. */
struct written_moment {
    int64_t milliseconds; /* Without a zone, as if it were in UTC. */
    bool has_zone;
    bool is_date; /* It has no time of day, and stands for its midnight. */
};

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

/* The same, for a caller that has its own zone. */
enum status moment_parse_written(struct bytes text, struct written_moment *moment_out,
                                 struct error *error);

/* Z, UTC, +01, +0100 or +01:00. */
bool moment_parse_offset(const char *text, int64_t *milliseconds_out);

/* A length of time in s, m, h, d and w, such as 90s, 1h30m or 7d. */
bool moment_parse_span(struct bytes text, int64_t *milliseconds_out);

/* 2026-03-01T10:00:00.000Z */
struct moment_text moment_format(int64_t milliseconds);

/* 2026-03-01T10:00:00Z */
struct moment_text moment_format_second(int64_t milliseconds);

/* 2026-03-01 */
struct moment_text moment_format_day(int64_t day);

/* In its two largest units, as in "3d 4h". */
struct moment_text moment_format_span(int64_t milliseconds);

#endif
