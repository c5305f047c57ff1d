/*
 * What the files of server/ share. Private to the folder.
 *
 * A callback never reads, sends or frees: it notes what changed and puts the connection in a
 * queue. After each turn of the loop the server works through the queues: input.c receives,
 * framing.c cuts the bytes into frames, statement.c and dispatch.c answer them, output.c sends, and
 * connection_settle decides what each connection waits for next. Only connection_settle frees one.
 */
#ifndef SERVER_STATE_H
#define SERVER_STATE_H

#include "base/movable_clock.h"
#include "cql_subset/cql.h"
#include "protocol/compression.h"
#include "server/descriptors.h"
#include "server/monitor.h"
#include "server/server.h"
#include "server/users.h"

#include <sys/queue.h>

enum queue {
    QUEUE_ALL,
    QUEUE_INPUT,       /* Has bytes to receive, or kept ones to go on with. */
    QUEUE_OUTPUT,      /* Has bytes to send, or must be settled for another reason. */
    QUEUE_ROOM,        /* Has writes that wait for room in the engine. */
    QUEUE_RESERVATION, /* Has a long frame that waits for memory. */
    QUEUE_THROTTLE,    /* Waits for the unsent replies of the whole server to shrink. */
    QUEUE_CROWD,       /* Has a long SELECT that waits for others to end. */
    QUEUE_LOGIN,       /* Has a password that waits to be checked. */
    QUEUE_COUNT,
};

/* Why a connection's next frame is left alone and its socket unread. */
enum stall {
    STALL_NONE,
    STALL_REPLIES, /* It has too many replies unsent or in the making. */
    STALL_QUEUED,  /* It waits in one of the last five queues, or for its login. */
};

enum phase {
    PHASE_OPEN,
    PHASE_DRAINING, /* Takes no more frames, and closes when it has answered the others. */
    PHASE_BROKEN,   /* Closes when it is next settled. */
    PHASE_CLOSED,   /* Lives on only while answers are owed to it. */
};

struct connection {
    struct server *server;
    struct watch watch;
    struct tls *tls; /* Or NULL. */
    enum phase phase;
    enum stall stall;
    unsigned queues; /* A bit for each that it is in. */

    uint8_t version;           /* 0 before STARTUP. */
    uint8_t statement_version; /* The same, but 0 until any login has succeeded too. */
    enum compression compression;
    bool is_segmented;
    bool wants_schema_changes;
    bool is_of_driver; /* Others may steer a server that is down. */

    bool is_readable;
    bool must_resume;       /* A stall ended, so the kept bytes may hold whole frames. */
    struct buffer segments; /* Received, and not yet unwrapped. */
    struct buffer frames;   /* Received or unwrapped, and not yet dispatched. */
    struct buffer parked;   /* Whole frames of writes, which later reads have overtaken. */
    size_t reserved_bytes;  /* For the first of `frames`, if that is a long one. */
    uint64_t frame_number;  /* Orders the long frames by when they began. */
    size_t skipped_bytes;   /* What is still to come of a frame refused by its header. */

    struct buffer *replies; /* Where frames are written: `output` itself, or `unsealed`. */
    struct buffer unsealed; /* Frames that are yet to be compressed or put in segments. */
    struct buffer output;   /* As it goes on the wire. */
    size_t sent_bytes;      /* Of `output`. */
    bool is_send_blocked;

    size_t held_answer_count; /* Of writes being synced, and those that a test has delayed. */
    size_t later_count;
    size_t later_bytes; /* What those requests hold. */
    struct cql_outlet outlet;

    size_t charged_buffer_bytes; /* Its parts of the server's sums. */
    size_t charged_unsent_bytes;
    size_t moved_bytes; /* Either way, since the last tick. */
    unsigned slow_tick_count;

    unsigned handshake_tick_count;
    struct attempt *attempt; /* Its unanswered login, or NULL. See login.c. */
    uint64_t user_fingerprint;
    char user_name[USER_NAME_MAX_BYTES + 1]; /* Empty until it has logged in. */
    uint8_t *startup_body; /* Owned. NULL before STARTUP, or if that was too long to keep. */
    uint16_t startup_bytes;

    TAILQ_ENTRY(connection) links[QUEUE_COUNT];
    struct cql_session session;
};

TAILQ_HEAD(connection_queue, connection);

struct listener {
    struct listening_socket socket;
    struct watch watch; /* Its descriptor is -1 unless `socket` is open. */
    union socket_address address;
    struct cql_address advertised; /* A length or a port of 0 stands for the socket's own. */
    struct tls_context *tls;       /* Or NULL. */
    size_t connection_limit;
    const char *limit_reason;
    unsigned handshake_tick_limit;
    bool has_complained; /* Since the last tick. */
};

/* The connections' part of the memory budget. See memory.h. */
struct connection_memory {
    size_t share_bytes;
    size_t buffer_bytes; /* Without reserved frames. */
    size_t unsent_bytes;
    size_t later_bytes;
    size_t reserved_bytes;         /* Without the frame of `overdrawer`. */
    struct connection *overdrawer; /* The one whose frame did not fit, or NULL. */
    bool was_overdrawer_stuck;
    uint64_t frame_count;
    bool has_released; /* Since QUEUE_RESERVATION was last looked at. */
};

struct server {
    struct budget budget;
    struct clock *clock;
    struct filesystem *filesystem;
    struct loop *loop;
    struct engine *engine;
    struct cql *cql;

    struct descriptor_shares descriptors;
    struct listener listener;
    struct http *http; /* NULL without an HTTP port. */
    struct monitor monitor;
    struct logins *logins; /* NULL if nobody logs in. */
    struct connection_memory memory;
    struct connection_queue queues[QUEUE_COUNT];
    size_t queue_lengths[QUEUE_COUNT];
    struct buffer held_writes; /* By ascending ticket. See held_writes.c. */

    bool is_ephemeral;
    bool has_test_controls;
    struct movable_clock test_clock; /* If it has those. */
    struct delays *delays;           /* NULL until a test delays an answer. */
    struct init_run *init_run;       /* NULL unless a file of CQL is running. */

    bool is_ready; /* It has run its --init files. */
    bool must_stop;
    bool is_engine_stopping;

    /* Shared by all connections, and holding nothing between one's frames and the next's. */
    uint8_t *receive_area;
    uint8_t *segment_area;
    struct buffer expanded_body;
    struct request_storage request_storage;
    struct warnings warnings;
    struct cql_error error;
    int64_t wall_microseconds; /* Read once for each batch of frames. */
};

#endif
