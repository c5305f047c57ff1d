/* Keeps what a salvage replaces, and what a start dares not erase. Private to this folder. */
#ifndef ENGINE_ORIGINALS_H
#define ENGINE_ORIGINALS_H

#include "engine/check.h"

/*
 * Makes a durable copy of the file, if it exists, under a name that no earlier copy has. Pages that
 * cannot be read become zeros.
 */
enum status originals_keep(struct filesystem *filesystem, const char *path, struct error *error);

/* The same by moving the file itself. */
enum status originals_move(struct filesystem *filesystem, const char *path, struct error *error);

#endif
