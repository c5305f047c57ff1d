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

#endif
