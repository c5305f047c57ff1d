/* What the subcommands that talk to a running server share: where it is, the login and TLS. */
#ifndef CLI_REMOTE_H
#define CLI_REMOTE_H

#include "cli/options.h"
#include "cli/password.h"
#include "client/client.h"

/* One server, as its flags give it. It must not move after remote_open. */
struct remote {
    struct endpoint endpoint; /* Complete after remote_open. */

    const char *password_file;
    struct password password;
    bool wants_tls;
    struct tls_files tls_files;
};

#define REMOTE_DEFAULT ((struct remote){.endpoint = ENDPOINT_DEFAULT})

/* Entries for a table of flags. `prefix` is a literal: "", or such as "from-" and "to-". */
/* clang-format off */
#define REMOTE_FLAGS(remote, prefix)                                                               \
    {prefix "host", "HOST", "the server's name or address", .text = &(remote)->endpoint.host},     \
    {prefix "port", "N", "its CQL port", .number = &(remote)->endpoint.port,                       \
     .minimum = 1, .maximum = UINT16_MAX},                                                         \
    {prefix "user", "NAME", "log in as this user", .text = &(remote)->endpoint.user},              \
    {prefix "password-file", "FILE", "holds the password; - is standard input",                    \
     .text = &(remote)->password_file},                                                            \
    {prefix "password", "PASSWORD", "or the password itself, only in the environment",             \
     .text = &(remote)->endpoint.password, .is_secret = true},                                     \
    {prefix "tls", NULL, "use TLS and verify the server; the next four imply it",                  \
     .is_set = &(remote)->wants_tls},                                                              \
    {prefix "tls-ca", "FILE", "trust these authorities, not the system's",                         \
     .text = &(remote)->tls_files.authorities},                                                    \
    {prefix "tls-name", "NAME", "the name in the server's certificate, if not the host",           \
     .text = &(remote)->endpoint.tls_name},                                                        \
    {prefix "client-cert", "FILE", "a certificate to show the server",                             \
     .text = &(remote)->tls_files.certificate},                                                    \
    {prefix "client-key", "FILE", "its key, if not in the same file",                              \
     .text = &(remote)->tls_files.key}

/* The same for a subcommand that uses remote_act. */
#define REMOTE_ACTION_FLAGS(remote)                                                                \
    REMOTE_FLAGS(remote, ""),                                                                      \
    {"timeout", "SECONDS", "give up if the server shows no sign of life for this long",            \
     .number = &(remote)->endpoint.silence_seconds, .minimum = 1, .maximum = 3600}
/* clang-format on */

/* Call after options_parse. Reads the files that the flags name, or exits after saying why not. */
void remote_open(const struct command_line *line, struct remote *remote);

/* Every client of its endpoint must be closed. */
void remote_close(struct remote *remote);

/* What a subcommand does over its one connection. */
typedef enum status remote_action(struct client *client, void *context, struct error *error);

/* Call after options_parse. Opens, connects, acts, closes and reports. Returns the exit status. */
int remote_act(const struct command_line *line, struct remote *remote, remote_action *action,
               void *context);

#endif
