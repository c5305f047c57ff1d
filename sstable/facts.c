#include "sstable/facts.h"

enum {
    FORM_HINT_FACTOR = 16
};

static void append_pair(struct buffer *target, int64_t first, int64_t second) {
    buffer_append_signed(target, first);
    buffer_append_signed(target, (int64_t)((uint64_t)second - (uint64_t)first));
}

static void take_pair(struct byte_reader *source, int64_t *first, int64_t *second) {
    *first = byte_reader_take_signed(source);
    *second = (int64_t)((uint64_t)*first + (uint64_t)byte_reader_take_signed(source));
}

void facts_append_column(struct buffer *statistics, uint32_t column_id,
                         const struct column_statistics *column) {
    buffer_append_varint(statistics, column_id);
    buffer_append_varint(statistics, column->count);
    buffer_append_u8(statistics,
                     (uint8_t)(column->form.hint * FORM_HINT_FACTOR + column->form.width_bytes));
    if (column->form.hint == HINT_INTEGER) {
        append_pair(statistics, column->extremes.lowest, column->extremes.highest);
        buffer_append_u64(statistics, column->integer_sum.low);
        buffer_append_signed(statistics, column->integer_sum.high);
    } else if (column->form.hint == HINT_REAL) {
        buffer_append_u64(statistics, (uint64_t)column->extremes.lowest);
        buffer_append_u64(statistics, (uint64_t)column->extremes.highest);
        buffer_append_u64(statistics, (union number){.real = column->real_sum.high}.bits);
        buffer_append_u64(statistics, (union number){.real = column->real_sum.low}.bits);
    }
}

static void take_column(struct byte_reader *source, struct column_statistics *column) {
    *column = (struct column_statistics){.count = byte_reader_take_varint(source)};
    uint8_t form = byte_reader_take_u8(source);
    column->form = (struct number_form){form / FORM_HINT_FACTOR, form % FORM_HINT_FACTOR};
    if (column->form.hint == HINT_INTEGER) {
        take_pair(source, &column->extremes.lowest, &column->extremes.highest);
        column->integer_sum.low = byte_reader_take_u64(source);
        column->integer_sum.high = byte_reader_take_signed(source);
    } else if (column->form.hint == HINT_REAL) {
        column->extremes.lowest = (int64_t)byte_reader_take_u64(source);
        column->extremes.highest = (int64_t)byte_reader_take_u64(source);
        column->real_sum.high = (union number){byte_reader_take_u64(source)}.real;
        column->real_sum.low = (union number){byte_reader_take_u64(source)}.real;
    }
}

void facts_append(struct buffer *target, const struct block_facts *facts) {
    buffer_append_u8(target, facts->flags);
    buffer_append_varint(target, facts->row_count);
    buffer_append_varint(target, facts->hole_count);
    append_pair(target, facts->first_expiry_seconds, facts->last_expiry_seconds);
    append_pair(target, facts->lowest_timestamp, facts->highest_timestamp);
    if (facts->flags & FACT_ONE_RUN) {
        buffer_append_sized(target, facts->first_key);
        buffer_append_sized(target, facts->last_key);
    }
    if (facts->flags & FACT_HAS_STATISTICS) {
        buffer_append_bytes(target, facts->statistics);
    }
}

bool facts_decode(struct bytes encoded, struct block_facts *facts_out) {
    struct byte_reader source = byte_reader_of(encoded);
    *facts_out = (struct block_facts){.are_known = encoded.length > 0};
    if (!facts_out->are_known) {
        return true;
    }

    facts_out->flags = byte_reader_take_u8(&source);
    facts_out->row_count = byte_reader_take_varint(&source);
    facts_out->hole_count = byte_reader_take_varint(&source);
    take_pair(&source, &facts_out->first_expiry_seconds, &facts_out->last_expiry_seconds);
    take_pair(&source, &facts_out->lowest_timestamp, &facts_out->highest_timestamp);
    bool is_one_run = facts_out->flags & FACT_ONE_RUN;
    if (is_one_run) {
        facts_out->first_key = byte_reader_take_sized(&source);
        facts_out->last_key = byte_reader_take_sized(&source);
    }
    facts_out->statistics = byte_reader_take(&source, source.remaining_bytes);
    return !source.failed && facts_out->row_count <= RUN_MAX_ROWS &&
           (!is_one_run || facts_out->row_count > facts_out->hole_count);
}

bool facts_find_column(const struct block_facts *facts, uint32_t column_id,
                       struct column_statistics *column_out) {
    struct byte_reader source = byte_reader_of(facts->statistics);
    while (source.remaining_bytes > 0) {
        uint64_t found_id = byte_reader_take_varint(&source);
        take_column(&source, column_out);
        if (found_id == column_id) {
            return !source.failed && column_out->count <= facts->row_count;
        }
    }

    *column_out = (struct column_statistics){0};
    return !source.failed && (facts->flags & FACT_HAS_STATISTICS);
}

static bool is_wanted(const struct run_terms *terms, uint32_t column_id) {
    for (size_t index = 0; index < terms->column_count; index++) {
        if (terms->column_ids[index] == column_id) {
            return true;
        }
    }
    return false;
}

/* A marker keeps its row alive whatever is dropped, so then only the wanted columns matter. */
static bool is_touched_by(const struct column_drop *drop, const struct block_facts *facts,
                          const struct run_terms *terms) {
    struct column_statistics column;
    bool is_beside_the_point =
        (facts->flags & FACT_ALL_MARKED) && !is_wanted(terms, drop->column_id);
    return drop->timestamp >= facts->lowest_timestamp && !is_beside_the_point &&
           !(facts_find_column(facts, drop->column_id, &column) && column.count == 0);
}

enum verdict facts_judge(const struct block_facts *facts, const struct run_terms *terms) {
    if (!facts->are_known) {
        return VERDICT_UNKNOWN;
    }
    if (terms->now_seconds >= facts->last_expiry_seconds ||
        terms->covering_timestamp >= facts->highest_timestamp) {
        return VERDICT_DEAD;
    }

    for (size_t index = 0; index < terms->settings->drop_count; index++) {
        if (is_touched_by(&terms->settings->drops[index], facts, terms)) {
            return VERDICT_UNKNOWN;
        }
    }
    if (terms->now_seconds < facts->first_expiry_seconds &&
        terms->covering_timestamp < facts->lowest_timestamp) {
        return VERDICT_LIVE;
    }
    return facts->flags & FACT_ONE_STAMP ? VERDICT_MIXED : VERDICT_UNKNOWN;
}
