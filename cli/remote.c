#include "cli/remote.h"

#include <stdio.h>
#include <stdlib.h>

static const char *name_of(const struct command_line *line, const char *const *target) {
    const struct flag *flag = line->flags;
    while (flag->text != target) {
        flag++;
    }
    return flag->name;
}

static void refuse_conflicts(const struct command_line *line, const struct remote *remote) {
    const struct endpoint *endpoint = &remote->endpoint;
    const char *user = name_of(line, &endpoint->user);
    const char *password_file = name_of(line, &remote->password_file);
    if (endpoint->user != NULL && remote->password_file == NULL && endpoint->password == NULL) {
        options_refuse(line, "--%s needs --%s, or the password in %s", user, password_file,
                       options_variable(name_of(line, &endpoint->password)).text);
    }
    if (endpoint->user == NULL && remote->password_file != NULL) {
        options_refuse(line, "--%s needs --%s", password_file, user);
    }
    if (remote->tls_files.key != NULL && remote->tls_files.certificate == NULL) {
        options_refuse(line, "--%s needs --%s", name_of(line, &remote->tls_files.key),
                       name_of(line, &remote->tls_files.certificate));
    }
}

void remote_open(const struct command_line *line, struct remote *remote) {
    refuse_conflicts(line, remote);

    struct error error;
    enum status status = STATUS_OK;
    if (remote->password_file != NULL) {
        status = password_read_file(remote->password_file, &remote->password, &error);
        remote->endpoint.password = remote->password.text;
    }

    struct tls_files files = remote->tls_files;
    if (status == STATUS_OK && (remote->wants_tls || files.authorities != NULL ||
                                files.certificate != NULL || remote->endpoint.tls_name != NULL)) {
        status = tls_context_for_client(files, &remote->endpoint.tls, &error);
    }
    if (status != STATUS_OK) {
        fprintf(stderr, "%s: %s\n", line->command, error.message);
        exit(EXIT_FAILURE);
    }
}

void remote_close(struct remote *remote) {
    password_wipe(&remote->password);
    tls_context_free(remote->endpoint.tls);
    remote->endpoint.tls = NULL;
}

int remote_act(const struct command_line *line, struct remote *remote, remote_action *action,
               void *context) {
    remote_open(line, remote);

    struct error error;
    struct client *client = NULL;
    enum status status = client_connect(remote->endpoint, &client, &error);
    if (status == STATUS_OK) {
        status = action(client, context, &error);
    }

    client_close(client);
    remote_close(remote);
    if (status != STATUS_OK) {
        fprintf(stderr, "%s: %s\n", line->command, error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
