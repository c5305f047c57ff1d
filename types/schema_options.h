/* The options of a table, each held as the value that system_schema.tables shows for it. */
#ifndef TYPES_SCHEMA_OPTIONS_H
#define TYPES_SCHEMA_OPTIONS_H

#include "types/type.h"

/* In the order of DESCRIBE. The catalog stores the numbers. */
enum table_option {
    TABLE_OPTION_ADDITIONAL_WRITE_POLICY,
    TABLE_OPTION_ALLOW_AUTO_SNAPSHOT,
    TABLE_OPTION_BLOOM_FILTER_FP_CHANCE,
    TABLE_OPTION_CACHING,
    TABLE_OPTION_CDC,
    TABLE_OPTION_COMMENT,
    TABLE_OPTION_COMPACTION,
    TABLE_OPTION_COMPRESSION,
    TABLE_OPTION_MEMTABLE,
    TABLE_OPTION_CRC_CHECK_CHANCE,
    TABLE_OPTION_DEFAULT_TIME_TO_LIVE,
    TABLE_OPTION_EXTENSIONS,
    TABLE_OPTION_GC_GRACE_SECONDS,
    TABLE_OPTION_INCREMENTAL_BACKUPS,
    TABLE_OPTION_MAX_INDEX_INTERVAL,
    TABLE_OPTION_MEMTABLE_FLUSH_PERIOD_IN_MS,
    TABLE_OPTION_MIN_INDEX_INTERVAL,
    TABLE_OPTION_READ_REPAIR,
    TABLE_OPTION_SPECULATIVE_RETRY,
    TABLE_OPTION_COUNT,
};

struct table_option_definition {
    const char *name;
    const struct type *type;
    struct bytes default_value;
};

extern const struct table_option_definition table_options[TABLE_OPTION_COUNT];

/* frozen<map<text, text>> */
extern const struct type type_text_map;

#endif
