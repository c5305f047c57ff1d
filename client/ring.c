#include "client/ring.h"

#include "client/values.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SCHEMA_WAIT_MILLISECONDS = 60000,
    SCHEMA_POLL_MICROSECONDS = 50000,
    LAST_RESORT_MILLISECONDS = 20,
};

struct ring_token {
    int64_t token;
    struct node *node;
};

void ring_free(struct ring *ring) {
    for (size_t i = 0; i < ring->node_count; i++) {
        client_close(ring->nodes[i]->client);
        free(ring->nodes[i]);
    }
    ring->node_count = 0;
    buffer_free(&ring->tokens);
}

/* The ring's own node at that address, or NULL if there is no room. */
static struct node *find_or_add(struct ring *ring, const struct node *address) {
    for (size_t i = 0; i < ring->node_count; i++) {
        struct node *known = ring->nodes[i];
        if (known->port == address->port && strcmp(known->host, address->host) == 0) {
            return known;
        }
    }

    struct node *node = ring->node_count < RING_MAX_NODES ? malloc(sizeof(*node)) : NULL;
    if (node != NULL) {
        *node = *address;
        ring->nodes[ring->node_count++] = node;
    }
    return node;
}

enum status ring_add_hosts(struct ring *ring, const char *list, struct error *error) {
    do {
        list += strspn(list, ", ");
        struct bytes item = {(const uint8_t *)list, strcspn(list, ", ")};
        struct node address;
        enum status status = node_parse(item, ring->settings.port, &address, error);
        if (status != STATUS_OK) {
            return status;
        }
        if (find_or_add(ring, &address) == NULL) {
            return error_set(error, STATUS_INVALID, "there are too many hosts");
        }
        list += item.length;
    } while (list[strspn(list, ", ")] != '\0');
    return STATUS_OK;
}

/* `set` is a set<text> of decimal tokens. */
static void add_member(struct ring *ring, struct node *node, struct bytes set) {
    struct byte_reader reader = byte_reader_of(set);
    uint32_t count = byte_reader_take_u32(&reader);
    ring->member_count++;

    for (; count > 0 && !reader.failed && ring->is_murmur3; count--) {
        struct bytes digits = wire_take_long_string(&reader);
        char text[24];
        snprintf(text, sizeof(text), "%.*s", (int)digits.length, (const char *)digits.data);
        struct ring_token entry = {strtoll(text, NULL, 10), node};
        buffer_append(&ring->tokens, &entry, sizeof(entry));
    }
}

/* The contact keeps the address that reached it, which may not be the one that it advertises. */
static enum status read_local(struct ring *ring, struct node *contact, struct error *error) {
    struct response response;
    enum status status = node_query(
        contact, "SELECT data_center, partitioner, tokens FROM system.local", &response, error);
    if (status != STATUS_OK) {
        return status;
    }

    static const char murmur3[] = "Murmur3Partitioner";
    struct bytes data_center = response_take_bytes(&response);
    struct bytes partitioner = response_take_bytes(&response);
    if (data_center.length > 0) {
        snprintf(ring->data_center, sizeof(ring->data_center), "%.*s", (int)data_center.length,
                 (const char *)data_center.data);
    }
    ring->is_murmur3 = partitioner.length > 0 && memmem(partitioner.data, partitioner.length,
                                                        murmur3, strlen(murmur3)) != NULL;

    ring->member_count = 0;
    buffer_clear(&ring->tokens);
    add_member(ring, contact, response_take_bytes(&response));
    return STATUS_OK;
}

static void take_peer(struct ring *ring, const struct node *contact, struct response *response) {
    struct bytes data_center = response_take_bytes(response);
    struct bytes tokens = response_take_bytes(response);
    struct bytes address = response_take_bytes(response);
    int64_t port = response->columns.count > 3 ? response_take_integer(response, 0) : 0;

    bool is_address = address.length == 4 || address.length == 16;
    if (!is_address || !bytes_equal(data_center, bytes_of_text(ring->data_center))) {
        return;
    }

    struct node peer = {.port = port > 0 ? port : contact->port};
    inet_ntop(address.length == 4 ? AF_INET : AF_INET6, address.data, peer.host, NODE_HOST_BYTES);
    struct node *node = find_or_add(ring, &peer);
    if (node != NULL && node != contact) {
        add_member(ring, node, tokens);
    }
}

static enum status read_peers(struct ring *ring, struct node *contact, struct error *error) {
    struct response response;
    enum status status = node_query(
        contact, "SELECT data_center, tokens, native_address, native_port FROM system.peers_v2",
        &response, error);
    if (status == STATUS_INVALID) { /* Before Cassandra 4.0, all nodes share one port. */
        status = node_query(contact, "SELECT data_center, tokens, rpc_address FROM system.peers",
                            &response, error);
    }

    for (uint32_t i = 0; status == STATUS_OK && i < response.row_count; i++) {
        take_peer(ring, contact, &response);
    }
    return status;
}

static int compare_tokens(const void *left, const void *right) {
    int64_t first = ((const struct ring_token *)left)->token;
    int64_t second = ((const struct ring_token *)right)->token;
    return (first > second) - (first < second);
}

static enum status ask(struct ring *ring, struct node *contact, struct error *error) {
    enum status status = node_connect(contact, ring->settings, error);
    if (status == STATUS_OK) {
        status = read_local(ring, contact, error);
    }
    if (status == STATUS_OK) {
        status = read_peers(ring, contact, error);
    }

    if (ring->tokens.failed) {
        buffer_clear(&ring->tokens);
    }
    if (ring->tokens.length > 0) {
        qsort(ring->tokens.data, BUFFER_COUNT(&ring->tokens, struct ring_token),
              sizeof(struct ring_token), compare_tokens);
    }
    return status;
}

enum status ring_discover(struct ring *ring, struct error *error) {
    bool has_connection = false;
    for (size_t i = 0; i < ring->node_count; i++) {
        has_connection |= ring->nodes[i]->client != NULL;
    }

    enum status status = error_set(error, STATUS_INVALID, "no host is given");
    for (size_t i = 0; i < ring->node_count && status != STATUS_OK; i++) {
        if (!has_connection || ring->nodes[i]->client != NULL) {
            status = ask(ring, ring->nodes[i], error);
        }
    }
    return status;
}

/* A node that has failed is dialled again only once it has rested. */
static bool is_usable(struct ring *ring, struct node *node) {
    struct error ignored;
    return node->client != NULL || (node_now_milliseconds() >= node->next_attempt_milliseconds &&
                                    node_connect(node, ring->settings, &ignored) == STATUS_OK);
}

/* The first position whose token is not below `token`, which is `count` past the last. */
static size_t find_owner(const struct ring_token *tokens, size_t count, int64_t token) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (tokens[middle].token < token) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

struct node *ring_pick(struct ring *ring, int64_t token, struct node *avoided,
                       struct error *error) {
    const struct ring_token *tokens = BUFFER_ITEMS(&ring->tokens, struct ring_token);
    size_t count = BUFFER_COUNT(&ring->tokens, struct ring_token);
    size_t owner = find_owner(tokens, count, token);

    /* After the ring come all known nodes, which covers those that own no token. */
    for (size_t i = 0; i < count + ring->node_count; i++) {
        struct node *node = i < count ? tokens[(owner + i) % count].node : ring->nodes[i - count];
        assert(node != NULL);
        if (node != avoided && is_usable(ring, node)) {
            return node;
        }
    }
    if (avoided != NULL && is_usable(ring, avoided)) {
        return avoided;
    }

    /* With every node down there is nothing better to do than to dial again soon. */
    for (size_t i = 0; i < ring->node_count; i++) {
        int64_t *next = &ring->nodes[i]->next_attempt_milliseconds;
        int64_t soon = node_now_milliseconds() + LAST_RESORT_MILLISECONDS;
        *next = *next < soon ? *next : soon;
    }
    *error = ring->nodes[0]->failure;
    return NULL;
}

static bool schemas_agree(struct ring *ring) {
    uint8_t first[UUID_BYTES];
    bool has_first = false;
    for (size_t i = 0; i < ring->node_count; i++) {
        struct node *node = ring->nodes[i];
        struct response response;
        struct error ignored;
        if (!is_usable(ring, node) || node_query(node, "SELECT schema_version FROM system.local",
                                                 &response, &ignored) != STATUS_OK) {
            continue;
        }

        struct bytes version = response_take_bytes(&response);
        if (has_first && !bytes_equal(version, (struct bytes){first, UUID_BYTES})) {
            return false;
        }
        if (version.length == UUID_BYTES) {
            bytes_copy_to(first, version);
            has_first = true;
        }
    }
    return true;
}

enum status ring_await_schema(struct ring *ring, struct error *error) {
    int64_t deadline = node_now_milliseconds() + SCHEMA_WAIT_MILLISECONDS;
    while (ring->member_count > 1 && !schemas_agree(ring)) {
        if (node_now_milliseconds() > deadline) {
            return error_set(error, STATUS_TIMEOUT, "the nodes do not agree on the schema");
        }
        usleep(SCHEMA_POLL_MICROSECONDS);
    }
    return STATUS_OK;
}
