/* What the loop needs of io_uring or epoll. Private to io/. */
#ifndef IO_BACKEND_H
#define IO_BACKEND_H

#include "io/loop.h"

#include <poll.h>

enum {
    WAIT_FOREVER = -1
};

struct backend {
    const char *name;
    void (*destroy)(struct backend *backend);

    /* Goes from the events `before` to the different ones `after`. Cannot fail if that is 0. */
    bool (*watch)(struct backend *backend, int descriptor, unsigned before, unsigned after);

    /* Waits for something to be due, without calling anyone. */
    void (*wait)(struct backend *backend, int timeout_milliseconds);
    /* Passes what is due to loop_deliver, and finishes synced writes. */
    void (*dispatch)(struct backend *backend, struct loop *loop);

    void (*transfer)(struct backend *backend, enum transfer_direction direction,
                     struct transfer *transfers, size_t count);

    /* NULL if synced writes need a thread. They are done one at a time, in order. */
    void (*submit_synced_write)(struct backend *backend, struct synced_write *write);
    size_t unfinished_write_count;
};

/* The caller owns *backend_out. */
enum status uring_create(struct backend **backend_out, struct error *error);
enum status epoll_backend_create(struct backend **backend_out, struct error *error);

/* Calls the descriptor's watch, if it still wants any of `events`. */
void loop_deliver(struct loop *loop, int descriptor, unsigned events);

/* Watch events as poll's bits, which are epoll's too. */
static inline unsigned backend_poll_mask(unsigned events) {
    return ((events & WATCH_READ) ? POLLIN : 0) | ((events & WATCH_WRITE) ? POLLOUT : 0);
}

/* Pads a table that goes by descriptor with zeros, until it has at least `length` bytes. */
static inline bool backend_extend_table(struct buffer *table, size_t length) {
    if (length <= table->length) {
        return true;
    }

    size_t extra_bytes = length - table->length;
    void *room = buffer_extend(table, extra_bytes);
    if (room != NULL) {
        memset(room, 0, extra_bytes);
    }
    return room != NULL;
}

#endif
