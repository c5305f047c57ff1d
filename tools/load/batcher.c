#include "tools/load/batcher.h"

#include "client/values.h"
#include "tools/load/counters.h"
#include "tools/load/row_maker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    GATHERED_ROWS = 1 << 15,
    GATHERED_BYTES = 4 << 20,
    PARTITION_SLOTS = 2 * GATHERED_ROWS,
    STAMP_SLOTS = 1 << 16,

    MOST_BATCH_BYTES = 64 << 10,
    /* Cassandra warns of a batch that spans more partitions than this, or more than 5 KiB. */
    MOST_MIXED_PARTITIONS = 10,
    MOST_MIXED_BYTES = 4 << 10,
    CELL_OVERHEAD_BYTES = 16,
};

struct gathered_row {
    uint64_t key_hash;
    uint32_t offset;
    uint32_t next; /* In its partition, or 0. */
};

struct gathered_partition {
    uint64_t hash;
    uint32_t first;
    uint32_t last;
    size_t weight_bytes;
};

struct batcher {
    struct cluster *cluster;
    const struct table_definition *table;
    struct client_statement *insert;
    struct client_statement *insert_static;
    bool has_lists; /* Written twice at one time, a list would hold its items twice. */

    struct buffer encoded;
    struct gathered_row rows[GATHERED_ROWS];
    size_t row_count;
    struct gathered_partition partitions[GATHERED_ROWS];
    size_t partition_count;
    uint16_t slots[PARTITION_SLOTS]; /* A partition's index plus one. */

    /* The batch that is being filled. */
    struct wire_value *values;
    size_t batch_rows;
    size_t batch_partitions;
    size_t batch_bytes;
    uint16_t stamp;
    uint16_t stamps[STAMP_SLOTS]; /* By key: the last batch that may have held it. */
};

static uint64_t hash_values(const struct wire_value *values, size_t count, uint64_t hash) {
    for (size_t i = 0; i < count; i++) {
        struct bytes bytes = wire_value_bytes(values[i]);
        hash = XXH3_64bits_withSeed(bytes.data, bytes.length, hash + (values[i].length < 0));
    }
    return hash;
}

static size_t weight_of(const struct batcher *batcher, size_t encoded_bytes) {
    return encoded_bytes + batcher->table->columns.count * CELL_OVERHEAD_BYTES;
}

static enum status send_batch(struct batcher *batcher, struct error *error) {
    struct cluster_request request = {
        .statement = batcher->insert,
        .values = batcher->values,
        .value_count = batcher->batch_rows * batcher->table->columns.count,
        .batch_rows = batcher->batch_rows,
        .is_unrepeatable = batcher->has_lists,
    };
    batcher->batch_rows = batcher->batch_partitions = batcher->batch_bytes = 0;
    batcher->stamp++;
    return request.batch_rows == 0 ? STATUS_OK : cluster_submit(batcher->cluster, &request, error);
}

/* Gives the row's weight. */
static size_t decode_row(struct batcher *batcher, const struct gathered_row *row) {
    size_t count = batcher->table->columns.count;
    struct wire_value *values = batcher->values + batcher->batch_rows * count;
    const uint8_t *start = batcher->encoded.data + row->offset;
    const uint8_t *next = start;
    for (size_t i = 0; i < count; i++) {
        values[i] = (struct wire_value){next + sizeof(int32_t), (int32_t)load_u32(next)};
        next += sizeof(int32_t) + wire_value_bytes(values[i]).length;
    }
    return weight_of(batcher, (size_t)(next - start));
}

/* The rows of a batch share a write time, so it may hold no cell twice. */
static enum status batch_partition(struct batcher *batcher, uint32_t first, struct error *error) {
    const struct table_definition *table = batcher->table;
    uint64_t batched_statics = 0;
    bool has_rows = false;
    for (const struct gathered_row *row = &batcher->rows[first];; row = &batcher->rows[row->next]) {
        size_t weight = decode_row(batcher, row);
        struct wire_value *statics =
            batcher->values + batcher->batch_rows * table->columns.count + table->key_count;
        uint64_t statics_hash = hash_values(statics, table->static_count, 0);
        uint16_t *stamp = &batcher->stamps[row->key_hash % STAMP_SLOTS];

        if (*stamp == batcher->stamp || (has_rows && statics_hash != batched_statics) ||
            batcher->batch_rows == CLUSTER_MOST_BATCH_ROWS ||
            batcher->batch_bytes + weight > MOST_BATCH_BYTES) {
            enum status status = send_batch(batcher, error);
            if (status != STATUS_OK) {
                return status;
            }
            decode_row(batcher, row);
            has_rows = false;
        }
        for (size_t i = 0; has_rows && i < table->static_count; i++) {
            statics[i] = VALUE_UNSET;
        }

        *stamp = batcher->stamp;
        batched_statics = statics_hash;
        batcher->batch_partitions += !has_rows;
        batcher->batch_rows++;
        batcher->batch_bytes += weight;
        has_rows = true;
        if (row->next == 0) {
            return STATUS_OK;
        }
    }
}

/* Small partitions share a batch, where one node holds them all. */
static bool may_join(const struct batcher *batcher, const struct gathered_partition *partition) {
    return cluster_node_count(batcher->cluster) == 1 &&
           batcher->batch_partitions < MOST_MIXED_PARTITIONS &&
           batcher->batch_bytes + partition->weight_bytes <= MOST_MIXED_BYTES;
}

static enum status send_gathered(struct batcher *batcher, struct error *error) {
    enum status status = batcher->encoded.failed ? error_no_memory(error) : STATUS_OK;
    for (size_t i = 0; i < batcher->partition_count && status == STATUS_OK; i++) {
        const struct gathered_partition *partition = &batcher->partitions[i];
        status = may_join(batcher, partition) ? STATUS_OK : send_batch(batcher, error);
        status = status == STATUS_OK ? batch_partition(batcher, partition->first, error) : status;
    }
    status = status == STATUS_OK ? send_batch(batcher, error) : status;

    cluster_advance(batcher->cluster);
    buffer_clear(&batcher->encoded);
    memset(batcher->slots, 0, batcher->row_count > 0 ? sizeof(batcher->slots) : 0);
    batcher->row_count = batcher->partition_count = 0;
    return status;
}

static void gather(struct batcher *batcher, const struct wire_value *values,
                   uint64_t partition_hash, uint64_t key_hash) {
    uint32_t index = (uint32_t)batcher->row_count++;
    size_t offset = batcher->encoded.length;
    batcher->rows[index] = (struct gathered_row){key_hash, (uint32_t)offset, 0};
    for (size_t i = 0; i < batcher->table->columns.count; i++) {
        wire_append_value(&batcher->encoded, values[i]);
    }

    size_t slot = partition_hash % PARTITION_SLOTS;
    while (batcher->slots[slot] != 0 &&
           batcher->partitions[batcher->slots[slot] - 1].hash != partition_hash) {
        slot = (slot + 1) % PARTITION_SLOTS;
    }
    if (batcher->slots[slot] == 0) {
        batcher->partitions[batcher->partition_count++] =
            (struct gathered_partition){partition_hash, index, index, 0};
        batcher->slots[slot] = (uint16_t)batcher->partition_count;
    }

    struct gathered_partition *partition = &batcher->partitions[batcher->slots[slot] - 1];
    batcher->rows[partition->last].next = partition->last == index ? 0 : index;
    partition->last = index;
    partition->weight_bytes += weight_of(batcher, batcher->encoded.length - offset);
}

static enum status add_static(struct batcher *batcher, const struct wire_value *values,
                              struct error *error) {
    const struct table_definition *table = batcher->table;
    enum status status = send_gathered(batcher, error);
    memcpy(batcher->values, values, table->partition_count * sizeof(*values));
    memcpy(batcher->values + table->partition_count, values + table->key_count,
           table->static_count * sizeof(*values));

    struct cluster_request request = {
        .statement = batcher->insert_static,
        .values = batcher->values,
        .value_count = table->partition_count + table->static_count,
        .is_unrepeatable = batcher->has_lists,
    };
    return status == STATUS_OK ? cluster_submit(batcher->cluster, &request, error) : status;
}

enum status batcher_add(struct batcher *batcher, const struct wire_value *values,
                        uint64_t *key_hash_out, struct error *error) {
    const struct table_definition *table = batcher->table;
    uint64_t partition_hash = hash_values(values, table->partition_count, 0);
    *key_hash_out = hash_values(values + table->partition_count,
                                table->key_count - table->partition_count, partition_hash);
    if (table->has_counters) {
        return counters_set(batcher->cluster, table, values, error);
    }
    if (row_is_static(table, values)) {
        return add_static(batcher, values, error);
    }

    gather(batcher, values, partition_hash, *key_hash_out);
    return batcher->row_count == GATHERED_ROWS || batcher->encoded.length >= GATHERED_BYTES
               ? send_gathered(batcher, error)
               : STATUS_OK;
}

enum status batcher_finish(struct batcher *batcher, struct error *error) {
    enum status status = send_gathered(batcher, error);
    return status == STATUS_OK ? cluster_drain(batcher->cluster, error) : status;
}

static enum status prepare(struct batcher *batcher, bool only_statics, int64_t ttl_seconds,
                           struct client_statement **statement_out, struct error *error) {
    const struct table_definition *table = batcher->table;
    struct buffer columns = {0};
    for (size_t i = 0; i < table->columns.count; i++) {
        if (!only_statics || i < table->partition_count || table_is_static(table, i)) {
            buffer_append(&columns, &i, sizeof(i));
        }
    }

    struct buffer text = {.failed = columns.failed};
    table_append_insert(&text, table, BUFFER_ITEMS(&columns, size_t),
                        BUFFER_COUNT(&columns, size_t));
    if (ttl_seconds >= 0) {
        buffer_append_format(&text, " USING TTL %" PRId64, ttl_seconds);
    }
    buffer_free(&columns);
    return cluster_prepare_taking(batcher->cluster, &text, statement_out, error);
}

enum status batcher_open(struct cluster *cluster, const struct table_definition *table,
                         int64_t ttl_seconds, struct batcher **batcher_out, struct error *error) {
    struct batcher *batcher = *batcher_out = calloc(1, sizeof(*batcher));
    if (batcher == NULL) {
        return error_no_memory(error);
    }

    batcher->cluster = cluster;
    batcher->table = table;
    batcher->stamp = 1;
    batcher->values =
        calloc((CLUSTER_MOST_BATCH_ROWS + 1) * table->columns.count, sizeof(struct wire_value));
    if (batcher->values == NULL) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < table->columns.count; i++) {
        batcher->has_lists |= table->columns.items[i].type->kind == TYPE_LIST;
    }

    if (table->has_counters) {
        return ttl_seconds > 0 ? error_set(error, STATUS_INVALID, "counters take no --ttl")
                               : STATUS_OK;
    }
    enum status status = prepare(batcher, false, ttl_seconds, &batcher->insert, error);
    return status == STATUS_OK && table->static_count > 0
               ? prepare(batcher, true, ttl_seconds, &batcher->insert_static, error)
               : status;
}

void batcher_close(struct batcher *batcher) {
    if (batcher != NULL) {
        buffer_free(&batcher->encoded);
        free(batcher->values);
        free(batcher);
    }
}
