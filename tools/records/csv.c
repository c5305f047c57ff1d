#include "tools/records/csv.h"

void csv_record_free(struct csv_record *record) {
    buffer_free(&record->text);
    buffer_free(&record->ends);
    buffer_free(&record->quoted);
}

static bool ends_field(uint8_t byte, uint8_t delimiter) {
    return byte == delimiter || byte == '\n' || byte == '\r';
}

static size_t skip_blanks(struct bytes input, size_t position) {
    while (position < input.length && input.data[position] == ' ') {
        position++;
    }
    return position;
}

/* `position` is just past the opening quote, and ends just past the closing one. */
static bool take_quoted(struct bytes input, size_t *position, struct buffer *text) {
    for (;;) {
        const uint8_t *start = input.data + *position;
        const uint8_t *quote = memchr(start, '"', input.length - *position);
        if (quote == NULL) {
            return false;
        }

        *position = (size_t)(quote - input.data) + 1;
        bool is_doubled = *position < input.length && input.data[*position] == '"';
        buffer_append(text, start, (size_t)(quote - start) + is_doubled);
        if (!is_doubled) {
            return true;
        }
        ++*position;
    }
}

enum csv_outcome csv_split(struct bytes input, uint8_t delimiter, struct csv_record *record) {
    buffer_clear(&record->text);
    buffer_clear(&record->ends);
    buffer_clear(&record->quoted);
    record->delimiter = delimiter;

    for (size_t position = 0;; position++) {
        position = skip_blanks(input, position);
        bool is_quoted = position < input.length && input.data[position] == '"';
        buffer_append_u8(&record->quoted, is_quoted);
        record->ends.failed |= record->quoted.failed;
        if (is_quoted) {
            position++;
            if (!take_quoted(input, &position, &record->text)) {
                return CSV_OPEN_QUOTE;
            }
            position = skip_blanks(input, position);
            if (position < input.length && !ends_field(input.data[position], delimiter)) {
                return CSV_STRAY_QUOTE;
            }
        } else {
            size_t start = position;
            while (position < input.length && !ends_field(input.data[position], delimiter)) {
                position++;
            }
            buffer_append(&record->text, input.data + start, position - start);
        }

        buffer_append(&record->ends, &record->text.length, sizeof(size_t));
        if (position == input.length || input.data[position] != delimiter) {
            record->length = position;
            return CSV_WHOLE;
        }
    }
}

size_t csv_field_count(const struct csv_record *record) {
    return record->text.failed || record->ends.failed ? 0 : BUFFER_COUNT(&record->ends, size_t);
}

struct bytes csv_field(const struct csv_record *record, size_t index) {
    if (index >= csv_field_count(record) || record->text.length == 0) {
        return (struct bytes){0};
    }

    const size_t *ends = BUFFER_ITEMS(&record->ends, size_t);
    size_t start = index == 0 ? 0 : ends[index - 1];
    return (struct bytes){record->text.data + start, ends[index] - start};
}

bool csv_is_quoted(const struct csv_record *record, size_t index) {
    return index < csv_field_count(record) && record->quoted.data[index] != 0;
}
