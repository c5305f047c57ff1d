#include "client/cluster.h"

#include "base/clock.h"
#include "client/prepared.h"
#include "client/ring.h"
#include "types/identifier.h"

#include <bsd/stdlib.h>
#include <inttypes.h>
#include <poll.h>

enum {
    SLOT_COUNT = 1024,
    MOST_OPEN_BYTES = 16 << 20,
    KEPT_SLOT_BYTES = 16 << 10,
    SEND_EVERY_REQUESTS = 128,
    FIRST_PAUSE_MILLISECONDS = 50,
    MOST_PAUSE_DOUBLINGS = 6,
    POLL_MILLISECONDS = 250,
    REDISCOVER_MILLISECONDS = 60000,
    MOST_REPLICAS = 3,
    CQL_IS_BOOTSTRAPPING = 0x1002,
};

enum slot_state {
    SLOT_FREE,
    SLOT_SENT,
    SLOT_PAUSED,
};

/* An open request. Its index is its stream id, on whichever node it is sent to. */
struct slot {
    enum slot_state state;
    struct cluster_request request; /* Points into `storage`. */
    struct buffer storage;
    int64_t timestamp;
    struct node *node; /* Of the last attempt. */
    int failure_count;
    int64_t due_milliseconds;
    bool is_preparing; /* The node is being taught the statement. */
    bool was_unprepared;
    bool only_prepares;
};

struct cluster {
    struct cluster_options options;
    struct ring ring;
    int64_t discovered_milliseconds;
    struct client_statement *statements;
    int64_t last_timestamp;

    struct slot slots[SLOT_COUNT];
    struct slot *free_slots[SLOT_COUNT];
    size_t free_count;
    size_t paused_count;
    size_t open_bytes;
    size_t unsent_count;

    enum status status; /* Of the first request that failed for good. */
    struct error failure;

    cluster_watcher *gives_up;
    void *watcher_context;
    struct error trouble; /* Of the last request that was paused. */

    struct buffer scratch;
    struct response answer; /* Of cluster_call. Points into `answer_storage`. */
    struct buffer answer_storage;
};

static void release(struct cluster *cluster, struct slot *slot) {
    cluster->open_bytes -= slot->storage.length;
    if (slot->storage.capacity > KEPT_SLOT_BYTES) {
        buffer_free(&slot->storage);
    }
    slot->state = SLOT_FREE;
    cluster->free_slots[cluster->free_count++] = slot;
}

static void give_up(struct cluster *cluster, struct slot *slot, enum status status,
                    const struct error *reason) {
    if (cluster->status == STATUS_OK) {
        cluster->status = status;
        cluster->failure = *reason;
    }
    release(cluster, slot);
}

static void retry_later(struct cluster *cluster, struct slot *slot, bool may_have_run,
                        struct error reason) {
    if (may_have_run && slot->request.is_unrepeatable && !slot->is_preparing) {
        error_prefix(&reason, "a write that is not safe to repeat may have failed");
        give_up(cluster, slot, STATUS_IO_ERROR, &reason);
        return;
    }
    if (slot->failure_count >= cluster->options.retry_count) {
        error_prefix(&reason, "gave up after %d attempts", slot->failure_count + 1);
        give_up(cluster, slot, STATUS_IO_ERROR, &reason);
        return;
    }

    /* The random part keeps requests that failed together from returning together. */
    int doublings = slot->failure_count++;
    doublings = doublings < MOST_PAUSE_DOUBLINGS ? doublings : MOST_PAUSE_DOUBLINGS;
    uint32_t pause = (uint32_t)FIRST_PAUSE_MILLISECONDS << doublings;
    slot->due_milliseconds = node_now_milliseconds() + pause + arc4random_uniform(pause / 4);
    slot->state = SLOT_PAUSED;
    cluster->paused_count++;
    cluster->trouble = reason;
}

/* Turns an EXECUTE that has the values of many rows into a BATCH. */
static void make_batch(struct request *request, size_t row_count, struct batch_statement *rows) {
    assert(row_count <= CLUSTER_MOST_BATCH_ROWS);
    struct bound_values all = request->parameters.values;
    size_t width = all.count / row_count;
    for (size_t i = 0; i < row_count; i++) {
        rows[i] = (struct batch_statement){true, request->id, {all.items + i * width, NULL, width}};
    }

    request->opcode = OPCODE_BATCH;
    request->batch_type = BATCH_UNLOGGED;
    request->statements = rows;
    request->statement_count = row_count;
    request->parameters.values = (struct bound_values){0};
    request->parameters.skip_metadata = false;
}

static void send_to(struct cluster *cluster, struct slot *slot, struct node *node) {
    const struct cluster_request *wanted = &slot->request;
    struct request request;
    if (wanted->statement == NULL) {
        request = client_request(OPCODE_QUERY, bytes_of_text(wanted->text));
    } else if (slot->is_preparing) {
        request = client_request(OPCODE_PREPARE, buffer_bytes(&wanted->statement->text));
    } else {
        request = client_request(OPCODE_EXECUTE, buffer_bytes(&wanted->statement->id));
    }

    request.parameters = (struct query_parameters){
        .values = {.items = wanted->values, .count = wanted->value_count},
        .consistency = cluster->options.consistency,
        .page_size = wanted->page_size,
        .skip_metadata = wanted->statement != NULL,
        .has_paging_state = wanted->paging_state.length > 0,
        .paging_state = wanted->paging_state,
        .has_timestamp = true,
        .timestamp = slot->timestamp,
    };

    struct batch_statement rows[CLUSTER_MOST_BATCH_ROWS];
    if (wanted->batch_rows > 1 && !slot->is_preparing) {
        make_batch(&request, wanted->batch_rows, rows);
    }
    client_queue(node->client, (int16_t)(slot - cluster->slots), &request);

    slot->state = SLOT_SENT;
    slot->node = node;
    node->open_requests++;
    cluster->unsent_count++;
}

static void attempt(struct cluster *cluster, struct slot *slot) {
    struct error reason;
    struct node *node = ring_pick(&cluster->ring, slot->request.token, slot->node, &reason);
    if (node == NULL) {
        retry_later(cluster, slot, false, reason);
    } else {
        send_to(cluster, slot, node);
    }
}

static void handle_refusal(struct cluster *cluster, struct slot *slot,
                           const struct response *response) {
    struct error reason;
    client_check_response(response, &reason);

    switch ((int)response->code) {
    case CQL_UNPREPARED:
        /* Only a statement that is forgotten again at once counts as a failure. */
        slot->is_preparing = slot->request.statement != NULL;
        if (!slot->was_unprepared) {
            slot->was_unprepared = true;
            send_to(cluster, slot, slot->node);
        } else {
            retry_later(cluster, slot, false, reason);
        }
        break;
    case CQL_UNAVAILABLE:
    case CQL_OVERLOADED:
    case CQL_IS_BOOTSTRAPPING:
        retry_later(cluster, slot, false, reason);
        break;
    case CQL_READ_TIMEOUT:
    case CQL_WRITE_TIMEOUT:
    case CQL_READ_FAILURE:
    case CQL_WRITE_FAILURE:
    case CQL_SERVER_ERROR:
        retry_later(cluster, slot, true, reason);
        break;
    default:
        give_up(cluster, slot, STATUS_INVALID, &reason);
    }
}

static void handle_prepared(struct cluster *cluster, struct slot *slot, struct response *response) {
    struct error reason;
    enum status status = client_statement_adopt(slot->request.statement, response, &reason);
    if (status != STATUS_OK) {
        give_up(cluster, slot, status, &reason);
    } else if (slot->only_prepares) {
        release(cluster, slot);
    } else {
        slot->is_preparing = false;
        send_to(cluster, slot, slot->node);
    }
}

static void handle_reply(struct cluster *cluster, struct slot *slot, struct response *response) {
    if (response->opcode == OPCODE_ERROR) {
        handle_refusal(cluster, slot, response);
    } else if (slot->is_preparing) {
        handle_prepared(cluster, slot, response);
    } else {
        if (slot->request.on_result != NULL) {
            slot->request.on_result(slot->request.context, response);
        }
        release(cluster, slot);
    }
}

/* Closing the connection also rules out a late reply to a stream id that is in use again. */
static void fail_over(struct cluster *cluster, struct node *node, const struct error *reason) {
    node_mark_down(node, reason);
    for (struct slot *slot = cluster->slots; slot < cluster->slots + SLOT_COUNT; slot++) {
        if (slot->state == SLOT_SENT && slot->node == node) {
            retry_later(cluster, slot, true, *reason);
        }
    }
}

static enum status take_replies(struct cluster *cluster, struct node *node, struct error *error) {
    enum status status = client_receive(node->client, error);
    while (status == STATUS_OK) {
        int16_t stream = 0;
        struct response response;
        status = client_take_reply(node->client, &stream, &response, error);
        if (status != STATUS_OK) {
            break;
        }

        struct slot *slot = stream >= 0 && stream < SLOT_COUNT ? &cluster->slots[stream] : NULL;
        if (slot == NULL || slot->state != SLOT_SENT || slot->node != node) {
            return error_set(error, STATUS_CORRUPT, "%s:%" PRId64 " sent a reply to no request",
                             node->host, node->port);
        }
        node->open_requests--;
        node->failure_count = 0;
        handle_reply(cluster, slot, &response);
    }
    return status == STATUS_WOULD_BLOCK ? STATUS_OK : status;
}

/* Only time spent in poll counts as silence: the caller may have been away for long. */
static void serve_node(struct cluster *cluster, struct node *node, short events,
                       int64_t waited_milliseconds) {
    struct error reason;
    enum status status = STATUS_OK;
    node->silent_milliseconds += waited_milliseconds;

    if (events & ~POLLOUT) {
        node->silent_milliseconds = 0;
        status = take_replies(cluster, node, &reason);
    } else if (node->silent_milliseconds > cluster->options.timeout_seconds * 1000) {
        status = error_set(&reason, STATUS_TIMEOUT, "%s:%" PRId64 " was silent for %" PRId64 " s",
                           node->host, node->port, cluster->options.timeout_seconds);
    }
    if (status != STATUS_OK) {
        fail_over(cluster, node, &reason);
    }
}

/* Returns how long the next one has yet to wait, or 0 if any has moved on. */
static int64_t resume_paused(struct cluster *cluster) {
    int64_t wait_milliseconds = POLL_MILLISECONDS;
    int64_t now = cluster->paused_count > 0 ? node_now_milliseconds() : 0;
    for (size_t i = 0; i < SLOT_COUNT && cluster->paused_count > 0; i++) {
        struct slot *slot = &cluster->slots[i];
        if (slot->state != SLOT_PAUSED) {
            continue;
        }

        int64_t remaining = slot->due_milliseconds - now;
        if (cluster->status != STATUS_OK) {
            cluster->paused_count--;
            release(cluster, slot);
            remaining = 0;
        } else if (remaining <= 0) {
            cluster->paused_count--;
            attempt(cluster, slot);
            remaining = 0;
        }
        wait_milliseconds = remaining < wait_milliseconds ? remaining : wait_milliseconds;
    }
    return wait_milliseconds;
}

static void consult_watcher(struct cluster *cluster) {
    const struct error *trouble = cluster->paused_count > 0 ? &cluster->trouble : NULL;
    if (cluster->gives_up == NULL || cluster->free_count == SLOT_COUNT ||
        !cluster->gives_up(cluster->watcher_context, trouble)) {
        return;
    }

    /* With a status set, paused requests are released, and failing over pauses the others. */
    if (cluster->status == STATUS_OK) {
        cluster->status = STATUS_TIMEOUT;
        error_format(&cluster->failure, "gave up: %s",
                     trouble != NULL ? trouble->message : "the database is silent");
    }
    for (size_t i = 0; i < cluster->ring.node_count; i++) {
        if (cluster->ring.nodes[i]->open_requests > 0) {
            fail_over(cluster, cluster->ring.nodes[i], &cluster->failure);
        }
    }
}

/* Sends what is queued and handles what has arrived. */
static void exchange(struct cluster *cluster, bool may_wait) {
    int64_t wait_milliseconds = resume_paused(cluster);
    struct pollfd wanted[RING_MAX_NODES];
    struct node *nodes[RING_MAX_NODES];
    size_t count = 0;

    cluster->unsent_count = 0;
    for (size_t i = 0; i < cluster->ring.node_count; i++) {
        struct node *node = cluster->ring.nodes[i];
        struct error reason;
        if (node->open_requests == 0) {
            continue;
        }
        if (client_send(node->client, &reason) != STATUS_OK) {
            fail_over(cluster, node, &reason);
            wait_milliseconds = 0;
            continue;
        }

        short events = client_unsent_bytes(node->client) > 0 ? POLLIN | POLLOUT : POLLIN;
        wanted[count] = (struct pollfd){.fd = client_descriptor(node->client), .events = events};
        nodes[count++] = node;
    }

    int64_t before = node_now_milliseconds();
    poll(wanted, count, may_wait ? (int)wait_milliseconds : 0);
    int64_t waited_milliseconds = node_now_milliseconds() - before;
    for (size_t i = 0; i < count; i++) {
        serve_node(cluster, nodes[i], wanted[i].revents, waited_milliseconds);
    }
    consult_watcher(cluster);
}

void cluster_advance(struct cluster *cluster) {
    exchange(cluster, false);
}

enum status cluster_drain(struct cluster *cluster, struct error *error) {
    while (cluster->free_count < SLOT_COUNT) {
        exchange(cluster, true);
    }

    enum status status = cluster->status;
    if (status != STATUS_OK) {
        *error = cluster->failure;
        cluster->status = STATUS_OK;
    }
    return status;
}

/* The storage holds the array of values, their bytes, the paging state and the text. */
static bool store_request(struct slot *slot, const struct cluster_request *request) {
    size_t array_bytes = request->value_count * sizeof(struct wire_value);
    size_t text_bytes = request->statement == NULL ? strlen(request->text) + 1 : 0;
    size_t total_bytes = array_bytes + request->paging_state.length + text_bytes;
    for (size_t i = 0; i < request->value_count; i++) {
        total_bytes += wire_value_bytes(request->values[i]).length;
    }

    buffer_clear(&slot->storage);
    struct wire_value *values = buffer_extend(&slot->storage, total_bytes);
    if (values == NULL) {
        return false;
    }

    uint8_t *next = slot->storage.data + array_bytes;
    for (size_t i = 0; i < request->value_count; i++) {
        values[i] = (struct wire_value){next, request->values[i].length};
        next = bytes_copy_to(next, wire_value_bytes(request->values[i]));
    }
    slot->request = *request;
    slot->request.values = values;
    slot->request.paging_state.data = next;
    next = bytes_copy_to(next, request->paging_state);
    slot->request.text = (const char *)next;
    bytes_copy_to(next, (struct bytes){(const uint8_t *)request->text, text_bytes});
    return true;
}

static int64_t next_timestamp(struct cluster *cluster) {
    struct clock *clock = clock_system();
    int64_t now = clock->wall_microseconds(clock);
    cluster->last_timestamp = now > cluster->last_timestamp ? now : cluster->last_timestamp + 1;
    return cluster->last_timestamp;
}

/* Nodes join and leave while a server or a copy runs. If none answers, the old ring stays. */
static void rediscover_if_due(struct cluster *cluster) {
    int64_t now = node_now_milliseconds();
    if (now - cluster->discovered_milliseconds > REDISCOVER_MILLISECONDS) {
        struct error ignored;
        ring_discover(&cluster->ring, &ignored);
        cluster->discovered_milliseconds = now;
    }
}

static enum status submit(struct cluster *cluster, const struct cluster_request *request,
                          bool only_prepares, struct error *error) {
    if (cluster->free_count == SLOT_COUNT) {
        rediscover_if_due(cluster);
    }
    while (cluster->free_count == 0 || cluster->open_bytes > MOST_OPEN_BYTES) {
        exchange(cluster, true);
    }
    if (cluster->status != STATUS_OK) {
        return cluster_drain(cluster, error);
    }

    struct slot *slot = cluster->free_slots[cluster->free_count - 1];
    if (!store_request(slot, request)) {
        cluster_drain(cluster, error);
        return error_no_memory(error);
    }
    cluster->free_count--;
    cluster->open_bytes += slot->storage.length;

    int64_t timestamp = next_timestamp(cluster);
    slot->timestamp = timestamp > request->least_timestamp ? timestamp : request->least_timestamp;
    slot->node = NULL;
    slot->failure_count = 0;
    slot->was_unprepared = false;
    slot->is_preparing = slot->only_prepares = only_prepares;
    if (request->statement != NULL && cluster->ring.member_count > 1) {
        client_statement_token(request->statement, request->values, request->value_count,
                               &cluster->scratch, &slot->request.token);
    }

    attempt(cluster, slot);
    if (cluster->unsent_count >= SEND_EVERY_REQUESTS) {
        exchange(cluster, false);
    }
    return STATUS_OK;
}

enum status cluster_submit(struct cluster *cluster, const struct cluster_request *request,
                           struct error *error) {
    return submit(cluster, request, false, error);
}

static void keep_answer(void *context, struct response *response) {
    struct cluster *cluster = context;
    struct buffer *storage = &cluster->answer_storage;
    buffer_clear(storage);
    buffer_append_bytes(storage, response->paging_state);
    buffer_append_bytes(storage, response->warnings);
    buffer_append_bytes(storage, response->columns.encoded);
    buffer_append(storage, response->rest.next, response->rest.remaining_bytes);
    if (storage->failed) {
        return;
    }

    struct response *answer = &cluster->answer;
    *answer = *response;
    answer->rest = byte_reader_of(buffer_bytes(storage));
    answer->paging_state = byte_reader_take(&answer->rest, response->paging_state.length);
    answer->warnings = byte_reader_take(&answer->rest, response->warnings.length);
    answer->columns.encoded = byte_reader_take(&answer->rest, response->columns.encoded.length);
    answer->result_metadata_id = (struct bytes){0};
}

enum status cluster_call(struct cluster *cluster, struct cluster_request request,
                         struct response *response, struct error *error) {
    request.on_result = keep_answer;
    request.context = cluster;
    enum status status = cluster_submit(cluster, &request, error);
    if (status == STATUS_OK) {
        status = cluster_drain(cluster, error);
    }
    if (status == STATUS_OK && cluster->answer_storage.failed) {
        status = error_no_memory(error);
    }

    *response = status == STATUS_OK ? cluster->answer : (struct response){0};
    return status;
}

enum status cluster_read_pages(struct cluster *cluster, struct cluster_request request,
                               cluster_page_visitor *visit, void *context, struct error *error) {
    struct response rows = {.has_more_pages = true};
    enum status status = STATUS_OK;
    while (status == STATUS_OK && rows.has_more_pages) {
        request.paging_state = rows.paging_state;
        status = cluster_call(cluster, request, &rows, error);
        status = status == STATUS_OK ? visit(context, &rows, error) : status;
    }
    return status == STATUS_CANCELLED ? STATUS_OK : status;
}

enum status cluster_prepare(struct cluster *cluster, const char *text,
                            struct client_statement **statement_out, struct error *error) {
    struct client_statement *statement = calloc(1, sizeof(*statement));
    if (statement == NULL) {
        return error_no_memory(error);
    }
    statement->next = cluster->statements;
    cluster->statements = statement;

    buffer_append_bytes(&statement->text, bytes_of_text(text));
    if (statement->text.failed) {
        return error_no_memory(error);
    }

    *statement_out = statement;
    struct cluster_request request = {.statement = statement};
    enum status status = submit(cluster, &request, true, error);
    return status == STATUS_OK ? cluster_drain(cluster, error) : status;
}

enum status cluster_prepare_taking(struct cluster *cluster, struct buffer *text,
                                   struct client_statement **statement_out, struct error *error) {
    buffer_append_u8(text, 0);
    assert(text->failed || text->data != NULL);
    enum status status =
        text->failed ? error_no_memory(error)
                     : cluster_prepare(cluster, (const char *)text->data, statement_out, error);
    buffer_free(text);
    return status;
}

enum status cluster_await_schema(struct cluster *cluster, struct error *error) {
    return ring_await_schema(&cluster->ring, error);
}

void cluster_append_keyspace(const struct cluster *cluster, const char *plain_name,
                             struct buffer *text) {
    size_t nodes = cluster->ring.member_count;
    buffer_append_format(text, "CREATE KEYSPACE IF NOT EXISTS ");
    identifier_append(text, plain_name);
    buffer_append_format(text, " WITH replication = {'class': 'NetworkTopologyStrategy', ");
    identifier_append_quoted(text, bytes_of_text(cluster->ring.data_center), '\'');
    buffer_append_format(text, ": %zu}", nodes < MOST_REPLICAS ? nodes : MOST_REPLICAS);
}

enum status cluster_define(struct cluster *cluster, const char *text, struct error *error) {
    struct response response;
    struct cluster_request request = {.text = text};
    enum status status = cluster_call(cluster, request, &response, error);
    return status == STATUS_OK ? ring_await_schema(&cluster->ring, error) : status;
}

enum status cluster_define_taking(struct cluster *cluster, struct buffer *text,
                                  struct error *error) {
    buffer_append_u8(text, 0);
    assert(text->failed || text->data != NULL);
    enum status status = text->failed ? error_no_memory(error)
                                      : cluster_define(cluster, (const char *)text->data, error);
    buffer_free(text);
    return status;
}

enum status cluster_open(const struct cluster_options *options, struct cluster **cluster_out,
                         struct error *error) {
    struct cluster *cluster = calloc(1, sizeof(*cluster));
    if (cluster == NULL) {
        return error_no_memory(error);
    }

    cluster->options = *options;
    cluster->ring.settings = options->endpoint;
    cluster->discovered_milliseconds = node_now_milliseconds();
    for (size_t i = SLOT_COUNT; i > 0; i--) {
        cluster->free_slots[cluster->free_count++] = &cluster->slots[i - 1];
    }

    enum status status = ring_add_hosts(&cluster->ring, options->endpoint.host, error);
    if (status == STATUS_OK) {
        status = ring_discover(&cluster->ring, error);
    }
    if (status != STATUS_OK) {
        cluster_close(cluster);
        return status;
    }

    *cluster_out = cluster;
    return STATUS_OK;
}

void cluster_close(struct cluster *cluster) {
    if (cluster == NULL) {
        return;
    }

    for (size_t i = 0; i < SLOT_COUNT; i++) {
        buffer_free(&cluster->slots[i].storage);
    }
    client_statement_free(cluster->statements);
    ring_free(&cluster->ring);
    buffer_free(&cluster->scratch);
    buffer_free(&cluster->answer_storage);
    free(cluster);
}

void cluster_retry_forever(struct cluster *cluster) {
    cluster->options.retry_count = INT64_MAX;
}

void cluster_watch(struct cluster *cluster, cluster_watcher *gives_up, void *context) {
    cluster->gives_up = gives_up;
    cluster->watcher_context = context;
}

const char *cluster_data_center(const struct cluster *cluster) {
    return cluster->ring.data_center;
}

size_t cluster_node_count(const struct cluster *cluster) {
    return cluster->ring.member_count;
}

bool cluster_has_murmur3_tokens(const struct cluster *cluster) {
    return cluster->ring.is_murmur3;
}

struct ring *cluster_ring(struct cluster *cluster) {
    return &cluster->ring;
}
