/*
 * A backup freezes every memtable at one log position. Flushes go oldest first, one at a time, so
 * right after the last of those the files hold exactly the log up to there. They are captured then,
 * before a merge can mix in a later flush. A follower's backup is what a crash would leave instead.
 */
#include "engine/backup.h"

#include "engine/manifest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

enum backup_stage {
    BACKUP_FLUSHING,
    /* Until the manifest is durable: a crash before that would give the files' numbers out again.
     */
    BACKUP_CHECKPOINTING,
    BACKUP_IDLE,
    BACKUP_READING,
};

struct backup {
    struct backup *next;
    struct engine *engine;
    uint64_t id;
    enum backup_stage stage;
    struct backup_request *request; /* NULL while it is idle. */
    int64_t lease_end_microseconds;

    uint64_t follower_id;
    int64_t microseconds;
    bool is_manifest_read;
    uint64_t position;
    uint64_t schema_generation;
    uint64_t generation;

    struct buffer manifest;
    struct buffer files;      /* Of struct backup_file. */
    struct buffer held_files; /* Of struct held_file *, each with a reference. */

    struct job read;
    struct backup_place place;
    struct buffer chunk;
    struct trouble outcome;
};

static int64_t steady_microseconds(const struct engine *engine) {
    return engine->options.clock->steady_microseconds(engine->options.clock);
}

static struct backup *find_backup(const struct engine *engine, uint64_t id) {
    struct backup *backup = engine->backups;
    while (backup != NULL && backup->id != id) {
        backup = backup->next;
    }
    return backup;
}

static void destroy(struct backup *backup) {
    struct backup **link = &backup->engine->backups;
    while (*link != backup) {
        link = &(*link)->next;
    }
    *link = backup->next;
    backup->engine->backup_count--;

    for (size_t index = 0; index < BUFFER_COUNT(&backup->held_files, void *); index++) {
        held_file_release(BUFFER_ITEMS(&backup->held_files, void *)[index]);
    }
    buffer_free(&backup->held_files);
    buffer_free(&backup->files);
    buffer_free(&backup->manifest);
    buffer_free(&backup->chunk);
    free(backup);
}

/* `trouble` is NULL on success. A failure ends the backup. */
static void answer(struct backup *backup, const struct trouble *trouble) {
    struct backup_request *request = backup->request;
    request->id = backup->id;
    request->files = BUFFER_ITEMS(&backup->files, const struct backup_file);
    request->file_count = BUFFER_COUNT(&backup->files, struct backup_file);
    request->chunk = buffer_bytes(&backup->chunk);
    request->request.done(&request->request, trouble == NULL ? STATUS_OK : trouble->status,
                          trouble == NULL ? NULL : &trouble->error);

    backup->request = NULL;
    backup->stage = BACKUP_IDLE;
    backup->lease_end_microseconds =
        trouble == NULL
            ? steady_microseconds(backup->engine) + BACKUP_LEASE_SECONDS * MICROSECONDS_PER_SECOND
            : INT64_MIN;
}

/* Beginning */

static void choose_moment(struct backup *backup) {
    struct engine *engine = backup->engine;
    backup->position = engine->applied_position;
    backup->schema_generation = engine->schema_generation;
    backup->microseconds = engine->options.clock->wall_microseconds(engine->options.clock);
    if (backup->follower_id == 0) {
        engine_freeze_all(engine);
    }
}

/* A follower takes one base at a time, so an earlier one was cut short. */
static void end_earlier_base(struct engine *engine, uint64_t follower_id) {
    for (struct backup *backup = engine->backups, *next; backup != NULL; backup = next) {
        next = backup->next;
        if (follower_id != 0 && backup->follower_id == follower_id &&
            backup->stage == BACKUP_IDLE) {
            destroy(backup);
        }
    }
}

/* Ends the backup that has been idle longest, if that is long enough. */
static bool make_way(struct engine *engine) {
    int64_t latest_microseconds =
        steady_microseconds(engine) +
        (BACKUP_LEASE_SECONDS - BACKUP_CROWDED_LEASE_SECONDS) * MICROSECONDS_PER_SECOND;
    struct backup *idlest = NULL;
    for (struct backup *backup = engine->backups; backup != NULL; backup = backup->next) {
        if (backup->stage == BACKUP_IDLE && backup->lease_end_microseconds <= latest_microseconds) {
            latest_microseconds = backup->lease_end_microseconds;
            idlest = backup;
        }
    }

    if (idlest != NULL) {
        destroy(idlest);
    }
    return idlest != NULL;
}

enum status backup_begin(struct engine *engine, struct backup_request *request,
                         struct error *error) {
    end_earlier_base(engine, request->follower_id);
    if (engine->backup_count == BACKUP_MAX_COUNT && !make_way(engine)) {
        return error_set(
            error, STATUS_INVALID,
            "%d backups are under way already; an abandoned one gives way after %d seconds",
            BACKUP_MAX_COUNT, BACKUP_CROWDED_LEASE_SECONDS);
    }

    struct backup *backup = malloc(sizeof(*backup));
    if (backup == NULL) {
        return error_no_memory(error);
    }

    /* From the clock, so that a client cannot carry an id across a restart. */
    struct clock *clock = engine->options.clock;
    engine->last_backup_id =
        MAX(engine->last_backup_id + 1, (uint64_t)clock->wall_microseconds(clock));
    *backup = (struct backup){.next = engine->backups,
                              .engine = engine,
                              .id = engine->last_backup_id,
                              .request = request,
                              .follower_id = request->follower_id};
    engine->backups = backup;
    engine->backup_count++;

    epochs_open(engine);
    choose_moment(backup);
    engine->is_flush_postponed = false;
    engine_wake(engine);
    return STATUS_OK;
}

uint64_t backup_fingerprint(const struct sstable_summary *summary) {
    const int64_t facts[] = {summary->file_bytes,
                             summary->row_bytes,
                             summary->last_token,
                             summary->arrival_seconds,
                             summary->liveness.highest_timestamp,
                             summary->liveness.lowest_lasting_timestamp,
                             summary->liveness.lowest_expiring_timestamp,
                             summary->liveness.last_expiry_seconds};
    uint8_t encoded[sizeof(facts)];
    for (size_t index = 0; index < ARRAY_LENGTH(facts); index++) {
        store_u64(encoded + index * sizeof(*facts), (uint64_t)facts[index]);
    }
    return XXH3_64bits(encoded, sizeof(encoded));
}

static void hold_file(struct backup *backup, const struct file_source *source) {
    const struct sstable_summary *summary = &source->summary;
    struct backup_file file = {(uint64_t)summary->number, (uint64_t)summary->file_bytes,
                               backup_fingerprint(summary)};
    buffer_append(&backup->files, &file, sizeof(file));

    void **slot = buffer_extend(&backup->held_files, sizeof(*slot));
    if (slot != NULL) {
        held_file_of(source)->reference_count++;
        *slot = held_file_of(source);
    }
}

/* The copy's history ends at its moment, while the engine's goes on. */
static void encode_manifest(struct backup *backup) {
    struct engine *engine = backup->engine;
    struct history own = engine->history;
    struct history *copied = &engine->history;
    *copied = epochs_present(engine);
    copied->epochs[copied->epoch_count - 1].end.position = backup->position;
    copied->is_open = false;
    copied->backed_up_microseconds = backup->microseconds;
    copied->follower_count = 0;

    manifest_encode(engine, MIN(backup->position, engine_replay_position(engine)),
                    MANIFEST_UNNUMBERED, &backup->manifest);
    engine->history = own;
}

/* False when out of memory. */
static bool capture(struct backup *backup) {
    const struct engine *engine = backup->engine;
    encode_manifest(backup);
    struct backup_file manifest = {BACKUP_MANIFEST_NUMBER, backup->manifest.length, 0};
    buffer_append(&backup->files, &manifest, sizeof(manifest));

    for (size_t table = 0; table < engine->table_count; table++) {
        const struct source_list *sources = &engine->tables[table].sources->list;
        size_t count = table_is_stored(&engine->tables[table]) ? sources->file_count : 0;
        for (size_t index = 0; index < count; index++) {
            hold_file(backup, &sources->files[index]);
        }
    }

    backup->generation = engine->generation;
    backup->stage = BACKUP_CHECKPOINTING;
    return !backup->manifest.failed && !backup->files.failed && !backup->held_files.failed;
}

/* Moves it on as far as it goes. Returns what ends it in failure, or NULL. */
static const struct trouble *advance_beginning(struct backup *backup) {
    static const struct trouble no_memory = {STATUS_NO_MEMORY, {"out of memory"}};

    struct engine *engine = backup->engine;
    if (engine->failure.status != STATUS_OK) {
        return &engine->failure;
    }

    if (backup->stage == BACKUP_FLUSHING) {
        /* The manifest will show the change, so the writes that came before it belong in too. */
        if (backup->schema_generation != engine->schema_generation || backup->follower_id != 0) {
            choose_moment(backup);
        }
        if (backup->follower_id != 0) {
            followers_hold_base(engine, backup->follower_id);
        } else if (engine_replay_position(engine) < backup->position) {
            return engine->is_flush_postponed ? &engine->flush_failure : NULL;
        }
        if (!capture(backup)) {
            return &no_memory;
        }
    }

    if (engine->durable_generation >= backup->generation) {
        answer(backup, NULL);
    }
    return NULL;
}

void backups_advance(struct engine *engine) {
    followers_enforce_limits(engine);
    for (struct backup *backup = engine->backups, *next; backup != NULL; backup = next) {
        next = backup->next;
        const struct trouble *trouble =
            backup->stage < BACKUP_IDLE ? advance_beginning(backup) : NULL;
        if (trouble != NULL) {
            answer(backup, trouble);
        }
        if (backup->stage == BACKUP_IDLE &&
            (engine->is_stopping || steady_microseconds(engine) > backup->lease_end_microseconds)) {
            destroy(backup);
        }
    }
}

/* Reading */

static enum status read_chunk(struct backup *backup, struct error *error) {
    struct filesystem *filesystem = backup->engine->options.filesystem;
    struct file_path path = file_family_path(&sstable_files, backup->place.file_number);
    struct file *file = NULL;
    enum status status = filesystem->open(filesystem, path.text, FILE_READ, &file, error);
    if (status == STATUS_OK) {
        status = filesystem->read(file, backup->place.offset, backup->chunk.data,
                                  backup->chunk.length, error);
    }
    file_close(file);
    return status;
}

static void run_read(struct job *job) {
    struct backup *backup = CONTAINER_OF(job, struct backup, read);
    if (backup->place.file_number == BACKUP_MANIFEST_NUMBER) {
        memcpy(backup->chunk.data, backup->manifest.data + backup->place.offset,
               backup->chunk.length);
    } else {
        backup->outcome.status = read_chunk(backup, &backup->outcome.error);
    }
}

static void finish_read(struct job *job) {
    struct backup *backup = CONTAINER_OF(job, struct backup, read);
    answer(backup, backup->outcome.status == STATUS_OK ? NULL : &backup->outcome);
    engine_end_job(backup->engine);
}

/* 0 for a file that the backup lacks. */
static uint64_t file_size_bytes(const struct backup *backup, uint64_t number) {
    const struct backup_file *files = BUFFER_ITEMS(&backup->files, const struct backup_file);
    for (size_t index = 0; index < BUFFER_COUNT(&backup->files, struct backup_file); index++) {
        if (files[index].number == number) {
            return files[index].size_bytes;
        }
    }
    return 0;
}

enum status backup_read(struct engine *engine, struct backup_place place,
                        struct backup_request *request, struct error *error) {
    struct backup *backup = find_backup(engine, place.id);
    if (backup == NULL || backup->lease_end_microseconds == INT64_MIN) {
        return error_set(
            error, STATUS_INVALID,
            "backup %" PRIu64
            " has ended, as one does after %d idle seconds, or sooner if others need its place",
            place.id, BACKUP_LEASE_SECONDS);
    }
    if (backup->stage != BACKUP_IDLE) {
        return error_set(error, STATUS_INVALID, "a backup serves one request at a time");
    }

    uint64_t size_bytes = file_size_bytes(backup, place.file_number);
    if (place.offset >= size_bytes) {
        return error_set(error, STATUS_INVALID,
                         "the backup has no byte %" PRIu64 " in a file %" PRIu64, place.offset,
                         place.file_number);
    }

    buffer_clear(&backup->chunk);
    if (buffer_extend(&backup->chunk, MIN(size_bytes - place.offset, BACKUP_CHUNK_BYTES)) == NULL) {
        return error_no_memory(error);
    }

    backup->is_manifest_read |= place.file_number == BACKUP_MANIFEST_NUMBER &&
                                place.offset + backup->chunk.length == size_bytes;
    backup->stage = BACKUP_READING;
    backup->request = request;
    backup->place = place;
    backup->read = (struct job){run_read, finish_read, NULL};
    engine_start_job(engine, JOB_LANE_READ, &backup->read);
    return STATUS_OK;
}

/* A time that lies ahead came from a wrong clock, and must not hide later failures. */
void backups_note_stored(struct engine *engine, int64_t microseconds) {
    int64_t now_microseconds = engine->options.clock->wall_microseconds(engine->options.clock);
    int64_t *latest = &engine->history.backed_up_microseconds;
    *latest = MIN(MAX(*latest, microseconds), now_microseconds);
}

void backup_end(struct engine *engine, uint64_t id, bool is_abandoned) {
    struct backup *backup = find_backup(engine, id);
    if (backup == NULL || backup->stage != BACKUP_IDLE) {
        return;
    }

    if (backup->is_manifest_read && !is_abandoned) {
        backups_note_stored(engine, backup->microseconds);
        engine->generation++;
        engine_wake(engine);
    }
    destroy(backup);
}

struct backup_usage backup_usage(const struct engine *engine) {
    return (struct backup_usage){engine->history.backed_up_microseconds,
                                 engine->history.follower_count, engine->feed.gap_count};
}
