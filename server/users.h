/*
 * The users file: UTF-8 text with a line for each user. Blank lines and those that start with '#'
 * mean nothing.
 *
 *   NAME:ROLE:$argon2id$v=19$m=19456,t=2,p=1$SALT$HASH
 *
 * Any thread may make these calls. Reading waits for the disk, and hashing takes tens of
 * milliseconds and 19 MiB.
 */
#ifndef SERVER_USERS_H
#define SERVER_USERS_H

#include "cql_subset/cql.h"

enum {
    USER_NAME_MAX_BYTES = 128,
    USER_HASH_BYTES = 128,
    USER_PROOF_BYTES = 32,
    USERS_FILE_MAX_BYTES = 1 << 20,
};

/* By enum cql_role, and ending with NULL. */
extern const char *const user_role_names[];

struct user {
    char name[USER_NAME_MAX_BYTES + 1];
    enum cql_role role;
    char hash[USER_HASH_BYTES];
    struct bytes line;    /* In the file's text, with its line end. */
    uint64_t fingerprint; /* Changes with the name, the role or the password. */

    bool has_proof; /* Whether the right password has been seen. */
    uint8_t proof[USER_PROOF_BYTES];
};

/* All zeros is empty. */
struct users {
    struct buffer text;
    struct buffer list; /* Of struct user. */
    uint8_t proof_key[USER_PROOF_BYTES];
};

/* Fills `text`. STATUS_NOT_FOUND if there is no such file. */
enum status users_read(const char *path, struct users *users, struct error *error);

/* Fills the rest from `text`. A failure names the line, and never quotes it. */
enum status users_parse(const char *path, struct users *users, struct error *error);

void users_free(struct users *users);

/* NULL if there is none. */
struct user *users_find(const struct users *users, struct bytes name);

bool users_have_fingerprint(const struct users *users, uint64_t fingerprint);

/*
 * The user with this name and password, or NULL. An unknown name takes as long as a wrong password.
 * A password that was right before is known again by a keyed digest, so that a pool of connections
 * pays for one hash.
 */
const struct user *users_check_password(struct users *users, struct bytes name,
                                        struct bytes password);

enum status user_check_name(struct bytes name, struct error *error);

/* Hashes the password with a new salt, and appends the user's whole line. */
enum status user_append_line(struct buffer *text, const char *name, enum cql_role role,
                             const char *password, struct error *error);

#endif
