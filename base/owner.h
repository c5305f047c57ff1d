/* The one thread that may use a thing which has no lock. Checking costs a comparison. */
#ifndef BASE_OWNER_H
#define BASE_OWNER_H

#include <assert.h>
#include <pthread.h>

struct owner {
    pthread_t thread;
};

static inline struct owner owner_this_thread(void) {
    return (struct owner){pthread_self()};
}

#define ASSERT_OWNED(owner) assert(pthread_equal((owner).thread, pthread_self()))

#endif
