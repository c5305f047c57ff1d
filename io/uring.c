/*
 * A socket waits as a one-shot poll, and its bytes move in batches that may not wait, so the ring
 * holds no socket buffer from one call to the next. Completions are only noted when they are
 * reaped, which can be in the middle of a callback; their owners hear of them in `dispatch`.
 *
 * Use only what liburing 2.1 has, which is Ubuntu 22.04's.
 */
#include "io/backend.h"

#include "base/log.h"

#include <errno.h>
#include <liburing.h>
#include <stdlib.h>
#include <sys/socket.h>

enum {
    SUBMISSION_ENTRIES = 256,
    COMPLETION_ENTRIES = 2048,
    LONGEST_WRITE_BYTES = 1 << 30,
    NEEDED_FEATURES = IORING_FEAT_NODROP | IORING_FEAT_EXT_ARG | IORING_FEAT_NATIVE_WORKERS,
    /*
     * IORING_SETUP_COOP_TASKRUN, of Linux 5.19: a poll that fires waits for the loop's next system
     * call, rather than interrupt it.
     */
    SETUP_WITHOUT_INTERRUPTS = 1 << 8,
};

/* The low byte of an entry's user data. The rest is a descriptor, or an index into `transfers`. */
enum operation {
    POLL_READ = WATCH_READ,
    POLL_WRITE = WATCH_WRITE,
    POLL_CANCEL,
    TRANSFER,
    LOG_WRITE,
    LOG_SYNC,
};

/* Sets of watch events. A poll stays armed until its completion, even one that was cancelled. */
struct polls {
    uint8_t wanted;
    uint8_t armed;
    uint8_t fired;
    bool is_listed;
};

struct uring {
    struct backend backend;
    struct io_uring ring;

    struct buffer polls;  /* By descriptor. */
    struct buffer listed; /* Descriptors that fired or may need arming. Has room for all. */

    struct transfer *transfers;
    size_t open_transfer_count;

    /* The first of the queued synced writes is in the ring. */
    struct job *first_write;
    struct job *last_write;
    size_t written_bytes;
    int open_link_count;
    int write_result;
    int sync_result;
};

static struct uring *uring_of(struct backend *backend) {
    return CONTAINER_OF(backend, struct uring, backend);
}

static uint64_t tag(enum operation operation, size_t subject) {
    return (uint64_t)subject << 8 | operation;
}

static struct polls *polls_of(struct uring *uring, int descriptor) {
    return &BUFFER_ITEMS(&uring->polls, struct polls)[descriptor];
}

static void list_descriptor(struct uring *uring, int descriptor) {
    struct polls *polls = polls_of(uring, descriptor);
    if (!polls->is_listed) {
        polls->is_listed = true;
        buffer_append(&uring->listed, &descriptor, sizeof(descriptor));
    }
}

static void note_completion(struct uring *uring, uint64_t user_data, int result) {
    enum operation operation = (enum operation)(user_data & 0xFF);
    int subject = (int)(user_data >> 8);
    switch (operation) {
    case POLL_READ:
    case POLL_WRITE:
        polls_of(uring, subject)->armed &= (uint8_t)~operation;
        if (result != -ECANCELED) {
            polls_of(uring, subject)->fired |= operation;
        }
        list_descriptor(uring, subject);
        break;
    case POLL_CANCEL:
        break;
    case TRANSFER:
        uring->transfers[subject].result = result;
        uring->open_transfer_count--;
        break;
    case LOG_WRITE:
        uring->write_result = result;
        uring->open_link_count--;
        break;
    case LOG_SYNC:
        uring->sync_result = result;
        uring->open_link_count--;
        break;
    }
}

static void reap(struct uring *uring) {
    unsigned head = 0;
    unsigned count = 0;
    struct io_uring_cqe *completion = NULL;
    io_uring_for_each_cqe(&uring->ring, head, completion) {
        note_completion(uring, completion->user_data, completion->res);
        count++;
    }
    io_uring_cq_advance(&uring->ring, count);
}

/* The passing failures leave their entries queued. After any other, none would ever complete. */
static void check_entered(int result) {
    if (result < 0 && result != -EINTR && result != -ETIME && result != -EAGAIN &&
        result != -EBUSY && result != -ENOMEM) {
        log_error("io_uring stopped working: %s; restart with --io epoll", strerror(-result));
        abort();
    }
}

static void submit_all(struct uring *uring) {
    while (io_uring_sq_ready(&uring->ring) > 0) {
        check_entered(io_uring_submit(&uring->ring));
        reap(uring);
    }
}

static struct io_uring_sqe *next_entry(struct uring *uring) {
    if (io_uring_sq_space_left(&uring->ring) == 0) {
        submit_all(uring);
    }
    return io_uring_get_sqe(&uring->ring);
}

/* Polls */

static bool make_room_for(struct uring *uring, int descriptor) {
    size_t count = (size_t)descriptor + 1;
    if (count <= BUFFER_COUNT(&uring->polls, struct polls)) {
        return true;
    }

    return buffer_reserve(&uring->listed, count * sizeof(int)) != NULL &&
           backend_extend_table(&uring->polls, count * sizeof(struct polls));
}

static bool watch(struct backend *backend, int descriptor, unsigned before, unsigned after) {
    (void)before;
    struct uring *uring = uring_of(backend);
    if (!make_room_for(uring, descriptor)) {
        return false;
    }

    polls_of(uring, descriptor)->wanted = (uint8_t)after;
    if (after != 0) {
        list_descriptor(uring, descriptor);
        return true;
    }

    /* An armed poll would keep the socket open after its descriptor was closed. */
    for (enum operation poll = POLL_READ; poll <= POLL_WRITE; poll++) {
        if (polls_of(uring, descriptor)->armed & poll) {
            struct io_uring_sqe *entry = next_entry(uring);
            /* Not io_uring_prep_poll_remove, whose parameter changed its type in liburing 2.2. */
            io_uring_prep_rw(IORING_OP_POLL_REMOVE, entry, -1, NULL, 0, 0);
            entry->addr = tag(poll, (size_t)descriptor);
            entry->user_data = tag(POLL_CANCEL, 0);
        }
    }
    return true;
}

static void arm(struct uring *uring, int descriptor) {
    struct polls *polls = polls_of(uring, descriptor);
    for (enum operation poll = POLL_READ; poll <= POLL_WRITE; poll++) {
        if (polls->wanted & ~polls->armed & ~polls->fired & poll) {
            struct io_uring_sqe *entry = next_entry(uring);
            io_uring_prep_poll_add(entry, descriptor, backend_poll_mask(poll));
            entry->user_data = tag(poll, (size_t)descriptor);
            polls->armed |= poll;
        }
    }
}

/*
 * Polls are armed only now, after the turn's transfers: sooner, they would fire for bytes that
 * were about to be read. Leaves listed only the descriptors that have more to do.
 */
static void arm_listed(struct uring *uring) {
    int *listed = BUFFER_ITEMS(&uring->listed, int);
    for (size_t i = 0; i < BUFFER_COUNT(&uring->listed, int); i++) {
        arm(uring, listed[i]);
    }

    size_t kept_count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&uring->listed, int); i++) {
        struct polls *polls = polls_of(uring, listed[i]);
        polls->is_listed = polls->fired != 0 || (polls->wanted & ~polls->armed) != 0;
        if (polls->is_listed) {
            listed[kept_count++] = listed[i];
        }
    }
    uring->listed.length = kept_count * sizeof(int);
}

/* Synced writes */

static struct synced_write *current_write(struct uring *uring) {
    return CONTAINER_OF(uring->first_write, struct synced_write, job);
}

static bool has_ended_link(const struct uring *uring) {
    return uring->first_write != NULL && uring->open_link_count == 0;
}

/* Submits what is left of the current write. The kernel cancels the sync if it falls short. */
static void start_link(struct uring *uring) {
    if (io_uring_sq_space_left(&uring->ring) < 2) {
        submit_all(uring); /* A link cannot span two submissions. */
    }

    struct synced_write *write = current_write(uring);
    size_t length = write->data.length - uring->written_bytes;
    struct io_uring_sqe *entry = next_entry(uring);
    io_uring_prep_write(entry, write->file->descriptor, write->data.data + uring->written_bytes,
                        (unsigned)(length < LONGEST_WRITE_BYTES ? length : LONGEST_WRITE_BYTES),
                        write->offset + uring->written_bytes);
    io_uring_sqe_set_flags(entry, IOSQE_IO_LINK);
    entry->user_data = tag(LOG_WRITE, 0);

    entry = next_entry(uring);
    io_uring_prep_fsync(entry, write->file->descriptor, IORING_FSYNC_DATASYNC);
    entry->user_data = tag(LOG_SYNC, 0);

    uring->open_link_count = 2;
    submit_all(uring);
}

static void submit_synced_write(struct backend *backend, struct synced_write *write) {
    struct uring *uring = uring_of(backend);
    backend->unfinished_write_count++;
    write->job.next = NULL;
    if (uring->first_write != NULL) {
        uring->last_write->next = &write->job;
        uring->last_write = &write->job;
        return;
    }

    uring->first_write = &write->job;
    uring->last_write = &write->job;
    start_link(uring);
}

/* Sets the write's status from the link that just ended, or returns false if it needs another. */
static bool judge_link(struct uring *uring, struct synced_write *write) {
    int written = uring->write_result;
    bool is_stuck = written == 0 && uring->written_bytes < write->data.length;
    write->sync_failed = false;
    if (written == -EAGAIN || (written < 0 && file_may_write_again(write->file, -written))) {
        return false;
    }
    if (written < 0 || is_stuck) {
        write->status = error_from_errno(&write->error, is_stuck ? EIO : -written, "writing",
                                         write->file->path);
        return true;
    }

    uring->written_bytes += (size_t)written;
    if (uring->sync_result < 0 && uring->sync_result != -ECANCELED) {
        write->sync_failed = true;
        write->status =
            error_from_errno(&write->error, -uring->sync_result, "syncing", write->file->path);
        return true;
    }

    write->status = STATUS_OK;
    return uring->written_bytes == write->data.length && uring->sync_result == 0;
}

static void finish_link(struct uring *uring) {
    struct synced_write *write = current_write(uring);
    if (!judge_link(uring, write)) {
        start_link(uring);
        return;
    }

    uring->first_write = write->job.next;
    uring->written_bytes = 0;
    uring->backend.unfinished_write_count--;
    if (uring->first_write != NULL) {
        start_link(uring);
    }
    write->job.finish(&write->job);
}

/* The back end */

static void wait_for_completions(struct backend *backend, int timeout_milliseconds) {
    struct uring *uring = uring_of(backend);
    arm_listed(uring);

    if (timeout_milliseconds == 0 || uring->listed.length > 0 || has_ended_link(uring)) {
        check_entered(io_uring_submit(&uring->ring));
    } else if (timeout_milliseconds == WAIT_FOREVER) {
        check_entered(io_uring_submit_and_wait(&uring->ring, 1));
    } else {
        struct __kernel_timespec timeout = {0, timeout_milliseconds * 1000000LL};
        struct io_uring_cqe *first = NULL;
        check_entered(io_uring_submit(&uring->ring));
        check_entered(io_uring_wait_cqe_timeout(&uring->ring, &first, &timeout));
    }
    reap(uring);
}

static void dispatch(struct backend *backend, struct loop *loop) {
    struct uring *uring = uring_of(backend);
    if (has_ended_link(uring)) {
        finish_link(uring);
    }

    /* A callback may move both tables. */
    for (size_t i = 0; i < BUFFER_COUNT(&uring->listed, int); i++) {
        int descriptor = BUFFER_ITEMS(&uring->listed, int)[i];
        unsigned fired = polls_of(uring, descriptor)->fired;
        polls_of(uring, descriptor)->fired = 0;
        loop_deliver(loop, descriptor, fired);
    }
}

static void transfer(struct backend *backend, enum transfer_direction direction,
                     struct transfer *transfers, size_t count) {
    struct uring *uring = uring_of(backend);
    uring->transfers = transfers;
    uring->open_transfer_count = count;
    for (size_t i = 0; i < count; i++) {
        struct transfer *each = &transfers[i];
        struct io_uring_sqe *entry = next_entry(uring);
        if (direction == TRANSFER_SEND) {
            io_uring_prep_send(entry, each->descriptor, each->data, each->length,
                               MSG_DONTWAIT | MSG_NOSIGNAL);
        } else {
            io_uring_prep_recv(entry, each->descriptor, each->data, each->length, MSG_DONTWAIT);
        }
        entry->user_data = tag(TRANSFER, i);
    }

    while (uring->open_transfer_count > 0) {
        check_entered(io_uring_submit_and_wait(&uring->ring, 1));
        reap(uring);
    }
}

static void destroy(struct backend *backend) {
    struct uring *uring = uring_of(backend);
    submit_all(uring); /* The ring ends in the background: cancel now, so that sockets close. */
    io_uring_queue_exit(&uring->ring);
    buffer_free(&uring->polls);
    buffer_free(&uring->listed);
    free(uring);
}

static int open_ring(struct uring *uring, unsigned flags) {
    struct io_uring_params parameters = {.flags = IORING_SETUP_CQSIZE | flags,
                                         .cq_entries = COMPLETION_ENTRIES};
    return io_uring_queue_init_params(SUBMISSION_ENTRIES, &uring->ring, &parameters);
}

/* A sandbox may allow a ring to be made but not to be entered. */
static int try_ring(struct uring *uring) {
    if ((uring->ring.features & NEEDED_FEATURES) != NEEDED_FEATURES) {
        return -EOPNOTSUPP;
    }

    struct io_uring_sqe *entry = next_entry(uring);
    io_uring_prep_nop(entry);
    entry->user_data = tag(POLL_CANCEL, 0);
    return io_uring_submit(&uring->ring);
}

enum status uring_create(struct backend **backend_out, struct error *error) {
    struct uring *uring = calloc(1, sizeof(*uring));
    if (uring == NULL) {
        return error_no_memory(error);
    }

    int result = open_ring(uring, SETUP_WITHOUT_INTERRUPTS);
    if (result == -EINVAL) {
        result = open_ring(uring, 0);
    }
    if (result == 0) {
        result = try_ring(uring);
        if (result < 0) {
            io_uring_queue_exit(&uring->ring);
        }
    }
    if (result < 0) {
        free(uring);
        return error_from_errno(error, -result, "setting up", "io_uring");
    }

    uring->backend = (struct backend){
        .name = "io_uring",
        .destroy = destroy,
        .watch = watch,
        .wait = wait_for_completions,
        .dispatch = dispatch,
        .transfer = transfer,
        .submit_synced_write = submit_synced_write,
    };
    *backend_out = &uring->backend;
    return STATUS_OK;
}
