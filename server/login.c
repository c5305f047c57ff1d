#include "server/login.h"

#include "base/log.h"
#include "protocol/handshake.h"
#include "server/connection.h"
#include "server/output.h"
#include "server/users.h"

#include <arpa/inet.h>
#include <bsd/stdlib.h>
#include <sys/stat.h>
#include <xxhash.h>

enum {
    /* Failures are counted by hash. Sharing a slot can only make an attempt wait for a tick. */
    FAILURE_SLOTS = 4096,
    FAILURES_PER_ADDRESS = 8,
    IPV6_NETWORK_BYTES = 8, /* One host can use every address of its /64. */
    LONGEST_CREDENTIALS_BYTES = 2048,
};

struct attempt {
    struct connection *connection; /* NULL once that has closed. */
    int16_t stream;
    struct cql_address client;
    size_t address_slot;
    size_t name_slot;
    struct credentials credentials; /* In `storage`. */
    uint8_t storage[];
};

struct logins {
    struct server *server;
    char *users_path;
    uint64_t slot_seed;
    uint8_t address_failures[FAILURE_SLOTS];
    bool name_has_failed[FAILURE_SLOTS];
    bool has_complained; /* That the file is unusable. */

    /* While `is_running`, the job has the rest to itself. */
    struct job job;
    bool is_running;
    struct attempt *attempt; /* NULL when it only reads the file. */
    const struct user *user; /* NULL if the attempt failed. */
    struct users users;
    bool have_users_changed;
    enum status file_status;
    struct error file_error;
};

static void free_attempt(struct attempt *attempt) {
    explicit_bzero(attempt->storage,
                   attempt->credentials.user.length + attempt->credentials.password.length);
    free(attempt);
}

/* The job */

/* The users stay as they were if the file cannot be used. */
static void read_users(struct logins *logins) {
    struct users next = {0};
    logins->have_users_changed = false;
    logins->file_status = users_read(logins->users_path, &next, &logins->file_error);
    if (logins->file_status == STATUS_OK &&
        !bytes_equal(buffer_bytes(&next.text), buffer_bytes(&logins->users.text))) {
        logins->file_status = users_parse(logins->users_path, &next, &logins->file_error);
        logins->have_users_changed = logins->file_status == STATUS_OK;
    }

    if (logins->have_users_changed) {
        users_free(&logins->users);
        logins->users = next;
    } else {
        users_free(&next);
    }
}

static void run_job(struct job *job) {
    struct logins *logins = CONTAINER_OF(job, struct logins, job);
    read_users(logins);
    if (logins->attempt != NULL) {
        struct credentials credentials = logins->attempt->credentials;
        logins->user = users_check_password(&logins->users, credentials.user, credentials.password);
    }
}

static void submit(struct logins *logins, struct attempt *attempt) {
    struct jobs *jobs = loop_jobs(logins->server->loop);
    logins->attempt = attempt;
    logins->is_running = true;
    jobs->submit(jobs, JOB_LANE_LOGIN, &logins->job);
}

static void start_next_attempt(struct logins *logins) {
    if (logins->is_running) {
        return;
    }

    struct connection *connection = NULL;
    TAILQ_FOREACH(connection, &logins->server->queues[QUEUE_LOGIN], links[QUEUE_LOGIN]) {
        struct attempt *attempt = connection->attempt;
        if (!logins->name_has_failed[attempt->name_slot] &&
            logins->address_failures[attempt->address_slot] < FAILURES_PER_ADDRESS) {
            connection_dequeue(connection, QUEUE_LOGIN);
            submit(logins, attempt);
            return;
        }
    }
}

/* Its outcome */

static void follow_users_file(struct logins *logins) {
    if (logins->file_status != STATUS_OK && !logins->has_complained) {
        log_error("%s; the users stay as they were", logins->file_error.message);
    }
    logins->has_complained = logins->file_status != STATUS_OK;
    if (!logins->have_users_changed) {
        return;
    }

    size_t ended_count = 0;
    FOR_EACH_CONNECTION(connection, logins->server) {
        if (connection->statement_version != 0 && connection->phase == PHASE_OPEN &&
            !users_have_fingerprint(&logins->users, connection->user_fingerprint)) {
            connection_end(connection, PHASE_DRAINING);
            ended_count++;
        }
    }
    log_info("the users file has changed; closing %zu connections of removed or changed users",
             ended_count);
}

/* A name that is no user's may be a password typed in the wrong place, so it is not logged. */
static void note_failure(struct logins *logins, const struct attempt *attempt) {
    logins->name_has_failed[attempt->name_slot] = true;
    logins->address_failures[attempt->address_slot]++;

    char address[INET6_ADDRSTRLEN];
    inet_ntop(attempt->client.length == sizeof(struct in_addr) ? AF_INET : AF_INET6,
              attempt->client.bytes, address, sizeof(address));
    const struct user *named = users_find(&logins->users, attempt->credentials.user);
    log_warning("failed login from %s as %s", address,
                named != NULL ? named->name : "an unknown user");
}

static void answer(const struct attempt *attempt, const struct user *user) {
    struct connection *connection = attempt->connection;
    if (user == NULL) {
        struct cql_error *error = &connection->server->error;
        struct bytes name = attempt->credentials.user;
        cql_error_format(error, CQL_BAD_CREDENTIALS,
                         "Provided username %.*s and/or password are incorrect", (int)name.length,
                         (const char *)name.data);
        output_error(connection, connection->version, attempt->stream, error);
    } else {
        connection->statement_version = connection->version;
        _Static_assert(sizeof(connection->session.user) == sizeof(user->name), "the name must fit");
        memcpy(connection->session.user, user->name, sizeof(user->name));
        connection->session.role = user->role;
        connection->user_fingerprint = user->fingerprint;
        memcpy(connection->user_name, user->name, sizeof(user->name));
        size_t start = output_begin(connection, attempt->stream, OPCODE_AUTH_SUCCESS);
        wire_append_null(connection->replies);
        frame_end(connection->replies, start);
    }

    connection->attempt = NULL;
    connection_resume(connection);
    connection_enqueue(connection, QUEUE_OUTPUT);
}

static void finish_job(struct job *job) {
    struct logins *logins = CONTAINER_OF(job, struct logins, job);
    struct attempt *attempt = logins->attempt;
    logins->is_running = false;
    logins->attempt = NULL;
    follow_users_file(logins);

    if (attempt != NULL) {
        if (logins->user == NULL) {
            note_failure(logins, attempt);
        }
        if (attempt->connection != NULL) {
            answer(attempt, logins->user);
        }
        free_attempt(attempt);
    }
    start_next_attempt(logins);
}

/* Attempts */

static void choose_slots(const struct logins *logins, struct attempt *attempt) {
    struct bytes name = attempt->credentials.user;
    size_t address_bytes =
        attempt->client.length < IPV6_NETWORK_BYTES ? attempt->client.length : IPV6_NETWORK_BYTES;
    uint64_t address_hash =
        XXH3_64bits_withSeed(attempt->client.bytes, address_bytes, logins->slot_seed);
    attempt->address_slot = address_hash % FAILURE_SLOTS;
    attempt->name_slot = XXH3_64bits_withSeed(name.data, name.length, address_hash) % FAILURE_SLOTS;
}

bool login_attempt(struct connection *connection, int16_t stream, struct bytes body) {
    struct server *server = connection->server;
    struct credentials sent;
    if (!handshake_decode_credentials(body, &sent, &server->error)) {
        return false;
    }

    size_t length = sent.user.length + sent.password.length;
    if (length > LONGEST_CREDENTIALS_BYTES) {
        return cql_fail(&server->error, CQL_BAD_CREDENTIALS,
                        "The username and password are longer than %d bytes",
                        LONGEST_CREDENTIALS_BYTES);
    }

    struct attempt *attempt = malloc(sizeof(*attempt) + length);
    if (attempt == NULL) {
        return cql_no_memory(&server->error);
    }

    *attempt = (struct attempt){connection, stream, .client = connection->session.client};
    uint8_t *password = bytes_copy_to(attempt->storage, sent.user);
    bytes_copy_to(password, sent.password);
    attempt->credentials = (struct credentials){{attempt->storage, sent.user.length},
                                                {password, sent.password.length}};
    choose_slots(server->logins, attempt);

    connection->attempt = attempt;
    connection_stall_in(connection, QUEUE_LOGIN);
    start_next_attempt(server->logins);
    return true;
}

/* An attempt that is being checked still counts, so hanging up is no way to guess faster. */
void login_abandon(struct connection *connection) {
    struct attempt *attempt = connection->attempt;
    connection->attempt = NULL;
    if (attempt != NULL && attempt == connection->server->logins->attempt) {
        attempt->connection = NULL;
    } else if (attempt != NULL) {
        free_attempt(attempt);
    }
}

void login_tick(struct server *server) {
    struct logins *logins = server->logins;
    if (logins == NULL) {
        return;
    }

    memset(logins->address_failures, 0, sizeof(logins->address_failures));
    memset(logins->name_has_failed, 0, sizeof(logins->name_has_failed));
    start_next_attempt(logins);
    if (!logins->is_running) {
        submit(logins, NULL);
    }
}

/* Opening and closing */

static void warn_about_file(const struct logins *logins) {
    struct stat facts;
    if (stat(logins->users_path, &facts) == 0 && (facts.st_mode & S_IRWXO) != 0) {
        log_warning("the users file %s is open to everyone on this machine; chmod o= it",
                    logins->users_path);
    }
    if (logins->users.list.length == 0) {
        log_warning("the users file %s has no users, so nobody can log in", logins->users_path);
    }
}

enum status login_open(struct server *server, const char *users_path, struct error *error) {
    struct logins *logins = calloc(1, sizeof(*logins));
    server->logins = logins;
    if (logins == NULL || (logins->users_path = strdup(users_path)) == NULL) {
        return error_no_memory(error);
    }

    logins->server = server;
    logins->job = (struct job){.run = run_job, .finish = finish_job};
    arc4random_buf(&logins->slot_seed, sizeof(logins->slot_seed));
    read_users(logins);
    if (logins->file_status != STATUS_OK) {
        return error_set(error, logins->file_status, "%s%s", logins->file_error.message,
                         logins->file_status == STATUS_NOT_FOUND ? "; 'stationdb user add' makes it"
                                                                 : "");
    }

    warn_about_file(logins);
    return STATUS_OK;
}

void login_close(struct server *server) {
    if (server->logins != NULL) {
        users_free(&server->logins->users);
        free(server->logins->users_path);
        free(server->logins);
    }
}
