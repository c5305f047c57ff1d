/* The copies that a salvage keeps of what it replaces. Private to this folder. */
#ifndef ENGINE_ORIGINALS_H
#define ENGINE_ORIGINALS_H

#include "base/filesystem.h"

/*
 * Makes a durable copy of the file, if it exists, under a name that no earlier copy has. Pages that
 * cannot be read become zeros.
 */
enum status originals_keep(struct filesystem *filesystem, const char *path, struct error *error);

#endif
