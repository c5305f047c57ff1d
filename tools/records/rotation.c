#include "tools/records/rotation.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    MARKED_BYTES = 4096
};

static int64_t modified_nanoseconds(const struct stat *details) {
    return details->st_mtim.tv_sec * INT64_C(1000000000) + details->st_mtim.tv_nsec;
}

static bool is_same_file(const struct stat *left, const struct stat *right) {
    return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

bool file_mark_set(int descriptor, uint64_t offset, struct file_mark *mark) {
    uint8_t tail[MARKED_BYTES];
    size_t length = MIN(offset, sizeof(tail));
    struct stat details;
    if (fstat(descriptor, &details) != 0 ||
        pread(descriptor, tail, length, (off_t)(offset - length)) != (ssize_t)length) {
        return false;
    }

    *mark = (struct file_mark){offset, XXH3_64bits(tail, length), modified_nanoseconds(&details)};
    return true;
}

bool file_mark_fits(int descriptor, struct file_mark mark) {
    struct file_mark found;
    return file_mark_set(descriptor, mark.offset, &found) && found.hash == mark.hash;
}

/* Until the new file has text, the writer may still be using the old one. */
bool rotation_has_successor(int descriptor, const char *path) {
    struct stat opened;
    struct stat named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 &&
           !is_same_file(&opened, &named) && named.st_size > 0;
}

/* Before the extension only a date counts: a-2.log is more likely another station's log. */
static bool is_rotated_name(const char *name, const char *original) {
    size_t length = strlen(original);
    if (strncmp(name, original, length) == 0) {
        return fnmatch("[-._]+([-._T0-9])?(.gz)", name + length, FNM_EXTMATCH) == 0;
    }

    const char *extension = strrchr(original, '.');
    size_t stem = extension != NULL ? (size_t)(extension - original) : length;
    return extension != NULL && strncmp(name, original, stem) == 0 &&
           fnmatch("[-._]20[0-9][0-9]?(-)[01][0-9]?(-)[0-3][0-9]*", name + stem, FNM_EXTMATCH) ==
               0 &&
           strstr(name + stem, extension) != NULL;
}

static int oldest_first(const void *left, const void *right) {
    int64_t first = ((const struct rotated_file *)left)->modified_nanoseconds;
    int64_t second = ((const struct rotated_file *)right)->modified_nanoseconds;
    return (first > second) - (first < second);
}

enum status rotation_list(const char *path, struct file_mark mark, int finished,
                          struct arena *arena, struct buffer *files, struct error *error) {
    const char *name = strrchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;
    char other[PATH_MAX];
    snprintf(other, sizeof(other), "%.*s.", (int)(name - path), path);
    DIR *folder = opendir(other);
    if (folder == NULL) {
        return error_from_errno(error, errno, "listing the folder of", path);
    }

    struct stat left_out;
    bool leaves_one_out = finished >= 0 && fstat(finished, &left_out) == 0;
    for (struct dirent *entry = NULL; (entry = readdir(folder)) != NULL;) {
        struct stat details;
        snprintf(other, sizeof(other), "%.*s%s", (int)(name - path), path, entry->d_name);
        if (is_rotated_name(entry->d_name, name) && stat(other, &details) == 0 &&
            S_ISREG(details.st_mode) &&
            modified_nanoseconds(&details) >= mark.modified_nanoseconds &&
            !(leaves_one_out && is_same_file(&details, &left_out))) {
            struct rotated_file file = {arena_copy(arena, bytes_of_text(other)),
                                        modified_nanoseconds(&details)};
            files->failed |= file.path == NULL;
            buffer_append(files, &file, sizeof(file));
        }
    }
    closedir(folder);

    if (files->length > 0) {
        qsort(files->data, BUFFER_COUNT(files, struct rotated_file), sizeof(struct rotated_file),
              oldest_first);
    }
    return files->failed ? error_no_memory(error) : STATUS_OK;
}
