/*
 * Addresses prove nothing, since ports are forwarded. Nor does an equal host id: a served backup
 * has its original's, and is a fair source or target. But the second half of now() is chosen at
 * random when a process starts, in Cassandra as in every stationdb, so the two together name a
 * process.
 */
#include "tools/copy/sameness.h"

#include "client/ring.h"
#include "client/values.h"

enum {
    TIMEUUID_TAIL_BYTES = 8
};

struct member {
    uint8_t host_id[UUID_BYTES];
    bool has_answered; /* Otherwise a peer has only named it, and the tail is unknown. */
    uint8_t tail[TIMEUUID_TAIL_BYTES];
};

static enum status add_members(struct node *node, const char *query, struct buffer *members,
                               struct error *error) {
    struct response rows;
    enum status status = node_query(node, query, &rows, error);
    for (uint32_t row = 0; status == STATUS_OK && row < rows.row_count; row++) {
        struct member member = {0};
        struct bytes host_id = response_take_bytes(&rows);
        struct bytes now = rows.columns.count > 1 ? response_take_bytes(&rows) : (struct bytes){0};
        if (now.length == UUID_BYTES) {
            member.has_answered = true;
            memcpy(member.tail, now.data + UUID_BYTES - TIMEUUID_TAIL_BYTES, TIMEUUID_TAIL_BYTES);
        }
        if (host_id.length == UUID_BYTES) {
            bytes_copy_to(member.host_id, host_id);
            buffer_append(members, &member, sizeof(member));
        }
    }
    return members->failed ? error_no_memory(error) : status;
}

/*
 * Every node is asked: the address that a cluster behind a tunnel gives for a peer may lead from
 * here to the other side. The connection that found the ring must answer, or a server that
 * restarted between the two sides' turns would pass for two.
 */
static enum status list_members(struct ring *ring, struct buffer *members, struct error *error) {
    static const char local_query[] = "SELECT host_id, now() FROM system.local";
    enum status status = STATUS_OK;
    for (size_t index = 0; index < ring->node_count && status == STATUS_OK; index++) {
        struct node *node = ring->nodes[index];
        struct error ignored;
        if (node->client != NULL) {
            status = add_members(node, local_query, members, error);
            status = status == STATUS_OK
                         ? add_members(node, "SELECT host_id FROM system.peers", members, error)
                         : status;
        } else if (node->failure_count == 0 &&
                   node_connect(node, ring->settings, &ignored) == STATUS_OK) {
            add_members(node, local_query, members, &ignored);
        }
    }
    return status;
}

/* Sides with a host id in common are one, unless that id is seen to run as two processes. */
static bool are_same(const struct buffer *left, const struct buffer *right) {
    bool shares_host = false;
    bool has_twins = false;
    for (size_t i = 0; i < BUFFER_COUNT(left, struct member); i++) {
        for (size_t j = 0; j < BUFFER_COUNT(right, struct member); j++) {
            const struct member *first = &BUFFER_ITEMS(left, const struct member)[i];
            const struct member *second = &BUFFER_ITEMS(right, const struct member)[j];
            if (memcmp(first->host_id, second->host_id, UUID_BYTES) != 0) {
                continue;
            }

            bool is_known = first->has_answered && second->has_answered;
            if (is_known && memcmp(first->tail, second->tail, TIMEUUID_TAIL_BYTES) == 0) {
                return true;
            }
            shares_host = true;
            has_twins |= is_known;
        }
    }
    return shares_host && !has_twins;
}

enum status copy_refuse_same(struct cluster *source, struct cluster *target, struct error *error) {
    struct buffer source_members = {0};
    struct buffer target_members = {0};
    enum status status = list_members(cluster_ring(source), &source_members, error);
    if (status == STATUS_OK) {
        status = list_members(cluster_ring(target), &target_members, error);
    }

    if (status != STATUS_OK) {
        error_prefix(error, "making sure that the target is not the source");
    } else if (are_same(&source_members, &target_members)) {
        status =
            error_set(error, STATUS_INVALID, "--from and --to lead to the same server or cluster");
    }
    buffer_free(&source_members);
    buffer_free(&target_members);
    return status;
}
