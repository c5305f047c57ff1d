/* Creates on the target what the source's DESCRIBE shows, unless it exists. */
#ifndef TOOLS_COPY_SCHEMA_H
#define TOOLS_COPY_SCHEMA_H

#include "tools/copy/copy.h"

/* Says on stderr what it leaves out. */
enum status copy_schema(struct cluster *source, struct cluster *target,
                        const struct copy_options *options, struct error *error);

#endif
