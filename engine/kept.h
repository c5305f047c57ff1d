/*
 * Kept tables: out of the schema, but with their rows. No merge changes one. To bring one back,
 * list its storage id in engine_change_schema, which reads and writes none of its files.
 *
 * The thread rules are those of engine.h.
 */
#ifndef ENGINE_KEPT_H
#define ENGINE_KEPT_H

#include "engine/engine.h"

/*
 * Keeps what the table's files hold now as a new table that shares them, and gives its storage id,
 * or 0 when out of memory. Expiry spares a copy, and a restart ends it. A file belongs to one
 * stored table, so the change that brings a copy back must drop every other that shares with it.
 */
uint64_t kept_copy(struct engine *engine, uint64_t storage_id);

/* Ends the kept tables whose ids are from `first_id` up to `end_id`, which is left out. */
void kept_forget(struct engine *engine, uint64_t first_id, uint64_t end_id);

#endif
