#include "cql_subset/run/statement.h"

#include "cql_subset/expression/columns.h"

#include <stdlib.h>
#include <xxhash.h>

static bool encode_columns(struct compiler *compiler, struct statement *statement) {
    const struct select_plan *plan = statement->select;
    struct buffer encoded = {0};
    struct bytes kept = {0};
    for (int version = PROTOCOL_V3; version <= PROTOCOL_V5; version++) {
        encoded.length = 0;
        struct column_specs specs =
            columns_encode(&encoded, version, plan->where.table, plan->columns, plan->column_count);
        if (!encoded.failed && !bytes_equal(kept, specs.encoded)) {
            kept.data = arena_copy(compiler->arena, specs.encoded);
            encoded.failed = kept.data == NULL;
            kept.length = encoded.failed ? 0 : encoded.length;
        }

        specs.encoded = kept;
        statement->columns[version - PROTOCOL_V3] = specs;
    }

    bool succeeded = !encoded.failed || cql_no_memory(compiler->error);
    if (succeeded) {
        XXH128_hash_t hash = XXH3_128bits(kept.data, kept.length);
        store_u64(statement->result_metadata_id, hash.high64);
        store_u64(statement->result_metadata_id + sizeof(uint64_t), hash.low64);
    }
    buffer_free(&encoded);
    return succeeded;
}

static bool compile_select(struct compiler *compiler, const struct statement_syntax *syntax,
                           struct statement *statement) {
    statement->select = compiler_allocate(compiler, 1, sizeof(*statement->select));
    return statement->select != NULL &&
           select_compile(compiler, &syntax->select, statement->select) &&
           encode_columns(compiler, statement);
}

static bool compile_writes(struct compiler *compiler, const struct statement_syntax *syntax,
                           struct statement *statement) {
    struct batch *batch = &statement->batch;
    *batch = (struct batch){
        .entries = compiler_allocate(compiler, syntax->write_count, sizeof(*batch->entries)),
        .count = syntax->write_count,
        .is_lone = syntax->kind == STATEMENT_WRITE,
        .type = syntax->batch_type};
    struct write_plan *plans = compiler_allocate(compiler, syntax->write_count, sizeof(*plans));
    if (batch->entries == NULL || plans == NULL) {
        return false;
    }

    for (size_t index = 0; index < batch->count; index++) {
        batch->entries[index] = (struct batch_entry){statement, &plans[index], NULL};
        if (!write_compile(compiler, &syntax->writes[index], &plans[index])) {
            return false;
        }
    }

    if (syntax->batch_using.ttl != NULL) {
        return cql_invalid(compiler->error,
                           "Global TTL on the BATCH statement is not supported. Give "
                           "each statement its own");
    }

    /* Cassandra describes the marker of a batch's timestamp as belonging to this table. */
    static const struct table no_table = {.keyspace = "[batch]", .name = "[batch]"};
    compiler->table = &no_table;
    return write_compile_timestamp(compiler, syntax->batch_using, &batch->timestamp) &&
           batch_check(batch, compiler->error);
}

static bool compile_plan(const struct catalog *catalog, const char *session_keyspace,
                         const struct statement_syntax *syntax, struct statement *statement,
                         struct cql_error *error) {
    struct compiler compiler = {.catalog = catalog,
                                .session_keyspace = session_keyspace,
                                .arena = &statement->arena,
                                .error = error,
                                .value_count = syntax->marker_count,
                                .objection = syntax->objection};
    statement->marker_count = syntax->marker_count;
    statement->markers = compiler_allocate(&compiler, syntax->marker_count, sizeof(struct marker));
    compiler.markers = statement->markers;
    bool succeeded =
        statement->markers != NULL &&
        (syntax->kind == STATEMENT_SELECT ? compile_select(&compiler, syntax, statement)
                                          : compile_writes(&compiler, syntax, statement));
    buffer_free(&compiler.aggregates);
    statement->value_count = compiler.value_count;
    statement->objection = compiler.objection;

    /* A later USING clause or field replaces an earlier one, whose marker then has no receiver. */
    for (size_t index = 0; succeeded && index < statement->marker_count; index++) {
        const struct type *type = statement->markers[index].receiver.type;
        succeeded =
            type != NULL || cql_invalid(error, "Marker %zu is not used: remove it", index + 1);
        statement->has_composite_markers |= succeeded && !type_is_scalar(type);
    }

    statement->keyspace =
        succeeded ? compiler_format(&compiler, "%s",
                                    compiler.uses_session_keyspace ? session_keyspace : "")
                  : NULL;
    return statement->keyspace != NULL;
}

/* The statement takes over the arena. */
static bool keep_syntax(const char *session_keyspace, const struct statement_syntax *syntax,
                        struct arena *arena, struct statement *statement, struct cql_error *error) {
    statement->arena = *arena;
    *arena = (struct arena){0};
    statement->syntax =
        arena_copy(&statement->arena, (struct bytes){(const uint8_t *)syntax, sizeof(*syntax)});
    statement->keyspace = arena_copy(&statement->arena, bytes_of_text(session_keyspace));
    return (statement->syntax != NULL && statement->keyspace != NULL) || cql_no_memory(error);
}

struct statement *statement_compile(const struct catalog *catalog, const char *session_keyspace,
                                    struct bytes text, struct cql_error *error) {
    struct statement *statement = calloc(1, sizeof(*statement));
    if (statement == NULL) {
        (void)cql_no_memory(error);
        return NULL;
    }

    statement->owner = owner_this_thread();
    statement->references = 1;
    statement->schema = schema_retain(catalog->schema);
    struct arena arena = {0};
    struct statement_syntax syntax;
    bool succeeded = syntax_parse(text, &arena, &syntax, error);
    if (succeeded) {
        statement->kind = syntax.kind;
        succeeded = syntax.kind == STATEMENT_SELECT || statement_writes(statement)
                        ? compile_plan(catalog, session_keyspace, &syntax, statement, error)
                        : keep_syntax(session_keyspace, &syntax, &arena, statement, error);
    }

    arena_free(&arena);
    if (!succeeded) {
        statement_release(statement);
        return NULL;
    }
    return statement;
}

void statement_release(struct statement *statement) {
    if (statement == NULL) {
        return;
    }

    ASSERT_OWNED(statement->owner);
    assert(statement->references > 0);
    if (--statement->references == 0) {
        schema_release(statement->schema);
        arena_free(&statement->arena);
        free(statement);
    }
}

/* The marker of each partition key column, or none unless each has one to itself. */
static void find_key_markers(const struct statement *statement, struct buffer *indexes) {
    /* Cassandra names none if the markers are not all of one table, as a batch's own is not. */
    const struct term *timestamp = statement->batch.timestamp;
    if (timestamp != NULL && timestamp->kind == TERM_MARKER) {
        return;
    }

    const struct table *table = NULL;
    for (size_t index = 0; index < statement->batch.count; index++) {
        const struct table *next = statement->batch.entries[index].plan->where.table;
        if (table != NULL && table != next) {
            return;
        }
        table = next;
    }
    table = statement->select != NULL ? statement->select->where.table : table;

    for (size_t column = 0; table != NULL && column < table->partition_count; column++) {
        size_t end = statement->marker_count;
        while (end > 0 && statement->markers[end - 1].receiver.column != &table->columns[column]) {
            end--;
        }
        if (end == 0) {
            indexes->length = 0;
            return;
        }
        buffer_append(indexes, &(uint16_t){(uint16_t)(end - 1)}, sizeof(uint16_t));
    }
}

void statement_append_prepared(const struct statement *statement, struct bytes id,
                               uint8_t protocol_version, struct buffer *out) {
    struct buffer markers = {0};
    struct buffer indexes = {0};
    find_key_markers(statement, &indexes);
    struct prepared_result prepared = {
        .id = id,
        .result_metadata_id = {statement->result_metadata_id, STATEMENT_ID_BYTES},
        .markers = columns_encode_markers(&markers, protocol_version, statement->markers,
                                          statement->marker_count),
        .key_indexes = BUFFER_ITEMS(&indexes, uint16_t),
        .key_index_count = BUFFER_COUNT(&indexes, uint16_t),
        .columns = statement->columns[protocol_version - PROTOCOL_V3],
    };

    result_append_prepared(out, protocol_version, &prepared);
    out->failed |= markers.failed || indexes.failed;
    buffer_free(&markers);
    buffer_free(&indexes);
}
