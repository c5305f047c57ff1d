/* Pulls what a server's feed (engine/feed.h) has for one log of a backup folder. */
#ifndef TOOLS_BACKUP_TAIL_H
#define TOOLS_BACKUP_TAIL_H

#include "client/client.h"
#include "tools/backup/archive.h"

/* All zeros is one that has ended. */
struct tail {
    struct archive_writer writer;
    bool is_alive;   /* The server can continue the log, as far as is known. */
    bool is_behind;  /* More was waiting at the last pull. */
    bool is_on_base; /* A recorded generation rests on the log. */

    struct buffer cut_group;
    struct buffer padded;
    struct buffer writes;
};

/* Ends whatever it did before. */
void tail_start(struct tail *tail, struct archive archive, struct archive_end end);
void tail_end(struct tail *tail);

/* One question, and one sync. If the log cannot go on, this logs why and ends the tail. */
enum status tail_pull(struct tail *tail, struct client *client, uint64_t follower_id,
                      struct error *error);

#endif
