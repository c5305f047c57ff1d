#include "sstable/walk.h"

#include "sstable/layout.h"

struct walk {
    const struct sstable_summary *summary;
    struct walk_visitor *visitor;
    struct file *file;
    uint64_t
        end_offset; /* Of what is there, which is less than the summary's if the file is cut. */
    struct block_loader loader;
    struct block *root; /* NULL if it is damaged. */
    struct row_buffer row;
};

struct frame {
    struct extent extent; /* Empty if there is no sound frame. */
    enum frame_kind kind;
    struct block *block; /* NULL for a filter. */
};

static struct bytes read_up_to(const struct walk *walk, uint64_t offset, uint8_t *room,
                               size_t length) {
    struct error ignored;
    length = offset < walk->end_offset ? MIN(length, walk->end_offset - offset) : 0;
    enum status status = walk->file->filesystem->read(walk->file, offset, room, length, &ignored);
    return (struct bytes){room, status == STATUS_OK ? length : 0};
}

/* Fails only for lack of memory. */
static enum status load_frame(struct walk *walk, uint64_t offset, struct frame *frame,
                              struct error *error) {
    uint8_t header[FRAME_HEADER_MAX_BYTES];
    *frame = (struct frame){.extent.offset = offset};
    size_t length = frame_measure(read_up_to(walk, offset, header, sizeof(header)), &frame->kind);
    if (length == 0 || length > walk->end_offset - offset) {
        return STATUS_OK;
    }

    struct block_loader *loader = &walk->loader;
    uint8_t *room = buffer_reserve(&loader->frame, length);
    if (room == NULL) {
        return error_no_memory(error);
    }

    struct buffer *const sections[] = {&loader->decoder.numbers, &loader->decoder.values.data};
    struct cache_key place = {(uint64_t)walk->summary->number, offset};
    enum status status = frame_unpack(&loader->unpacker, place, frame->kind,
                                      read_up_to(walk, offset, room, length), sections, error);
    if (status == STATUS_OK && frame->kind != FRAME_FILTER) {
        status = block_decode(&loader->decoder, &frame->block, error);
    }
    frame->extent.length = status == STATUS_OK ? length : 0;
    return status == STATUS_NO_MEMORY ? status : STATUS_OK;
}

/* The first sound frame from the offset on, or an empty one at the end of the file. */
static enum status search_frame(struct walk *walk, uint64_t offset, struct frame *frame,
                                struct error *error) {
    uint8_t room[FILE_PAGE_BYTES + FRAME_HEADER_MAX_BYTES];
    for (; offset < walk->end_offset; offset += FILE_PAGE_BYTES) {
        struct bytes page = read_up_to(walk, offset, room, sizeof(room));
        for (size_t start = 0; start < FILE_PAGE_BYTES; start++) {
            /* A page with a bad sector is tried in small reads, for the sake of the others. */
            struct bytes rest = {room + start, page.length - MIN(start, page.length)};
            if (page.length > 0 && frame_measure(rest, &frame->kind) == 0) {
                continue;
            }

            enum status status = load_frame(walk, offset + start, frame, error);
            if (status != STATUS_OK || frame->extent.length > 0) {
                return status;
            }
        }
    }
    *frame = (struct frame){.extent.offset = (uint64_t)walk->summary->file_bytes};
    return STATUS_OK;
}

/* Whether the stretch lies within one index block and its filter, as the root lists them. */
static bool is_listed_in_root(struct walk *walk, uint64_t start, uint64_t end) {
    for (size_t index = 0; walk->root != NULL && index < walk->root->row_count; index++) {
        const struct row *row = &walk->row.row;
        if (!block_read_row(walk->root, index, &walk->row) || row->cell_count < INDEX_CELL_COUNT) {
            return false;
        }

        uint64_t values[INDEX_CELL_COUNT];
        for (size_t cell = 0; cell < INDEX_CELL_COUNT; cell++) {
            struct byte_reader value = byte_reader_of(row->cells[cell].value);
            values[cell] = byte_reader_take_u64(&value);
        }
        if (values[INDEX_OFFSET] <= start &&
            end <= values[INDEX_OFFSET] + values[INDEX_LENGTH] + values[INDEX_FILTER_LENGTH]) {
            return true;
        }
    }
    return false;
}

static enum status report_damage(struct walk *walk, uint64_t start, uint64_t end,
                                 struct error *error) {
    bool may_hold_rows = end > FILE_SIGNATURE_BYTES &&
                         start < (uint64_t)walk->summary->root_offset &&
                         !is_listed_in_root(walk, start, end);
    return walk->visitor->on_damage(walk->visitor, (struct extent){start, end - start},
                                    may_hold_rows, error);
}

static void release_block(struct block *block) {
    if (block != NULL) {
        cache_entry_release(&block->entry);
    }
}

static enum status visit_frame(struct walk *walk, uint64_t *offset, struct error *error) {
    struct frame frame;
    enum status status = load_frame(walk, *offset, &frame, error);
    if (status == STATUS_OK && frame.extent.length == 0) {
        status = search_frame(walk, *offset + 1, &frame, error);
        if (status == STATUS_OK) {
            status = report_damage(walk, *offset, frame.extent.offset, error);
        }
    }

    if (status == STATUS_OK && frame.block != NULL && frame.kind == FRAME_ROWS) {
        status = walk->visitor->on_rows(walk->visitor, frame.block, frame.extent, error);
    }
    release_block(frame.block);
    *offset = frame.extent.offset + frame.extent.length;
    return status;
}

static enum status visit_file(struct walk *walk, struct error *error) {
    struct frame root;
    enum status status = load_frame(walk, (uint64_t)walk->summary->root_offset, &root, error);
    walk->root = root.block;

    uint8_t room[FILE_SIGNATURE_BYTES];
    struct byte_reader signature = byte_reader_of(read_up_to(walk, 0, room, sizeof(room)));
    if (status == STATUS_OK &&
        file_signature_check(&signature, SSTABLE_MAGIC, error) != STATUS_OK) {
        status = report_damage(walk, 0, FILE_SIGNATURE_BYTES, error);
    }

    uint64_t offset = FILE_SIGNATURE_BYTES;
    while (status == STATUS_OK && offset < (uint64_t)walk->summary->file_bytes) {
        status = visit_frame(walk, &offset, error);
    }
    return status;
}

enum status sstable_walk(struct filesystem *filesystem, const struct sstable_summary *summary,
                         struct walk_visitor *visitor, struct error *error) {
    struct walk walk = {.summary = summary, .visitor = visitor};
    struct file_path path = file_family_path(&sstable_files, (uint64_t)summary->number);
    enum status status = filesystem->open(filesystem, path.text, FILE_READ, &walk.file, error);
    if (status == STATUS_NOT_FOUND) {
        return report_damage(&walk, 0, (uint64_t)summary->file_bytes, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    status = filesystem->size(walk.file, &walk.end_offset, error);
    if (status == STATUS_OK) {
        walk.end_offset = MIN(walk.end_offset, (uint64_t)summary->file_bytes);
        status = visit_file(&walk, error);
    }

    release_block(walk.root);
    buffer_free(&walk.row.cells);
    block_loader_free(&walk.loader);
    file_close(walk.file);
    return status;
}
