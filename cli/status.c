/* stationdb status: the server's own tables in system_views, laid out for a person. */
#include "cli/commands.h"
#include "cli/remote.h"
#include "row/value.h"

#include <bsd/libutil.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    MAX_COLUMNS = 64,
    FIELD_BYTES = 256,
};

struct field {
    char text[FIELD_BYTES];
};

struct view {
    struct response response;
    struct response_column columns[MAX_COLUMNS];
    size_t column_count;
};

static bool is_size(const struct response_column *column) {
    struct bytes suffix = bytes_of_text("_bytes");
    struct bytes name = column->name;
    return name.length > suffix.length &&
           memcmp(name.data + name.length - suffix.length, suffix.data, suffix.length) == 0;
}

static struct field format_text(struct bytes text) {
    struct field field;
    snprintf(field.text, FIELD_BYTES, "%.*s", (int)text.length, (const char *)text.data);
    return field;
}

static struct field format_name(const struct response_column *column) {
    struct field field = format_text(column->name);
    for (char *next = field.text; (next = strchr(next, '_')) != NULL;) {
        *next = ' ';
    }
    return field;
}

static struct field format_value(const struct response_column *column, struct wire_value value) {
    struct field field = {"-"};
    if (value.length < 0) {
        return field;
    }

    int64_t number = value_to_integer(wire_value_bytes(value));
    bool is_integer = column->type == WIRE_TYPE_INT || column->type == WIRE_TYPE_BIGINT;
    time_t seconds = number / 1000;
    struct tm parts;
    if (column->type == WIRE_TYPE_TEXT) {
        field = format_text(wire_value_bytes(value));
    } else if (column->type == WIRE_TYPE_TIMESTAMP && gmtime_r(&seconds, &parts) != NULL) {
        strftime(field.text, FIELD_BYTES, "%FT%TZ", &parts);
    } else if (is_integer && is_size(column)) {
        humanize_number(field.text, sizeof("1000 MB"), number, "B", HN_AUTOSCALE, HN_DECIMAL);
    } else if (is_integer) {
        snprintf(field.text, FIELD_BYTES, "%" PRId64, number);
    }
    return field;
}

static enum status read_view(struct client *client, const char *query, struct view *view,
                             struct error *error) {
    enum status status = client_query(client, query, &view->response, error);
    if (status != STATUS_OK) {
        return error_wrap(error, status, "asking for stationdb's status");
    }

    view->column_count = view->response.columns.count;
    if (view->response.columns.encoded.length == 0 || view->column_count > MAX_COLUMNS) {
        return error_set(error, STATUS_CORRUPT, "the server's status has an unknown form");
    }
    response_list_columns(&view->response.columns, view->columns);
    return STATUS_OK;
}

static void print_as_list(const struct view *view) {
    struct byte_reader values = view->response.rest;
    for (size_t i = 0; i < view->column_count; i++) {
        const struct response_column *column = &view->columns[i];
        printf("%-22s%s\n", format_name(column).text,
               format_value(column, wire_take_bytes(&values)).text);
    }
}

/* Row 0 is the heading. */
static struct field take_field(const struct view *view, size_t row, size_t column,
                               struct byte_reader *values) {
    return row == 0 ? format_name(&view->columns[column])
                    : format_value(&view->columns[column], wire_take_bytes(values));
}

static void print_as_table(const struct view *view) {
    int widths[MAX_COLUMNS] = {0};
    struct byte_reader values = view->response.rest;
    for (size_t row = 0; row <= view->response.row_count && !values.failed; row++) {
        for (size_t i = 0; i < view->column_count; i++) {
            int width = (int)strlen(take_field(view, row, i, &values).text);
            widths[i] = width > widths[i] ? width : widths[i];
        }
    }

    values = view->response.rest;
    for (size_t row = 0; row <= view->response.row_count && !values.failed; row++) {
        for (size_t i = 0; i < view->column_count; i++) {
            int width = view->columns[i].type == WIRE_TYPE_TEXT ? -widths[i] : widths[i];
            printf("%s%*s", i == 0 ? "" : "  ", width, take_field(view, row, i, &values).text);
        }
        putchar('\n');
    }
}

static enum status show(struct client *client, struct error *error) {
    struct view view;
    enum status status =
        read_view(client, "SELECT * FROM system_views.stationdb_server", &view, error);
    if (status != STATUS_OK) {
        return status;
    }
    print_as_list(&view);

    status = read_view(client, "SELECT * FROM system_views.stationdb_tables", &view, error);
    if (status == STATUS_OK && view.response.row_count > 0) {
        putchar('\n');
        print_as_table(&view);
    }
    return status;
}

int status_main(int argc, char **argv) {
    const char *description = "Shows a running server's memory and log, and each table's files.\n";
    return remote_command_run((struct remote_command){"stationdb status", description, show}, argc,
                              argv);
}
