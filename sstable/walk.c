#include "sstable/walk.h"

#include "sstable/layout.h"

struct walk {
    const struct sstable_summary *summary;
    struct walk_visitor *visitor;
    struct file *file;
    uint64_t end_offset; /* Of what is there: less than the summary's if the file is cut. */
    struct block_loader loader;
    struct cache_entry *root; /* NULL if it is damaged. */
    struct buffer cells;
};

struct found_frame {
    struct extent extent; /* Empty if there is no sound frame. */
    enum frame_kind kind;
    struct cache_entry *entry; /* NULL for cells and the footer. */
};

static struct bytes read_up_to(const struct walk *walk, uint64_t offset, uint8_t *room,
                               size_t length) {
    struct error ignored;
    length = offset < walk->end_offset ? MIN(length, walk->end_offset - offset) : 0;
    enum status status = walk->file->filesystem->read(walk->file, offset, room, length, &ignored);
    return (struct bytes){room, status == STATUS_OK ? length : 0};
}

static enum status decode(struct walk *walk, const struct frame *frame, struct found_frame *found,
                          struct error *error) {
    bool has_more;
    found->kind = frame->kind;
    if (frame->kind == FRAME_CELLS) {
        return block_loader_decode_cells(&walk->loader, frame, &walk->cells, &has_more, error);
    }
    if (frame->kind == FRAME_FOOTER) {
        return STATUS_OK;
    }

    enum status status = block_loader_decode(&walk->loader, frame, &found->entry, error);
    found->kind = status == STATUS_OK ? found->entry->kind : frame->kind;
    return status;
}

/* Fails only for lack of memory. */
static enum status load_frame(struct walk *walk, uint64_t offset, struct found_frame *found,
                              struct error *error) {
    uint8_t header[FRAME_HEADER_MAX_BYTES];
    *found = (struct found_frame){.extent.offset = offset};
    size_t length = frame_measure(read_up_to(walk, offset, header, sizeof(header)));
    if (length == 0 || length > walk->end_offset - offset) {
        return STATUS_OK;
    }

    uint8_t *room = buffer_reserve(&walk->loader.frame, length);
    if (room == NULL) {
        return error_no_memory(error);
    }

    struct frame frame;
    struct cache_key place = {(uint64_t)walk->summary->number, offset};
    enum status status = frame_check(place, read_up_to(walk, offset, room, length), &frame, error);
    if (status == STATUS_OK) {
        status = decode(walk, &frame, found, error);
    }
    found->extent.length = status == STATUS_OK ? length : 0;
    return status == STATUS_NO_MEMORY ? status : STATUS_OK;
}

/* The first sound frame from the offset on, or an empty one at the end of the file. */
static enum status search_frame(struct walk *walk, uint64_t offset, struct found_frame *frame,
                                struct error *error) {
    uint8_t room[FILE_PAGE_BYTES + FRAME_HEADER_MAX_BYTES];
    for (; offset < walk->end_offset; offset += FILE_PAGE_BYTES) {
        struct bytes page = read_up_to(walk, offset, room, sizeof(room));
        for (size_t start = 0; start < FILE_PAGE_BYTES; start++) {
            /* A page with a bad sector is tried in small reads, for the sake of the others. */
            struct bytes rest = {room + start, page.length - MIN(start, page.length)};
            if (page.length > 0 && frame_measure(rest) == 0) {
                continue;
            }

            enum status status = load_frame(walk, offset + start, frame, error);
            if (status != STATUS_OK || frame->extent.length > 0) {
                return status;
            }
        }
    }
    *frame = (struct found_frame){.extent.offset = (uint64_t)walk->summary->file_bytes};
    return STATUS_OK;
}

/* Whether the stretch lies within one index block and its filter, as the root lists them. */
static bool is_listed_in_root(const struct walk *walk, uint64_t start, uint64_t end) {
    if (walk->root == NULL || walk->root->kind != FRAME_INDEX) {
        return false;
    }

    const struct index *root = CONTAINER_OF(walk->root, struct index, entry);
    for (const struct index_entry *entry = root->entries; entry < root->entries + root->count;
         entry++) {
        if (entry->extent.offset <= start &&
            end <= entry->extent.offset + entry->extent.length + entry->filter_length) {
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

static enum status visit_frame(struct walk *walk, uint64_t *offset, struct error *error) {
    struct found_frame frame;
    enum status status = load_frame(walk, *offset, &frame, error);
    if (status == STATUS_OK && frame.extent.length == 0) {
        status = search_frame(walk, *offset + 1, &frame, error);
        if (status == STATUS_OK) {
            status = report_damage(walk, *offset, frame.extent.offset, error);
        }
    }

    struct walk_visitor *visitor = walk->visitor;
    bool is_sound = status == STATUS_OK && frame.extent.length > 0;
    if (is_sound && frame.kind == FRAME_ROWS) {
        status = visitor->on_rows(visitor, CONTAINER_OF(frame.entry, struct block, entry),
                                  frame.extent, error);
    } else if (is_sound && frame.kind == FRAME_CELLS && visitor->on_cells != NULL) {
        status = visitor->on_cells(visitor, walk->cells.data, error);
    }
    cache_entry_release(frame.entry);
    *offset = frame.extent.offset + frame.extent.length;
    return status;
}

static enum status visit_file(struct walk *walk, struct error *error) {
    struct found_frame root;
    enum status status = load_frame(walk, (uint64_t)walk->summary->root_offset, &root, error);
    walk->root = root.entry;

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

    cache_entry_release(walk.root);
    buffer_free(&walk.cells);
    block_loader_free(&walk.loader);
    file_close(walk.file);
    return status;
}
