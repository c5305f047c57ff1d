#include "wal/wal.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* A segment grows past its size while the next is not ready, but offsets fit a position. */
    SEGMENT_LIMIT_BYTES = 1024 * 1024 * 1024,
    /* Up to this size, growing the file costs a group more than writing its bytes twice would. */
    SMALL_GROUP_BYTES = 8 * FILE_PAGE_BYTES,
    /* How much of a new segment small groups fill before it is worth making a better one. */
    TRIAL_DIVISOR = 8,
    ZEROS_BYTES = 256 * 1024,
    KEPT_PAGES_BYTES = 3 * 1024 * 1024,
};

struct open_segment {
    struct file *file; /* NULL if there is none. */
    struct wal_segment segment;
    bool has_blocks; /* It is reused or filled with zeros, so that groups overwrite. */
    size_t group_count;
};

struct preparation {
    struct job job;
    bool is_running;
    uint64_t reused_number; /* 0 for a new file. */
    struct open_segment result;
    enum status status;
    struct error error;
};

struct removal {
    struct job job;
    struct wal *wal;
    uint64_t number;
};

struct wal {
    struct wal_options options;
    struct filesystem *filesystem;
    uint64_t salt;
    uint64_t next_number;
    uint64_t synced_position;
    uint64_t released_position;
    uint64_t held_position;

    struct open_segment active;
    struct open_segment spare;
    struct buffer closed;       /* Of struct wal_segment, ascending: still needed for replay. */
    struct buffer free_numbers; /* Of uint64_t. */
    struct preparation preparation;
    bool has_failed_preparation;
    size_t removal_count;

    bool is_writing;
    struct wal_group group;
    struct synced_write write;
    uint8_t *pages;
    size_t pages_bytes;
};

struct wal *wal_create(const struct wal_options *options, const struct wal_replay *replay) {
    struct wal *wal = calloc(1, sizeof(*wal));
    if (wal == NULL) {
        return NULL;
    }

    wal->options = *options;
    wal->filesystem = replay->filesystem;
    wal->salt = replay->salt;
    wal->synced_position = replay->position;
    wal->held_position = UINT64_MAX;
    wal->next_number = wal_position_segment(replay->position) + 1;
    for (size_t index = 0; index < BUFFER_COUNT(&replay->segments, struct wal_segment); index++) {
        struct wal_segment segment = BUFFER_ITEMS(&replay->segments, struct wal_segment)[index];
        wal->next_number = MAX(wal->next_number, segment.number + 1);
        buffer_append(&wal->closed, &segment, sizeof(segment));
    }

    if (wal->closed.failed) {
        wal_destroy(wal);
        return NULL;
    }
    return wal;
}

void wal_destroy(struct wal *wal) {
    if (wal != NULL) {
        file_close(wal->active.file);
        file_close(wal->spare.file);
        buffer_free(&wal->closed);
        buffer_free(&wal->free_numbers);
        free(wal->pages);
        free(wal);
    }
}

static size_t whole_sectors(const struct wal *wal, size_t size_bytes) {
    return roundup(size_bytes, wal->filesystem->sector_bytes);
}

/* Only for speed: once the blocks are the file's, syncing a group changes no metadata. */
static enum status fill_with_zeros(struct file *file, size_t size_bytes, struct error *error) {
    uint8_t *zeros = aligned_alloc(file->filesystem->sector_bytes, ZEROS_BYTES);
    if (zeros == NULL) {
        return error_no_memory(error);
    }
    memset(zeros, 0, ZEROS_BYTES);

    enum status status = STATUS_OK;
    for (size_t offset = 0; offset < size_bytes && status == STATUS_OK; offset += ZEROS_BYTES) {
        struct bytes stretch = {zeros, MIN(size_bytes - offset, (size_t)ZEROS_BYTES)};
        status = file->filesystem->write(file, offset, stretch, error);
    }
    free(zeros);
    return status == STATUS_OK ? file->filesystem->sync(file, error) : status;
}

/* The name must be durable before a group is, or a crash would lose the group with it. */
static void run_preparation(struct job *job) {
    struct wal *wal = CONTAINER_OF(job, struct wal, preparation.job);
    struct preparation *preparation = &wal->preparation;
    struct filesystem *filesystem = wal->filesystem;
    struct file_path path = file_family_path(&wal_files, preparation->result.segment.number);
    struct error *error = &preparation->error;

    enum status status = STATUS_OK;
    if (preparation->reused_number != 0) {
        struct file_path old_path = file_family_path(&wal_files, preparation->reused_number);
        status = filesystem->rename(filesystem, old_path.text, path.text, error);
    }
    if (status == STATUS_OK) {
        status =
            filesystem->open(filesystem, path.text, FILE_LOG, &preparation->result.file, error);
    }
    if (status == STATUS_OK && preparation->result.has_blocks && preparation->reused_number == 0) {
        status = fill_with_zeros(preparation->result.file,
                                 whole_sectors(wal, wal->options.segment_bytes), error);
    }
    if (status == STATUS_OK) {
        status = filesystem->sync_folder(filesystem, wal_files.folder, error);
    }
    if (status != STATUS_OK) {
        file_close(preparation->result.file);
        file_discard(filesystem, path.text);
    }
    preparation->status = status;
}

static bool has_usable_segment(const struct wal *wal) {
    return wal->active.file != NULL && wal->active.segment.end_offset < SEGMENT_LIMIT_BYTES;
}

static void finish_preparation(struct job *job) {
    struct wal *wal = CONTAINER_OF(job, struct wal, preparation.job);
    struct preparation *preparation = &wal->preparation;
    preparation->is_running = false;
    wal->has_failed_preparation = preparation->status != STATUS_OK;
    if (preparation->status == STATUS_OK) {
        wal->spare = preparation->result;
    }

    if (preparation->status == STATUS_OK || has_usable_segment(wal)) {
        wal->options.on_progress(wal->options.context, STATUS_OK, NULL);
    } else {
        wal->options.on_progress(wal->options.context, preparation->status, &preparation->error);
    }
}

/* After a failed preparation, the disk may have no room for zeros. */
static bool would_gain_from_zeros(const struct wal *wal) {
    const struct open_segment *active = &wal->active;
    return !wal->has_failed_preparation &&
           active->segment.end_offset < active->group_count * whole_sectors(wal, SMALL_GROUP_BYTES);
}

static void start_preparation(struct wal *wal) {
    struct preparation *preparation = &wal->preparation;
    preparation->job = (struct job){run_preparation, finish_preparation, NULL};
    preparation->is_running = true;
    preparation->result = (struct open_segment){.segment.number = wal->next_number++,
                                                .has_blocks = wal->free_numbers.length > 0 ||
                                                              would_gain_from_zeros(wal)};
    preparation->reused_number = 0;
    if (wal->free_numbers.length > 0) {
        wal->free_numbers.length -= sizeof(uint64_t);
        memcpy(&preparation->reused_number, wal->free_numbers.data + wal->free_numbers.length,
               sizeof(uint64_t));
    }
    wal->options.jobs->submit(wal->options.jobs, JOB_LANE_METADATA, &preparation->job);
}

/* Without the memory to list it, a segment is only left on disk until the next start. */
static void close_segment(struct wal *wal, struct open_segment *open) {
    if (open->file != NULL) {
        file_close(open->file);
        buffer_append(&wal->closed, &open->segment, sizeof(open->segment));
        *open = (struct open_segment){0};
    }
}

/* A stream of small groups leaves a growing segment early, for one that it can overwrite. */
static size_t planned_bytes(const struct wal *wal) {
    bool is_trial = !wal->active.has_blocks && would_gain_from_zeros(wal);
    return wal->options.segment_bytes / (is_trial ? TRIAL_DIVISOR : 1);
}

bool wal_prepare(struct wal *wal) {
    if (wal->is_writing) {
        return false;
    }

    if (wal->spare.file != NULL &&
        (wal->active.file == NULL || wal->active.segment.end_offset >= planned_bytes(wal))) {
        close_segment(wal, &wal->active);
        wal->active = wal->spare;
        wal->spare = (struct open_segment){0};
    }
    if (wal->spare.file == NULL && !wal->preparation.is_running &&
        (wal->active.file == NULL || wal->active.segment.end_offset >= planned_bytes(wal) / 2)) {
        start_preparation(wal);
    }
    return has_usable_segment(wal);
}

static void free_pages(struct wal *wal) {
    free(wal->pages);
    wal->pages = NULL;
    wal->pages_bytes = 0;
}

static void advance_past_group(struct wal *wal) {
    assert(wal->group.position >= wal->synced_position);
    wal->synced_position = wal->group.end_position;
    wal->active.group_count++;
    wal->active.segment.end_offset = wal_position_offset(wal->synced_position);
}

/* This comes last, since `on_synced` may start the next write. */
static void report_write(struct wal *wal) {
    const struct synced_write *write = &wal->write;
    wal->is_writing = false;
    if (wal->pages_bytes > KEPT_PAGES_BYTES) {
        free_pages(wal);
    }
    if (write->status == STATUS_OK) {
        wal->options.on_synced(wal->options.context, wal->group, STATUS_OK, false, NULL);
        return;
    }

    struct error error = write->error;
    wal->options.on_synced(wal->options.context, wal->group, write->status,
                           write->sync_failed || write->status != STATUS_NO_SPACE, &error);
}

static enum status find_whole_group(const struct wal *wal, bool *is_whole_out,
                                    struct error *error) {
    struct filesystem *filesystem = wal->filesystem;
    size_t group_bytes = wal->group.end_position - wal->group.position;
    struct file *file;
    enum status status =
        filesystem->open(filesystem, wal->write.file->path, FILE_READ, &file, error);
    if (status != STATUS_OK) {
        return status;
    }

    uint64_t file_bytes = 0;
    status = filesystem->size(file, &file_bytes, error);
    *is_whole_out = file_bytes >= wal->write.offset + group_bytes;
    for (size_t at = 0; status == STATUS_OK && *is_whole_out && at < group_bytes;
         at += FILE_PAGE_BYTES) {
        uint8_t page[FILE_PAGE_BYTES];
        status = filesystem->read(file, wal->write.offset + at, page, sizeof(page), error);
        *is_whole_out = status == STATUS_OK && memcmp(page, wal->pages + at, sizeof(page)) == 0;
    }
    file_close(file);
    return status;
}

/*
 * The disk may have run out only in the zeros that fill the group's last sector. A replay would
 * then take the group, so it must not be refused. If that cannot be told, the log has failed.
 */
static void run_inquiry(struct job *job) {
    struct wal *wal = CONTAINER_OF(job, struct wal, write.job);
    struct synced_write *write = &wal->write;
    struct error error;
    bool is_whole = false;
    enum status status = find_whole_group(wal, &is_whole, &error);
    if (status == STATUS_OK && !is_whole) {
        return;
    }

    write->status = status == STATUS_OK ? wal->filesystem->sync(write->file, &error) : status;
    write->sync_failed = write->status != STATUS_OK;
    if (write->sync_failed) {
        write->error = error;
    }
}

static void finish_inquiry(struct job *job) {
    struct wal *wal = CONTAINER_OF(job, struct wal, write.job);
    if (wal->write.status == STATUS_OK) {
        advance_past_group(wal);
        /* Growing a file that ends within a sector rewrites that sector, which a crash may tear. */
        close_segment(wal, &wal->active);
    }
    report_write(wal);
}

static void finish_write(struct job *job) {
    struct wal *wal = CONTAINER_OF(job, struct wal, write.job);
    const struct synced_write *write = &wal->write;
    if (write->status == STATUS_NO_SPACE && !write->sync_failed &&
        write->data.length > wal->group.end_position - wal->group.position) {
        *job = (struct job){run_inquiry, finish_inquiry, NULL};
        wal->options.jobs->submit(wal->options.jobs, JOB_LANE_LOG, job);
        return;
    }

    if (write->status == STATUS_OK) {
        advance_past_group(wal);
    }
    report_write(wal);
}

static bool reserve_pages(struct wal *wal, size_t size_bytes) {
    if (size_bytes > wal->pages_bytes) {
        free(wal->pages);
        size_bytes = whole_sectors(wal, size_bytes + size_bytes / 4);
        wal->pages = aligned_alloc(wal->filesystem->sector_bytes, size_bytes);
        wal->pages_bytes = wal->pages == NULL ? 0 : size_bytes;
    }
    return wal->pages != NULL;
}

bool wal_write(struct wal *wal, struct bytes writes, int64_t arrival_microseconds) {
    assert(!wal->is_writing && has_usable_segment(wal) && writes.length <= GROUP_MAX_BYTES);
    if (!reserve_pages(wal, group_room_bytes(writes.length))) {
        return false;
    }

    /* A torn write may destroy all of a sector, so a group shares none with the one before. */
    const struct wal_segment *segment = &wal->active.segment;
    size_t offset = whole_sectors(wal, segment->end_offset);
    wal->group = (struct wal_group){.position = wal_position(segment->number, offset),
                                    .synced_position = wal->synced_position,
                                    .arrival_microseconds = arrival_microseconds,
                                    .writes = writes};
    group_encode(&wal->group, wal->salt, wal->pages);

    size_t group_bytes = wal->group.end_position - wal->group.position;
    size_t written_bytes = whole_sectors(wal, group_bytes);
    memset(wal->pages + group_bytes, 0, written_bytes - group_bytes);

    wal->is_writing = true;
    wal->write.job.finish = finish_write;
    wal->write.file = wal->active.file;
    wal->write.offset = offset;
    wal->write.data = (struct bytes){wal->pages, written_bytes};
    wal->options.jobs->submit_synced_write(wal->options.jobs, &wal->write);
    return true;
}

static void run_removal(struct job *job) {
    struct removal *removal = CONTAINER_OF(job, struct removal, job);
    file_discard(removal->wal->filesystem, file_family_path(&wal_files, removal->number).text);
}

static void finish_removal(struct job *job) {
    struct removal *removal = CONTAINER_OF(job, struct removal, job);
    struct wal *wal = removal->wal;
    free(removal);
    wal->removal_count--;
    wal->options.on_progress(wal->options.context, STATUS_OK, NULL);
}

static void remove_free_segments(struct wal *wal, size_t kept_count) {
    for (size_t count = BUFFER_COUNT(&wal->free_numbers, uint64_t); count > kept_count; count--) {
        struct removal *removal = malloc(sizeof(*removal));
        if (removal == NULL) {
            return;
        }

        *removal = (struct removal){{run_removal, finish_removal, NULL},
                                    wal,
                                    BUFFER_ITEMS(&wal->free_numbers, uint64_t)[count - 1]};
        wal->free_numbers.length -= sizeof(uint64_t);
        wal->removal_count++;
        wal->options.jobs->submit(wal->options.jobs, JOB_LANE_CLEANUP, &removal->job);
    }
}

static bool is_released(const struct wal *wal, const struct wal_segment *segment) {
    if (segment->end_offset != 0) {
        return wal_position(segment->number, segment->end_offset) <=
               MIN(wal->released_position, wal->held_position);
    }

    /* The replay found nothing in it, or never looked, since it began later. */
    return wal->held_position >= wal->released_position ||
           segment->number < wal_position_segment(wal->held_position) ||
           segment->number > wal_position_segment(wal->released_position);
}

void wal_release(struct wal *wal, uint64_t position) {
    struct wal_segment *closed = BUFFER_ITEMS(&wal->closed, struct wal_segment);
    size_t kept_count = 0;
    assert(position >= wal->released_position && position <= wal->synced_position);
    wal->released_position = position;
    for (size_t index = 0; index < BUFFER_COUNT(&wal->closed, struct wal_segment); index++) {
        if (!is_released(wal, &closed[index])) {
            closed[kept_count++] = closed[index];
        } else if (closed[index].number != 0) {
            buffer_append(&wal->free_numbers, &closed[index].number, sizeof(uint64_t));
        }
    }
    wal->closed.length = kept_count * sizeof(*closed);
    remove_free_segments(wal, wal->options.reused_count);
}

void wal_hold(struct wal *wal, uint64_t position) {
    bool frees = position > wal->held_position;
    wal->held_position = position;
    if (frees) {
        wal_release(wal, wal->released_position);
    }
}

/* The open segment keeps its successor, or a trickle of writes would fill a new one for each. */
void wal_rest(struct wal *wal) {
    if (!wal->is_writing) {
        if (is_released(wal, &wal->active.segment)) {
            close_segment(wal, &wal->active);
        }
        free_pages(wal);
    }

    if (wal->active.file == NULL) {
        close_segment(wal, &wal->spare);
    }
    wal_release(wal, wal->released_position);
    remove_free_segments(wal, 0);
}

void wal_shrink(struct wal *wal) {
    close_segment(wal, &wal->spare);
    wal_rest(wal);
}

static uint64_t segment_bytes_since(const struct wal_segment *segment, uint64_t position) {
    uint64_t end_position = wal_position(segment->number, segment->end_offset);
    return end_position <= position ? 0 : MIN(end_position - position, segment->end_offset);
}

uint64_t wal_bytes_since(const struct wal *wal, uint64_t position) {
    uint64_t size_bytes = segment_bytes_since(&wal->active.segment, position);
    for (size_t index = 0; index < BUFFER_COUNT(&wal->closed, struct wal_segment); index++) {
        size_bytes +=
            segment_bytes_since(&BUFFER_ITEMS(&wal->closed, struct wal_segment)[index], position);
    }
    return size_bytes;
}

uint64_t wal_size_bytes(const struct wal *wal) {
    return wal_bytes_since(wal, 0) +
           BUFFER_COUNT(&wal->free_numbers, uint64_t) * wal->options.segment_bytes;
}

bool wal_has_jobs(const struct wal *wal) {
    return wal->is_writing || wal->preparation.is_running || wal->removal_count > 0;
}
