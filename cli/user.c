/* stationdb user: keeps the users file. */
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/password.h"
#include "cli/users_file.h"
#include "server/users.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum action {
    ACTION_ADD,
    ACTION_REMOVE,
    ACTION_LIST,
};

struct settings {
    enum action action;
    const char *name;
    const char *path;
    int role; /* -1 if not given. */
    const char *password_file;
    const char *password;
};

/* The actions */

static enum status get_password(const struct settings *settings, struct password *password,
                                struct error *error) {
    if (settings->password_file != NULL) {
        return password_read_file(settings->password_file, password, error);
    }
    if (settings->password == NULL) {
        return password_ask_twice(password, error);
    }

    size_t length =
        (size_t)snprintf(password->text, sizeof(password->text), "%s", settings->password);
    return length <= PASSWORD_MAX_BYTES
               ? STATUS_OK
               : error_set(error, STATUS_INVALID, "the password is longer than %d bytes",
                           PASSWORD_MAX_BYTES);
}

/* Every other line stays as it is, comments too. `old` may be NULL. */
static enum status compose(const struct settings *settings, const struct users *users,
                           const struct user *old, const char *password, struct buffer *text,
                           struct error *error) {
    struct bytes all = buffer_bytes(&users->text);
    size_t cut_start = old != NULL ? (size_t)(old->line.data - all.data) : all.length;
    buffer_append(text, all.data, cut_start);
    if (old == NULL && all.length > 0 && all.data[all.length - 1] != '\n') {
        buffer_append_u8(text, '\n');
    }

    enum status status = STATUS_OK;
    if (settings->action == ACTION_ADD) {
        enum cql_role role = old != NULL ? old->role : CQL_ROLE_READ_WRITE;
        role = settings->role >= 0 ? (enum cql_role)settings->role : role;
        status = user_append_line(text, settings->name, role, password, error);
    }
    if (old != NULL) {
        size_t cut_end = cut_start + old->line.length;
        buffer_append(text, all.data + cut_end, all.length - cut_end);
    }
    return text->failed ? error_no_memory(error) : status;
}

static enum status change_user(const struct settings *settings, const struct users *users,
                               const char *password, struct error *error) {
    const struct user *old = users_find(users, bytes_of_text(settings->name));
    if (old == NULL && settings->action == ACTION_REMOVE) {
        return error_set(error, STATUS_NOT_FOUND, "%s has no user %s", settings->path,
                         settings->name);
    }

    struct buffer text = {0};
    enum status status = compose(settings, users, old, password, &text, error);
    if (status == STATUS_OK) {
        status = users_file_replace(settings->path, buffer_bytes(&text), error);
    }
    if (status == STATUS_OK) {
        const char *verb = old == NULL ? "Added" : "Changed";
        printf("%s %s\n", settings->action == ACTION_REMOVE ? "Removed" : verb, settings->name);
    }
    buffer_free(&text);
    return status;
}

static void list_users(const struct users *users) {
    for (size_t i = 0; i < BUFFER_COUNT(&users->list, struct user); i++) {
        const struct user *user = &BUFFER_ITEMS(&users->list, struct user)[i];
        printf("%s %s\n", user->name, user_role_names[user->role]);
    }
}

static enum status act(const struct settings *settings, const char *password, struct error *error) {
    int lock = -1;
    struct users users = {0};
    enum status status =
        users_file_lock(settings->path, settings->action == ACTION_ADD, &lock, error);
    if (status == STATUS_OK) {
        status = users_read(settings->path, &users, error);
    }
    if (status == STATUS_OK) {
        status = users_parse(settings->path, &users, error);
    }

    if (status == STATUS_OK && settings->action == ACTION_LIST) {
        list_users(&users);
    } else if (status == STATUS_OK) {
        status = change_user(settings, &users, password, error);
    }

    users_free(&users);
    if (lock >= 0) {
        close(lock);
    }
    return status;
}

/* The command line */

static void take_operands(const struct command_line *line, const char *action, char **names,
                          struct settings *settings) {
    if (strcmp(action, "list") == 0 && names[0] == NULL) {
        settings->action = ACTION_LIST;
        return;
    }

    /* What is wrong is not repeated, since it may be a password. */
    settings->action = strcmp(action, "add") == 0 ? ACTION_ADD : ACTION_REMOVE;
    if ((settings->action != ACTION_ADD && strcmp(action, "remove") != 0) || names[0] == NULL ||
        names[1] != NULL) {
        options_refuse(line, "expected 'add NAME', 'remove NAME' or 'list'");
    }

    struct error error;
    settings->name = names[0];
    if (user_check_name(bytes_of_text(settings->name), &error) != STATUS_OK) {
        options_refuse(line, "%s", error.message);
    }
}

static struct settings parse(int argc, char **argv) {
    struct settings settings = {.role = -1};
    const char *action = NULL;
    char **names = NULL;

    /* "New", so that the password with which a shell logs in is not given away by accident. */
    const struct flag flags[] = {
        {"users", "FILE", "the users file, made if missing", .text = &settings.path},
        {"role", NULL, "what the user may do (default: as before, or read-write)",
         .choice = &settings.role, .choices = user_role_names},
        {"new-password-file", "FILE", "holds the password; - is standard input",
         .text = &settings.password_file},
        {"new-password", "PASSWORD", "or the password itself, only in the environment",
         .text = &settings.password, .is_secret = true},
    };
    const struct command_line line = {
        .command = "stationdb user",
        .description = "Keeps the file that 'stationdb serve --users' reads. A running server\n"
                       "follows it within a second.\n\n"
                       "Actions:\n"
                       "  add NAME      adds or changes a user, and asks for the password\n"
                       "  remove NAME   removes one\n"
                       "  list          shows the names and roles\n",
        .examples = "  stationdb user add ann --role admin --users users.txt\n"
                    "  stationdb user add gateway --users users.txt --new-password-file secret\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
        .operand_name = "ACTION",
        .operand = &action,
        .more_operands = &names,
    };
    options_parse(&line, argc, argv);

    take_operands(&line, action, names, &settings);
    if (settings.path == NULL) {
        options_refuse(&line, "--users FILE is missing");
    }
    return settings;
}

int user_main(int argc, char **argv) {
    struct settings settings = parse(argc, argv);

    struct error error;
    struct password password = {""};
    enum status status =
        settings.action == ACTION_ADD ? get_password(&settings, &password, &error) : STATUS_OK;
    if (status == STATUS_OK) {
        status = act(&settings, password.text, &error);
    }

    password_wipe(&password);
    if (status != STATUS_OK) {
        fprintf(stderr, "stationdb user: %s\n", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
