/* The threads behind the job lanes. Private to io/. Every call belongs to the loop thread. */
#ifndef IO_WORKERS_H
#define IO_WORKERS_H

#include "base/jobs.h"

struct workers;

/* They wake a sleeping loop by adding to the eventfd `wake_descriptor`. NULL when out of memory. */
struct workers *workers_create(int wake_descriptor);

/* Accepts NULL. No job may be unfinished. */
void workers_destroy(struct workers *workers);

/* The threads that the read lane may have, and the scan lane too. */
size_t workers_count_readers(void);

void workers_submit(struct workers *workers, enum job_lane lane, struct job *job);

/* Hands the read lane its batch, and tries again to start threads that could not be started. */
void workers_hand_over(struct workers *workers);

/* Returns the longest that the loop may sleep, in milliseconds, or WAIT_FOREVER. */
int workers_begin_sleep(struct workers *workers);
void workers_end_sleep(struct workers *workers);

/* Calls `finish` on the jobs that have run. */
void workers_finish_jobs(struct workers *workers);

bool workers_are_idle(const struct workers *workers);

#endif
