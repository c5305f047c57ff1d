/* Every test runs on both back ends. */
#include "io/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    PATIENCE_SECONDS = 60
};

static enum loop_backend backend;
static struct loop *loop;
static int tick_count;
static int signal_count;

static void count_tick(void *context) {
    (void)context;
    tick_count++;
}

static void count_signal(void *context) {
    (void)context;
    signal_count++;
}

static bool create_loop(struct loop_options options) {
    struct error error;
    options.backend = backend;
    return loop_create(&options, &loop, &error) == STATUS_OK;
}

/* It has no tick, which would hide a lost wake-up. */
static int set_up(void **state) {
    (void)state;
    alarm(PATIENCE_SECONDS);
    return create_loop((struct loop_options){0}) ? 0 : -1;
}

static int tear_down(void **state) {
    (void)state;
    loop_destroy(loop);
    return 0;
}

static void turn_until(const int *count, int goal) {
    while (*count < goal) {
        loop_turn(loop, true);
    }
}

/* Sockets */

struct pair {
    struct watch watch;
    int peer;
    unsigned events;
    int call_count;
};

static void note_events(struct watch *watch, unsigned events) {
    struct pair *pair = CONTAINER_OF(watch, struct pair, watch);
    pair->events = events;
    pair->call_count++;
}

static void open_pair(struct pair *pair, unsigned events) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *pair = (struct pair){.watch = {ends[0], note_events, 0}, .peer = ends[1]};
    assert_true(loop_watch(loop, &pair->watch, events));
}

static void close_own_end(struct pair *pair) {
    assert_true(loop_watch(loop, &pair->watch, 0));
    close(pair->watch.descriptor);
}

static long transfer_one(struct pair *pair, enum transfer_direction direction, size_t length) {
    static uint8_t data[1 << 16];
    struct transfer transfer = {pair->watch.descriptor, data, length, 0};
    loop_transfer(loop, direction, &transfer, 1);
    return transfer.result;
}

static void a_watch_fires_for_as_long_as_bytes_wait(void **state) {
    (void)state;
    struct pair pair;
    open_pair(&pair, WATCH_READ);
    loop_turn(loop, false);
    assert_int_equal(pair.call_count, 0);
    assert_int_equal(transfer_one(&pair, TRANSFER_RECEIVE, 1), -EAGAIN);

    assert_int_equal(write(pair.peer, "ab", 2), 2);
    for (int round = 1; round <= 2; round++) {
        turn_until(&pair.call_count, round);
        assert_int_equal(pair.events, WATCH_READ);
        assert_int_equal(transfer_one(&pair, TRANSFER_RECEIVE, 1), 1);
    }
    loop_turn(loop, false);
    assert_int_equal(pair.call_count, 2);

    close(pair.peer);
    turn_until(&pair.call_count, 3);
    assert_int_equal(transfer_one(&pair, TRANSFER_RECEIVE, 1), 0);
    assert_int_equal(transfer_one(&pair, TRANSFER_SEND, 1), -EPIPE);
    close_own_end(&pair);
}

static void a_full_socket_never_blocks_and_says_when_it_has_room(void **state) {
    (void)state;
    struct pair pair;
    open_pair(&pair, 0);
    long result = 0;
    while ((result = transfer_one(&pair, TRANSFER_SEND, 1 << 16)) > 0) {
    }
    assert_int_equal(result, -EAGAIN);

    assert_true(loop_watch(loop, &pair.watch, WATCH_READ | WATCH_WRITE));
    loop_turn(loop, false);
    assert_int_equal(pair.call_count, 0);

    char sink[1 << 16];
    while (recv(pair.peer, sink, sizeof(sink), MSG_DONTWAIT) > 0) {
    }
    turn_until(&pair.call_count, 1);
    assert_int_equal(pair.events, WATCH_WRITE);
    close_own_end(&pair);
    close(pair.peer);
}

static void a_closed_descriptor_is_let_go_and_its_number_can_be_reused(void **state) {
    (void)state;
    struct pair old;
    struct pair new;
    open_pair(&old, WATCH_READ);
    loop_turn(loop, false);
    close_own_end(&old);
    open_pair(&new, WATCH_READ);
    assert_int_equal(new.watch.descriptor, old.watch.descriptor);

    assert_int_equal(write(new.peer, "a", 1), 1);
    turn_until(&new.call_count, 1);
    char byte = 0;
    assert_int_equal(read(old.peer, &byte, 1), 0);
    assert_int_equal(old.call_count, 0);
    close_own_end(&new);
    close(old.peer);
    close(new.peer);
}

static void more_sockets_than_the_ring_has_entries_are_all_served(void **state) {
    (void)state;
    static struct pair pairs[6 * LOOP_MAX_TRANSFERS];
    for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++) {
        open_pair(&pairs[i], WATCH_READ);
        assert_int_equal(write(pairs[i].peer, &i, sizeof(i)), sizeof(i));
    }

    for (size_t first = 0; first < ARRAY_LENGTH(pairs); first += LOOP_MAX_TRANSFERS) {
        size_t numbers[LOOP_MAX_TRANSFERS];
        struct transfer transfers[LOOP_MAX_TRANSFERS];
        for (size_t i = 0; i < LOOP_MAX_TRANSFERS; i++) {
            turn_until(&pairs[first + i].call_count, 1);
            transfers[i] = (struct transfer){pairs[first + i].watch.descriptor,
                                             (uint8_t *)&numbers[i], sizeof(numbers[i]), 0};
        }

        loop_transfer(loop, TRANSFER_RECEIVE, transfers, LOOP_MAX_TRANSFERS);
        for (size_t i = 0; i < LOOP_MAX_TRANSFERS; i++) {
            assert_int_equal(transfers[i].result, sizeof(size_t));
            assert_int_equal(numbers[i], first + i);
            close_own_end(&pairs[first + i]);
            close(pairs[first + i].peer);
        }
    }
}

/* Jobs */

struct task {
    struct job job;
    sem_t *gate; /* Waited for, unless NULL. */
    pid_t thread;
    int niceness;
    bool blocks_signals;
    int finish_rank;
};

static int finished_count;

static void run_task(struct job *job) {
    struct task *task = CONTAINER_OF(job, struct task, job);
    if (task->gate != NULL) {
        sem_wait(task->gate);
    }

    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    task->blocks_signals = sigismember(&blocked, SIGTERM) && sigismember(&blocked, SIGUSR1);
    task->thread = gettid();
    task->niceness = getpriority(PRIO_PROCESS, (id_t)task->thread);
}

static void finish_task(struct job *job) {
    assert_int_equal(gettid(), getpid());
    CONTAINER_OF(job, struct task, job)->finish_rank = ++finished_count;
}

static void submit(struct task *task, enum job_lane lane, sem_t *gate) {
    *task = (struct task){.job = {run_task, finish_task, NULL}, .gate = gate};
    loop_jobs(loop)->submit(loop_jobs(loop), lane, &task->job);
}

static void a_lane_keeps_its_order_and_waits_for_no_other(void **state) {
    (void)state;
    sem_t gate;
    sem_init(&gate, 0, 0);
    finished_count = 0;
    struct task merge;
    submit(&merge, JOB_LANE_COMPACTION, &gate);

    struct task flushes[500];
    for (size_t i = 0; i < ARRAY_LENGTH(flushes); i++) {
        submit(&flushes[i], JOB_LANE_FLUSH, NULL);
    }
    assert_int_equal(finished_count, 0);
    turn_until(&finished_count, ARRAY_LENGTH(flushes));
    for (size_t i = 0; i < ARRAY_LENGTH(flushes); i++) {
        assert_int_equal(flushes[i].finish_rank, i + 1);
        assert_int_not_equal(flushes[i].thread, gettid());
        assert_true(flushes[i].blocks_signals);
    }

    sem_post(&gate);
    turn_until(&merge.finish_rank, 1);
    assert_int_equal(merge.niceness, 19);
    assert_int_equal(flushes[0].niceness, getpriority(PRIO_PROCESS, 0));
}

static void a_short_read_finishes_though_its_reader_went_on_to_a_long_one(void **state) {
    (void)state;
    sem_t gate;
    sem_init(&gate, 0, 0);
    finished_count = 0;
    struct task short_read;
    struct task long_reads[40];
    submit(&short_read, JOB_LANE_READ, NULL);
    for (size_t i = 0; i < ARRAY_LENGTH(long_reads); i++) {
        submit(&long_reads[i], JOB_LANE_READ, &gate);
    }

    turn_until(&short_read.finish_rank, 1);
    for (size_t i = 0; i < ARRAY_LENGTH(long_reads); i++) {
        sem_post(&gate);
    }
    turn_until(&finished_count, 1 + ARRAY_LENGTH(long_reads));
}

static void no_wake_up_is_lost_between_sleeps(void **state) {
    (void)state;
    finished_count = 0;
    for (int round = 1; round <= 3000; round++) {
        struct task task;
        submit(&task, (enum job_lane)(round % JOB_LANE_COMPACTION), NULL);
        turn_until(&finished_count, round);
        assert_int_equal(task.finish_rank, round);
    }
}

static void destroying_finishes_every_job(void **state) {
    finished_count = 0;
    struct task tasks[JOB_LANE_COUNT];
    for (enum job_lane lane = 0; lane < JOB_LANE_COUNT; lane++) {
        submit(&tasks[lane], lane, NULL);
    }

    loop_destroy(loop);
    assert_int_equal(finished_count, JOB_LANE_COUNT);
    assert_int_equal(set_up(state), 0);
}

static void ticks_and_stop_signals_arrive_as_callbacks(void **state) {
    (void)state;
    loop_destroy(loop);
    tick_count = 0;
    signal_count = 0;
    assert_true(
        create_loop((struct loop_options){.on_tick = count_tick, .on_stop_signal = count_signal}));

    raise(SIGTERM);
    raise(SIGINT);
    turn_until(&signal_count, 2);
    turn_until(&tick_count, 1);
    assert_int_equal(signal_count, 2);
}

/* Synced writes */

struct log {
    char folder[PATH_MAX];
    struct filesystem *filesystem;
    struct file *file;
};

static _Alignas(FILE_PAGE_BYTES) uint8_t pages[3][FILE_PAGE_BYTES];

static void open_log(struct log *log) {
    struct error error;
    strcpy(log->folder, "/tmp/loop-test-XXXXXX");
    assert_non_null(mkdtemp(log->folder));
    assert_int_equal(filesystem_open_folder(log->folder, &log->filesystem, &error), STATUS_OK);
    assert_int_equal(log->filesystem->open(log->filesystem, "log", FILE_LOG, &log->file, &error),
                     STATUS_OK);
    for (size_t i = 0; i < ARRAY_LENGTH(pages); i++) {
        memset(pages[i], 'a' + (int)i, FILE_PAGE_BYTES);
    }
    finished_count = 0;
}

static void remove_log(struct log *log) {
    struct error error;
    file_close(log->file);
    assert_int_equal(log->filesystem->remove(log->filesystem, "log", &error), STATUS_OK);
    assert_int_equal(log->filesystem->remove(log->filesystem, ".lock", &error), STATUS_OK);
    assert_int_equal(log->filesystem->remove(log->filesystem, ".flock", &error), STATUS_OK);
    filesystem_close_folder(log->filesystem);
    assert_int_equal(rmdir(log->folder), 0);
}

static void count_write(struct job *job) {
    (void)job;
    finished_count++;
}

static void start_write(struct synced_write *write, struct file *file, uint64_t offset,
                        struct bytes data) {
    *write = (struct synced_write){
        .job.finish = count_write, .file = file, .offset = offset, .data = data, .status = 99};
    loop_jobs(loop)->submit_synced_write(loop_jobs(loop), write);
}

static void synced_writes_land_in_order(void **state) {
    (void)state;
    struct log log;
    open_log(&log);
    struct synced_write writes[2];
    start_write(&writes[0], log.file, 0, (struct bytes){pages[0], 2 * sizeof(pages[0])});
    start_write(&writes[1], log.file, FILE_PAGE_BYTES, (struct bytes){pages[2], FILE_PAGE_BYTES});
    assert_int_equal(finished_count, 0);
    turn_until(&finished_count, 2);
    assert_int_equal(writes[0].status, STATUS_OK);
    assert_int_equal(writes[1].status, STATUS_OK);

    struct error error;
    struct file *copy = NULL;
    uint8_t stored[2][FILE_PAGE_BYTES];
    assert_int_equal(log.filesystem->open(log.filesystem, "log", FILE_READ, &copy, &error), 0);
    assert_int_equal(log.filesystem->read(copy, 0, stored, sizeof(stored), &error), STATUS_OK);
    assert_memory_equal(stored[0], pages[0], FILE_PAGE_BYTES);
    assert_memory_equal(stored[1], pages[2], FILE_PAGE_BYTES);
    file_close(copy);
    remove_log(&log);
}

/* No disk takes these few bytes directly, just as one with larger sectors takes no page. */
static void a_write_that_cannot_bypass_the_cache_goes_through_it(void **state) {
    (void)state;
    struct log log;
    open_log(&log);
    struct synced_write write;
    start_write(&write, log.file, 1, (struct bytes){pages[0], 100});
    turn_until(&finished_count, 1);
    assert_int_equal(write.status, STATUS_OK);

    struct error error;
    uint64_t size_bytes = 0;
    assert_int_equal(log.filesystem->size(log.file, &size_bytes, &error), STATUS_OK);
    assert_int_equal(size_bytes, 101);
    remove_log(&log);
}

/* The size limit lets the first page through and refuses the rest. */
static void a_short_write_is_continued_and_never_passes_for_whole(void **state) {
    (void)state;
    struct log log;
    open_log(&log);
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){FILE_PAGE_BYTES, limit.rlim_max});

    struct synced_write write;
    start_write(&write, log.file, 0, (struct bytes){pages[0], sizeof(pages)});
    turn_until(&finished_count, 1);
    setrlimit(RLIMIT_FSIZE, &limit);

    assert_int_not_equal(write.status, STATUS_OK);
    assert_false(write.sync_failed);
    assert_non_null(strstr(write.error.message, strerror(EFBIG)));
    remove_log(&log);
}

/* /dev/null takes any write, and cannot be synced. */
static void a_failed_sync_is_reported_as_one(void **state) {
    (void)state;
    struct log log;
    open_log(&log);
    int sink = open("/dev/null", O_WRONLY);
    assert_int_equal(dup2(sink, log.file->descriptor), log.file->descriptor);
    close(sink);

    struct synced_write write;
    start_write(&write, log.file, 0, (struct bytes){pages[0], FILE_PAGE_BYTES});
    turn_until(&finished_count, 1);
    assert_int_equal(write.status, STATUS_IO_ERROR);
    assert_true(write.sync_failed);
    assert_non_null(strstr(write.error.message, "syncing log"));
    remove_log(&log);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_watch_fires_for_as_long_as_bytes_wait),
        TEST(a_full_socket_never_blocks_and_says_when_it_has_room),
        TEST(a_closed_descriptor_is_let_go_and_its_number_can_be_reused),
        TEST(more_sockets_than_the_ring_has_entries_are_all_served),
        TEST(a_lane_keeps_its_order_and_waits_for_no_other),
        TEST(a_short_read_finishes_though_its_reader_went_on_to_a_long_one),
        TEST(no_wake_up_is_lost_between_sleeps),
        TEST(destroying_finishes_every_job),
        TEST(ticks_and_stop_signals_arrive_as_callbacks),
        TEST(synced_writes_land_in_order),
        TEST(a_write_that_cannot_bypass_the_cache_goes_through_it),
        TEST(a_short_write_is_continued_and_never_passes_for_whole),
        TEST(a_failed_sync_is_reported_as_one),
    };

    backend = LOOP_EPOLL;
    int failed_count = cmocka_run_group_tests_name("epoll", tests, NULL, NULL);

    backend = LOOP_URING;
    if (!create_loop((struct loop_options){0})) {
        puts("Skipping io_uring, which this kernel or container denies.");
        return failed_count;
    }
    loop_destroy(loop);
    return failed_count + cmocka_run_group_tests_name("io_uring", tests, NULL, NULL);
}
