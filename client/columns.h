/* The names and whole types of a result's columns, or of a prepared statement's markers. */
#ifndef CLIENT_COLUMNS_H
#define CLIENT_COLUMNS_H

#include "protocol/response.h"
#include "types/type.h"

/* The wire does not tell what is frozen. A custom type that is unknown here counts as a blob. */
struct typed_column {
    const char *name;
    const struct type *type;
};

struct typed_columns {
    struct typed_column *items;
    size_t count;
};

/* All that these give lies in the arena. */

enum status columns_of_rows(const struct column_specs *specs, struct arena *arena,
                            struct typed_columns *columns_out, struct error *error);

/* `description` is what follows the id in the answer to a PREPARE. */
enum status columns_of_markers(struct bytes description, struct arena *arena,
                               struct typed_columns *markers_out, struct error *error);
enum status columns_of_prepared_rows(struct bytes description, struct arena *arena,
                                     struct typed_columns *columns_out, struct error *error);

/* The place of the column with exactly this name, or -1. */
int columns_find(struct typed_columns columns, const char *name);

#endif
