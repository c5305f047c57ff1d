/*
 * What the fuzzers of the data files share. Random bytes never pass a checksum, so each forges its
 * file with the checksums made right, as a bug in a writer would leave it.
 */
#ifndef TESTS_FUZZ_FORGERY_H
#define TESTS_FUZZ_FORGERY_H

#include "tests/support/database.h"

/* The folder of tests/support/database.h as kill -9 leaves it, with rows of every kind in its log.
 */
const struct simulated_disk *forgery_true_disk(void);

/* A closed database on a copy of that disk, for the caller to tamper with. */
struct database *forgery_begin(void);

/*
 * Starts, reads, writes, expires, compacts and salvages, then ends the database. Any step may fail,
 * but none may crash, hang or leak. Returns whether all succeeded.
 */
bool forgery_try(struct database *database);

/* Saves a true input in the corpus, if the first of libFuzzer's arguments is such a folder. */
void forgery_add_seed(char **arguments, struct bytes input);

#endif
