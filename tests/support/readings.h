/*
 * One table of numbered readings on a simulation, for tests that tell a story. A reading's value
 * follows from its station and number, so every read also checks the bytes that it gets.
 */
#ifndef TESTS_SUPPORT_READINGS_H
#define TESTS_SUPPORT_READINGS_H

#include "tests/support/simulation.h"

enum {
    READINGS_WINDOW_SECONDS = 60,
    READINGS_GRACE_SECONDS = 864000, /* The default of CQL. */
    READING_VALUE_BYTES = 100,       /* Which do not compress. */
};

struct readings {
    struct simulation simulation;
    struct table_settings table;
};

/* Readings `first` to `first + count - 1` of one station. */
struct batch {
    unsigned station;
    unsigned first;
    unsigned count;
    uint32_t ttl_seconds;
    int64_t timestamp; /* 0 for the clock's. */
    bool is_deletion;  /* Of that range, or with a count of UINT_MAX of the partition. */
};

/* With no engine yet, so that the options may be changed. The clock is at a window's start. */
struct readings *readings_create(uint64_t seed);
void readings_destroy(struct readings *readings);

/* The same as a cmocka fixture, with the engine open and the table made. */
int readings_set_up(void **state);
int readings_tear_down(void **state);

/* Restarts the engine with segments so large that a test's groups all lie in the next one. */
enum status readings_use_one_segment(struct readings *readings);

/* Makes the table, or empties it. Each of these waits for its answer. */
enum status readings_truncate(struct readings *readings);
enum status readings_write(struct readings *readings, struct batch batch);

/* Counts the live readings of the batch's range. A wrong byte or order aborts the program. */
enum status readings_read(struct readings *readings, struct batch batch, unsigned *count_out);

/* The same for all of a station's, or -1 if the read fails. */
int readings_count(struct readings *readings, unsigned station);

/* UINT_MAX if the station has none. */
enum status readings_find_newest(struct readings *readings, unsigned station, unsigned *number_out);

/* Lets time pass as an idle server does: with a tick each second, whose work runs to its end. */
void readings_wait(struct readings *readings, int64_t seconds);

struct table_usage readings_usage(const struct readings *readings);

#endif
