/*
 * The schema: keyspaces, and the tables and user types in them.
 *
 * All of it is immutable and counts references. A change makes a new schema, which shares every
 * keyspace and table that it leaves alone. Any thread may read, retain or release. Holding a schema
 * holds all that is in it; holding just a table holds its columns, their types and its names.
 * Names are case-sensitive, without quotes.
 */
#ifndef TYPES_SCHEMA_H
#define TYPES_SCHEMA_H

#include "row/table_settings.h"
#include "types/schema_options.h"
#include "types/value.h"

#include <stdatomic.h>

enum {
    TABLE_MAX_COLUMN_IDS = 65535
};

/* The numbers are stored in the catalog. */
enum column_kind {
    COLUMN_KIND_PARTITION,
    COLUMN_KIND_CLUSTERING,
    COLUMN_KIND_STATIC,
    COLUMN_KIND_REGULAR,
};

struct column {
    const char *name;
    const struct type *type;
    enum column_kind kind;
    bool descending;
    /* Its cells' column id: only a column of its name may have it again. 0 for a key column. */
    uint32_t id;
    uint32_t index;    /* In the table's `columns`. */
    uint32_t position; /* Among the columns of its kind. */
};

struct dropped_column {
    struct column column;
    int64_t dropped_microseconds; /* Only shown. */
    /* Later cells come back with the column. DROPPED_FOR_GOOD if it cannot have its id again. */
    int64_t last_lost_timestamp;
};

/* What a secondary index covers. The numbers are stored in the catalog. */
enum index_target {
    INDEX_TARGET_SIMPLE, /* A column that is not a collection. */
    INDEX_TARGET_VALUES,
    INDEX_TARGET_KEYS,
    INDEX_TARGET_ENTRIES,
    INDEX_TARGET_FULL, /* A frozen collection as a whole. */
};

/* Only recorded: nothing is built for it. */
struct table_index {
    const char *name;
    const char *column_name;
    enum index_target target;
    /* A storage-attached index has a map<text, text>, with its class_name. A plain one has none. */
    struct bytes options;
};

struct table {
    const char *keyspace;
    const char *name;
    uint8_t id[UUID_BYTES]; /* What clients see. It outlasts TRUNCATE, unlike the storage id. */
    struct table_settings settings;

    /* As in SELECT *: partition key, clustering key, then static and regular ones, each by name. */
    const struct column *columns;
    size_t column_count;
    /* In the order of `settings.drops`. */
    const struct dropped_column *dropped_columns;
    uint32_t next_column_id;

    const struct table_index *indexes; /* By name. */
    size_t index_count;

    /* Values of the types in `table_options`. One with NULL data is at its default. */
    struct bytes options[TABLE_OPTION_COUNT];

    /* The rest follows from the above, and table_create fills it in. */
    size_t partition_count;
    size_t clustering_count;
    size_t static_count;
    /* `next_column_id` entries, NULL where no column has the id. */
    const struct column *const *columns_by_id;
    uint32_t default_ttl_seconds;
    bool is_system; /* Its storage id is 0: the rows are made on demand, and cannot be written. */
    bool is_counter;
    bool needs_key_spelling; /* Some clustering type fails value_key_is_reversible. */

    struct bytes encoded; /* Its part of the catalog. */
    atomic_size_t references;
    struct arena arena;
};

enum keyspace_kind {
    KEYSPACE_USER,
    KEYSPACE_SYSTEM,     /* Described in system_schema. */
    KEYSPACE_VIRTUAL,    /* Described in system_virtual_schema. */
    KEYSPACE_REPLICATED, /* A system keyspace whose replication may be altered. */
};

struct keyspace {
    const char *name;
    enum keyspace_kind kind;
    bool durable_writes;      /* Only shown: every write is durable. */
    struct bytes replication; /* A map<text, text>. */
    /* The copies asked for in this node's data centre, for judging consistency levels. */
    uint32_t replication_factor;

    const struct table *const *tables; /* By name. */
    size_t table_count;
    const struct type *const *types; /* By name, and multi-cell. */
    size_t type_count;

    struct bytes encoded; /* Its part of the catalog, without the tables. */
    atomic_size_t references;
    struct arena arena;
};

enum {
    NODE_NAME_BYTES = 128
};

/* What the node is called. They are chosen when its data folder is made. */
struct node_names {
    char datacenter[NODE_NAME_BYTES];
    char rack[NODE_NAME_BYTES];
    char cluster[NODE_NAME_BYTES];
};

#define NODE_NAMES_DEFAULT ((struct node_names){"datacenter1", "rack1", "stationdb"})

struct schema {
    struct node_names node;
    uint8_t host_id[UUID_BYTES];
    uint8_t version[UUID_BYTES];
    const struct keyspace *const *keyspaces; /* By name. */
    size_t keyspace_count;

    atomic_size_t references;
};

/* Each returns its argument. */
const struct schema *schema_retain(const struct schema *schema);
const struct keyspace *keyspace_retain(const struct keyspace *keyspace);
const struct table *table_retain(const struct table *table);

/* Each accepts NULL. */
void schema_release(const struct schema *schema);
void keyspace_release(const struct keyspace *keyspace);
void table_release(const struct table *table);

/* Each gives a borrowed pointer, or NULL. */
const struct keyspace *schema_find_keyspace(const struct schema *schema, const char *name);
const struct table *schema_find_table(const struct schema *schema, const char *keyspace,
                                      const char *name);
const struct table *keyspace_find_table(const struct keyspace *keyspace, const char *name);
const struct type *keyspace_find_type(const struct keyspace *keyspace, const char *name);
const struct column *table_find_column(const struct table *table, const char *name);
/* The last one dropped under the name. */
const struct dropped_column *table_find_dropped_column(const struct table *table, const char *name);
const struct table_index *table_find_index_on(const struct table *table, const char *column_name,
                                              enum index_target target, bool is_attached);
const struct table_index *keyspace_find_index(const struct keyspace *keyspace, const char *name,
                                              const struct table **table_out);

static inline bool index_is_attached(const struct table_index *index) {
    return index->options.length > 0;
}

/* For qsort: by kind; then key columns by `index`, and the others by name. */
int column_compare(const void *left, const void *right);

static inline bool column_is_key(const struct column *column) {
    return column->kind <= COLUMN_KIND_CLUSTERING;
}

static inline const struct column *table_clustering_columns(const struct table *table) {
    return table->columns + table->partition_count;
}

static inline struct bytes table_option(const struct table *table, enum table_option option) {
    return table->options[option].data != NULL ? table->options[option]
                                               : table_options[option].default_value;
}

static inline bool table_option_is_default(const struct table *table, enum table_option option) {
    return bytes_equal(table_option(table, option), table_options[option].default_value);
}

/*
 * Making new ones. A draft is a structure that borrows its parts and is never retained, often a
 * changed copy of a real one. The caller owns one reference to each result. NULL is out of memory.
 */

/* Shallow copies, which leave out the reference count: another thread may be changing it. */
struct table table_draft(const struct table *table);
struct keyspace keyspace_draft(const struct keyspace *keyspace);

/* Copies deeply. Key columns must be in key order; the others, and the indexes, are sorted here. */
const struct table *table_create(const struct table *draft);

/* Copies deeply, but shares the tables. Tables and types must be sorted. */
const struct keyspace *keyspace_create(const struct keyspace *draft);

/* Shares the keyspaces, which must be sorted. */
const struct schema *schema_create(const struct schema *draft);

/* Each adds or replaces the one called `name`, or removes it when given NULL. */
const struct keyspace *keyspace_with_table(const struct keyspace *keyspace, const char *name,
                                           const struct table *table);
const struct keyspace *keyspace_with_type(const struct keyspace *keyspace, const char *name,
                                          const struct type *type);
const struct schema *schema_with_keyspace(const struct schema *schema, const char *name,
                                          const struct keyspace *keyspace,
                                          const uint8_t version[UUID_BYTES]);

/* Swaps the caller's reference for one to a schema with the keyspace too, of the same version. */
bool schema_add_keyspace(const struct schema **schema, const struct keyspace *keyspace);

/*
 * The catalog holds the ids, the node's names, the user's keyspaces, and the replicated ones
 * without their tables. Its format is drawn in schema_codec.c.
 */
void schema_encode(const struct schema *schema, struct buffer *catalog);
enum status schema_decode(struct bytes catalog, const struct schema **schema_out,
                          struct error *error);

#endif
