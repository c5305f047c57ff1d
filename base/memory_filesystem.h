/* A data folder in the process's own memory: there is nothing to sync, and nothing outlives it. */
#ifndef BASE_MEMORY_FILESYSTEM_H
#define BASE_MEMORY_FILESYSTEM_H

#include "base/filesystem.h"

/* It starts empty. The caller owns *filesystem_out. */
enum status memory_filesystem_create(struct filesystem **filesystem_out, struct error *error);

/* Accepts NULL. Every file must be closed. */
void memory_filesystem_destroy(struct filesystem *filesystem);

#endif
