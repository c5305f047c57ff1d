/*
 * The input is a byte that picks one frame of the table files, and a frame to read in its place,
 * less the checksum. The linker sends frame_unpack here, so the forgery may have any length though
 * the index gives the true one. See sstable/frame.h.
 */
#include "sstable/sstable.h"
#include "tests/fuzz/forgery.h"

#include <assert.h>
#include <xxhash.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names. */
__typeof__(frame_unpack) __real_frame_unpack, __wrap_frame_unpack;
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
static void learn(struct cache_key place, enum frame_kind kind,
                  struct buffer *const sections[SECTION_COUNT]) {
    for (size_t i = 0; i < place_count; i++) {
        if (is_same_place(places[i], place)) {
            return;
        }
    }

    struct buffer input = {0};
    buffer_append_u8(&input, (uint8_t)place_count);
    buffer_append_u8(&input, (uint8_t)kind);
    buffer_append_u8(&input, FRAME_LZ4);
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        buffer_append_varint(&input, sections[section]->length);
        buffer_append_varint(&input, sections[section]->length);
    }
    for (size_t section = 0; section < SECTION_COUNT; section++) {
        buffer_append_bytes(&input, buffer_bytes(sections[section]));
    }
    forgery_add_seed(seed_arguments, buffer_bytes(&input));
    buffer_free(&input);

    assert(place_count < ARRAY_LENGTH(places));
    kinds[place_count] = kind;
    places[place_count++] = place;
}

enum status __wrap_frame_unpack(struct frame_unpacker *unpacker, struct cache_key place,
                                enum frame_kind kind, struct bytes frame,
                                struct buffer *const sections[SECTION_COUNT], struct error *error) {
    if (is_same_place(place, forged_place)) {
        frame = buffer_bytes(&forged_frame);
    }

    enum status status = __real_frame_unpack(unpacker, place, kind, frame, sections, error);
    if (seed_arguments != NULL && status == STATUS_OK) {
        learn(place, kind, sections);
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

/* Most mutations end in the block decoder, which is far quicker to ask than a whole database. */
static bool is_refused_at_once(enum frame_kind kind) {
    struct block_loader loader = {0};
    struct buffer *const sections[] = {&loader.decoder.numbers, &loader.decoder.values.data};
    struct error error;
    struct block *block = NULL;
    enum status status = __real_frame_unpack(&loader.unpacker, forged_place, kind,
                                             buffer_bytes(&forged_frame), sections, &error);
    if (status == STATUS_OK && kind != FRAME_FILTER) {
        status = block_decode(&loader.decoder, &block, &error);
    }
    if (block != NULL) {
        cache_entry_release(&block->entry);
    }
    block_loader_free(&loader);
    return status != STATUS_OK;
}

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    (void)count;
    struct database *database = forgery_begin();
    seed_arguments = *arguments;
    assert(forgery_try(database));
    seed_arguments = NULL;

    /* An empty block must be refused for what it holds, or no input would get past the checksum. */
    static const uint8_t empty_root[] = {FRAME_ROOT, FRAME_LZ4, 0, 0, 0, 0};
    forge(places[0], (struct bytes){empty_root, sizeof(empty_root)});
    assert(!forgery_try(forgery_begin()));
    database = forgery_begin();
    struct request scan = database_query(bytes_of_text("SELECT * FROM series"));
    struct response response;
    assert(database_open(database) && !database_run(database, &scan, &response));
    assert(strstr(database->error.error.message, "malformed columns") != NULL);
    database_end(database);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    if (length == 0) {
        return 0;
    }

    size_t choice = data[0] % place_count;
    forge(places[choice], (struct bytes){data + 1, length - 1});
    if (!is_refused_at_once(kinds[choice])) {
        forgery_try(forgery_begin());
    }
    return 0;
}
