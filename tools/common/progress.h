/* A progress line on stderr: redrawn on a terminal, and printed now and then anywhere else. */
#ifndef TOOLS_COMMON_PROGRESS_H
#define TOOLS_COMMON_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
    int64_t started_microseconds;
    int64_t shown_microseconds;
    bool is_terminal;
    bool is_on_screen;
};

struct progress progress_start(void);

double progress_seconds(const struct progress *progress);

/* Does nothing if the last line is recent. */
void progress_show(struct progress *progress, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Wipes the line, so that something else can be printed. */
void progress_clear(struct progress *progress);

struct grouped_number {
    char text[32];
};

/* "4,213", whatever the locale. Use it in place: `grouped(count).text`. */
struct grouped_number grouped(uint64_t number);

struct counted_noun {
    char text[64];
};

/* "1 station" or "4,213 stations". */
struct counted_noun counted(uint64_t number, const char *noun);

#endif
