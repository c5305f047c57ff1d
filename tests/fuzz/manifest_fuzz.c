/* The input is the manifest, with the schema in it, less its checksum. */
#include "tests/fuzz/forgery.h"

#include <assert.h>
#include <xxhash.h>

static bool try_manifest(struct bytes input) {
    struct database *database = forgery_begin();
    struct buffer *file = simulated_disk_file(database->simulation.disk, "manifest", 0);
    buffer_assign(file, input);
    buffer_append_u64(file, XXH3_64bits(input.data, input.length));
    return forgery_try(database);
}

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    (void)count;
    struct bytes input = buffer_bytes(simulated_disk_file(forgery_true_disk(), "manifest", 0));
    input.length -= sizeof(uint64_t);
    assert(try_manifest(input));
    assert(!try_manifest((struct bytes){input.data, input.length / 2}));
    forgery_add_seed(*arguments, input);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    try_manifest((struct bytes){data, length});
    return 0;
}
