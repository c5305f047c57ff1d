#include "cli/status_text.h"

#include "cli/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

enum {
    BAR_COLUMNS = 24
};

static bool has(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return value != NULL && !json_is_null(value);
}

static int64_t number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static const char *text(const json_t *object, const char *key) {
    const char *value = json_string_value(json_object_get(object, key));
    return value != NULL ? value : "?";
}

static struct units_text size(const json_t *object, const char *key) {
    return units_size(number(object, key));
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static void print_server(const json_t *report) {
    printf("stationdb %s on %s, up %s\n", text(report, "version"), text(report, "io_backend"),
           units_duration(number(report, "uptime_seconds")).text);
    printf("Memory   %s in memtables and %s cached, of %s\n", size(report, "memtable_bytes").text,
           size(report, "cache_bytes").text, size(report, "memory_budget_bytes").text);
    printf("Disk     %s of commit log and %s of table files", size(report, "log_bytes").text,
           size(report, "file_bytes").text);
    if (has(report, "disk_limit_bytes")) {
        printf(", which may take %s", size(report, "disk_limit_bytes").text);
    }
    putchar('\n');

    if (has(report, "backed_up_at")) {
        int64_t milliseconds = number(report, "backed_up_at");
        int64_t age_seconds = (number(report, "clock") - milliseconds) / 1000;
        printf("Backup   holds %s, %s ago\n", units_time(milliseconds / 1000).text,
               units_duration(age_seconds > 0 ? age_seconds : 0).text);
    }
    if (number(report, "backup_count") > 0) {
        printf("Backups  %" PRId64 " under way: files that expire meanwhile stay until it ends\n",
               number(report, "backup_count"));
    }
    if (has(report, "trouble")) {
        printf("TROUBLE  %s\n", text(report, "trouble"));
    }
}

static void print_expiry(const json_t *object, const char *key, const char *label,
                         int64_t now_milliseconds) {
    if (!has(object, key)) {
        return;
    }

    int64_t seconds = number(object, key) / 1000 - now_milliseconds / 1000;
    if (seconds > 0) {
        printf("%s in %s", label, units_duration(seconds).text);
    } else {
        printf("%s now", label);
    }
}

static struct units_text format_start(const json_t *table, const json_t *window) {
    struct units_text start = {"all time"};
    time_t seconds = number(window, "window_start") / 1000;
    struct tm parts;
    if (has(table, "window_seconds") && gmtime_r(&seconds, &parts) != NULL) {
        strftime(start.text, sizeof(start.text), "%F %RZ", &parts);
    }
    return start;
}

static double window_bytes(const json_t *window) {
    return (double)number(window, "file_bytes") + (double)number(window, "memtable_bytes");
}

/* Any part that is not empty gets a column, so a bar may be one longer than its share. */
static void print_bar(const json_t *window, double largest_bytes) {
    double scale = (BAR_COLUMNS - 1) / largest_bytes;
    double file_columns = ceil((double)number(window, "file_bytes") * scale);
    double columns = file_columns + ceil((double)number(window, "memtable_bytes") * scale);
    for (int column = 0; column < BAR_COLUMNS; column++) {
        if (column < file_columns) {
            putchar('#');
        } else {
            putchar(column < columns ? '+' : ' ');
        }
    }
}

static void print_windows(const json_t *table, int64_t now_milliseconds) {
    const json_t *windows = json_object_get(table, "windows");
    double largest_bytes = 1;
    for (size_t index = 0; index < json_array_size(windows); index++) {
        largest_bytes = fmax(largest_bytes, window_bytes(json_array_get(windows, index)));
    }

    for (size_t index = 0; index < json_array_size(windows); index++) {
        const json_t *window = json_array_get(windows, index);
        printf("  %-17s  ", format_start(table, window).text);
        print_bar(window, largest_bytes);
        printf(" %7s", size(window, "file_bytes").text);
        if (number(window, "memtable_bytes") > 0) {
            printf(" + %s in memory", size(window, "memtable_bytes").text);
        }
        print_expiry(window, "expiry", ", due to go", now_milliseconds);
        putchar('\n');

        if (has(window, "lingering")) {
            printf("    dead data stays: %s\n", text(window, "lingering"));
        }
    }
}

static void print_table(const json_t *table, int64_t now_milliseconds) {
    printf("%s.%s: ", text(table, "keyspace_name"), text(table, "table_name"));
    if (json_array_size(json_object_get(table, "windows")) == 0) {
        puts("empty");
        return;
    }

    int64_t file_count = number(table, "file_count");
    printf("%s in %" PRId64 " file%s", size(table, "file_bytes").text, file_count,
           plural(file_count));
    if (has(table, "window_seconds")) {
        printf(", windows of %s", units_duration(number(table, "window_seconds")).text);
    }
    print_expiry(table, "next_expiry", ", next expiry", now_milliseconds);
    putchar('\n');
    if (number(table, "old_format_bytes") > 0) {
        printf("  %s is in an older format, which `stationdb compact` converts\n",
               size(table, "old_format_bytes").text);
    }
    print_windows(table, now_milliseconds);
}

static void print_dropped(const json_t *table, int64_t now_milliseconds) {
    printf("  %s.%s: %s, id %" PRId64 ", %s at %s", text(table, "keyspace_name"),
           text(table, "table_name"), size(table, "size_bytes").text, number(table, "id"),
           text(table, "statement"), units_time(number(table, "dropped_at") / 1000).text);
    if (has(table, "sender")) {
        printf(" from %s", text(table, "sender"));
    }
    print_expiry(table, "kept_until", ", due to go", now_milliseconds);
    putchar('\n');
}

void status_print(const json_t *report) {
    print_server(report);

    const json_t *tables = json_object_get(report, "tables");
    puts(json_array_size(tables) == 0 ? "\nThere are no tables." : "");
    for (size_t index = 0; index < json_array_size(tables); index++) {
        print_table(json_array_get(tables, index), number(report, "clock"));
    }

    const json_t *dropped = json_object_get(report, "dropped");
    if (json_array_size(dropped) > 0) {
        puts("\nKept for `stationdb undrop`:");
    }
    for (size_t index = 0; index < json_array_size(dropped); index++) {
        print_dropped(json_array_get(dropped, index), number(report, "clock"));
    }
}
