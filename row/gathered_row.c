#include "row/gathered_row.h"

enum {
    KEPT_BUFFER_BYTES = 64 * 1024
};

void gathered_row_clear(struct gathered_row *gathered, bool frees) {
    buffer_shrink(&gathered->whole.cells, frees ? 0 : KEPT_BUFFER_BYTES);
    buffer_shrink(&gathered->bytes, frees ? 0 : KEPT_BUFFER_BYTES);
    gathered->whole.row.cell_count = 0;
}

static bool may_join(const struct cell *pack, const struct cell *element, enum packing packing) {
    return pack->column_id == element->column_id && pack->kind == CELL_PACKED &&
           (packing == PACKING_BY_COLUMN ||
            (pack->stamp.timestamp == element->stamp.timestamp &&
             pack->stamp.expiry_seconds == element->stamp.expiry_seconds));
}

/* NULL when out of memory. */
static struct cell *find_pack(struct gathered_row *gathered, const struct cell *element,
                              enum packing packing) {
    struct buffer *cells = &gathered->whole.cells;
    size_t count = BUFFER_COUNT(cells, struct cell);
    if (count == 0 || !may_join(&BUFFER_ITEMS(cells, struct cell)[count - 1], element, packing)) {
        /* It has a path, as any element does. */
        struct cell pack = {element->stamp, element->column_id, CELL_PACKED, {NULL, 1}, {0}};
        buffer_append(cells, &pack, sizeof(pack));
        buffer_append_u8(&gathered->bytes, 0);
        count++;
    }
    return cells->failed ? NULL : &BUFFER_ITEMS(cells, struct cell)[count - 1];
}

void gathered_row_add(struct gathered_row *gathered, const struct row *piece,
                      enum packing packing) {
    struct buffer *bytes = &gathered->bytes;
    gathered->whole.row.kind = piece->kind;
    gathered->whole.row.clustering = piece->clustering;
    for (size_t index = 0; index < piece->cell_count; index++) {
        const struct cell *cell = &piece->cells[index];
        struct cell *pack = packing != PACKING_NONE && cell->path.length > 0
                                ? find_pack(gathered, cell, packing)
                                : NULL;
        if (pack == NULL) {
            buffer_append(&gathered->whole.cells, cell, sizeof(*cell));
            buffer_append_bytes(bytes, cell->path);
            buffer_append_bytes(bytes, cell->value);
            continue;
        }

        size_t before_bytes = bytes->length;
        buffer_append_sized(bytes, cell->path);
        buffer_append_sized(bytes, cell->value);
        pack->value.length += bytes->length - before_bytes;
    }
}

bool gathered_row_finish(struct gathered_row *gathered) {
    if (buffer_reserve(&gathered->bytes, 0) == NULL || gathered->bytes.failed ||
        gathered->whole.cells.failed) {
        return false;
    }

    struct cell *cells = row_buffer_cells(&gathered->whole);
    const uint8_t *next = gathered->bytes.data;
    gathered->whole.row.cells = cells;
    gathered->whole.row.cell_count = BUFFER_COUNT(&gathered->whole.cells, struct cell);
    for (size_t index = 0; index < gathered->whole.row.cell_count; index++) {
        cells[index].path.data = next;
        cells[index].value.data = next + cells[index].path.length;
        next += cells[index].path.length + cells[index].value.length;
    }
    return true;
}
