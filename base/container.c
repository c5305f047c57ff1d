#include "base/container.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct hierarchy {
    const char *marker; /* Stands between a line's number and its group in /proc/self/cgroup. */
    const char *mount;
    const char *limit_name;
};

static const struct hierarchy hierarchies[] = {
    {"::", "/sys/fs/cgroup", "memory.max"},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"},
};

/* A missing file and the word "max" both mean no limit. */
static uint64_t read_limit(const char *path) {
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return UINT64_MAX;
    }

    char text[32];
    uint64_t limit_bytes = fgets(text, sizeof(text), file) == NULL ? 0 : strtoull(text, NULL, 10);
    fclose(file);
    return limit_bytes == 0 ? UINT64_MAX : limit_bytes;
}

/* Goes up to the mount itself, which is where a container sees its own group. Cuts `group` up. */
static uint64_t lowest_limit(const char *root, const struct hierarchy *hierarchy, char *group) {
    uint64_t lowest_bytes = UINT64_MAX;
    for (char *end = group + strcspn(group, "\n"); end != NULL; end = strrchr(group, '/')) {
        char path[2 * PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof(path), "%s%s%s/%s", root, hierarchy->mount, group,
                 hierarchy->limit_name);
        uint64_t limit_bytes = read_limit(path);
        lowest_bytes = MIN(lowest_bytes, limit_bytes);
    }
    return lowest_bytes;
}

uint64_t container_memory_limit_bytes(const char *root) {
    char line[PATH_MAX];
    snprintf(line, sizeof(line), "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    if (groups == NULL) {
        return UINT64_MAX;
    }

    uint64_t lowest_bytes = UINT64_MAX;
    while (fgets(line, sizeof(line), groups) != NULL) {
        char *rest = line + strspn(line, "0123456789");
        for (size_t index = 0; index < sizeof(hierarchies) / sizeof(*hierarchies); index++) {
            size_t length = strlen(hierarchies[index].marker);
            if (strncmp(rest, hierarchies[index].marker, length) == 0) {
                uint64_t limit_bytes = lowest_limit(root, &hierarchies[index], rest + length);
                lowest_bytes = MIN(lowest_bytes, limit_bytes);
            }
        }
    }
    fclose(groups);
    return lowest_bytes;
}
