#include "sstable/sstable.h"

#include "sstable/filter.h"
#include "sstable/format1.h"
#include "sstable/layout.h"

#include <bsd/string.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

/* Files past these limits are opened for each read, which leaves descriptors for all else. */
enum {
    KEPT_OPEN_COUNT = 512,
    KEPT_OPEN_DIVISOR = 8, /* Of the process's limit. */
};

enum {
    TRUSTED_EXTENT_BYTES = 1 << 20,
    KEPT_FRAME_BYTES = 256 * 1024,
    /* Of the memory that converting a frame of format 1 takes, to its length. */
    CONVERSION_FACTOR = 8,
};

const struct file_family sstable_files = {"tables", ".sst"};

struct cached_filter {
    struct cache_entry entry;
    size_t length;
    uint8_t bits[];
};

void sstable_close(struct sstable *table) {
    struct file *file = atomic_exchange(&table->file, NULL);
    if (file != NULL) {
        file_close(file);
        table->folder->open_count--;
    }
}

void block_loader_free(struct block_loader *loader) {
    buffer_free(&loader->frame);
    frame_unpacker_free(&loader->unpacker);
    shape_table_free(&loader->shapes);
}

static enum status open_file(const struct sstable *table, struct file **file_out,
                             struct error *error) {
    struct filesystem *filesystem = table->folder->filesystem;
    struct file_path path = file_family_path(&sstable_files, table->number);
    enum status status = filesystem->open(filesystem, path.text, FILE_READ, file_out, error);
    if (status != STATUS_OK) {
        return status;
    }

    uint8_t signature[FILE_SIGNATURE_BYTES];
    status = filesystem->read(*file_out, 0, signature, sizeof(signature), error);
    if (status == STATUS_OK) {
        struct byte_reader reader = byte_reader_of((struct bytes){signature, sizeof(signature)});
        status = file_signature_check(&reader, SSTABLE_MAGIC, error);
    }
    if (status != STATUS_OK) {
        file_close(*file_out);
    }
    /* This build could read the manifest, so a file of a later version is damaged. */
    return status == STATUS_INVALID ? STATUS_CORRUPT : status;
}

size_t sstable_most_kept_open(size_t descriptor_limit) {
    return MIN(descriptor_limit / KEPT_OPEN_DIVISOR, KEPT_OPEN_COUNT);
}

static void keep_or_close(struct sstable *table, struct file *file) {
    struct file *none = NULL;
    size_t kept_count = sstable_most_kept_open((size_t)sysconf(_SC_OPEN_MAX));
    if (table->folder->open_count < kept_count &&
        atomic_compare_exchange_strong(&table->file, &none, file)) {
        table->folder->open_count++;
    } else {
        file_close(file);
    }
}

/* A long extent is held against the file's size, so that a wrong one cannot size an allocation. */
static enum status read_from(struct file *file, struct extent extent, struct buffer *target,
                             struct error *error) {
    uint64_t file_bytes = INT64_MAX;
    enum status status = extent.length > TRUSTED_EXTENT_BYTES
                             ? file->filesystem->size(file, &file_bytes, error)
                             : STATUS_OK;
    if (status != STATUS_OK) {
        return status;
    }
    if (extent.length > file_bytes || extent.offset > file_bytes - extent.length) {
        return error_set(error, STATUS_CORRUPT, "the block would reach past the end of the file");
    }

    buffer_clear(target);
    uint8_t *room = buffer_extend(target, extent.length);
    return room == NULL ? error_no_memory(error)
                        : file->filesystem->read(file, extent.offset, room, extent.length, error);
}

static enum status read_extent(struct sstable *table, struct extent extent, struct buffer *target,
                               struct error *error) {
    struct file *file = table->file;
    if (file != NULL) {
        return read_from(file, extent, target, error);
    }

    enum status status = open_file(table, &file, error);
    if (status == STATUS_OK) {
        status = read_from(file, extent, target, error);
        keep_or_close(table, file);
    }
    return status;
}

/* Decoding */

static enum status decode_filter(struct block_loader *loader, const struct frame *frame,
                                 struct cache_entry **entry_out, struct error *error) {
    size_t length = frame->lengths[SECTION_NUMBERS];
    struct cached_filter *filter = cache_entry_allocate(sizeof(*filter) + length);
    if (filter == NULL) {
        return error_no_memory(error);
    }

    filter->length = length;
    *entry_out = &filter->entry;
    return frame_expand(&loader->unpacker, frame, SECTION_NUMBERS, filter->bits, error);
}

static enum status decode_index(struct block_loader *loader, const struct frame *frame,
                                struct cache_entry **entry_out, struct error *error) {
    uint8_t *encoded;
    size_t length = frame->lengths[SECTION_TEXT];
    struct index *index = index_allocate(length, &encoded);
    if (index == NULL) {
        return error_no_memory(error);
    }

    *entry_out = &index->entry;
    enum status status = frame_expand(&loader->unpacker, frame, SECTION_TEXT, encoded, error);
    return status == STATUS_OK ? index_parse(index, (struct bytes){encoded, length}, error)
                               : status;
}

static enum status decode_rows(struct block_loader *loader, const struct frame *frame,
                               struct cache_entry **entry_out, struct error *error) {
    uint8_t *numbers;
    uint8_t *text;
    const size_t *lengths = frame->lengths;
    struct block *block =
        block_allocate(lengths[SECTION_NUMBERS], lengths[SECTION_TEXT], &numbers, &text);
    if (block == NULL) {
        return error_no_memory(error);
    }

    *entry_out = &block->entry;
    enum status status = frame_expand(&loader->unpacker, frame, SECTION_NUMBERS, numbers, error);
    if (status == STATUS_OK) {
        status = frame_expand(&loader->unpacker, frame, SECTION_TEXT, text, error);
    }
    return status == STATUS_OK
               ? block_parse(block, (struct bytes){numbers, lengths[SECTION_NUMBERS]},
                             (struct bytes){text, lengths[SECTION_TEXT]}, &loader->shapes, error)
               : status;
}

static enum status decode_format1(struct block_loader *loader, const struct frame *frame,
                                  struct cache_entry **entry_out, struct error *error) {
    struct value_encoder encoder = {.effort = EFFORT_QUICK};
    enum status status = format1_convert(&loader->unpacker, frame, &encoder, error);
    if (status == STATUS_OK) {
        struct frame converted = {
            .kind = frame_kind_today(frame->kind),
            .stored = {buffer_bytes(&encoder.numbers), buffer_bytes(&encoder.text)},
            .lengths = {encoder.numbers.length, encoder.text.length}};
        status = (converted.kind == FRAME_ROWS ? decode_rows : decode_index)(loader, &converted,
                                                                             entry_out, error);
    }
    value_encoder_free(&encoder);
    return status;
}

enum status block_loader_decode(struct block_loader *loader, const struct frame *frame,
                                struct cache_entry **entry_out, struct error *error) {
    static enum status (*const decoders[])(struct block_loader *, const struct frame *,
                                           struct cache_entry **, struct error *) = {
        [FRAME_FORMAT1_ROWS] = decode_format1,
        [FRAME_FORMAT1_INDEX] = decode_format1,
        [FRAME_FILTER] = decode_filter,
        [FRAME_FORMAT1_ROOT] = decode_format1,
        [FRAME_ROWS] = decode_rows,
        [FRAME_INDEX] = decode_index};
    assert(frame->kind < ARRAY_LENGTH(decoders));

    *entry_out = NULL;
    enum status status = decoders[frame->kind](loader, frame, entry_out, error);
    if (status != STATUS_OK) {
        cache_entry_release(*entry_out);
        *entry_out = NULL;
    } else {
        (*entry_out)->kind = (uint8_t)frame_kind_today(frame->kind);
    }
    return status;
}

enum status block_loader_decode_cells(struct block_loader *loader, const struct frame *frame,
                                      struct buffer *encoded_row, bool *has_more_out,
                                      struct error *error) {
    enum status status =
        frame_expand_into(&loader->unpacker, frame, SECTION_TEXT, encoded_row, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (frame->stored[SECTION_NUMBERS].length != 1 || !row_is_sound(buffer_bytes(encoded_row)) ||
        encoded_row->data[0] > ROW_REGULAR) {
        return error_set(error, STATUS_CORRUPT, "malformed cells");
    }
    *has_more_out = frame->stored[SECTION_NUMBERS].data[0] != 0;
    return STATUS_OK;
}

/* Loading */

static enum status refuse_large(const struct block_loader *loader, size_t size_bytes,
                                struct error *error) {
    return loader->most_frame_bytes > 0 && size_bytes > loader->most_frame_bytes
               ? error_set(error, STATUS_WOULD_BLOCK, "a block is large")
               : STATUS_OK;
}

static enum status refuse_kind(struct error *error) {
    return error_set(error, STATUS_CORRUPT, "malformed frame");
}

static enum status read_frame(struct sstable *table, struct block_loader *loader,
                              enum frame_kind kind, struct extent extent, struct frame *frame_out,
                              struct error *error) {
    enum status status = refuse_large(loader, extent.length, error);
    if (status == STATUS_OK) {
        status = read_extent(table, extent, &loader->frame, error);
    }
    if (status == STATUS_OK) {
        status = frame_check((struct cache_key){table->number, extent.offset},
                             buffer_bytes(&loader->frame), frame_out, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    size_t factor = frame_out->kind == FRAME_FORMAT1_ROWS ? CONVERSION_FACTOR : 1;
    size_t size_bytes = frame_out->lengths[SECTION_NUMBERS] + frame_out->lengths[SECTION_TEXT];
    return frame_kind_today(frame_out->kind) == kind
               ? refuse_large(loader, factor * size_bytes, error)
               : refuse_kind(error);
}

static enum status note_failure(struct sstable *table, uint64_t offset, enum status status,
                                struct error *error) {
    if (status == STATUS_CORRUPT || status == STATUS_NOT_FOUND) {
        status = STATUS_CORRUPT;
        strlcat(error->message, "; " SALVAGE_ADVICE, sizeof(error->message));
    }
    if (status != STATUS_NO_MEMORY && status != STATUS_WOULD_BLOCK) {
        table->read_failure = status;
    }
    return error_wrap(error, status, "reading %s at byte %" PRIu64,
                      file_family_path(&sstable_files, table->number).text, offset);
}

enum status sstable_refuse(struct sstable *table, uint64_t offset, const char *fault,
                           struct error *error) {
    error_format(error, "%s", fault);
    note_failure(table, offset, STATUS_CORRUPT, error);
    return STATUS_CORRUPT;
}

static enum status read_entry(struct sstable *table, struct block_loader *loader,
                              enum frame_kind kind, struct extent extent,
                              struct cache_entry **entry_out, struct error *error) {
    struct frame frame;
    enum status status = read_frame(table, loader, kind, extent, &frame, error);
    if (status == STATUS_OK) {
        status = block_loader_decode(loader, &frame, entry_out, error);
    }
    buffer_shrink(&loader->frame, KEPT_FRAME_BYTES);
    if (status != STATUS_OK) {
        return note_failure(table, extent.offset, status, error);
    }

    if (loader->cache != NULL) {
        cache_add(loader->cache, (struct cache_key){table->number, extent.offset}, *entry_out);
    }
    return STATUS_OK;
}

static enum status load_entry(struct sstable *table, struct block_loader *loader,
                              enum frame_kind kind, struct extent extent,
                              struct cache_entry **entry_out, struct error *error) {
    struct cache_key key = {table->number, extent.offset};
    *entry_out = loader->cache == NULL ? NULL : cache_find(loader->cache, key);
    if (*entry_out == NULL) {
        return loader->must_not_block
                   ? error_set(error, STATUS_WOULD_BLOCK, "a block is not cached")
                   : read_entry(table, loader, kind, extent, entry_out, error);
    }

    enum status status = (*entry_out)->kind == kind
                             ? refuse_large(loader, (*entry_out)->size_bytes, error)
                             : note_failure(table, extent.offset, refuse_kind(error), error);
    if (status != STATUS_OK) {
        cache_entry_release(*entry_out);
    }
    return status;
}

enum status sstable_load_block(struct sstable *table, struct block_loader *loader,
                               struct extent extent, const struct block **block_out,
                               struct error *error) {
    struct cache_entry *entry = NULL;
    enum status status = load_entry(table, loader, FRAME_ROWS, extent, &entry, error);
    *block_out = status == STATUS_OK ? CONTAINER_OF(entry, struct block, entry) : NULL;
    return status;
}

enum status sstable_load_index(struct sstable *table, struct block_loader *loader,
                               struct extent extent, const struct index **index_out,
                               struct error *error) {
    struct cache_entry *entry = NULL;
    enum status status = load_entry(table, loader, FRAME_INDEX, extent, &entry, error);
    *index_out = status == STATUS_OK ? CONTAINER_OF(entry, struct index, entry) : NULL;
    return status;
}

enum status sstable_load_cells(struct sstable *table, struct block_loader *loader, uint64_t *offset,
                               struct buffer *encoded_row, struct error *error) {
    if (loader->must_not_block) {
        return error_set(error, STATUS_WOULD_BLOCK, "a row is long");
    }

    /* An index, a root and a footer follow, so there are as many bytes as the longest header. */
    struct extent extent = {*offset, FRAME_HEADER_MAX_BYTES};
    struct frame frame;
    bool has_more = false;
    enum status status = read_extent(table, extent, &loader->frame, error);
    if (status == STATUS_OK) {
        extent.length = frame_measure(buffer_bytes(&loader->frame));
        status = read_frame(table, loader, FRAME_CELLS, extent, &frame, error);
    }
    if (status == STATUS_OK) {
        status = block_loader_decode_cells(loader, &frame, encoded_row, &has_more, error);
    }

    buffer_shrink(&loader->frame, KEPT_FRAME_BYTES);
    *offset = has_more ? extent.offset + extent.length : 0;
    return status == STATUS_OK ? status : note_failure(table, extent.offset, status, error);
}

enum status sstable_test_filter(struct sstable *table, struct block_loader *loader,
                                struct extent extent, int64_t token, bool *may_hold_out,
                                struct error *error) {
    struct cache_entry *entry = NULL;
    enum status status = load_entry(table, loader, FRAME_FILTER, extent, &entry, error);
    if (status == STATUS_OK) {
        const struct cached_filter *filter = CONTAINER_OF(entry, struct cached_filter, entry);
        *may_hold_out = filter_may_hold((struct bytes){filter->bits, filter->length}, token);
        cache_entry_release(entry);
    }
    return status;
}
