#include "sstable/sstable.h"

#include "sstable/filter.h"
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
    TRUSTED_EXTENT_BYTES = 1 << 20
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
    block_decoder_free(&loader->decoder);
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
    /* The manifest has this build's version, so a file with another is damaged. */
    return status == STATUS_INVALID ? STATUS_CORRUPT : status;
}

static void keep_or_close(struct sstable *table, struct file *file) {
    struct file *none = NULL;
    size_t kept_count = MIN((size_t)sysconf(_SC_OPEN_MAX) / KEPT_OPEN_DIVISOR, KEPT_OPEN_COUNT);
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

static enum status copy_filter(struct bytes bits, struct cache_entry **entry_out,
                               struct error *error) {
    struct cached_filter *filter = cache_entry_allocate(sizeof(*filter) + bits.length);
    if (filter == NULL) {
        return error_no_memory(error);
    }

    filter->length = bits.length;
    bytes_copy_to(filter->bits, bits);
    *entry_out = &filter->entry;
    return STATUS_OK;
}

static enum status read_entry(struct sstable *table, struct block_loader *loader,
                              enum frame_kind kind, struct extent extent,
                              struct cache_entry **entry_out, struct error *error) {
    struct block_decoder *decoder = &loader->decoder;
    struct buffer *const sections[] = {&decoder->numbers, &decoder->values.data};
    enum status status = read_extent(table, extent, &loader->frame, error);
    if (status == STATUS_OK) {
        status = frame_unpack(&loader->unpacker, (struct cache_key){table->number, extent.offset},
                              kind, buffer_bytes(&loader->frame), sections, error);
    }
    if (status != STATUS_OK) {
        return status;
    }
    if (kind == FRAME_FILTER) {
        return copy_filter(buffer_bytes(&decoder->numbers), entry_out, error);
    }

    struct block *block;
    status = block_decode(decoder, &block, error);
    if (status == STATUS_OK) {
        *entry_out = &block->entry;
    }
    return status;
}

static enum status note_failure(struct sstable *table, struct extent extent, enum status status,
                                struct error *error) {
    if (status == STATUS_CORRUPT || status == STATUS_NOT_FOUND) {
        status = STATUS_CORRUPT;
        strlcat(error->message, "; " SALVAGE_ADVICE, sizeof(error->message));
    }
    if (status != STATUS_NO_MEMORY) {
        table->read_failure = status;
    }
    return error_wrap(error, status, "reading %s at byte %" PRIu64,
                      file_family_path(&sstable_files, table->number).text, extent.offset);
}

static enum status load_entry(struct sstable *table, struct block_loader *loader,
                              enum frame_kind kind, struct extent extent,
                              struct cache_entry **entry_out, struct error *error) {
    struct cache_key key = {table->number, extent.offset};
    *entry_out = loader->cache == NULL ? NULL : cache_find(loader->cache, key);
    if (*entry_out != NULL) {
        return STATUS_OK;
    }
    if (loader->must_not_block) {
        return error_set(error, STATUS_WOULD_BLOCK, "a block is not cached");
    }

    enum status status = read_entry(table, loader, kind, extent, entry_out, error);
    if (status != STATUS_OK) {
        return note_failure(table, extent, status, error);
    }
    if (loader->cache != NULL) {
        cache_add(loader->cache, key, *entry_out);
    }
    return STATUS_OK;
}

enum status sstable_load_block(struct sstable *table, struct block_loader *loader,
                               enum frame_kind kind, struct extent extent, struct block **block_out,
                               struct error *error) {
    struct cache_entry *entry;
    enum status status = load_entry(table, loader, kind, extent, &entry, error);
    if (status == STATUS_OK) {
        *block_out = CONTAINER_OF(entry, struct block, entry);
    }
    return status;
}

enum status sstable_test_filter(struct sstable *table, struct block_loader *loader,
                                struct extent extent, int64_t token, bool *may_hold_out,
                                struct error *error) {
    struct cache_entry *entry;
    enum status status = load_entry(table, loader, FRAME_FILTER, extent, &entry, error);
    if (status == STATUS_OK) {
        const struct cached_filter *filter = CONTAINER_OF(entry, struct cached_filter, entry);
        *may_hold_out = filter_may_hold((struct bytes){filter->bits, filter->length}, token);
        cache_entry_release(entry);
    }
    return status;
}
