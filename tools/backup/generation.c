/*
 * A generation's record. The checksum is XXH3 of all before it.
 *
 *   0        4         8         16    24       32
 *   +--------+---------+---------+-----+--------+---- .. ----+----------+
 *   | "SDBG" | version | history | log | stored |  manifest  | checksum |
 *   +--------+---------+---------+-----+--------+---- .. ----+----------+
 */
#include "tools/backup/generation.h"

#include "engine/backup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#define RECORD_MAGIC "SDBG"

const struct file_family generation_records = {"generations", ".generation"};

void generation_slim(struct generation *generation) {
    buffer_free(&generation->manifest);
    buffer_free(&generation->facts.summaries);
}

void generation_free(struct generation *generation) {
    generation_slim(generation);
    buffer_free(&generation->files);
}

static int compare_summaries(const void *left, const void *right) {
    int64_t left_number = ((const struct sstable_summary *)left)->number;
    int64_t right_number = ((const struct sstable_summary *)right)->number;
    return (left_number > right_number) - (left_number < right_number);
}

enum status generation_describe(struct generation *generation, struct error *error) {
    struct bytes manifest = buffer_bytes(&generation->manifest);
    enum status status = rebuild_describe(manifest, &generation->facts, error);
    if (status != STATUS_OK) {
        return status;
    }

    struct buffer *summaries = &generation->facts.summaries;
    size_t count = BUFFER_COUNT(summaries, struct sstable_summary);
    if (count > 0) {
        qsort(summaries->data, count, sizeof(struct sstable_summary), compare_summaries);
    }

    generation->manifest_checksum = XXH3_64bits(manifest.data, manifest.length);
    for (size_t index = 0; index < count; index++) {
        const struct sstable_summary *summary = generation_summary(generation, index);
        struct listed_file file = {(uint64_t)summary->number, (uint64_t)summary->file_bytes,
                                   backup_fingerprint(summary),
                                   (summary->flags & SUMMARY_FORMAT_1) != 0};
        buffer_append(&generation->files, &file, sizeof(file));
    }
    return generation->files.failed ? error_no_memory(error) : STATUS_OK;
}

static enum status decode(struct bytes record, struct generation *generation, struct error *error) {
    size_t checked_bytes = record.length - MIN(record.length, sizeof(uint64_t));
    if (checked_bytes == 0 ||
        load_u64(record.data + checked_bytes) != XXH3_64bits(record.data, checked_bytes)) {
        return error_set(error, STATUS_CORRUPT, "checksum mismatch");
    }

    struct byte_reader reader = byte_reader_of((struct bytes){record.data, checked_bytes});
    enum status status = file_signature_check(&reader, RECORD_MAGIC, error);
    generation->history_number = byte_reader_take_u64(&reader);
    generation->log_number = byte_reader_take_u64(&reader);
    generation->stored_microseconds = (int64_t)byte_reader_take_u64(&reader);
    buffer_assign(&generation->manifest, byte_reader_take(&reader, reader.remaining_bytes));
    return generation->manifest.failed ? error_no_memory(error) : status;
}

enum status generation_load(const struct tree *tree, struct generation *generation,
                            struct error *error) {
    bool is_recorded = generation->state != GENERATION_UNRECORDED;
    struct file_path path = is_recorded ? file_family_path(&generation_records, generation->number)
                                        : tree_path(MANIFEST_FILE);
    struct buffer record = {0};
    enum status status = file_read_whole(tree->filesystem, path.text,
                                         is_recorded ? &record : &generation->manifest, error);
    if (status != STATUS_OK) {
        buffer_free(&record);
        return status;
    }

    status = is_recorded ? decode(buffer_bytes(&record), generation, error) : STATUS_OK;
    buffer_free(&record);
    if (status == STATUS_OK) {
        status = generation_describe(generation, error);
    }
    return status == STATUS_OK ? status : error_wrap(error, status, "%s", path.text);
}

enum status generation_store(const struct tree *tree, const struct generation *generation,
                             struct error *error) {
    uint8_t signature[FILE_SIGNATURE_BYTES];
    file_signature_store(signature, RECORD_MAGIC);

    struct buffer record = {0};
    buffer_append(&record, signature, sizeof(signature));
    buffer_append_u64(&record, generation->history_number);
    buffer_append_u64(&record, generation->log_number);
    buffer_append_u64(&record, (uint64_t)generation->stored_microseconds);
    buffer_append_bytes(&record, buffer_bytes(&generation->manifest));
    buffer_append_u64(&record, XXH3_64bits(record.data, record.length));

    struct file_path path = file_family_path(&generation_records, generation->number);
    enum status status = record.failed ? error_no_memory(error)
                                       : tree_store(tree, generation_records.folder, path.text,
                                                    buffer_bytes(&record), error);
    buffer_free(&record);
    return status;
}

struct file_path generation_folder(uint64_t number) {
    return tree_path("%s/%010" PRIu64, generation_records.folder, number);
}

static int compare_with_file(const void *number, const void *file) {
    uint64_t left = *(const uint64_t *)number;
    uint64_t right = ((const struct listed_file *)file)->number;
    return (left > right) - (left < right);
}

const struct listed_file *generation_find_file(const struct generation *generation,
                                               uint64_t number) {
    return generation->files.data == NULL
               ? NULL
               : bsearch(&number, generation->files.data, generation_file_count(generation),
                         sizeof(struct listed_file), compare_with_file);
}

uint64_t generation_size_bytes(const struct generation *generation) {
    uint64_t size_bytes = 0;
    for (size_t index = 0; index < generation_file_count(generation); index++) {
        size_bytes += generation_file(generation, index)->size_bytes;
    }
    return size_bytes;
}
