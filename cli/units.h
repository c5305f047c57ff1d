/* Quantities as a person reads them. */
#ifndef CLI_UNITS_H
#define CLI_UNITS_H

#include <stdint.h>

struct units_text {
    char text[48];
};

/* As in "1.5 MiB". */
struct units_text units_size(int64_t size_bytes);

/* In its two largest units, as in "3d 4h". */
struct units_text units_duration(int64_t seconds);

/* Seconds since 1970, as in "2026-03-01T10:00:00Z". */
struct units_text units_time(int64_t seconds);

#endif
