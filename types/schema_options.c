#include "types/schema_options.h"

#define VALUE(literal)                                                                             \
    { (const uint8_t *)(literal), sizeof(literal) - 1 }

/* A 32-bit length, given as its last byte. */
#define SIZED(length, text) "\0\0\0" length text

const struct type type_text_map = {
    .kind = TYPE_MAP,
    .parameter_count = 2,
    .parameters = (const struct type *const[]){TYPE_SCALAR(TYPE_TEXT), TYPE_SCALAR(TYPE_TEXT)},
};

static const struct type blob_map = {
    .kind = TYPE_MAP,
    .parameter_count = 2,
    .parameters = (const struct type *const[]){TYPE_SCALAR(TYPE_TEXT), TYPE_SCALAR(TYPE_BLOB)},
};

/* clang-format off */
#define DEFAULT_CACHING "\0\0\0\x02" \
    SIZED("\x04", "keys") SIZED("\x03", "ALL") \
    SIZED("\x12", "rows_per_partition") SIZED("\x04", "NONE")

#define DEFAULT_COMPACTION "\0\0\0\x03" \
    SIZED("\x05", "class") \
    SIZED("\x3F", "org.apache.cassandra.db.compaction.SizeTieredCompactionStrategy") \
    SIZED("\x0D", "max_threshold") SIZED("\x02", "32") \
    SIZED("\x0D", "min_threshold") SIZED("\x01", "4")

#define DEFAULT_COMPRESSION "\0\0\0\x02" \
    SIZED("\x12", "chunk_length_in_kb") SIZED("\x02", "16") \
    SIZED("\x05", "class") SIZED("\x2E", "org.apache.cassandra.io.compress.LZ4Compressor")
/* clang-format on */

#define ONE_HUNDREDTH "\x3F\x84\x7A\xE1\x47\xAE\x14\x7B"
#define ONE "\x3F\xF0\0\0\0\0\0\0"
#define TEN_DAYS_IN_SECONDS "\0\x0D\x2F\0"

/* In the order of enum table_option. A catalog leaves defaults out, so they can never change. */
const struct table_option_definition table_options[TABLE_OPTION_COUNT] = {
    {"additional_write_policy", TYPE_SCALAR(TYPE_TEXT), VALUE("99p")},
    {"allow_auto_snapshot", TYPE_SCALAR(TYPE_BOOLEAN), VALUE("\1")},
    {"bloom_filter_fp_chance", TYPE_SCALAR(TYPE_DOUBLE), VALUE(ONE_HUNDREDTH)},
    {"caching", &type_text_map, VALUE(DEFAULT_CACHING)},
    {"cdc", TYPE_SCALAR(TYPE_BOOLEAN), VALUE("\0")},
    {"comment", TYPE_SCALAR(TYPE_TEXT), VALUE("")},
    {"compaction", &type_text_map, VALUE(DEFAULT_COMPACTION)},
    {"compression", &type_text_map, VALUE(DEFAULT_COMPRESSION)},
    {"memtable", TYPE_SCALAR(TYPE_TEXT), VALUE("default")},
    {"crc_check_chance", TYPE_SCALAR(TYPE_DOUBLE), VALUE(ONE)},
    {"default_time_to_live", TYPE_SCALAR(TYPE_INT), VALUE("\0\0\0\0")},
    {"extensions", &blob_map, VALUE("\0\0\0\0")},
    {"gc_grace_seconds", TYPE_SCALAR(TYPE_INT), VALUE(TEN_DAYS_IN_SECONDS)},
    {"incremental_backups", TYPE_SCALAR(TYPE_BOOLEAN), VALUE("\1")},
    {"max_index_interval", TYPE_SCALAR(TYPE_INT), VALUE("\0\0\x08\0")},
    {"memtable_flush_period_in_ms", TYPE_SCALAR(TYPE_INT), VALUE("\0\0\0\0")},
    {"min_index_interval", TYPE_SCALAR(TYPE_INT), VALUE("\0\0\0\x80")},
    {"read_repair", TYPE_SCALAR(TYPE_TEXT), VALUE("BLOCKING")},
    {"speculative_retry", TYPE_SCALAR(TYPE_TEXT), VALUE("99p")},
};
