/* The file of bad lines, which is made when the first comes. Once mended, it can be loaded. */
#ifndef TOOLS_LOAD_REJECTS_H
#define TOOLS_LOAD_REJECTS_H

#include "tools/load/input.h"

#include <limits.h>
#include <stdio.h>

/* Start with zeros and the first two. */
struct rejects {
    const char *wanted_path; /* Or NULL, for a new file that is named after the table. */
    const char *table;

    char path[PATH_MAX];
    FILE *file;
    struct buffer header_line; /* The last one written. */
    int failure;               /* An errno. */
};

void rejects_add(struct rejects *rejects, const struct input *input, struct bytes text);

enum status rejects_close(struct rejects *rejects, struct error *error);

#endif
