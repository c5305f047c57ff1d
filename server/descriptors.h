/* Shares out the limit on open files, so that clients cannot take what the data needs. */
#ifndef SERVER_DESCRIPTORS_H
#define SERVER_DESCRIPTORS_H

#include "server/server.h"

struct descriptor_shares {
    size_t connection_count;
    size_t http_connection_count;
};

/* Raises the process's limit as far as it may. */
void descriptors_raise_limit(void);

/* Call when only the loop is open. STATUS_INVALID if the limit is too low to work with. */
enum status descriptors_share_out(const struct server_options *options, const struct jobs *jobs,
                                  struct descriptor_shares *shares_out, struct error *error);

#endif
