#include "tools/query/row_printer.h"

#include "tools/common/progress.h"
#include "tools/common/text.h"
#include "tools/fields/field_number.h"
#include "tools/fields/field_write.h"
#include "tools/records/json_text.h"

#include <errno.h>
#include <stdio.h>

enum {
    FLUSH_BYTES = 64 << 10,
    /* A longer table is printed in parts, each with its own headings and widths. */
    TABLE_PART_ROWS = 5000,
    TABLE_PART_BYTES = 8 << 20,
};

static enum status flush(struct row_printer *printer, struct error *error) {
    if (printer->out.failed || printer->scratch.failed || printer->alignments.failed) {
        return error_no_memory(error);
    }

    bool is_written =
        printer->out.length == 0 ||
        (fwrite(printer->out.data, printer->out.length, 1, stdout) == 1 && fflush(stdout) == 0);
    buffer_clear(&printer->out);
    return is_written ? STATUS_OK : error_from_errno(error, errno, "writing", "the output");
}

static void add_csv_header(struct row_printer *printer) {
    for (size_t i = 0; i < printer->columns.count; i++) {
        buffer_append(&printer->out, ",", i > 0);
        field_append_csv(&printer->out, TYPE_SCALAR(TYPE_TEXT),
                         wire_value_of(bytes_of_text(printer->columns.items[i].name)), false);
    }
    buffer_append_u8(&printer->out, '\n');
}

/* Without quotes, such a row could pass for the header of a joined file. */
static bool starts_like_header(const struct row_printer *printer, struct wire_value first) {
    for (size_t i = 0; i < printer->columns.count; i++) {
        if (text_is(wire_value_bytes(first), printer->columns.items[i].name)) {
            return true;
        }
    }
    return false;
}

static void add_csv(struct row_printer *printer, const struct wire_value *row) {
    if (printer->row_count == 0) {
        add_csv_header(printer);
    }
    for (size_t i = 0; i < printer->columns.count; i++) {
        buffer_append(&printer->out, ",", i > 0);
        field_append_csv(&printer->out, printer->columns.items[i].type, row[i],
                         i == 0 && starts_like_header(printer, row[0]));
    }
    buffer_append_u8(&printer->out, '\n');
}

static void add_json(struct row_printer *printer, const struct wire_value *row) {
    for (size_t i = 0; i < printer->columns.count; i++) {
        buffer_append_u8(&printer->out, i == 0 ? '{' : ',');
        json_text_append_string(&printer->out, bytes_of_text(printer->columns.items[i].name));
        buffer_append_u8(&printer->out, ':');
        field_append_json(&printer->out, printer->columns.items[i].type, row[i]);
    }
    buffer_append(&printer->out, "}\n", 2);
}

static void start_table(struct row_printer *printer) {
    buffer_clear(&printer->alignments);
    for (size_t i = 0; i < printer->columns.count; i++) {
        buffer_append_u8(&printer->alignments,
                         type_is_number(printer->columns.items[i].type) ? 'r' : 'l');
        text_table_add_text(&printer->table, printer->columns.items[i].name);
    }
    buffer_append_u8(&printer->alignments, 0);
    printer->table.alignments = printer->alignments.failed ? "" : (char *)printer->alignments.data;
}

static void end_table(struct row_printer *printer) {
    text_table_finish(&printer->table, &printer->out);
    buffer_append_u8(&printer->out, '\n');
    printer->table_rows = 0;
}

static void add_to_table(struct row_printer *printer, const struct wire_value *row) {
    if (printer->table_rows == TABLE_PART_ROWS || printer->table.cells.length > TABLE_PART_BYTES) {
        end_table(printer);
    }
    if (printer->table_rows++ == 0) {
        start_table(printer);
    }

    for (size_t i = 0; i < printer->columns.count; i++) {
        printer->scratch.length = 0;
        if (row[i].length >= 0) {
            field_append_plain(&printer->scratch, printer->columns.items[i].type,
                               wire_value_bytes(row[i]));
        }
        text_table_add(&printer->table,
                       row[i].length < 0 ? bytes_of_text("null") : buffer_bytes(&printer->scratch));
    }
}

/* The column of a DESCRIBE's statements, which are best shown as they are, or -1. */
static int statement_column(const struct row_printer *printer) {
    bool is_schema =
        printer->format == FORMAT_TABLE && columns_find(printer->columns, "keyspace_name") == 0;
    return is_schema ? columns_find(printer->columns, "create_statement") : -1;
}

static void add_statement(struct row_printer *printer, struct bytes statement) {
    buffer_append(&printer->out, "\n", printer->row_count > 0);
    for (struct byte_reader rest = byte_reader_of(statement); rest.remaining_bytes > 0;) {
        text_append_printable(&printer->out, byte_reader_take_until(&rest, '\n'));
        buffer_append_u8(&printer->out, '\n');
    }
}

enum status row_printer_add(struct row_printer *printer, const struct wire_value *row,
                            struct error *error) {
    int statement = statement_column(printer);
    if (statement >= 0) {
        add_statement(printer, wire_value_bytes(row[statement]));
    } else if (printer->format == FORMAT_TABLE) {
        add_to_table(printer, row);
    } else {
        (printer->format == FORMAT_CSV ? add_csv : add_json)(printer, row);
    }

    printer->row_count++;
    return printer->out.length < FLUSH_BYTES && !printer->out.failed ? STATUS_OK
                                                                     : flush(printer, error);
}

enum status row_printer_finish(struct row_printer *printer, bool is_whole, struct error *error) {
    if (is_whole && printer->format == FORMAT_CSV && printer->row_count == 0) {
        add_csv_header(printer);
    }
    if (is_whole && printer->format == FORMAT_TABLE && statement_column(printer) < 0) {
        if (printer->row_count == 0) {
            start_table(printer);
        }
        end_table(printer);
        buffer_append_format(&printer->out, "(%s)\n", counted(printer->row_count, "row").text);
    }

    enum status status = is_whole ? flush(printer, error) : STATUS_OK;
    buffer_free(&printer->out);
    buffer_free(&printer->scratch);
    buffer_free(&printer->alignments);
    buffer_free(&printer->table.cells);
    return status;
}
