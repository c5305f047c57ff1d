#include "cql_subset/schema/attached_index.h"

#include "types/text_folding.h"

#include <ctype.h>
#include <strings.h>

#define ATTACHED_CLASS "org.apache.cassandra.index.sai.StorageAttachedIndex"
#define TEXT_OPTIONS "ascii, case_sensitive, normalize"
#define VECTOR_OPTIONS                                                                             \
    "maximum_node_connections, construction_beam_width, similarity_function, optimize_for"

/* Each option does its folding when it has that value. */
static const struct {
    const char *name;
    const char *value;
    enum text_folding folding;
} text_options[] = {
    {"ascii", "true", FOLD_TO_ASCII},
    {"case_sensitive", "false", FOLD_CASE},
    {"normalize", "true", FOLD_COMPOSITION},
};

bool attached_index_check_class(const struct ddl *ddl, struct cql_error *error) {
    const char *class = ddl->index_class;
    if (strcmp(class, "org.apache.cassandra.index.sasi.SASIIndex") == 0) {
        return cql_invalid(error, "SASI indexes are disabled. Enable in cassandra.yaml to use. "
                                  "stationdb does not support them: write USING 'sai'");
    }
    if (strcmp(class, ATTACHED_CLASS) != 0 &&
        !properties_is_keyword(class, "sai, storageattachedindex")) {
        return cql_misconfigured(
            error, "Unable to find custom indexer class '%.200s': write USING 'sai'", class);
    }

    const struct property *options = properties_find(ddl->properties, "options");
    struct short_text unknown =
        properties_unknown_names(options != NULL ? options->entries : (struct properties){0},
                                 properties_is_listed, TEXT_OPTIONS ", " VECTOR_OPTIONS);
    return unknown.text[0] == 0 ||
           cql_misconfigured(error,
                             "Properties specified [%s] are not understood by StorageAttachedIndex",
                             unknown.text);
}

static bool has_option(const struct table_index *index, const char *name) {
    return text_map_find(index->options, name).data != NULL;
}

static struct short_text option_text(const struct table_index *index, const char *name,
                                     const char *fallback) {
    struct buffer text = {0};
    buffer_append_bytes(&text, has_option(index, name) ? text_map_find(index->options, name)
                                                       : bytes_of_text(fallback));
    return short_text_take(&text);
}

/* NULL for the entries of a map, which have no type of their own. */
static const struct type *indexed_type(const struct column *column, enum index_target target) {
    const struct type *type = column->type;
    switch (target) {
    case INDEX_TARGET_VALUES:
        return type->parameters[type->parameter_count - 1];
    case INDEX_TARGET_KEYS:
        return type->parameters[0];
    case INDEX_TARGET_ENTRIES:
        return NULL;
    default:
        return type;
    }
}

static struct short_text indexed_type_name(const struct type *type) {
    return type != NULL ? type_name(type)
                        : (struct short_text){"'org.apache.cassandra.db.marshal.CompositeType'"};
}

static bool check_boolean(const struct table_index *index, const char *name,
                          struct cql_error *error) {
    struct short_text value = option_text(index, name, "true");
    if (value.text[0] == 0) {
        return cql_invalid(error, "Empty value for boolean option '%s'", name);
    }
    return properties_is_keyword(value.text, "true, false") ||
           cql_invalid(error, "Illegal value for boolean option '%s': %s", name, value.text);
}

static bool check_text_options(const struct column *column, const struct table_index *index,
                               struct cql_error *error) {
    struct buffer given = {0};
    for (size_t option = 0; option < ARRAY_LENGTH(text_options); option++) {
        const char *name = text_options[option].name;
        if (has_option(index, name)) {
            buffer_append_format(&given, "%s'%s': '%s'", given.length > 0 ? ", " : "", name,
                                 option_text(index, name, "").text);
        }
    }

    struct short_text listed = short_text_take(&given);
    const struct type *type = indexed_type(column, index->target);
    if (listed.text[0] == 0) {
        return true;
    }
    if (column_is_key(column)) {
        return cql_invalid(
            error, "Analysis options are not supported on primary key columns, but found {%s}",
            listed.text);
    }
    if (type == NULL || (type->kind != TYPE_TEXT && type->kind != TYPE_ASCII)) {
        return cql_invalid(error, "CQL type %s cannot be analyzed.", indexed_type_name(type).text);
    }

    bool is_valid = true;
    for (size_t option = 0; is_valid && option < ARRAY_LENGTH(text_options); option++) {
        is_valid = check_boolean(index, text_options[option].name, error);
    }
    return is_valid;
}

static bool check_choice(const struct table_index *index, const char *name, const char *choices,
                         const char *format, struct cql_error *error) {
    struct short_text value = option_text(index, name, "");
    for (char *letter = value.text; *letter != 0; letter++) {
        *letter = (char)toupper((uint8_t)*letter);
    }
    return !has_option(index, name) || properties_is_one_of(value.text, choices) ||
           cql_invalid(error, format, value.text, choices);
}

static bool check_vector_options(const struct type *type, const struct table_index *index,
                                 struct cql_error *error) {
    bool has_connections = has_option(index, "maximum_node_connections");
    bool has_tuning = has_connections || has_option(index, "construction_beam_width");
    if (!has_tuning && !has_option(index, "similarity_function") &&
        !has_option(index, "optimize_for")) {
        return true;
    }
    if (type == NULL || type->kind != TYPE_VECTOR) {
        return cql_invalid(error, "CQL type %s cannot have vector options",
                           indexed_type_name(type).text);
    }
    if (has_tuning) {
        return cql_invalid(
            error, "%s cannot be set without enabling SAI_VECTOR_ALLOW_CUSTOM_PARAMETERS",
            has_connections ? "Maximum node connections" : "Construction beam width");
    }
    return check_choice(
               index, "similarity_function", "EUCLIDEAN, DOT_PRODUCT, COSINE",
               "Similarity function %s was not recognized for index null. Valid values are: %s",
               error) &&
           check_choice(index, "optimize_for", "LATENCY, RECALL",
                        "optimize_for '%s' was not recognized for index null. Valid values are: %s",
                        error);
}

static bool check_vector(const struct type *type, const struct table_index *index,
                         struct ddl_run *run) {
    if (type->parameters[0]->kind != TYPE_FLOAT) {
        return cql_invalid(
            run->error, "SAI ANN indexes are only allowed on vector columns with float elements");
    }
    if (type->dimension == 1 &&
        strcasecmp(option_text(index, "similarity_function", "cosine").text, "cosine") == 0) {
        return cql_invalid(run->error,
                           "Cosine similarity is not supported for single-dimension vectors");
    }

    warnings_add(run->call->warnings,
                 "SAI ANN indexes on vector columns are experimental and are not recommended for "
                 "production use.\nstationdb records this one, but refuses ORDER BY ... ANN OF.");
    return true;
}

static bool check_type(const struct column *column, const struct table_index *index,
                       struct ddl_run *run) {
    const struct type *type = column->type;
    if (index->target == INDEX_TARGET_ENTRIES) {
        type = type->parameters[type->parameters[0]->kind == TYPE_BLOB ? 0 : 1];
    } else {
        type = indexed_type(column, index->target);
        assert(type != NULL);
        if (type->kind == TYPE_VECTOR) {
            return check_vector(type, index, run);
        }
    }
    return type->kind != TYPE_BLOB || cql_invalid(run->error, "Unsupported type: blob");
}

bool attached_index_check(const struct table *table, const struct table_index *index,
                          struct ddl_run *run) {
    if (table_find_index_on(table, index->column_name, index->target, true) != NULL) {
        return cql_invalid(
            run->error, "Cannot create more than one storage-attached index on the same column: %s",
            index->column_name);
    }

    const struct column *column = table_find_column(table, index->column_name);
    return check_text_options(column, index, run->error) &&
           check_vector_options(indexed_type(column, index->target), index, run->error) &&
           check_type(column, index, run);
}

/* Cassandra does not see the uuid in a column that is in descending order. */
bool attached_index_has_order(const struct column *column) {
    enum type_kind kind = column->type->kind;
    return type_is_scalar(column->type) && kind != TYPE_TEXT && kind != TYPE_ASCII &&
           kind != TYPE_BOOLEAN && (kind != TYPE_UUID || column->descending);
}

unsigned attached_index_folding(const struct table_index *index) {
    unsigned folding = 0;
    for (size_t option = 0; option < ARRAY_LENGTH(text_options); option++) {
        if (identifier_matches(text_map_find(index->options, text_options[option].name),
                               text_options[option].value)) {
            folding |= text_options[option].folding;
        }
    }
    return folding;
}
