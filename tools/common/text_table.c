#include "tools/common/text_table.h"

#include "tools/common/text.h"

#include <sys/param.h>
#include <uniwidth.h>

enum {
    MOST_ALIGNED_WIDTH = 48,
    GAP_WIDTH = 2,
};

void text_table_add(struct text_table *table, struct bytes text) {
    text_append_printable(&table->cells, text);
    buffer_append_u8(&table->cells, 0);
}

void text_table_add_text(struct text_table *table, const char *text) {
    text_table_add(table, bytes_of_text(text));
}

struct text_table text_table_start(const char *alignments, const char *const *headings) {
    struct text_table table = {.alignments = alignments};
    for (size_t column = 0; alignments[column] != '\0'; column++) {
        text_table_add_text(&table, headings[column]);
    }
    return table;
}

static int width_of(const char *cell) {
    struct bytes text = bytes_of_text(cell);
    return text_plain_length(text) == text.length ? (int)text.length
                                                  : u8_strwidth(text.data, "UTF-8");
}

static void append_rows(const struct text_table *table, int *widths, struct buffer *out) {
    const char *start = (const char *)table->cells.data;
    const char *end = start + table->cells.length;
    size_t count = strlen(table->alignments);
    size_t column = 0;
    for (const char *cell = start; cell < end; cell += strlen(cell) + 1) {
        int width = width_of(cell);
        widths[column] = width <= MOST_ALIGNED_WIDTH ? MAX(widths[column], width) : widths[column];
        column = (column + 1) % count;
    }

    /* Spaces are owed until text follows them, so that no line ends in spaces. */
    int owed = 0;
    for (const char *cell = start; cell < end; cell += strlen(cell) + 1) {
        int padding = MAX(widths[column] - width_of(cell), 0);
        bool is_right = table->alignments[column] == 'r';
        owed += is_right ? padding : 0;
        if (cell[0] != '\0') {
            for (; owed > 0; owed--) {
                buffer_append_u8(out, ' ');
            }
            buffer_append_bytes(out, bytes_of_text(cell));
        }

        owed += GAP_WIDTH + (is_right ? 0 : padding);
        column = (column + 1) % count;
        if (column == 0) {
            buffer_append_u8(out, '\n');
            owed = 0;
        }
    }
}

void text_table_finish(struct text_table *table, struct buffer *out) {
    struct buffer widths = {0};
    for (const char *column = table->alignments; *column != '\0'; column++) {
        buffer_append(&widths, &(int){0}, sizeof(int));
    }

    out->failed |= table->cells.failed || widths.failed;
    if (!out->failed && table->cells.length > 0 && widths.length > 0) {
        append_rows(table, BUFFER_ITEMS(&widths, int), out);
    }
    buffer_free(&widths);
    buffer_free(&table->cells);
}
