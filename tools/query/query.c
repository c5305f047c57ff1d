#include "tools/query/query.h"

#include "tools/common/output_file.h"
#include "tools/common/text.h"
#include "tools/query/row_chart.h"

#include <stdio.h>
#include <strings.h>

struct answer {
    struct query_session *session;
    struct arena arena;
    struct bytes described; /* The columns, as the first page had them. */
    struct wire_value *row; /* NULL until a page of rows has come. */
    struct row_printer printer;
    struct row_chart *chart;
    bool has_changed_schema;
};

static void print_warnings(const struct response *response) {
    struct byte_reader warnings = byte_reader_of(response->warnings);
    for (size_t i = 0; i < response->warning_count; i++) {
        struct buffer text = {0};
        text_append_printable(&text, wire_take_string(&warnings));
        fprintf(stderr, "Warning: %.*s\n", (int)text.length,
                text.length > 0 ? (char *)text.data : "");
        buffer_free(&text);
    }
}

static enum status start_rows(struct answer *answer, const struct response *page,
                              struct error *error) {
    const struct query_options *options = &answer->session->options;
    struct typed_columns *columns = &answer->printer.columns;
    enum status status = columns_of_rows(&page->columns, &answer->arena, columns, error);
    if (status != STATUS_OK) {
        return status;
    }

    answer->described = (struct bytes){arena_copy(&answer->arena, page->columns.encoded),
                                       page->columns.encoded.length};
    answer->row = arena_allocate_zeroed(&answer->arena, columns->count + 1, sizeof(*answer->row));
    if (answer->described.data == NULL || answer->row == NULL) {
        return error_no_memory(error);
    }

    bool is_first = answer->session->result_count++ == 0;
    if (options->chart_path != NULL) {
        return is_first ? row_chart_start(*columns, options->series, &answer->chart, error)
                        : error_set(error, STATUS_INVALID, "--chart draws only one result");
    }
    if (!is_first && options->format != FORMAT_JSON_LINES) {
        putchar('\n');
    }
    return STATUS_OK;
}

static enum status take_row(struct answer *answer, struct response *page, struct error *error) {
    for (size_t i = 0; i < answer->printer.columns.count; i++) {
        answer->row[i] = wire_take_bytes(&page->rest);
    }
    if (page->rest.failed) {
        return error_set(error, STATUS_CORRUPT, "the server's rows are cut short");
    }

    enum status status =
        answer->chart != NULL ? row_chart_add(answer->chart, answer->row, error) : STATUS_OK;
    return status == STATUS_OK && answer->session->options.prints_rows
               ? row_printer_add(&answer->printer, answer->row, error)
               : status;
}

static enum status take_page(void *context, struct response *page, struct error *error) {
    struct answer *answer = context;
    answer->has_changed_schema = page->kind == RESULT_SCHEMA_CHANGE;
    if (answer->row == NULL) {
        print_warnings(page);
    }
    if (page->kind != RESULT_ROWS) {
        return STATUS_OK;
    }

    enum status status = answer->row == NULL ? start_rows(answer, page, error) : STATUS_OK;
    if (status == STATUS_OK && !bytes_equal(answer->described, page->columns.encoded)) {
        return error_set(error, STATUS_BUSY, "the table was altered while it was read; ask again");
    }
    for (uint32_t i = 0; i < page->row_count && status == STATUS_OK; i++) {
        status = take_row(answer, page, error);
    }
    return status;
}

static enum status save_chart(struct answer *answer, struct error *error) {
    struct buffer svg = {0};
    enum status status = row_chart_append_svg(answer->chart, &svg, error);
    if (status == STATUS_OK) {
        status = output_file_write(answer->session->options.chart_path, &svg, error);
    }
    buffer_free(&svg);
    return status;
}

enum status query_run(struct query_session *session, struct bytes statement, struct error *error) {
    struct answer answer = {.session = session, .printer.format = session->options.format};
    const char *text = arena_copy(&answer.arena, statement);
    if (text == NULL) {
        return error_no_memory(error);
    }

    struct cluster_request request = {
        .text = text,
        .page_size = (int32_t)session->options.page_rows,
        .is_unrepeatable = strncasecmp(text, "select", strlen("select")) != 0,
    };
    enum status status = cluster_read_pages(session->cluster, request, take_page, &answer, error);
    bool has_table = status == STATUS_OK && answer.row != NULL && session->options.prints_rows;
    enum status printed = row_printer_finish(&answer.printer, has_table, error);
    status = status == STATUS_OK ? printed : status;

    if (status == STATUS_OK && answer.chart != NULL) {
        status = save_chart(&answer, error);
    }
    if (status == STATUS_OK && answer.has_changed_schema) {
        status = cluster_await_schema(session->cluster, error);
    }
    row_chart_free(answer.chart);
    arena_free(&answer.arena);
    return status;
}
