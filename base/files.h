/* What several kinds of data file have in common, on top of the file system seam. */
#ifndef BASE_FILES_H
#define BASE_FILES_H

#include "base/byte_reader.h"
#include "base/filesystem.h"

/* Files named `<folder>/<number><suffix>`. */
struct file_family {
    const char *folder;
    const char *suffix;
};

struct file_path {
    char text[FILE_PATH_BYTES];
};

struct file_path file_family_path(const struct file_family *family, uint64_t number);

/* Fills `numbers` with a uint64_t per file, ascending. Other names in the folder are ignored. */
enum status file_family_list(const struct file_family *family, struct filesystem *filesystem,
                             struct buffer *numbers, struct error *error);

/* Puts such a list in order. */
void file_family_sort(struct buffer *numbers);

/* The index of the number in such a list, or SIZE_MAX. */
size_t file_family_find(const struct buffer *numbers, uint64_t number);

/* Replaces `contents` with the whole file. */
enum status file_read_whole(struct filesystem *filesystem, const char *path,
                            struct buffer *contents, struct error *error);

/* Makes the file with these contents and syncs it, but not its folder. */
enum status file_write_whole(struct filesystem *filesystem, const char *path, struct bytes contents,
                             struct error *error);

/* For files that are only in the way: a failure is logged, and a missing file is none. */
void file_discard(struct filesystem *filesystem, const char *path);

/* Ends each message about a damaged file. */
#define SALVAGE_ADVICE                                                                             \
    "restore a backup, or stop the server and run `stationdb check --data DIR --salvage` to keep " \
    "what can still be read"

/* Every file starts with four letters of magic and a 32-bit format version. */
enum {
    FILE_SIGNATURE_BYTES = 8,
    FILE_MAGIC_BYTES = 4,
    FILE_FORMAT_VERSION = 2
};

void file_signature_store(uint8_t *target, const char *magic);

/* STATUS_CORRUPT for another magic, and STATUS_INVALID for a later version. */
enum status file_signature_check(struct byte_reader *reader, const char *magic,
                                 struct error *error);

#endif
