/* Reads a file's footer; see layout.h. */
#include "sstable/layout.h"
#include "sstable/sstable.h"

enum {
    FOOTER_MAX_BYTES = 1024
};

static enum status take_footer(struct cache_key place, struct bytes bytes,
                               struct sstable_identity *identity, struct error *error) {
    struct frame frame;
    uint8_t numbers[FOOTER_MAX_BYTES];
    if (frame_check(place, bytes, &frame, error) != STATUS_OK || frame.kind != FRAME_FOOTER ||
        frame.lengths[SECTION_NUMBERS] > sizeof(numbers)) {
        return STATUS_OK;
    }

    struct frame_unpacker unpacker = {0};
    enum status status = frame_expand(&unpacker, &frame, SECTION_NUMBERS, numbers, error);
    frame_unpacker_free(&unpacker);
    if (status != STATUS_OK) {
        return status == STATUS_CORRUPT ? STATUS_OK : status;
    }

    struct byte_reader source =
        byte_reader_of((struct bytes){numbers, frame.lengths[SECTION_NUMBERS]});
    identity->storage_id = byte_reader_take_varint(&source);
    summary_take(&source, &identity->summary);
    identity->summary.file_bytes = (int64_t)(place.offset + bytes.length);
    if (!source.failed && summary_is_sound(&identity->summary) &&
        (uint64_t)identity->summary.number == place.file_number) {
        identity->state = SSTABLE_WHOLE;
    }
    return STATUS_OK;
}

static enum status identify(struct file *file, uint64_t number, struct sstable_identity *identity,
                            struct error *error) {
    uint64_t size_bytes = 0;
    enum status status = file->filesystem->size(file, &size_bytes, error);
    if (status != STATUS_OK || size_bytes < FILE_SIGNATURE_BYTES) {
        return status;
    }

    uint8_t signature[FILE_SIGNATURE_BYTES];
    uint8_t end[FOOTER_MAX_BYTES];
    size_t length = MIN(size_bytes, sizeof(end));
    status = file->filesystem->read(file, 0, signature, sizeof(signature), error);
    if (status == STATUS_OK) {
        status = file->filesystem->read(file, size_bytes - length, end, length, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    if (load_u32(signature + FILE_MAGIC_BYTES) == 1) {
        identity->state = SSTABLE_OF_FORMAT_1;
        return STATUS_OK;
    }
    uint64_t offset = load_u64(end + length - sizeof(uint64_t));
    if (offset < size_bytes - length || offset >= size_bytes) {
        return STATUS_OK;
    }
    struct bytes footer = {end + length - (size_bytes - offset), size_bytes - offset};
    return take_footer((struct cache_key){number, offset}, footer, identity, error);
}

enum status sstable_identify(struct filesystem *filesystem, uint64_t number,
                             struct sstable_identity *identity_out, struct error *error) {
    *identity_out = (struct sstable_identity){.state = SSTABLE_UNFINISHED};
    struct file *file = NULL;
    enum status status = filesystem->open(filesystem, file_family_path(&sstable_files, number).text,
                                          FILE_READ, &file, error);
    if (status == STATUS_OK) {
        status = identify(file, number, identity_out, error);
        file_close(file);
    }
    return status;
}
