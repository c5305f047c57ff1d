/*
 * A log in a backup folder: the writes and the changes of the schema that a follower has pulled, in
 * the server's order, with no gap. Its times never fall. It is a series of numbered files, which
 * are only appended to, and only by the run that made them.
 */
#ifndef TOOLS_BACKUP_ARCHIVE_H
#define TOOLS_BACKUP_ARCHIVE_H

#include "engine/history.h"
#include "tools/backup/tree.h"
#include "wal/group.h"

#define ARCHIVE_FOLDER "logs"

/* Names one log. The tree must outlive whatever is given this. */
struct archive {
    const struct tree *tree;
    uint64_t number;
    uint64_t salt;
};

struct archive_end {
    struct history_mark mark;
    int64_t microseconds; /* It holds every write that was acknowledged by then. */
    bool has_frames;      /* If not, the first two are zero. */
    bool is_damaged;      /* Somewhere in its last file, before the end. */
};

struct file_path archive_folder(uint64_t number);

/* Reads only the last file. */
enum status archive_find_end(struct archive archive, struct archive_end *end_out,
                             struct error *error);

/* The size of the files that a base with this start needs. */
enum status archive_measure(struct archive archive, struct history_mark start,
                            uint64_t *size_bytes_out, struct error *error);

/* Removes the files that such a base does not need. */
enum status archive_trim(struct archive archive, struct history_mark start, struct error *error);

/* Writing. Set the first two fields, and leave the rest zero. */

struct archive_writer {
    struct archive archive;
    struct archive_end end; /* Of what is durable. */

    struct history_mark mark; /* After what was added, if anything was. */
    int64_t microseconds;
    struct buffer records;
    struct buffer frame;
    struct file *file;
    uint64_t file_bytes;
    uint64_t written_bytes;
};

/* Drops what was not committed. The writer stays usable, and goes on in a new file. */
void archive_writer_close(struct archive_writer *writer);

/* What the next record must follow. */
struct history_mark archive_writer_mark(const struct archive_writer *writer);

void archive_add_writes(struct archive_writer *writer, const struct wal_group *group);
void archive_add_change(struct archive_writer *writer, int64_t microseconds, struct bytes change);

/* Makes what was added durable, and notes a time up to which nothing else happened, or 0. */
enum status archive_commit(struct archive_writer *writer, uint64_t epoch_id,
                           int64_t complete_microseconds, struct error *error);

/* Reading */

enum archive_record_kind {
    ARCHIVE_WRITES,
    ARCHIVE_CHANGE,
    ARCHIVE_TIME, /* Nothing else happened up to its time. */
    ARCHIVE_END,
};

struct archive_record {
    enum archive_record_kind kind;
    int64_t microseconds;
    struct history_mark mark; /* After it. */
    struct wal_group group;
    struct bytes change;
};

/* Start from all zeros. */
struct archive_reader {
    struct archive archive;
    struct history_mark start;
    struct buffer file_numbers;
    size_t next_file;
    struct file_path path;
    struct buffer contents;
    size_t offset;

    struct buffer records;
    struct byte_reader rest; /* Of the records. */
    bool is_in_frame;
    struct archive_end end; /* Of the frame in hand. */
    struct history_mark mark;

    struct file_path blemished_path; /* Of a file whose damage cost no record, or empty. */
};

enum status archive_reader_open(struct archive_reader *reader, struct archive archive,
                                struct history_mark start, struct error *error);
void archive_reader_close(struct archive_reader *reader);

/*
 * Gives the records that follow the start, each valid until the next call. A tail that a crash tore
 * is left out, and any other loss is STATUS_CORRUPT.
 */
enum status archive_read(struct archive_reader *reader, struct archive_record *record_out,
                         struct error *error);

#endif
