/* A real folder, with what backups need beyond the file system seam: links and subfolders. */
#ifndef TOOLS_BACKUP_TREE_H
#define TOOLS_BACKUP_TREE_H

#include "base/files.h"

#include <sys/stat.h>

/* Where a file is written until it is whole. */
#define TREE_PARTIAL_PATH "partial"

/* Start from all zeros. */
struct tree {
    struct filesystem *filesystem;
    int descriptor;
};

/* A writer makes the folder and locks it. A reader does neither. */
enum status tree_open(struct tree *tree, const char *path, bool writes, struct error *error);

/* Safe after a failed open. */
void tree_close(struct tree *tree);

struct file_path tree_path(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* False if it is missing. `facts_out` may be NULL. */
bool tree_has(const struct tree *tree, const char *path, struct stat *facts_out);

/* Whether it holds nothing but what a file system or an unfinished write leaves there. */
enum status tree_is_empty(const struct tree *tree, bool *is_empty_out, struct error *error);

/* Makes a folder, and its name in `parent` durable. */
enum status tree_make_folder(const struct tree *tree, const char *parent, const char *path,
                             struct error *error);

/* Replaces the file in `parent` whole and durably. */
enum status tree_store(const struct tree *tree, const char *parent, const char *path,
                       struct bytes contents, struct error *error);

/* Makes `to` the same file as `from`. STATUS_INVALID if the file system has no hard links. */
enum status tree_link(const struct tree *tree, const char *from, const char *to,
                      struct error *error);

/* The copy gets its name once it is synced. Its folder is not synced. */
enum status tree_copy(const struct tree *source, const char *from, const struct tree *target,
                      const char *to, struct error *error);

enum status tree_link_or_copy(const struct tree *tree, const char *from, const char *to,
                              struct error *error);

/* Removes a file, or a folder with all in it. Succeeds if it is missing. */
enum status tree_remove(const struct tree *tree, const char *path, struct error *error);

#endif
