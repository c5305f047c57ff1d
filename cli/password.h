/* Passwords come from a file, a terminal or the environment, and never from the command line. */
#ifndef CLI_PASSWORD_H
#define CLI_PASSWORD_H

#include "base/status.h"

enum {
    PASSWORD_MAX_BYTES = 1024
};

/* Wipe it when done. */
struct password {
    char text[PASSWORD_MAX_BYTES + 1];
};

/* The file's only line, without its line end or a byte order mark. "-" is standard input. */
enum status password_read_file(const char *path, struct password *password, struct error *error);

/* Asks at the terminal, without echo, and then asks for the same again. */
enum status password_ask_twice(struct password *password, struct error *error);

void password_wipe(struct password *password);

#endif
