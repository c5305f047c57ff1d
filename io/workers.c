#include "io/workers.h"

#include "base/log.h"
#include "io/backend.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    STACK_BYTES = 1 << 20,
    FEWEST_READERS = 2, /* So that one wait for the disk does not hold up every other read. */
    MOST_READERS = 16,
    SCAN_NICENESS = 5,
    COMPACTION_NICENESS = 19,
    /* A reader with more to do wakes the loop only for this many answers, or leaves it to wake. */
    READS_PER_WAKE = 8,
    UNANNOUNCED_READ_MILLISECONDS = 1,
    THREAD_RETRY_MILLISECONDS = 100,
};

struct job_queue {
    struct job *first;
    struct job *last;
    size_t count;
};

struct lane {
    struct workers *workers;
    enum job_lane id;

    pthread_mutex_t mutex; /* Guards the next four. */
    pthread_cond_t has_work;
    struct job_queue waiting;
    size_t sleeping_count;
    bool is_stopping;

    _Atomic(struct job *) have_run; /* Newest first. */

    /* The loop thread's own. */
    struct job_queue submitted; /* Not handed over yet. */
    size_t unfinished_count;
    bool lacks_thread;
    size_t thread_count;
    size_t thread_limit;
    pthread_t threads[MOST_READERS];
};

struct workers {
    int wake_descriptor;
    atomic_bool loop_is_asleep;
    struct lane lanes[JOB_LANE_COUNT];
};

static const char *const lane_names[JOB_LANE_COUNT] = {
    "log", "metadata", "read", "scan", "large read", "flush", "compaction", "cleanup", "login"};

static void queue_append(struct job_queue *queue, struct job_queue more) {
    *(queue->first == NULL ? &queue->first : &queue->last->next) = more.first;
    queue->last = more.last;
    queue->count += more.count;
}

/* The worker's side */

/* NULL when the lane stops, or if it has no job and `may_wait` is false. */
static struct job *take_job(struct lane *lane, bool may_wait) {
    pthread_mutex_lock(&lane->mutex);
    while (may_wait && lane->waiting.first == NULL && !lane->is_stopping) {
        lane->sleeping_count++;
        pthread_cond_wait(&lane->has_work, &lane->mutex);
        lane->sleeping_count--;
    }

    struct job *job = lane->waiting.first;
    if (job != NULL) {
        lane->waiting.first = job->next;
        lane->waiting.count--;
    }
    pthread_mutex_unlock(&lane->mutex);
    return job;
}

static void report_job(struct lane *lane, struct job *job) {
    job->next = atomic_load_explicit(&lane->have_run, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&lane->have_run, &job->next, job)) {
    }
}

/* The loop sets the flag and then looks for reports, so one side always sees the other. */
static void wake_loop(struct workers *workers) {
    if (atomic_exchange(&workers->loop_is_asleep, false)) {
        eventfd_write(workers->wake_descriptor, 1);
    }
}

static void *run_lane(void *argument) {
    struct lane *lane = argument;
    pthread_setname_np(pthread_self(), lane_names[lane->id]);
    if (lane->id == JOB_LANE_COMPACTION) {
        setpriority(PRIO_PROCESS, (id_t)gettid(), COMPACTION_NICENESS);
    } else if (lane->id == JOB_LANE_SCAN) {
        setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + SCAN_NICENESS);
    }

    unsigned unannounced_count = 0;
    struct job *job = take_job(lane, true);
    while (job != NULL) {
        job->run(job);
        report_job(lane, job);

        job = take_job(lane, false);
        if (job == NULL || lane->id != JOB_LANE_READ || ++unannounced_count == READS_PER_WAKE) {
            unannounced_count = 0;
            wake_loop(lane->workers);
        }
        if (job == NULL) {
            job = take_job(lane, true);
        }
    }
    return NULL;
}

/* The loop's side */

static int start_thread(struct lane *lane) {
    sigset_t every_signal;
    sigfillset(&every_signal);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    sigset_t blocked_before;
    pthread_sigmask(SIG_SETMASK, &every_signal, &blocked_before);
    int code = pthread_create(&lane->threads[lane->thread_count], &attributes, run_lane, lane);
    pthread_sigmask(SIG_SETMASK, &blocked_before, NULL);

    pthread_attr_destroy(&attributes);
    lane->thread_count += code == 0;
    return code;
}

static void start_needed_threads(struct lane *lane) {
    int code = 0;
    while (code == 0 && lane->thread_count < lane->thread_limit &&
           lane->thread_count < lane->unfinished_count) {
        code = start_thread(lane);
    }

    if (lane->thread_count == 0 && !lane->lacks_thread) {
        log_warning("cannot start the %s thread, and will keep trying: %s", lane_names[lane->id],
                    strerror(code));
    }
    lane->lacks_thread = lane->thread_count == 0;
}

static void hand_over(struct lane *lane) {
    pthread_mutex_lock(&lane->mutex);
    queue_append(&lane->waiting, lane->submitted);
    size_t sleeping_count = lane->sleeping_count;
    pthread_mutex_unlock(&lane->mutex);

    for (size_t i = 0; i < sleeping_count && i < lane->submitted.count; i++) {
        pthread_cond_signal(&lane->has_work);
    }
    lane->submitted = (struct job_queue){0};
    start_needed_threads(lane);
}

void workers_submit(struct workers *workers, enum job_lane lane_id, struct job *job) {
    struct lane *lane = &workers->lanes[lane_id];
    job->next = NULL;
    queue_append(&lane->submitted, (struct job_queue){job, job, 1});
    lane->unfinished_count++;
    if (lane_id != JOB_LANE_READ) {
        hand_over(lane);
    }
}

void workers_hand_over(struct workers *workers) {
    for (struct lane *lane = workers->lanes; lane < workers->lanes + JOB_LANE_COUNT; lane++) {
        if (lane->submitted.count > 0) {
            hand_over(lane);
        } else if (lane->lacks_thread) {
            start_needed_threads(lane);
        }
    }
}

int workers_begin_sleep(struct workers *workers) {
    atomic_store(&workers->loop_is_asleep, true);

    bool lacks_thread = false;
    for (struct lane *lane = workers->lanes; lane < workers->lanes + JOB_LANE_COUNT; lane++) {
        if (atomic_load(&lane->have_run) != NULL) {
            return 0;
        }
        lacks_thread |= lane->lacks_thread;
    }

    /* A short read may be reported without a wake-up, by a reader that goes on to a long one. */
    if (workers->lanes[JOB_LANE_READ].unfinished_count > 1) {
        return UNANNOUNCED_READ_MILLISECONDS;
    }
    return lacks_thread ? THREAD_RETRY_MILLISECONDS : WAIT_FOREVER;
}

void workers_end_sleep(struct workers *workers) {
    atomic_store(&workers->loop_is_asleep, false);
}

static struct job *reversed(struct job *jobs) {
    struct job *first = NULL;
    while (jobs != NULL) {
        struct job *next = jobs->next;
        jobs->next = first;
        first = jobs;
        jobs = next;
    }
    return first;
}

void workers_finish_jobs(struct workers *workers) {
    for (struct lane *lane = workers->lanes; lane < workers->lanes + JOB_LANE_COUNT; lane++) {
        if (atomic_load_explicit(&lane->have_run, memory_order_relaxed) == NULL) {
            continue;
        }

        struct job *next = reversed(atomic_exchange(&lane->have_run, NULL));
        while (next != NULL) {
            struct job *job = next;
            next = job->next;
            lane->unfinished_count--;
            job->finish(job);
        }
    }
}

bool workers_are_idle(const struct workers *workers) {
    for (int id = 0; id < JOB_LANE_COUNT; id++) {
        if (workers->lanes[id].unfinished_count > 0) {
            return false;
        }
    }
    return true;
}

size_t workers_count_readers(void) {
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 0;
    if (count < FEWEST_READERS) {
        return FEWEST_READERS;
    }
    return count < MOST_READERS ? (size_t)count : MOST_READERS;
}

struct workers *workers_create(int wake_descriptor) {
    struct workers *workers = calloc(1, sizeof(*workers));
    if (workers == NULL) {
        return NULL;
    }

    workers->wake_descriptor = wake_descriptor;
    for (enum job_lane id = 0; id < JOB_LANE_COUNT; id++) {
        struct lane *lane = &workers->lanes[id];
        lane->workers = workers;
        lane->id = id;
        lane->thread_limit =
            id == JOB_LANE_READ || id == JOB_LANE_SCAN ? workers_count_readers() : 1;
        pthread_mutex_init(&lane->mutex, NULL);
        pthread_cond_init(&lane->has_work, NULL);
    }
    return workers;
}

void workers_destroy(struct workers *workers) {
    if (workers == NULL) {
        return;
    }

    for (struct lane *lane = workers->lanes; lane < workers->lanes + JOB_LANE_COUNT; lane++) {
        pthread_mutex_lock(&lane->mutex);
        lane->is_stopping = true;
        pthread_cond_broadcast(&lane->has_work);
        pthread_mutex_unlock(&lane->mutex);

        for (size_t i = 0; i < lane->thread_count; i++) {
            pthread_join(lane->threads[i], NULL);
        }
        pthread_cond_destroy(&lane->has_work);
        pthread_mutex_destroy(&lane->mutex);
    }
    free(workers);
}
