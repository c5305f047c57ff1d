/*
 * A file of CSV or JSON as lines of named fields, with --map and --set applied. It keeps the start
 * of the text, so that even a pipe can be looked over before it is read for good.
 */
#ifndef TOOLS_LOAD_INPUT_H
#define TOOLS_LOAD_INPUT_H

#include "base/arena.h"
#include "tools/fields/field_read.h"
#include "tools/records/text_file.h"

enum {
    INPUT_MOST_NAMES = 4096
};

struct text_list {
    const char *const *items;
    size_t count;
};

/* The texts outlive the input. */
struct input_options {
    const char *encoding;  /* NULL for UTF-8. */
    const char *header;    /* For CSV without one, or NULL. */
    struct text_list maps; /* "Header=column", or "Header=" to leave it out. */
    struct text_list sets; /* "column=value" */
    struct field_rules rules;
};

/* A row is the header if it gives all `needed` names, and one of the `known` if there are any. */
struct input_wishes {
    struct text_list needed;
    struct text_list known;
};

/* Where one field of each line comes from, and where it is meant to go. */
struct input_name {
    const char *header; /* As written. NULL for a --set. */
    const char *target; /* The header itself, unless a flag names a column. "" if left out. */
    size_t position;    /* In a CSV row. */
    bool is_from_flag;
};

/* It lasts for one call of the listener. */
struct input_line {
    uint64_t number;
    struct bytes text;
    const struct field *fields; /* One for each of the input's names. */
};

struct input_listener {
    enum status (*on_line)(void *context, const struct input_line *line, struct error *error);

    /* These two may be NULL. `text` is empty for a line that is no longer at hand. */
    void (*on_bad_line)(void *context, uint64_t number, struct bytes text, const char *reason);
    enum status (*between_pieces)(void *context, bool must_wait, struct error *error);
    void *context;
};

/* It must not move while it is open. */
struct input {
    const char *name; /* For messages. */
    const struct input_options *options;
    struct input_wishes wishes;
    struct field_rules rules; /* With what the file's own numbers tell. */
    struct text_file file;
    struct buffer start;

    /* A JSON file gains names as it goes, and joined CSV files may reorder them. */
    struct buffer names;
    uint64_t names_version;
    bool is_csv;
    uint8_t delimiter;
    struct buffer header_line; /* Of CSV, as it could be written again. */
    struct arena arena;
};

/* "-" is standard input. It keeps about `start_bytes`. Close the input even if this fails. */
enum status input_open(const char *path, const struct input_options *options,
                       struct input_wishes wishes, size_t start_bytes, struct input *input,
                       struct error *error);

void input_close(struct input *input);

/* Gives the lines of the start that was kept, as often as wanted. */
enum status input_look_over(struct input *input, struct input_listener listener,
                            struct error *error);

/* Gives all lines, once. The listener ends it early with STATUS_CANCELLED, which is no failure. */
enum status input_read(struct input *input, struct input_listener listener, struct error *error);

static inline size_t input_name_count(const struct input *input) {
    return BUFFER_COUNT(&input->names, struct input_name);
}

static inline const struct input_name *input_name_at(const struct input *input, size_t index) {
    return BUFFER_ITEMS(&input->names, struct input_name) + index;
}

#endif
