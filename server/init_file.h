/* The inside of server_run_files. */
#ifndef SERVER_INIT_FILE_H
#define SERVER_INIT_FILE_H

#include "server/state.h"

/* Pass on the engine's `on_commit` while `server->init_run` is set. */
void init_file_on_commit(struct init_run *run, uint64_t ticket, enum status status,
                         const struct error *error);

#endif
