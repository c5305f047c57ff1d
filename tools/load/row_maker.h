/* Turns the lines of an input into rows of a table. */
#ifndef TOOLS_LOAD_ROW_MAKER_H
#define TOOLS_LOAD_ROW_MAKER_H

#include "tools/common/table_definition.h"
#include "tools/load/input.h"

struct row_maker {
    const struct table_definition *table;
    struct input_wishes wishes;

    /* The last row: a value for each column of the table, unset where the line has none. */
    struct wire_value *values;

    uint64_t names_version;
    struct buffer columns; /* An int for each of the input's names, negative for none. */
    struct field_state *states;
    size_t *offsets;
    struct buffer bytes;
    struct arena arena;
};

/* Free it even if this fails. Unless it `needs_key`, any of the table's columns will do. */
enum status row_maker_start(struct row_maker *maker, const struct table_definition *table,
                            bool needs_key, struct error *error);
void row_maker_free(struct row_maker *maker);

/* Call before the lines of each input. */
void row_maker_reset(struct row_maker *maker);

/*
 * STATUS_INVALID, with the column, for a bad line. STATUS_NOT_FOUND is the same for a value that
 * only a flag can settle.
 */
enum status row_maker_convert(struct row_maker *maker, const struct input *input,
                              const struct input_line *line, struct error *error);

/* Says so on stderr if that name of the input leads to no column. */
void row_maker_announce_spare(const struct row_maker *maker, const struct input *input,
                              size_t index);

/* Refuses names that clash, or that look like a slip. */
enum status row_maker_check_names(struct row_maker *maker, const struct input *input,
                                  struct error *error);

/* Whether the row holds only a partition key and static columns. */
bool row_is_static(const struct table_definition *table, const struct wire_value *values);

#endif
