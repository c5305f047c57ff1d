/* Changes the users file so that neither a crash nor another command at once loses a user. */
#ifndef CLI_USERS_FILE_H
#define CLI_USERS_FILE_H

#include "base/bytes.h"
#include "base/status.h"

/* Waits for the file's lock, which the caller gives up by closing *descriptor_out. */
enum status users_file_lock(const char *path, bool may_make, int *descriptor_out,
                            struct error *error);

/* In one durable step. A link stays a link: it is the file behind it that is replaced. */
enum status users_file_replace(const char *path, struct bytes text, struct error *error);

#endif
