/* Responses put aside, in order: in memory, and in a temporary file once they are many. */
#ifndef TOOLS_OCPP_SPOOL_H
#define TOOLS_OCPP_SPOOL_H

#include "tools/ocpp/message.h"

#include <stdio.h>

enum {
    SPOOL_GROUP_RESPONSES = 128
};

/* All zeros is an empty spool. */
struct spool {
    struct buffer recent;
    FILE *file;
};

/* Gets a group of at most SPOOL_GROUP_RESPONSES. */
typedef enum status spool_visitor(void *context, const struct message *responses, size_t count,
                                  struct error *error);

void spool_free(struct spool *spool);

static inline bool spool_is_empty(const struct spool *spool) {
    return spool->recent.length == 0 && spool->file == NULL;
}

enum status spool_add(struct spool *spool, const struct message *response, struct error *error);

/* Visits each group until one visit fails, and empties the spool. A visit must not add to it. */
enum status spool_drain(struct spool *spool, spool_visitor *visit, void *context,
                        struct error *error);

#endif
