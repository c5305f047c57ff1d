#include "compaction/sources.h"

/* Cursors hold no pointers into themselves, so closed ones may move. */
static void *reserve_cursors(struct buffer *cursors, size_t size_bytes) {
    if (cursors->length < size_bytes) {
        size_t extra_bytes = size_bytes - cursors->length;
        void *added = buffer_extend(cursors, extra_bytes);
        if (added == NULL) {
            return NULL;
        }
        memset(added, 0, extra_bytes);
    }
    return buffer_reserve(cursors, 0) == NULL ? NULL : cursors->data;
}

bool source_reader_open(struct source_reader *reader, const struct source_list *sources,
                        uint64_t sequence, enum sorting sorting, int64_t first_token,
                        int64_t last_token) {
    source_reader_close(reader);
    merge_cursor_reset(&reader->merge, sources->settings);
    struct memtable_cursor *memtable_cursors = reserve_cursors(
        &reader->memtable_cursors, sources->memtable_count * sizeof(*memtable_cursors));
    struct sstable_cursor *file_cursors =
        reserve_cursors(&reader->file_cursors, sources->file_count * sizeof(*file_cursors));
    if (memtable_cursors == NULL || file_cursors == NULL) {
        return false;
    }

    for (size_t index = 0; index < sources->memtable_count; index++) {
        struct memtable_cursor *cursor = &memtable_cursors[reader->memtable_count++];
        memtable_cursor_open(cursor, sources->memtables[index]->memtable, sequence, sorting);
        merge_cursor_add(&reader->merge, &cursor->cursor);
    }
    for (size_t index = 0; index < sources->file_count; index++) {
        const struct file_source *file = &sources->files[index];
        if (file->summary.first_token <= last_token && file->summary.last_token >= first_token) {
            struct sstable_cursor *cursor = &file_cursors[reader->file_count++];
            sstable_cursor_open(cursor, file->table, &file->summary, &reader->loader);
            merge_cursor_add(&reader->merge, &cursor->cursor);
        }
    }
    return true;
}

void source_reader_close(struct source_reader *reader) {
    while (reader->memtable_count > 0) {
        memtable_cursor_close(&BUFFER_ITEMS(&reader->memtable_cursors,
                                            struct memtable_cursor)[--reader->memtable_count]);
    }
    while (reader->file_count > 0) {
        sstable_cursor_close(
            &BUFFER_ITEMS(&reader->file_cursors, struct sstable_cursor)[--reader->file_count]);
    }
}

void source_reader_free(struct source_reader *reader) {
    source_reader_close(reader);
    struct buffer *memtables = &reader->memtable_cursors;
    for (size_t index = 0; index < BUFFER_COUNT(memtables, struct memtable_cursor); index++) {
        memtable_cursor_free(&BUFFER_ITEMS(memtables, struct memtable_cursor)[index]);
    }
    struct buffer *files = &reader->file_cursors;
    for (size_t index = 0; index < BUFFER_COUNT(files, struct sstable_cursor); index++) {
        sstable_cursor_free(&BUFFER_ITEMS(files, struct sstable_cursor)[index]);
    }

    buffer_free(memtables);
    buffer_free(files);
    merge_cursor_free(&reader->merge);
    block_loader_free(&reader->loader);
    *reader = (struct source_reader){0};
}
