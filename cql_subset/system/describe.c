/*
 * The paging state is the number of rows already sent (32 bits) and the schema version. Each page
 * walks the whole listing, but writes out only its own rows.
 */
#include "cql_subset/system/describe.h"

#include "cql_subset/schema/text.h"
#include "cql_subset/system/definitions.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <strings.h>

enum {
    PAGE_MAX_BYTES = 4 << 20
};

struct listing {
    const struct describe *describe;
    const struct schema *schema;
    const char *session_keyspace; /* NULL for none. */
    struct cql_error *error;
    struct buffer *out;

    size_t first_row;
    size_t page_rows;
    size_t page_end_bytes;
    size_t position; /* The rows met so far. */
    size_t written_rows;
    bool has_more;
    struct buffer text;
};

/* Starts a row if it belongs on this page. The caller then writes its statement to `text`. */
static bool begin_row(struct listing *listing, const char *keyspace, const char *kind,
                      const char *name) {
    if (listing->position++ < listing->first_row) {
        return false;
    }
    if (listing->written_rows == listing->page_rows ||
        listing->out->length > listing->page_end_bytes) {
        listing->has_more = true;
        return false;
    }

    listing->written_rows++;
    wire_append_bytes(listing->out, bytes_of_text(identifier_quoted(keyspace).text));
    wire_append_bytes(listing->out, bytes_of_text(kind));
    listing->text.length = 0;
    identifier_append(&listing->text, name);
    wire_append_bytes(listing->out, buffer_bytes(&listing->text));
    listing->text.length = 0;
    return listing->describe->has_statements;
}

static void end_row(struct listing *listing) {
    wire_append_bytes(listing->out, buffer_bytes(&listing->text));
}

static void add_keyspace(struct listing *listing, const struct keyspace *keyspace) {
    if (begin_row(listing, keyspace->name, "keyspace", keyspace->name)) {
        schema_text_keyspace(&listing->text, keyspace);
        end_row(listing);
    }
}

static void add_type(struct listing *listing, const struct type *type) {
    if (begin_row(listing, type->keyspace, "type", type->name)) {
        schema_text_type(&listing->text, type);
        end_row(listing);
    }
}

static void add_index(struct listing *listing, const struct table *table,
                      const struct table_index *index) {
    if (begin_row(listing, table->keyspace, "index", index->name)) {
        schema_text_index(&listing->text, table, index);
        end_row(listing);
    }
}

/* Whatever a listing sorts. */
struct named {
    const char *name;
    const void *item;
};

static int compare_names(const void *left_named, const void *right_named) {
    const char *left = ((const struct named *)left_named)->name;
    const char *right = ((const struct named *)right_named)->name;
    int order = strcasecmp(left, right);
    return order != 0 ? order : strcmp(left, right);
}

static void gather(struct buffer *list, const char *name, const void *item) {
    buffer_append(list, &(struct named){name, item}, sizeof(struct named));
}

/* Cassandra lists by name, whatever its case. Returns how many there are. */
static size_t sort_gathered(struct listing *listing, struct buffer *list) {
    listing->out->failed |= list->failed;
    size_t count = list->failed ? 0 : BUFFER_COUNT(list, struct named);
    if (count > 1) {
        qsort(list->data, count, sizeof(struct named), compare_names);
    }
    return count;
}

static void add_table(struct listing *listing, const struct table *table) {
    if (begin_row(listing, table->keyspace, "table", table->name)) {
        if (schema_find_keyspace(listing->schema, table->keyspace)->kind == KEYSPACE_VIRTUAL) {
            schema_text_virtual_table(&listing->text, table);
        } else {
            schema_text_table(&listing->text, table, listing->describe->with_internals);
        }
        end_row(listing);
    }

    struct buffer list = {0};
    for (size_t index = 0; listing->describe->has_statements && index < table->index_count;
         index++) {
        gather(&list, table->indexes[index].name, &table->indexes[index]);
    }
    size_t count = sort_gathered(listing, &list);
    for (size_t index = 0; index < count; index++) {
        add_index(listing, table, BUFFER_ITEMS(&list, struct named)[index].item);
    }
    buffer_free(&list);
}

/* Adds the user types in `type`, itself the last. `is_added` goes by the keyspace's types. */
static void add_used_types(struct listing *listing, const struct keyspace *keyspace,
                           const struct type *type, bool *is_added) {
    size_t position = 0;
    while (type->kind == TYPE_USER && strcmp(keyspace->types[position]->name, type->name) != 0) {
        position++;
    }
    if (type->kind == TYPE_USER && is_added[position]) {
        return;
    }

    for (size_t index = 0; index < type->parameter_count; index++) {
        add_used_types(listing, keyspace, type->parameters[index], is_added);
    }
    if (type->kind == TYPE_USER) {
        is_added[position] = true;
        add_type(listing, keyspace->types[position]);
    }
}

/* Each type comes after those that it uses, so that the statements can run in order. */
static void add_types_in_working_order(struct listing *listing, const struct keyspace *keyspace) {
    bool *is_added = calloc(keyspace->type_count + 1, sizeof(bool));
    listing->out->failed |= is_added == NULL;
    for (size_t index = 0; is_added != NULL && index < keyspace->type_count; index++) {
        add_used_types(listing, keyspace, keyspace->types[index], is_added);
    }
    free(is_added);
}

static void add_types(struct listing *listing, const struct keyspace *keyspace) {
    struct buffer list = {0};
    for (size_t index = 0; index < keyspace->type_count; index++) {
        gather(&list, keyspace->types[index]->name, keyspace->types[index]);
    }
    size_t count = sort_gathered(listing, &list);
    for (size_t index = 0; index < count; index++) {
        add_type(listing, BUFFER_ITEMS(&list, struct named)[index].item);
    }
    buffer_free(&list);
}

static void add_tables(struct listing *listing, const struct keyspace *keyspace) {
    struct buffer list = {0};
    for (size_t index = 0; index < keyspace->table_count; index++) {
        gather(&list, keyspace->tables[index]->name, keyspace->tables[index]);
    }
    size_t count = sort_gathered(listing, &list);
    for (size_t index = 0; index < count; index++) {
        add_table(listing, BUFFER_ITEMS(&list, struct named)[index].item);
    }
    buffer_free(&list);
}

static void add_keyspace_and_contents(struct listing *listing, const struct keyspace *keyspace) {
    add_keyspace(listing, keyspace);
    if (!listing->describe->is_only) {
        add_types_in_working_order(listing, keyspace);
        add_tables(listing, keyspace);
    }
}

/* The keyspace called `name`, or else the session's. NULL with the error set. */
static const struct keyspace *find_keyspace(const struct listing *listing, const char *name) {
    name = name != NULL ? name : listing->session_keyspace;
    if (name == NULL) {
        cql_error_format(listing->error, CQL_INVALID,
                         "No keyspace specified and no current keyspace");
        return NULL;
    }

    const struct keyspace *keyspace = schema_find_keyspace(listing->schema, name);
    if (keyspace == NULL) {
        cql_error_format(listing->error, CQL_INVALID, "'%s' not found in keyspaces", name);
    }
    return keyspace;
}

/* Lists from the keyspace in use, or from all of them if there is none. */
static bool list_current_or_all(struct listing *listing,
                                void (*add)(struct listing *, const struct keyspace *)) {
    if (listing->session_keyspace == NULL) {
        for (size_t index = 0; index < listing->schema->keyspace_count; index++) {
            add(listing, listing->schema->keyspaces[index]);
        }
        return true;
    }

    const struct keyspace *keyspace = find_keyspace(listing, NULL);
    if (keyspace != NULL) {
        add(listing, keyspace);
    }
    return keyspace != NULL;
}

static bool list_keyspaces(struct listing *listing) {
    listing->session_keyspace = NULL;
    return list_current_or_all(listing, add_keyspace);
}

static bool list_tables(struct listing *listing) {
    return list_current_or_all(listing, add_tables);
}

static bool list_types(struct listing *listing) {
    return list_current_or_all(listing, add_types);
}

static bool list_nothing(struct listing *listing) {
    (void)listing;
    return true;
}

static bool list_schema(struct listing *listing) {
    for (size_t index = 0; index < listing->schema->keyspace_count; index++) {
        const struct keyspace *keyspace = listing->schema->keyspaces[index];
        if (keyspace->kind == KEYSPACE_USER || listing->describe->is_full) {
            add_keyspace_and_contents(listing, keyspace);
        }
    }
    return true;
}

static bool list_keyspace(struct listing *listing) {
    const struct keyspace *keyspace = find_keyspace(listing, listing->describe->name.name);
    if (keyspace != NULL) {
        add_keyspace_and_contents(listing, keyspace);
    }
    return keyspace != NULL;
}

static bool add_named_table(struct listing *listing, const struct keyspace *keyspace) {
    const struct table *table = keyspace_find_table(keyspace, listing->describe->name.name);
    if (table != NULL) {
        add_table(listing, table);
    }
    return table != NULL;
}

static bool add_named_index(struct listing *listing, const struct keyspace *keyspace) {
    const struct table *table;
    const struct table_index *index =
        keyspace_find_index(keyspace, listing->describe->name.name, &table);
    if (index != NULL) {
        add_index(listing, table, index);
    }
    return index != NULL;
}

static bool lack(const struct listing *listing, const char *kind, const struct keyspace *keyspace) {
    return cql_invalid(listing->error, "%s '%s' not found in '%s'", kind,
                       listing->describe->name.name, keyspace->name);
}

static bool list_table(struct listing *listing) {
    struct qualified_name name = listing->describe->name;
    const struct keyspace *keyspace = find_keyspace(listing, name.keyspace);
    return keyspace != NULL && (add_named_table(listing, keyspace) ||
                                cql_invalid(listing->error, "Table '%s' not found in keyspace '%s'",
                                            name.name, keyspace->name));
}

static bool list_index(struct listing *listing) {
    const struct keyspace *keyspace = find_keyspace(listing, listing->describe->name.keyspace);
    return keyspace != NULL && (add_named_index(listing, keyspace) ||
                                lack(listing, "Table for existing index", keyspace));
}

static bool list_type(struct listing *listing) {
    const struct keyspace *keyspace = find_keyspace(listing, listing->describe->name.keyspace);
    if (keyspace == NULL) {
        return false;
    }

    const struct type *type = keyspace_find_type(keyspace, listing->describe->name.name);
    if (type != NULL) {
        add_type(listing, type);
    }
    return type != NULL || lack(listing, "User defined type", keyspace);
}

static bool list_lacking(struct listing *listing) {
    const struct keyspace *keyspace = find_keyspace(listing, listing->describe->name.keyspace);
    return keyspace != NULL && lack(listing, listing->describe->lacking, keyspace);
}

/* A bare name is a keyspace, or else a table or an index. */
static bool list_any(struct listing *listing) {
    struct qualified_name name = listing->describe->name;
    if (name.keyspace == NULL && (listing->session_keyspace == NULL ||
                                  schema_find_keyspace(listing->schema, name.name) != NULL)) {
        return list_keyspace(listing);
    }

    const struct keyspace *keyspace = find_keyspace(listing, name.keyspace);
    return keyspace != NULL &&
           (add_named_table(listing, keyspace) || add_named_index(listing, keyspace) ||
            cql_invalid(listing->error, "'%s' not found in keyspace '%s'", name.name,
                        keyspace->name));
}

static bool (*const listers[])(struct listing *listing) = {
    [DESCRIBE_SCHEMA] = list_schema,   [DESCRIBE_KEYSPACES] = list_keyspaces,
    [DESCRIBE_TABLES] = list_tables,   [DESCRIBE_TYPES] = list_types,
    [DESCRIBE_NOTHING] = list_nothing, [DESCRIBE_KEYSPACE] = list_keyspace,
    [DESCRIBE_TABLE] = list_table,     [DESCRIBE_INDEX] = list_index,
    [DESCRIBE_TYPE] = list_type,       [DESCRIBE_LACKING] = list_lacking,
    [DESCRIBE_ANY] = list_any,
};

/* The first three columns are text. */
static struct rows_result begin_result(const struct describe_call *call, const char *const *names,
                                       uint32_t count, const struct type *fourth_type) {
    struct buffer specs = {0};
    wire_append_text(&specs, "system");
    wire_append_text(&specs, "describe");
    for (uint32_t index = 0; index < count; index++) {
        wire_append_text(&specs, names[index]);
        type_append_option(&specs, index == 3 ? fourth_type : TYPE_SCALAR(TYPE_TEXT),
                           call->request->version);
    }

    struct column_specs columns = {buffer_bytes(&specs), count, true};
    struct rows_result rows = result_begin_rows(call->out, &columns, false, (struct bytes){0});
    call->out->failed |= specs.failed;
    buffer_free(&specs);
    return rows;
}

static void append_range_ownership(struct buffer *out, const struct cql_address *server) {
    char address[INET6_ADDRSTRLEN] = "";
    inet_ntop(server->length == 4 ? AF_INET : AF_INET6, server->bytes, address, sizeof(address));
    struct buffer text = {0};
    buffer_append_format(&text, "/%s:%u", address, server->port);

    struct buffer map = {0};
    buffer_append_u32(&map, SYSTEM_TOKEN_COUNT);
    for (int index = 0; index < SYSTEM_TOKEN_COUNT; index++) {
        wire_append_bytes(&map, bytes_of_text(system_token_text(system_token(index)).text));
        buffer_append_u32(&map, (uint32_t)(2 * sizeof(uint32_t) + text.length));
        buffer_append_u32(&map, 1);
        wire_append_bytes(&map, buffer_bytes(&text));
    }

    wire_append_bytes(out, buffer_bytes(&map));
    out->failed |= text.failed || map.failed;
    buffer_free(&text);
    buffer_free(&map);
}

static void describe_cluster(const struct keyspace *current, const struct describe_call *call) {
    static const char *const names[] = {"cluster", "partitioner", "snitch", "range_ownership"};
    const struct type *text = TYPE_SCALAR(TYPE_TEXT);
    const struct type addresses = {.kind = TYPE_LIST, .parameter_count = 1, .parameters = &text};
    const struct type *const entry[] = {text, &addresses};
    const struct type ownership = {.kind = TYPE_MAP, .parameter_count = 2, .parameters = entry};

    bool has_ranges = current != NULL && current->kind == KEYSPACE_USER;
    struct rows_result rows = begin_result(call, names, has_ranges ? 4 : 3, &ownership);
    wire_append_bytes(call->out, bytes_of_text(call->schema->node.cluster));
    wire_append_bytes(call->out, bytes_of_text(SYSTEM_PARTITIONER));
    wire_append_bytes(call->out, bytes_of_text("SimpleSnitch"));
    if (has_ranges) {
        append_range_ownership(call->out, call->server);
    }
    result_end_rows(call->out, rows, 1, (struct bytes){0});
}

static bool resume(struct listing *listing, struct bytes paging_state) {
    struct byte_reader reader = byte_reader_of(paging_state);
    listing->first_row = byte_reader_take_u32(&reader);
    struct bytes version = byte_reader_take(&reader, UUID_BYTES);
    if (reader.failed || reader.remaining_bytes > 0) {
        return cql_invalid(listing->error, "Invalid paging state: run DESCRIBE again");
    }

    return memcmp(version.data, listing->schema->version, UUID_BYTES) == 0 ||
           cql_invalid(listing->error, "The schema has changed since the previous page of the "
                                       "DESCRIBE statement result. Please retry the DESCRIBE "
                                       "statement.");
}

static bool describe_page(struct listing *listing, const struct describe_call *call) {
    static const char *const names[] = {"keyspace_name", "type", "name", "create_statement"};
    const struct query_parameters *parameters = &call->request->parameters;
    if (parameters->has_paging_state && !resume(listing, parameters->paging_state)) {
        return false;
    }

    struct rows_result rows = begin_result(call, names, listing->describe->has_statements ? 4 : 3,
                                           TYPE_SCALAR(TYPE_TEXT));
    bool is_paged = parameters->page_size > 0;
    listing->page_rows = is_paged ? (size_t)parameters->page_size : SIZE_MAX;
    listing->page_end_bytes = is_paged ? call->out->length + PAGE_MAX_BYTES : SIZE_MAX;
    if (!listers[listing->describe->kind](listing)) {
        return false;
    }

    uint8_t state[sizeof(uint32_t) + UUID_BYTES];
    store_u32(state, (uint32_t)(listing->first_row + listing->written_rows));
    memcpy(state + sizeof(uint32_t), listing->schema->version, UUID_BYTES);
    result_end_rows(call->out, rows, (uint32_t)listing->written_rows,
                    (struct bytes){state, listing->has_more ? sizeof(state) : 0});
    return !listing->text.failed || cql_no_memory(call->error);
}

bool describe_execute(const struct describe *describe, const struct describe_call *call) {
    const struct schema *schema = call->schema;
    const char *session_keyspace = call->session_keyspace;
    bool has_keyspace = session_keyspace != NULL && session_keyspace[0] != 0;
    if (describe->kind == DESCRIBE_CLUSTER) {
        describe_cluster(has_keyspace ? schema_find_keyspace(schema, session_keyspace) : NULL,
                         call);
        return true;
    }

    struct listing listing = {.describe = describe,
                              .schema = schema,
                              .session_keyspace = has_keyspace ? session_keyspace : NULL,
                              .error = call->error,
                              .out = call->out};
    bool is_listed = describe_page(&listing, call);
    buffer_free(&listing.text);
    return is_listed;
}
