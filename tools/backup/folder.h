/*
 * A backup folder, and the ways to read it. shelf.h changes it.
 *
 *   files/NUMBER-KEY.sst              each table file once, for all generations that list it
 *   generations/NUMBER.generation     a record (generation.c)
 *   logs/NUMBER/NUMBER.log            a log (archive.h), named for the first generation on it
 *
 * Those are the backup. A file gets its name only once it is whole and synced, and a record comes
 * after all that it needs and goes before. The rest are hard links and copies, laid out as servers
 * and release 0.1.0 expect them:
 *
 *   generations/NUMBER/               that generation, as a data folder
 *   manifest, tables/                 the newest generation
 *   backup.json                       {"host_id": "HEX", "keep_seconds": INTEGER,
 *                                      "fingerprints": {"tables/0000000007.sst": INTEGER, ...}}
 */
#ifndef TOOLS_BACKUP_FOLDER_H
#define TOOLS_BACKUP_FOLDER_H

#include "tools/backup/archive.h"
#include "tools/backup/generation.h"

#include <jansson.h>

#define FOLDER_POOL "files"
#define FOLDER_SETTINGS "backup.json"

/* Start from all zeros. It must not move. */
struct backup_folder {
    struct tree tree;
    struct buffer generations; /* Of struct generation, ascending, and slim. */
    json_t *pool;              /* Its keys are the paths in files/. */

    uint64_t top_number; /* Of the generation whose manifest is at the top, or 0. */
    bool is_top_damaged;
    bool is_served; /* The top is a database of its own now. */
};

/* Whether the folder at that path holds generations. It opens nothing. */
bool backup_folder_has_generations(const char *path);

/* Takes no lock and changes nothing, so it works beside a follower, and on a read-only disk. */
enum status backup_folder_watch(struct backup_folder *folder, const char *path,
                                struct error *error);

/* Reads the folder's state anew. Its tree must be open. */
enum status backup_folder_load(struct backup_folder *folder, struct error *error);

/* Safe after a failed open. */
void backup_folder_close(struct backup_folder *folder);

static inline size_t backup_folder_count(const struct backup_folder *folder) {
    return BUFFER_COUNT(&folder->generations, struct generation);
}

static inline struct generation *backup_folder_at(const struct backup_folder *folder,
                                                  size_t index) {
    return &BUFFER_ITEMS(&folder->generations, struct generation)[index];
}

/* These give NULL if there is none. */
const struct generation *backup_folder_newest(const struct backup_folder *folder);
const struct generation *backup_folder_find(const struct backup_folder *folder, uint64_t number);

/* Loads one of the list with its manifest and summaries. Free it after a failure too. */
enum status backup_folder_read(const struct backup_folder *folder, const struct generation *listed,
                               struct generation *whole_out, struct error *error);

struct archive backup_folder_log(const struct backup_folder *folder,
                                 const struct generation *generation);

/* How far its log carries the generation: at least to its own moment. */
enum status backup_folder_find_end(const struct backup_folder *folder,
                                   const struct generation *generation, struct archive_end *end_out,
                                   struct error *error);

/* Gives the file's path in files/, and returns whether it is there. */
bool backup_folder_find_pooled(const struct backup_folder *folder,
                               const struct generation *generation, const struct listed_file *file,
                               struct file_path *path_out);

/* Its path in the generation's own folder. */
struct file_path backup_folder_link_path(uint64_t generation_number, uint64_t file_number);

/* Where to read the file. */
struct file_path backup_folder_source(const struct backup_folder *folder,
                                      const struct generation *generation,
                                      const struct listed_file *file);

#endif
