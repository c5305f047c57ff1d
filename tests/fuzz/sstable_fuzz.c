/*
 * The input is a byte that picks one frame of the table files, and a frame to read in its place,
 * less the checksum. The linker sends frame_check here, so the forgery may have any length though
 * the index gives the true one. See sstable/frame.h.
 */
#include "sstable/sstable.h"
#include "tests/fuzz/forgery.h"

#include <assert.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names. */
__typeof__(frame_check) __real_frame_check, __wrap_frame_check;
/* NOLINTEND(bugprone-reserved-identifier) */

static struct cache_key places[UINT8_MAX];
static enum frame_kind kinds[UINT8_MAX];
static size_t place_count;

static char **seed_arguments; /* Set during the first run, which learns the true frames. */
static struct cache_key forged_place;
static struct buffer forged_frame;

static bool is_same_place(struct cache_key left, struct cache_key right) {
    return left.file_number == right.file_number && left.offset == right.offset;
}

/* Seeds are not compressed, so that a mutation changes one thing. */
static void add_seed(size_t choice, const struct frame *frame) {
    struct buffer input = {0};
    buffer_append_u8(&input, (uint8_t)choice);
    buffer_append_u8(&input, (uint8_t)frame->kind);
    buffer_append_u8(&input, FRAME_LZ4);
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        buffer_append_varint(&input, frame->lengths[section]);
        buffer_append_varint(&input, frame->lengths[section]);
    }

    struct frame_unpacker unpacker = {0};
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        uint8_t *room = buffer_extend(&input, frame->lengths[section]);
        assert(frame_expand(&unpacker, frame, section, room, &(struct error){0}) == STATUS_OK);
    }
    forgery_add_seed(seed_arguments, buffer_bytes(&input));
    frame_unpacker_free(&unpacker);
    buffer_free(&input);
}

static void learn(struct cache_key place, const struct frame *frame) {
    for (size_t i = 0; i < place_count; i++) {
        if (is_same_place(places[i], place)) {
            return;
        }
    }

    add_seed(place_count, frame);
    assert(place_count < ARRAY_LENGTH(places));
    kinds[place_count] = frame->kind;
    places[place_count++] = place;
}

/* The first block of each golden file of format 1, to stand where one of format 2 does. */
static void add_old_seeds(void) {
    static uint8_t start[1 << 16];
    glob_t found;
    assert(glob("tests/golden/format-1/data/tables/*", 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "rb");
        assert(file != NULL && fseek(file, FILE_SIGNATURE_BYTES, SEEK_SET) == 0);
        struct bytes bytes = {start, fread(start, 1, sizeof(start), file)};
        fclose(file);

        struct frame frame;
        struct cache_key place = {strtoull(strrchr(found.gl_pathv[i], '/') + 1, NULL, 10),
                                  FILE_SIGNATURE_BYTES};
        bytes.length = MIN(bytes.length, frame_measure(bytes));
        assert(__real_frame_check(place, bytes, &frame, &(struct error){0}) == STATUS_OK);
        add_seed(i, &frame);
    }
    globfree(&found);
}

enum status __wrap_frame_check(struct cache_key place, struct bytes bytes, struct frame *frame_out,
                               struct error *error) {
    if (is_same_place(place, forged_place)) {
        bytes = buffer_bytes(&forged_frame);
    }

    enum status status = __real_frame_check(place, bytes, frame_out, error);
    if (seed_arguments != NULL && status == STATUS_OK) {
        learn(place, frame_out);
    }
    return status;
}

static void forge(struct cache_key place, struct bytes body) {
    uint64_t seed = place.file_number << 40 ^ place.offset;
    forged_place = place;
    buffer_clear(&forged_frame);
    buffer_append_u64(&forged_frame, XXH3_64bits_withSeed(body.data, body.length, seed));
    buffer_append_bytes(&forged_frame, body);
}

static bool is_refused_at_once(void) {
    struct block_loader loader = {0};
    struct cache_entry *entry = NULL;
    struct frame frame;
    struct error error;
    enum status status =
        __real_frame_check(forged_place, buffer_bytes(&forged_frame), &frame, &error);
    if (status == STATUS_OK && frame.kind < FRAME_CELLS) {
        status = block_loader_decode(&loader, &frame, &entry, &error);
    }
    cache_entry_release(entry);
    block_loader_free(&loader);
    return status != STATUS_OK;
}

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    (void)count;
    struct database *database = forgery_begin();
    seed_arguments = *arguments;
    assert(forgery_try(database));
    add_old_seeds();
    seed_arguments = NULL;

    /* An empty block must be refused for what it holds, or no input would get past the checksum. */
    static const uint8_t empty_root[] = {FRAME_INDEX, FRAME_LZ4, 0, 0, 0, 0};
    forge(places[0], (struct bytes){empty_root, sizeof(empty_root)});
    assert(!forgery_try(forgery_begin()));
    database = forgery_begin();
    struct request scan = database_query(bytes_of_text("SELECT * FROM series"));
    struct response response;
    assert(database_open(database) && !database_run(database, &scan, &response));
    assert(strstr(database->error.error.message, "malformed") != NULL);
    database_end(database);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    if (length < 2) {
        return 0;
    }

    /* In the place of another kind, a frame would be refused unread. */
    size_t choice = data[0] % place_count;
    for (size_t i = 0; i < place_count && kinds[choice] != frame_kind_today(data[1]); i++) {
        choice = (choice + 1) % place_count;
    }
    forge(places[choice], (struct bytes){data + 1, length - 1});
    if (!is_refused_at_once()) {
        forgery_try(forgery_begin());
    }
    return 0;
}
