/* The limits that a container or a systemd unit puts on this process. */
#ifndef BASE_CONTAINER_H
#define BASE_CONTAINER_H

#include <stdint.h>

/*
 * The lowest memory limit of the process's control groups, of either version, and their ancestors.
 * UINT64_MAX if there is none. `root` stands before /proc and /sys: it is "" outside tests.
 */
uint64_t container_memory_limit_bytes(const char *root);

#endif
