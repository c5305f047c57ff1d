/* Tells whether the two sides of a copy are one database, by whatever ways they are reached. */
#ifndef TOOLS_COPY_SAMENESS_H
#define TOOLS_COPY_SAMENESS_H

#include "client/cluster.h"

/* STATUS_INVALID if they are. Only reads. No request may be open on either side. */
enum status copy_refuse_same(struct cluster *source, struct cluster *target, struct error *error);

#endif
