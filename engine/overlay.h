/*
 * A snapshot with rows laid over it that the engine has not been given yet. Whatever is read from
 * it rests on those rows, so it may be told to nobody until they have committed. One thread uses an
 * overlay, and that need not be the loop thread.
 */
#ifndef ENGINE_OVERLAY_H
#define ENGINE_OVERLAY_H

#include "engine/snapshot.h"
#include "row/row_codec.h"

struct overlay;

/* `base` is of a table that exists, and must be held until the end. NULL when out of memory. */
struct overlay *overlay_create(struct snapshot base);

/* Accepts NULL. */
void overlay_destroy(struct overlay *overlay);

/* Copies the row. */
enum status overlay_add(struct overlay *overlay, struct mutation mutation, struct error *error);

/* It is borrowed from the overlay: never release it. */
struct snapshot overlay_snapshot(struct overlay *overlay);

#endif
