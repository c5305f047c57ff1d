/* stationdb exec: a command and an ephemeral server, as two children that end together. */
#include "base/bytes.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* As env(1) and the shells have them. */
enum {
    EXIT_SERVER_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

/* Returns the position of the "--". What stands before it is for `serve` to check. */
static int find_separator(int argc, char **argv) {
    const char *init_path = NULL;
    const struct flag flags[] = {{"init", "PATH",
                                  "a file or folder of CQL to run first; may be repeated",
                                  .text = &init_path}};
    const struct command_line line = {
        .command = "stationdb exec",
        .description =
            "Runs the command that follows -- with an ephemeral server of its own, and exits with\n"
            "the command's status. The address is in STATIONDB_HOST and STATIONDB_PORT, and in\n"
            "CQLSH_HOST and CQLSH_PORT. It also takes the other flags of 'stationdb serve'.\n",
        .examples = "  stationdb exec --init schema.cql -- pytest\n"
                    "  stationdb exec -- cqlsh\n",
        .flags = flags,
        .flag_count = ARRAY_LENGTH(flags),
    };

    int position = 1;
    for (; position < argc && strcmp(argv[position], "--") != 0; position++) {
        if (strcmp(argv[position], "--help") == 0 || strcmp(argv[position], "-h") == 0) {
            options_parse(&line, 2, (char *[]){argv[0], argv[position], NULL});
        }
    }
    if (position + 1 >= argc) {
        options_refuse(&line, "put the command after --, as in: stationdb exec -- pytest");
    }
    return position;
}

/* A child that gets `signal_number` if this process dies, even by SIGKILL. */
static pid_t fork_bound(int signal_number) {
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0) {
        err(EXIT_SERVER_FAILED, "starting a process");
    }
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, signal_number) != 0 || getppid() != parent)) {
        _exit(EXIT_SERVER_FAILED);
    }
    return child;
}

/* The server */

static _Noreturn void become_server(int flag_count, char **flags, int ready_descriptor) {
    char *first[] = {"serve", "--ephemeral", "--port", "0"};
    int count = (int)ARRAY_LENGTH(first) + flag_count;
    char *arguments[count + 1];
    memcpy(mempcpy(arguments, first, sizeof(first)), flags, (size_t)flag_count * sizeof(*flags));
    arguments[count] = NULL;

    /* Out of reach of Ctrl-C, so that it still serves the command's own cleaning up. */
    setsid();
    dup2(ready_descriptor, STDOUT_FILENO);
    close(ready_descriptor);
    log_set_level(LOG_LEVEL_WARNING);
    exit(serve_main(count, arguments));
}

/* From the ready line, where the address is as in "on 127.0.0.1:9042." or "on [::1]:9042.". */
static bool export_address(FILE *server_output) {
    char line[256];
    char *host = fgets(line, sizeof(line), server_output) == NULL ? NULL : strstr(line, " on ");
    if (host == NULL) {
        return false;
    }

    host += strlen(" on ");
    host[strcspn(host, " ")] = 0;
    char *port = strrchr(host, ':');
    if (port == NULL) {
        return false;
    }

    *port++ = 0;
    port[strspn(port, "0123456789")] = 0;
    host += host[0] == '[';
    host[strcspn(host, "]")] = 0;
    return setenv("STATIONDB_HOST", host, true) == 0 && setenv("STATIONDB_PORT", port, true) == 0 &&
           setenv("CQLSH_HOST", host, true) == 0 && setenv("CQLSH_PORT", port, true) == 0;
}

/* Returns its exit status as a shell would give it. */
static int await_exit(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Returns once it takes queries. If it never does, it has said why, and this exits. */
static pid_t start_server(int flag_count, char **flags) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        err(EXIT_SERVER_FAILED, "making a pipe");
    }

    pid_t server = fork_bound(SIGKILL);
    if (server == 0) {
        close(ends[0]);
        become_server(flag_count, flags, ends[1]);
    }
    close(ends[1]);

    FILE *output = fdopen(ends[0], "r");
    if (output == NULL || !export_address(output)) {
        kill(server, SIGTERM);
        exit(await_exit(server) == EXIT_USAGE ? EXIT_USAGE : EXIT_SERVER_FAILED);
    }
    fclose(output);
    return server;
}

/* The command */

static pid_t start_command(char **command, const sigset_t *mask) {
    pid_t child = fork_bound(SIGTERM);
    if (child == 0) {
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(command[0], command);
        int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
        warn("running %s", command[0]);
        _exit(status);
    }
    return child;
}

static bool has_ended(pid_t child) {
    siginfo_t ended = {0};
    return waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           ended.si_pid != 0;
}

static int run_command(char **command) {
    static const int handled[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t signals;
    sigset_t old_mask;
    sigemptyset(&signals);
    for (size_t index = 0; index < ARRAY_LENGTH(handled); index++) {
        sigaddset(&signals, handled[index]);
    }
    sigprocmask(SIG_BLOCK, &signals, &old_mask);

    pid_t child = start_command(command, &old_mask);
    while (!has_ended(child)) {
        siginfo_t received;
        int number = sigwaitinfo(&signals, &received);

        /* The terminal sends its keys' signals to the command as well. */
        bool is_of_key = number > 0 && number != SIGHUP && received.si_code == SI_KERNEL;
        if (number > 0 && number != SIGCHLD && !is_of_key) {
            kill(child, number);
        }
    }
    return await_exit(child);
}

int exec_main(int argc, char **argv) {
    int separator = find_separator(argc, argv);
    signal(SIGCHLD, SIG_DFL); /* If it came ignored, no exit status would be kept. */
    pid_t server = start_server(separator - 1, argv + 1);
    int status = run_command(argv + separator + 1);

    if (has_ended(server)) {
        warnx("the server ended before the command did, with status %d", await_exit(server));
    } else {
        kill(server, SIGKILL); /* It holds nothing that is worth a clean stop. */
        await_exit(server);
    }
    return status;
}
