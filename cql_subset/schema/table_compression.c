/* The `compression` option. It is only shown: storage picks its own compression. */
#include "cql_subset/schema/table_properties.h"
#include "cql_subset/syntax/literal.h"
#include "types/real_text.h"

#include <strings.h>
#include <sys/param.h>

#define PACKAGE "org.apache.cassandra.io.compress."
#define COMMON_OPTIONS "class, enabled, chunk_length_in_kb, min_compress_ratio"

enum {
    ZSTD_LOWEST_LEVEL = -131072,
    ZSTD_HIGHEST_LEVEL = 22,
};

static const struct compressor {
    const char *name;
    const char *options;
} compressors[] = {
    {PACKAGE "LZ4Compressor", COMMON_OPTIONS ", lz4_compressor_type, lz4_high_compressor_level"},
    {PACKAGE "ZstdCompressor", COMMON_OPTIONS ", compression_level"},
    {PACKAGE "SnappyCompressor", COMMON_OPTIONS},
    {PACKAGE "DeflateCompressor", COMMON_OPTIONS},
    {PACKAGE "NoopCompressor", COMMON_OPTIONS},
};

static const struct compressor *find_compressor(const char *given, struct cql_error *error) {
    struct short_text name = properties_class_name(PACKAGE, given);
    for (size_t index = 0; index < ARRAY_LENGTH(compressors); index++) {
        if (strcmp(compressors[index].name, name.text) == 0) {
            return &compressors[index];
        }
    }

    if (given[0] == 0) {
        cql_error_format(error, CQL_CONFIG_ERROR,
                         "The 'class' option must not be empty. To disable compression use "
                         "'enabled' : false");
    } else {
        cql_error_format(error, CQL_CONFIG_ERROR,
                         "Could not create Compression for type %s: use LZ4Compressor", name.text);
    }
    return NULL;
}

static bool check_own_options(struct properties entries, const struct compressor *compressor,
                              struct cql_error *error) {
    struct short_text unknown =
        properties_unknown_names(entries, properties_is_listed, compressor->options);
    if (unknown.text[0] != 0) {
        return cql_misconfigured(error, "Unknown compression options %s", unknown.text);
    }

    const char *kind = properties_text(entries, "lz4_compressor_type", "fast");
    if (!properties_is_one_of(kind, "high, fast")) {
        return cql_misconfigured(error,
                                 "Invalid compressor type '%.200s' specified for LZ4 parameter "
                                 "'lz4_compressor_type'. Valid options are [high, fast].",
                                 kind);
    }

    int64_t number;
    const char *level = properties_text(entries, "compression_level", "3");
    return value_parse_integer(level, ZSTD_LOWEST_LEVEL, ZSTD_HIGHEST_LEVEL, &number) ||
           cql_misconfigured(error, "compression_level=%.200s is invalid: use %d to %d", level,
                             ZSTD_LOWEST_LEVEL, ZSTD_HIGHEST_LEVEL);
}

static bool put_sizes(struct properties entries, struct buffer *map, struct cql_error *error) {
    int64_t kilobytes;
    const char *chunk = properties_text(entries, "chunk_length_in_kb", "16");
    if (!value_parse_integer(chunk, INT32_MIN, INT32_MAX / 1024, &kilobytes)) {
        return cql_misconfigured(error, "Invalid value for chunk_length_in_kb");
    }
    if (kilobytes <= 0) {
        return cql_misconfigured(error, "Invalid negative or null chunk_length_in_kb");
    }
    if (!powerof2(kilobytes)) {
        return cql_misconfigured(error, "chunk_length_in_kb must be a power of 2");
    }

    double ratio;
    if (!properties_parse_real(properties_text(entries, "min_compress_ratio", "0"), &ratio) ||
        (ratio != 0 && ratio < 1)) {
        return cql_misconfigured(
            error, "min_compress_ratio can either be 0 or greater than or equal to 1");
    }

    text_map_put(map, "chunk_length_in_kb", chunk + strspn(chunk, "+0"));
    if (ratio != 0) {
        text_map_put(map, "min_compress_ratio", real_text(ratio, TYPE_DOUBLE).text);
    }
    return true;
}

bool table_properties_compression(struct properties entries, struct buffer *map,
                                  struct cql_error *error) {
    if (entries.count == 0 ||
        strcasecmp(properties_text(entries, "enabled", "true"), "true") != 0) {
        text_map_put(map, "enabled", "false");
        return entries.count <= 1 ||
               cql_misconfigured(
                   error,
                   "If the 'enabled' option is set to false no other options must be specified");
    }

    const char *given = properties_text(entries, "class", NULL);
    if (given == NULL) {
        return cql_misconfigured(error, "Missing sub-option 'class' for the 'compression' option.");
    }

    const struct compressor *compressor = find_compressor(given, error);
    if (compressor == NULL || !check_own_options(entries, compressor, error)) {
        return false;
    }

    text_map_put(map, "class", compressor->name);
    for (size_t index = 0; index < entries.count; index++) {
        if (!properties_is_one_of(entries.items[index].name, COMMON_OPTIONS)) {
            text_map_put(map, entries.items[index].name, entries.items[index].text);
        }
    }
    return put_sizes(entries, map, error);
}
