#include "tools/load/new_table.h"

#include "client/values.h"
#include "tools/common/progress.h"
#include "tools/load/names.h"
#include "tools/load/type_guess.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>
#include <unistr.h>

enum {
    MOST_KEY_COLUMNS = 32,
    WINDOWS_PER_TTL = 30,
    DAYS_PER_LASTING_WINDOW = 7,
};

struct new_column {
    const char *name;
    const char *type;
    struct type_guess guess;
};

struct new_table {
    const struct load_options *options;
    struct arena arena;
    const char *key[MOST_KEY_COLUMNS];
    bool is_descending[MOST_KEY_COLUMNS];
    size_t partition_count;
    size_t key_count;
    struct buffer columns;

    /* Of the input that is being surveyed. */
    const struct input *input;
    uint64_t names_version;
    struct buffer targets; /* An int for each of its names: the column, or -1. */
    uint64_t line_count;
    struct progress progress;
};

static struct new_column *column_at(const struct new_table *table, size_t index) {
    return BUFFER_ITEMS(&table->columns, struct new_column) + index;
}

static size_t column_count(const struct new_table *table) {
    return BUFFER_COUNT(&table->columns, struct new_column);
}

static int find_column(const struct new_table *table, struct bytes name) {
    for (size_t i = 0; i < column_count(table); i++) {
        if (names_match(bytes_of_text(column_at(table, i)->name), name)) {
            return (int)i;
        }
    }
    return -1;
}

static void add_column(struct new_table *table, struct bytes header) {
    struct buffer name = {0};
    names_append_column(&name, header);
    struct new_column column = {.name = arena_copy(&table->arena, buffer_bytes(&name))};
    table->columns.failed |= name.failed || column.name == NULL;
    if (!table->columns.failed) {
        buffer_append(&table->columns, &column, sizeof(column));
    }
    buffer_free(&name);
}

/* The key */

static bool drop_ending(struct bytes *text, const char *word) {
    size_t length = strlen(word);
    bool has_it = text->length > length &&
                  strncasecmp((const char *)text->data + text->length - length, word, length) == 0;
    text->length -= has_it ? length : 0;
    return has_it;
}

static bool add_key_columns(struct new_table *table, struct bytes list) {
    for (struct byte_reader rest = byte_reader_of(text_trim(list)); rest.remaining_bytes > 0;) {
        struct bytes name = text_trim(byte_reader_take_until(&rest, ','));
        bool is_descending = drop_ending(&name, " desc");
        drop_ending(&name, " asc");
        if (name.length == 0 || table->key_count == MOST_KEY_COLUMNS ||
            find_column(table, name) >= 0) {
            return false;
        }

        add_column(table, name);
        if (table->columns.failed) {
            return false;
        }
        table->is_descending[table->key_count] = is_descending;
        table->key[table->key_count] = column_at(table, table->key_count)->name;
        table->key_count++;
    }
    return true;
}

/* As inside PRIMARY KEY (...), and a clustering column may have DESC after it. */
static bool parse_key(struct new_table *table, const char *text) {
    struct byte_reader rest = byte_reader_of(text_trim(bytes_of_text(text)));
    bool has_brackets = rest.remaining_bytes > 0 && rest.next[0] == '(';
    byte_reader_take(&rest, has_brackets);
    bool is_valid = add_key_columns(table, byte_reader_take_until(&rest, has_brackets ? ')' : ','));
    table->partition_count = table->key_count;

    if (has_brackets) {
        is_valid &= text_trim(byte_reader_take_until(&rest, ',')).length == 0;
    }
    return is_valid && table->partition_count > 0 &&
           add_key_columns(table, (struct bytes){rest.next, rest.remaining_bytes});
}

enum status new_table_start(const struct load_options *options, struct new_table **table_out,
                            struct error *error) {
    struct new_table *table = *table_out = calloc(1, sizeof(*table));
    if (table == NULL) {
        return error_no_memory(error);
    }

    table->options = options;
    table->progress = progress_start();
    return parse_key(table, options->key)
               ? STATUS_OK
               : error_set(error, STATUS_INVALID,
                           "--key takes different columns, as in 'station, time' or "
                           "'(site, day), time DESC', not '%s'",
                           options->key);
}

void new_table_free(struct new_table *table) {
    if (table == NULL) {
        return;
    }

    for (size_t i = 0; i < column_count(table); i++) {
        buffer_free(&column_at(table, i)->guess.scratch);
    }
    buffer_free(&table->columns);
    buffer_free(&table->targets);
    arena_free(&table->arena);
    free(table);
}

struct input_wishes new_table_wishes(const struct new_table *table) {
    struct text_list key = {table->key, table->key_count};
    bool is_all_set = table->options->input.sets.count >= table->key_count;
    return (struct input_wishes){key, {table->key, is_all_set ? 0 : table->key_count}};
}

enum status new_table_check_key(const struct load_options *options,
                                const struct table_definition *existing, struct error *error) {
    struct new_table *table = NULL;
    enum status status = new_table_start(options, &table, error);
    bool is_same = status == STATUS_OK && table->key_count == existing->key_count &&
                   table->partition_count == existing->partition_count;
    for (size_t i = 0; is_same && i < table->key_count; i++) {
        is_same = names_match_texts(table->key[i], existing->columns.items[i].name);
    }

    new_table_free(table);
    return status != STATUS_OK || is_same
               ? status
               : error_set(error, STATUS_INVALID,
                           "%s exists, with another key than '%s'; drop it, or leave out --create "
                           "and --key",
                           table_name_text(&existing->name).text, options->key);
}

/* The survey */

static enum status follow_names(struct new_table *table, struct error *error) {
    const struct input *input = table->input;
    if (input->is_csv) {
        buffer_clear(&table->targets);
    }

    for (size_t i = BUFFER_COUNT(&table->targets, int); i < input_name_count(input); i++) {
        struct bytes target = bytes_of_text(input_name_at(input, i)->target);
        if (u8_check(target.data, target.length) != NULL) {
            return error_set(error, STATUS_INVALID,
                             "the header is not UTF-8; name its encoding, as in --encoding "
                             "windows-1252");
        }
        if (target.length > 0 && find_column(table, target) < 0) {
            add_column(table, target);
        }

        int column = find_column(table, target);
        for (size_t other = 0; input->is_csv && column >= 0 && other < i; other++) {
            if (BUFFER_ITEMS(&table->targets, int)[other] == column) {
                return error_set(error, STATUS_INVALID,
                                 "two headers lead to the column %s; --map renames one",
                                 column_at(table, (size_t)column)->name);
            }
        }
        buffer_append(&table->targets, &column, sizeof(column));
        if (table->columns.failed || table->targets.failed) {
            return error_no_memory(error);
        }
    }
    table->names_version = input->names_version;
    return STATUS_OK;
}

static enum status survey_line(void *context, const struct input_line *line, struct error *error) {
    struct new_table *table = context;
    const struct input *input = table->input;
    enum status status =
        table->names_version == input->names_version ? STATUS_OK : follow_names(table, error);

    for (size_t i = 0; i < input_name_count(input) && status == STATUS_OK; i++) {
        int column = BUFFER_ITEMS(&table->targets, int)[i];
        if (column >= 0) {
            type_guess_add(&column_at(table, (size_t)column)->guess, &input->rules,
                           line->fields[i]);
        }
    }
    table->line_count++;
    return status;
}

static enum status show_progress(void *context, bool must_wait, struct error *error) {
    (void)must_wait, (void)error;
    struct new_table *table = context;
    progress_show(&table->progress, "%s: finding the types, %s", table->input->name,
                  counted(table->line_count, "line").text);
    return STATUS_OK;
}

enum status new_table_survey(struct new_table *table, struct input *input, bool reads_all,
                             struct error *error) {
    table->input = input;
    table->names_version = 0;
    buffer_clear(&table->targets);

    struct input_listener listener = {survey_line, NULL, show_progress, table};
    enum status status = (reads_all ? input_read : input_look_over)(input, listener, error);
    progress_clear(&table->progress);
    return status;
}

/* The statement */

static enum status take_given_types(struct new_table *table, struct error *error) {
    const struct text_list *types = &table->options->types;
    for (size_t i = 0; i < types->count; i++) {
        const char *item = types->items[i];
        struct bytes name = {(const uint8_t *)item, strcspn(item, "=")};
        int column = find_column(table, name);
        if (column < 0) {
            return error_set(error, STATUS_INVALID, "--type '%s' names no column of the file",
                             item);
        }
        column_at(table, (size_t)column)->type = item + name.length + 1;
    }
    return STATUS_OK;
}

static enum status decide_type(const struct new_table *table, size_t index, struct error *error) {
    struct new_column *column = column_at(table, index);
    if (index < table->key_count && !column->guess.has_fields) {
        return error_set(error, STATUS_INVALID,
                         "no line has a value for the key column %1$s; use --map 'Header=%1$s' or "
                         "--set %1$s=VALUE",
                         column->name);
    }
    if (column->type != NULL) {
        return STATUS_OK;
    }

    enum type_kind kind = TYPE_TEXT;
    enum guess_place place = index < table->partition_count ? GUESS_IN_PARTITION_KEY
                             : index < table->key_count     ? GUESS_IN_CLUSTERING_KEY
                                                            : GUESS_OUTSIDE_KEY;
    enum status status = type_guess_decide(&column->guess, &table->options->input.rules,
                                           column->name, place, &kind, error);
    column->type = type_kind_name(kind);
    if (kind == TYPE_TEXT && type_guess_is_spoilt(&column->guess)) {
        fprintf(stderr, "The column %s is text, for values such as '%s'; --type sets another.\n",
                column->name, column->guess.first_text.text);
    }
    return status;
}

static void append_key(struct buffer *text, const struct new_table *table) {
    bool has_brackets = table->partition_count > 1;
    buffer_append_format(text, "    PRIMARY KEY (%s", has_brackets ? "(" : "");
    for (size_t i = 0; i < table->key_count; i++) {
        buffer_append_format(text, "%s", i == 0 ? "" : ", ");
        identifier_append(text, table->key[i]);
        buffer_append(text, ")", has_brackets && i + 1 == table->partition_count);
    }
    buffer_append_format(text, ")\n)");
}

/* Some thirty windows over a row's life let the disk follow the TTL closely with few files. */
static void append_windows(struct buffer *text, int64_t ttl_seconds) {
    int64_t hours = ttl_seconds > 0 ? MAX(ttl_seconds / WINDOWS_PER_TTL / 3600, 1)
                                    : DAYS_PER_LASTING_WINDOW * 24;
    buffer_append_format(
        text,
        "compaction = {'class': 'TimeWindowCompactionStrategy',\n"
        "        'compaction_window_unit': '%s', 'compaction_window_size': %" PRId64 "}",
        hours < 24 ? "HOURS" : "DAYS", hours < 24 ? hours : hours / 24);
}

static void append_options(struct buffer *text, const struct new_table *table) {
    static const char and[] = "\n    AND ";
    const char *joint = " WITH ";
    bool has_order = false;
    bool has_time = false;
    for (size_t i = table->partition_count; i < table->key_count; i++) {
        const char *type = column_at(table, i)->type;
        has_order |= table->is_descending[i];
        has_time |= strcmp(type, "timestamp") == 0 || strcmp(type, "timeuuid") == 0 ||
                    strcmp(type, "date") == 0;
    }

    for (size_t i = table->partition_count; has_order && i < table->key_count; i++) {
        buffer_append_format(text,
                             i == table->partition_count ? " WITH CLUSTERING ORDER BY (" : ", ");
        identifier_append(text, table->key[i]);
        buffer_append_format(text, " %s%s", table->is_descending[i] ? "DESC" : "ASC",
                             i + 1 == table->key_count ? ")" : "");
        joint = and;
    }
    if (table->options->ttl_seconds > 0) {
        buffer_append_format(text, "%sdefault_time_to_live = %" PRId64, joint,
                             table->options->ttl_seconds);
        joint = and;
    }
    if (has_time) {
        buffer_append_format(text, "%s", joint);
        append_windows(text, table->options->ttl_seconds);
    }
}

static enum status print_and_define(struct cluster *cluster, struct buffer *text,
                                    struct error *error) {
    if (!text->failed) {
        printf("%.*s;\n", (int)text->length, (const char *)text->data);
        fflush(stdout);
    }
    return cluster_define_taking(cluster, text, error);
}

static enum status create_keyspace(struct cluster *cluster, const char *name, struct error *error) {
    bool exists = false;
    enum status status = keyspace_exists(cluster, name, &exists, error);
    if (status != STATUS_OK || exists) {
        return status;
    }

    struct buffer text = {0};
    cluster_append_keyspace(cluster, name, &text);
    return print_and_define(cluster, &text, error);
}

enum status new_table_create(struct new_table *table, struct cluster *cluster,
                             struct error *error) {
    enum status status =
        table->line_count > 0
            ? take_given_types(table, error)
            : error_set(error, STATUS_INVALID, "there is no good line from which to make a table");
    for (size_t i = 0; i < column_count(table) && status == STATUS_OK; i++) {
        status = decide_type(table, i, error);
    }
    if (status == STATUS_OK) {
        status = create_keyspace(cluster, table->options->table.keyspace, error);
    }
    if (status != STATUS_OK) {
        return status;
    }

    struct buffer text = {0};
    buffer_append_format(&text, "CREATE TABLE IF NOT EXISTS %s (\n",
                         table_name_text(&table->options->table).text);
    for (size_t i = 0; i < column_count(table); i++) {
        buffer_append_format(&text, "    ");
        identifier_append(&text, column_at(table, i)->name);
        buffer_append_format(&text, " %s,\n", column_at(table, i)->type);
    }
    append_key(&text, table);
    append_options(&text, table);
    return print_and_define(cluster, &text, error);
}
