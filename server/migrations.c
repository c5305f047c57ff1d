#include "server/migrations.h"

#include "base/bytes.h"

#include <ctype.h>
#include <fnmatch.h>

#define DIGITS "0123456789"

static bool matches(const char *name, const char *pattern) {
    return fnmatch(pattern, name, FNM_PERIOD | FNM_CASEFOLD) == 0;
}

/* Those that undo another are named as golang-migrate and Flyway have it. */
static int is_migration(const struct dirent *entry) {
    const char *name = entry->d_name;
    return (matches(name, "*.cql") || matches(name, "*.sql")) && !matches(name, "*.down.?ql") &&
           !matches(name, "U[0-9]*__*");
}

/* Moves both past their digits. */
static int compare_numbers(const char **left, const char **right) {
    *left += strspn(*left, "0");
    *right += strspn(*right, "0");
    size_t left_length = strspn(*left, DIGITS);
    size_t right_length = strspn(*right, DIGITS);
    int order = left_length == right_length ? memcmp(*left, *right, left_length)
                                            : (int)left_length - (int)right_length;
    *left += left_length;
    *right += right_length;
    return order;
}

static bool starts_minor_version(const char *text) {
    return (text[0] == '.' || text[0] == '_') && isdigit((uint8_t)text[1]);
}

/* Unlike strverscmp, it takes 02 for 2, and puts V1__a before V1.1__b. */
static int compare_naturally(const char *left, const char *right) {
    int order = 0;
    while (order == 0 && (*left != 0 || *right != 0)) {
        if (!isdigit((uint8_t)*left) || !isdigit((uint8_t)*right)) {
            order = tolower((uint8_t)*left++) - tolower((uint8_t)*right++);
            continue;
        }

        order = compare_numbers(&left, &right);
        if (order == 0 && starts_minor_version(left) && starts_minor_version(right)) {
            left++;
            right++;
        } else if (order == 0) {
            order = starts_minor_version(left) - starts_minor_version(right);
        }
    }
    return order;
}

/* Flyway runs its repeatable ones last. */
static int compare_migrations(const struct dirent **left, const struct dirent **right) {
    const char *left_name = (*left)->d_name;
    const char *right_name = (*right)->d_name;
    int order = matches(left_name, "R__*") - matches(right_name, "R__*");
    order = order != 0 ? order : compare_naturally(left_name, right_name);
    return order != 0 ? order : strcmp(left_name, right_name);
}

int migrations_scan(const char *folder, struct dirent ***entries_out) {
    return scandir(folder, entries_out, is_migration, compare_migrations);
}
