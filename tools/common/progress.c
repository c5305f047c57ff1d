#include "tools/common/progress.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
    TERMINAL_STEP_MICROSECONDS = 200000,
    LOG_STEP_MICROSECONDS = 5000000,
};

static int64_t now_microseconds(void) {
    struct clock *clock = clock_system();
    return clock->steady_microseconds(clock);
}

struct progress progress_start(void) {
    int64_t now = now_microseconds();
    return (struct progress){now, now, isatty(STDERR_FILENO) == 1, false};
}

double progress_seconds(const struct progress *progress) {
    return (double)(now_microseconds() - progress->started_microseconds + 1) /
           MICROSECONDS_PER_SECOND;
}

void progress_show(struct progress *progress, const char *format, ...) {
    int64_t now = now_microseconds();
    int64_t step = progress->is_terminal ? TERMINAL_STEP_MICROSECONDS : LOG_STEP_MICROSECONDS;
    if (now - progress->shown_microseconds < step) {
        return;
    }

    progress_clear(progress);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);

    if (!progress->is_terminal) {
        fputc('\n', stderr);
    }
    progress->shown_microseconds = now;
    progress->is_on_screen = progress->is_terminal;
}

void progress_clear(struct progress *progress) {
    if (progress->is_on_screen) {
        fputs("\r\033[K", stderr);
        progress->is_on_screen = false;
    }
}

struct grouped_number grouped(uint64_t number) {
    char digits[24];
    int count = snprintf(digits, sizeof(digits), "%" PRIu64, number);

    struct grouped_number result = {""};
    char *next = result.text;
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0) {
            *next++ = ',';
        }
        *next++ = digits[i];
    }
    return result;
}

struct counted_noun counted(uint64_t number, const char *noun) {
    struct counted_noun result;
    snprintf(result.text, sizeof(result.text), "%s %s%s", grouped(number).text, noun,
             number == 1 ? "" : "s");
    return result;
}
