#include "cql_subset/run/write_memory.h"

#include "cql_subset/run/state.h"

#include <sys/param.h>

enum {
    NEGLIGIBLE_BYTES = 256 * 1024,
    /* For a token's share of the tree and of the plan, and for the constants in both. */
    BYTES_PER_TOKEN = 128,
    TEXT_COPY_COUNT = 2,
    /* A list grows to more than twice its size as cells, and those are held twice. */
    VALUE_COPY_COUNT = 5,
    /* Its keys and its framing, and for a counter the view of what it held. */
    BYTES_PER_ROW = 128,
    BYTES_PER_READ_ROW = 512,
};

void write_memory_return(struct cql *cql, size_t *claimed_bytes) {
    if (*claimed_bytes > 0) {
        engine_return_memory(cql->options.engine, *claimed_bytes);
        *claimed_bytes = 0;
    }
}

/* It asks for the whole anew, so that after a refusal there is room for the whole. */
static enum cql_outcome claim_more(struct cql *cql, size_t size_bytes) {
    if (size_bytes < NEGLIGIBLE_BYTES) {
        return CQL_OUTCOME_ANSWERED;
    }

    size_bytes += cql->claimed_bytes;
    write_memory_return(cql, &cql->claimed_bytes);
    if (!engine_claim_memory(cql->options.engine, size_bytes)) {
        return CQL_OUTCOME_NO_ROOM;
    }
    cql->claimed_bytes = size_bytes;
    return CQL_OUTCOME_ANSWERED;
}

/* Requests */

static bool is_write(struct cql *cql, const struct request *request) {
    if (request->opcode == OPCODE_EXECUTE) {
        struct cql_error ignored;
        const struct prepared *prepared =
            prepared_cache_find(&cql->prepared, request->id, &ignored);
        return prepared != NULL && statement_writes(prepared->statement);
    }
    if (request->opcode == OPCODE_BATCH) {
        return true;
    }

    struct bytes text = request->text;
    struct token first = lexer_next(&text);
    return token_is(first, "insert") || token_is(first, "update") || token_is(first, "delete") ||
           token_is(first, "begin");
}

struct text_size {
    size_t length;
    size_t token_bytes;
    size_t most_token_bytes; /* Counting stops just past it. */
};

static void measure_text(struct bytes text, struct text_size *size) {
    size->length += text.length;
    for (enum token_kind kind = lexer_next(&text).kind;
         kind != TOKEN_END && kind != TOKEN_INVALID && size->token_bytes <= size->most_token_bytes;
         kind = lexer_next(&text).kind) {
        size->token_bytes += BYTES_PER_TOKEN;
    }
}

static struct text_size measure_texts(const struct request *request, size_t most_bytes) {
    /* Past that the parser or the compiler refuses. */
    struct text_size size = {.most_token_bytes =
                                 MIN(most_bytes, 2 * (size_t)PARSER_MAX_TREE_BYTES)};
    if (request->opcode == OPCODE_QUERY || request->opcode == OPCODE_PREPARE) {
        measure_text(request->text, &size);
    }

    /* A batch compiles a run of equal statements once. */
    for (size_t index = 0; request->opcode == OPCODE_BATCH && index < request->statement_count;
         index++) {
        const struct batch_statement *sent = &request->statements[index];
        if (!sent->is_prepared &&
            (index == 0 || !bytes_equal(sent->text_or_id, sent[-1].text_or_id))) {
            measure_text(sent->text_or_id, &size);
        }
    }
    return size;
}

enum cql_outcome write_memory_claim_for_request(struct cql *cql, struct cql_call *call) {
    const struct request *request = call->request;
    if (!is_write(cql, request)) {
        return CQL_OUTCOME_ANSWERED;
    }
    if (!call->may_write) {
        return CQL_OUTCOME_NO_ROOM;
    }

    size_t most_parsed_bytes = budget_share_bytes(cql->options.budget, BUDGET_MEMTABLES) +
                               budget_share_bytes(cql->options.budget, BUDGET_WORK);
    struct text_size text = measure_texts(request, most_parsed_bytes);
    size_t value_bytes = request->body_bytes - MIN(text.length, request->body_bytes);
    size_t parsed_bytes = text.token_bytes + TEXT_COPY_COUNT * text.length;
    if (value_bytes > cql->write_limits.write_bytes) {
        writer_refuse_size(call->error, "The write", cql->write_limits.write_bytes);
        return CQL_OUTCOME_FAILED;
    }
    if (parsed_bytes > most_parsed_bytes) {
        cql_error_format(call->error, CQL_INVALID,
                         "The statement has too many parts for this server's --memory: split it, "
                         "or bind a long list as one value");
        return CQL_OUTCOME_FAILED;
    }
    return claim_more(cql, parsed_bytes + VALUE_COPY_COUNT * value_bytes);
}

/* Rows */

static size_t measure_term(const struct term *term, const struct wire_value *values) {
    if (term == NULL) {
        return 0;
    }
    if (term->kind == TERM_CONSTANT || term->kind == TERM_MARKER) {
        struct wire_value value = term->kind == TERM_MARKER ? values[term->index] : term->constant;
        return sizeof(uint32_t) + wire_value_bytes(value).length;
    }

    size_t size_bytes = 0;
    for (size_t index = 0; index < term->count; index++) {
        size_bytes += measure_term(term->items[index], values);
    }
    return size_bytes;
}

static size_t measure_changes(const struct change_list *changes, const struct wire_value *values) {
    size_t size_bytes = 0;
    for (size_t index = 0; index < changes->count; index++) {
        size_bytes += measure_term(changes->items[index].value, values) +
                      measure_term(changes->items[index].element, values);
    }
    return size_bytes;
}

static size_t multiply_by_keys(size_t count, struct predicate_list predicates,
                               const struct wire_value *values) {
    for (size_t index = 0; index < predicates.count; index++) {
        const struct predicate *predicate = predicates.items[index];
        size_t factor = predicate->operand_count;
        if (predicate->is_bound_list && predicate->operands[0]->kind == TERM_MARKER) {
            factor = collection_count(values[predicate->operands[0]->index]);
        }
        count = MIN(count * factor, (size_t)KEYS_MAX_COMBINATIONS);
    }
    return count;
}

static size_t measure_rows(const struct write_plan *plan, const struct wire_value *values) {
    const struct restrictions *where = &plan->where;
    if (!where->has_partition_in && !where->has_clustering_in) {
        return 0;
    }

    size_t count =
        multiply_by_keys(multiply_by_keys(1, where->partition, values), where->prefix, values);
    size_t value_bytes =
        measure_changes(&plan->regulars, values) + measure_changes(&plan->statics, values);
    return count * (VALUE_COPY_COUNT * value_bytes +
                    (plan->reads_first ? BYTES_PER_READ_ROW : BYTES_PER_ROW));
}

enum cql_outcome write_memory_claim_for_rows(struct cql *cql, const struct batch *batch,
                                             const struct wire_value *values) {
    size_t size_bytes = 0;
    for (const struct batch_entry *entry = batch->entries; entry < batch->entries + batch->count;
         entry++) {
        size_bytes += measure_rows(entry->plan, entry->values != NULL ? entry->values : values);
    }
    return claim_more(cql, MIN(size_bytes, VALUE_COPY_COUNT * cql->write_limits.write_bytes));
}
