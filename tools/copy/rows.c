#include "tools/copy/rows.h"

#include "client/values.h"
#include "tools/copy/cells.h"

enum {
    RANGE_BITS = 6,
    FIRST_PAGE_ROWS = 16,
    PAGE_BYTES = 4 << 20,
    SHRINK_FACTOR = 32,
};

void row_page_free(struct row_page *page) {
    arena_free(&page->arena);
    buffer_free(&page->rows);
}

static void append_select(struct buffer *text, const struct row_source *source) {
    buffer_append_format(text, "SELECT ");
    cells_append_selectors(text, source);
    buffer_append_format(text, " FROM %s", source->table->name);
}

static enum status prepare_scan(struct row_source *source, struct error *error) {
    static const char *const bounds[][2] = {{" WHERE", ">"}, {" AND", "<="}};
    struct buffer text = {0};
    append_select(&text, source);
    for (size_t i = 0; i < ARRAY_LENGTH(bounds) && source->range_count > 1; i++) {
        buffer_append_format(&text, "%s token(", bounds[i][0]);
        copy_table_append_names(&text, source->table, source->table->partition_count, "", ", ");
        buffer_append_format(&text, ") %s ?", bounds[i][1]);
    }
    return cluster_prepare_taking(source->cluster, &text, &source->scan, error);
}

static enum status prepare_find(struct row_source *source, size_t key_count,
                                struct client_statement **statement_out, struct error *error) {
    struct buffer text = {0};
    append_select(&text, source);
    buffer_append_format(&text, " WHERE ");
    copy_table_append_names(&text, source->table, key_count, " = ?", " AND ");
    buffer_append_format(&text, " LIMIT 1");
    return cluster_prepare_taking(source->cluster, &text, statement_out, error);
}

enum status row_source_open(struct cluster *cluster, const struct copy_table *table,
                            int32_t most_page_rows, struct row_source *source,
                            struct error *error) {
    *source = (struct row_source){
        .cluster = cluster,
        .table = table,
        .has_element_times = true,
        .range_count = cluster_has_murmur3_tokens(cluster) ? 1 << RANGE_BITS : 1,
        .page_rows = FIRST_PAGE_ROWS < most_page_rows ? FIRST_PAGE_ROWS : most_page_rows,
        .most_page_rows = most_page_rows,
    };

    enum status status = prepare_scan(source, error);
    if (status == STATUS_INVALID) {
        source->has_element_times = false;
        status = prepare_scan(source, error);
    }
    if (status == STATUS_OK) {
        status = prepare_find(source, table->key_count, &source->find_row, error);
    }
    return status == STATUS_OK
               ? prepare_find(source, table->partition_count, &source->find_partition, error)
               : status;
}

/* No key has the least token, so (least, greatest] is the whole ring. */
static int64_t range_start(int64_t range) {
    return range == 1 << RANGE_BITS
               ? INT64_MAX
               : (int64_t)((uint64_t)INT64_MIN + ((uint64_t)range << (64 - RANGE_BITS)));
}

/* Cassandra pages by rows alone, so a run of large ones can fail until the page is made smaller. */
static enum status ask_page(struct row_source *source, const struct scan_position *position,
                            struct response *response, struct error *error) {
    const struct wire_value bounds[] = {VALUE_BIGINT(range_start(position->range)),
                                        VALUE_BIGINT(range_start(position->range + 1))};
    for (;;) {
        struct cluster_request request = {
            .statement = source->scan,
            .values = bounds,
            .value_count = source->range_count > 1 ? ARRAY_LENGTH(bounds) : 0,
            .page_size = source->page_rows,
            .paging_state = buffer_bytes(&position->paging_state),
            .token = range_start(position->range + 1),
        };
        enum status status = cluster_call(source->cluster, request, response, error);
        if (status != STATUS_IO_ERROR || source->page_rows < SHRINK_FACTOR) {
            return status;
        }
        source->page_rows /= SHRINK_FACTOR;
    }
}

static void adapt_page_rows(struct row_source *source, const struct row_page *page) {
    if (page->selected_count > 0) {
        size_t fitting = PAGE_BYTES * page->selected_count / (page->size_bytes + 1) + 1;
        int32_t rows = 2 * source->page_rows;
        rows = rows < source->most_page_rows ? rows : source->most_page_rows;
        source->page_rows = fitting < (size_t)rows ? (int32_t)fitting : rows;
    }
}

static bool is_same_partition(const struct copy_row *left, const struct copy_row *right) {
    bool is_same = left->key != NULL;
    for (size_t i = 0; is_same && i < left->key_count; i++) {
        is_same = bytes_equal(wire_value_bytes(left->key[i]), wire_value_bytes(right->key[i]));
    }
    return is_same;
}

/* A copy of the rows that outlives the response. It has failed if memory ran out. */
static struct byte_reader keep_rows(struct arena *arena, const struct response *response) {
    struct bytes rows = {response->rest.next, response->rest.remaining_bytes};
    const uint8_t *copy = arena_copy(arena, rows);
    return (struct byte_reader){copy, copy == NULL ? 0 : rows.length, copy == NULL};
}

static bool take_page(const struct row_source *source, const struct response *response,
                      struct row_page *page) {
    struct byte_reader reader = keep_rows(&page->arena, response);
    struct copy_row last_static = {0};
    for (uint32_t i = 0; i < response->row_count; i++) {
        struct copy_row statics;
        struct copy_row regular;
        if (!cells_take_row(source, &reader, &page->arena, &statics, &regular)) {
            return false;
        }

        if (statics.key != NULL && !is_same_partition(&last_static, &statics)) {
            buffer_append(&page->rows, &statics, sizeof(statics));
            last_static = statics;
        }
        if (regular.key != NULL) {
            buffer_append(&page->rows, &regular, sizeof(regular));
        }
    }
    return !reader.failed && !page->rows.failed;
}

enum status row_source_scan(struct row_source *source, struct scan_position *position,
                            struct row_page *page, struct error *error) {
    struct response response;
    enum status status = ask_page(source, position, &response, error);
    if (status != STATUS_OK) {
        return status;
    }

    arena_reset(&page->arena);
    buffer_clear(&page->rows);
    page->selected_count = response.row_count;
    page->size_bytes = response.rest.remaining_bytes;
    adapt_page_rows(source, page);

    buffer_assign(&position->paging_state, response.paging_state);
    position->range += !response.has_more_pages;
    return take_page(source, &response, page) && !position->paging_state.failed
               ? STATUS_OK
               : error_set(error, STATUS_NO_MEMORY,
                           "a page is malformed or does not fit in memory");
}

struct match {
    const struct row_source *source;
    struct arena *arena;
    struct copy_row *row;
    struct copy_row found[2]; /* The regular row and the static one. */
    bool *failed;
};

static void take_match(void *context, struct response *response) {
    struct match *match = context;
    if (response->row_count == 0) {
        return;
    }

    struct byte_reader reader = keep_rows(match->arena, response);
    if (!cells_take_row(match->source, &reader, match->arena, &match->found[1], &match->found[0]) ||
        reader.failed) {
        *match->failed = true;
    } else if (match->found[match->row->is_static].key != NULL) {
        match->row->counterpart = &match->found[match->row->is_static];
    }
}

enum status row_source_match(const struct row_source *source, struct row_page *page,
                             bool (*is_wanted)(const struct copy_row *row), struct error *error) {
    bool failed = false;
    for (size_t i = 0; i < BUFFER_COUNT(&page->rows, struct copy_row); i++) {
        struct copy_row *row = &BUFFER_ITEMS(&page->rows, struct copy_row)[i];
        if (!is_wanted(row)) {
            continue;
        }

        struct match *match = arena_allocate(&page->arena, sizeof(*match));
        if (match == NULL) {
            failed = true;
            break;
        }
        *match = (struct match){source, &page->arena, row, .failed = &failed};

        struct cluster_request request = {
            .statement = row->is_static ? source->find_partition : source->find_row,
            .values = row->key,
            .value_count = row->key_count,
            .on_result = take_match,
            .context = match,
        };
        enum status status = cluster_submit(source->cluster, &request, error);
        if (status != STATUS_OK) {
            return status;
        }
    }

    enum status status = cluster_drain(source->cluster, error);
    return status == STATUS_OK && failed ? error_no_memory(error) : status;
}
