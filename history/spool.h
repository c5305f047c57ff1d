/* Responses put aside for later, in order: in memory, and in a temporary file once they are many.
 */
#ifndef HISTORY_SPOOL_H
#define HISTORY_SPOOL_H

#include "history/message.h"

#include <stdio.h>

/* All zeros is an empty spool. */
struct spool {
    struct buffer recent;
    FILE *file;
};

typedef enum status spool_visitor(void *context, const struct message *response,
                                  struct error *error);

void spool_free(struct spool *spool);

enum status spool_add(struct spool *spool, const struct message *response, struct error *error);

/* Visits each response until one visit fails, and empties the spool. A visit must not add to it. */
enum status spool_drain(struct spool *spool, spool_visitor *visit, void *context,
                        struct error *error);

#endif
