/* Creates on the target what the source's DESCRIBE shows, unless it exists. */
#ifndef COPY_SCHEMA_H
#define COPY_SCHEMA_H

#include "copy/copy.h"

/* Says on stderr what it leaves out. */
enum status copy_schema(struct cluster *source, struct cluster *target,
                        const struct copy_options *options, struct error *error);

#endif
