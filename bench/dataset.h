/* A dataset: some tables of examples/schema.cql, and a generator of their writes and reads. */
#ifndef BENCH_DATASET_H
#define BENCH_DATASET_H

#include "protocol/notation.h"
#include "types/type.h"

enum {
    OPERATION_MAX_VALUES = 1024,
    DATASET_MAX_TABLES = 2,
};

struct column_shape {
    const char *name;
    enum type_kind type;
    bool descending;
};

struct table_shape {
    const char *name;                   /* With its keyspace. */
    const struct column_shape *columns; /* The partition key, the clustering key, then the rest. */
    size_t partition_key_count;
    size_t key_count;
    uint32_t default_ttl_seconds;
    int64_t window_seconds;
};

/* A write of the whole key and of a run of the other columns. */
struct write_shape {
    size_t table;
    bool is_update; /* An UPDATE binds its cells first, and an INSERT its key. */
    size_t first_cell_column;
    size_t cell_count;
};

/* The values belong to the generator, and last until its next call. */
struct operation {
    bool is_read;
    size_t shape;       /* An index into the dataset's `writes`, or their count for its read. */
    uint32_t partition; /* The number of the station or the bowl. */
    struct wire_value values[OPERATION_MAX_VALUES];
    size_t value_count;
};

/* Which stretch of a series the reads fall in: all of it, or one tenth. */
enum read_place {
    READ_ANYWHERE,
    READ_START,
    READ_MIDDLE,
    READ_END,
};

struct generator_options {
    uint64_t seed;
    uint32_t partition_count;
    size_t row_bytes; /* 0 for ordinary readings. */
    enum read_place read_place;

    /* The times of the first and last rows that are stored already, or both 0. */
    int64_t stored_first_milliseconds;
    int64_t stored_last_milliseconds;

    /* For a table of the user's: its statements, and how many writes earlier runs made. */
    const void *context;
    uint64_t stored_write_count;
};

/* Its writes depend only on its options and on their times, so that they can be made again. */
struct generator {
    void (*next_write)(struct generator *generator, int64_t now_milliseconds,
                       struct operation *operation);
    void (*next_read)(struct generator *generator, int64_t now_milliseconds,
                      struct operation *operation);
    void (*destroy)(struct generator *generator);
};

struct dataset {
    const char *keyspace;
    const struct table_shape *tables;
    size_t table_count;
    const struct write_shape *writes;
    size_t write_count;
    const char *read_condition; /* Reads select whole rows of the first table. */
    uint32_t default_partition_count;

    /* Optional: the first table's partition whose times, in its second column, span the series. */
    const char *first_partition;

    /* NULL when out of memory. */
    struct generator *(*create_generator)(const struct generator_options *options);
};

extern const struct dataset dataset_ocpp;
extern const struct dataset dataset_sensor;

static inline void operation_add(struct operation *operation, const uint8_t *start,
                                 const uint8_t *end) {
    operation->values[operation->value_count++] =
        (struct wire_value){start, (int32_t)(end - start)};
}

static inline void operation_add_text(struct operation *operation, const char *text) {
    operation->values[operation->value_count++] = wire_value_of(bytes_of_text(text));
}

#define OPERATION_ADD_ARRAY(operation, array)                                                      \
    operation_add((operation), (array), (array) + sizeof(array))

static inline const struct wire_value *write_key(const struct write_shape *shape,
                                                 const struct operation *write) {
    return write->values + (shape->is_update ? shape->cell_count : 0);
}

static inline const struct wire_value *write_cells(const struct write_shape *shape,
                                                   const struct operation *write) {
    return write->values + (shape->is_update ? 0 : write->value_count - shape->cell_count);
}

#endif
