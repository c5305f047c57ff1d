/* Prints the rows of one result to standard output, as they come. */
#ifndef TOOLS_QUERY_ROW_PRINTER_H
#define TOOLS_QUERY_ROW_PRINTER_H

#include "client/columns.h"
#include "tools/common/text_table.h"

enum row_format {
    FORMAT_TABLE,
    FORMAT_CSV,
    FORMAT_JSON_LINES,
};

/* Start with zeros and the first two. The columns outlive it. */
struct row_printer {
    enum row_format format;
    struct typed_columns columns;

    uint64_t row_count;
    struct buffer out;
    struct buffer scratch;
    struct buffer alignments;
    struct text_table table;
    size_t table_rows;
};

enum status row_printer_add(struct row_printer *printer, const struct wire_value *row,
                            struct error *error);

/* Prints what is left, unless the result was cut short, and frees the printer's memory. */
enum status row_printer_finish(struct row_printer *printer, bool is_whole, struct error *error);

#endif
