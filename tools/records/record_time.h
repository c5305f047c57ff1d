/* The times of a file's records, which are read in the file's order. */
#ifndef TOOLS_RECORDS_RECORD_TIME_H
#define TOOLS_RECORDS_RECORD_TIME_H

#include "base/bytes.h"
#include "tools/common/moment.h"
#include "tools/common/zone.h"

/* All zeros reads ISO 8601 and epoch times, in UTC. */
struct time_reader {
    struct zone zone;   /* Of times that name none. */
    const char *format; /* NULL, or strptime's, with %f for a second's fraction. */
    int64_t previous;   /* The last time read, which settles an hour that clocks show twice. */
};

/*
 * Gives milliseconds since 1970. An epoch time has 10, 13, 16 or 19 digits, for seconds down to
 * nanoseconds, and may have a fraction. Other lengths would be mistaken for dates without dashes.
 */
enum status time_reader_read(struct time_reader *reader, struct bytes text,
                             int64_t *milliseconds_out, struct error *error);

/* The same without the last step: a time that names no zone is left as it was written. */
enum status time_reader_parse(const struct time_reader *reader, struct bytes text,
                              struct written_moment *moment, struct error *error);

/* The last step alone, for a moment that was written as `text`. */
enum status time_reader_place(struct time_reader *reader, struct bytes text,
                              struct written_moment moment, int64_t *milliseconds_out,
                              struct error *error);

#endif
