#include "tools/copy/compare.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "types/value.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SLACK_SECONDS = 60,
    MOST_SHOWN_BYTES = 48,
};

static bool is_type(const struct copy_column *column, const char *name) {
    return strcmp(column->type, name) == 0;
}

static void append_value(struct buffer *text, const struct copy_column *column,
                         struct bytes value) {
    int64_t number = value_to_integer(value);
    if (is_type(column, "text") || is_type(column, "ascii")) {
        buffer_append_format(text, "'%s'", text_excerpt(value).text);
    } else if (is_type(column, "int") || is_type(column, "bigint")) {
        buffer_append_format(text, "%" PRId64, number);
    } else if (is_type(column, "timestamp")) {
        buffer_append_format(text, "'%s'", moment_format(number).text);
    } else if (is_type(column, "date")) {
        int64_t day = (uint32_t)number - DATE_EPOCH_DAY;
        buffer_append_format(text, "'%s'", moment_format_day(day).text);
    } else if ((is_type(column, "uuid") || is_type(column, "timeuuid")) &&
               value.length == UUID_BYTES) {
        buffer_append_format(text, "%s", uuid_format(value.data).text);
    } else {
        buffer_append_format(text, "0x");
        for (size_t i = 0; i < value.length && i < MOST_SHOWN_BYTES; i++) {
            buffer_append_format(text, "%02x", value.data[i]);
        }
    }
}

static void append_key(struct buffer *text, const struct copy_table *table,
                       const struct copy_row *row) {
    buffer_append_format(text, "%s", table->name);
    for (size_t i = 0; i < row->key_count; i++) {
        buffer_append_format(text, " %s %s = ", i == 0 ? "WHERE" : "AND", table->columns[i].name);
        append_value(text, &table->columns[i], wire_value_bytes(row->key[i]));
    }
}

static bool is_fading(const struct copy_cell *cell) {
    return cell->ttl_seconds > 0 && cell->ttl_seconds <= SLACK_SECONDS;
}

static bool is_missed(const struct copy_row *row) {
    bool is_lasting = row->cell_count == 0;
    for (size_t i = 0; i < row->cell_count; i++) {
        is_lasting |= !is_fading(&row->cells[i]);
    }
    return is_lasting && row->counterpart == NULL;
}

/* What differs, or NULL. Either may be NULL, for a cell that is absent. */
static const char *compare_cells(const struct copy_cell *left, const struct copy_cell *right) {
    if (left == NULL || right == NULL || left->column != right->column ||
        !bytes_equal(left->path, right->path) || !bytes_equal(left->value, right->value) ||
        (left->column->form == FORM_FIELDS && left->index != right->index)) {
        return "value";
    }
    if (left->write_time == NO_WRITE_TIME || right->write_time == NO_WRITE_TIME) {
        return NULL;
    }
    if (left->write_time != right->write_time) {
        return "write time";
    }

    bool is_alike = (left->ttl_seconds == 0) == (right->ttl_seconds == 0) &&
                    abs(left->ttl_seconds - right->ttl_seconds) <= SLACK_SECONDS;
    return is_alike ? NULL : "TTL";
}

static const struct copy_cell *cell_at(const struct copy_row *row, size_t index) {
    return index < row->cell_count ? &row->cells[index] : NULL;
}

bool compare_source_row(const struct copy_table *table, const struct copy_row *row,
                        struct buffer *description) {
    if (is_missed(row)) {
        append_key(description, table, row);
        buffer_append_format(description, ": missing on the target");
        return true;
    }

    for (size_t here = 0, there = 0; row->counterpart != NULL;) {
        const struct copy_cell *left = cell_at(row, here);
        const struct copy_cell *right = cell_at(row->counterpart, there);
        const char *difference = compare_cells(left, right);
        if (left == NULL && right == NULL) {
            break;
        }

        if (difference == NULL) {
            here++;
            there++;
        } else if (left != NULL && is_fading(left)) {
            here++;
        } else if (right != NULL && is_fading(right)) {
            there++;
        } else {
            bool is_left = right == NULL || (left != NULL && left->column <= right->column);
            append_key(description, table, row);
            buffer_append_format(description, ": the %s of %s differs", difference,
                                 (is_left ? left : right)->column->name);
            return true;
        }
    }
    return false;
}

bool compare_target_row(const struct copy_table *table, const struct copy_row *row,
                        struct buffer *description) {
    if (!is_missed(row)) {
        return false;
    }

    append_key(description, table, row);
    buffer_append_format(description, ": only on the target");
    return true;
}
