#include "sstable/shape.h"

void shape_table_clear(struct shape_table *table) {
    buffer_clear(&table->words);
    buffer_clear(&table->entries);
    buffer_clear(&table->part_series);
    buffer_clear(&table->series_ids);
    table->last_series = 0;
}

void shape_table_free(struct shape_table *table) {
    buffer_free(&table->words);
    buffer_free(&table->entries);
    buffer_free(&table->part_series);
    buffer_free(&table->series_ids);
}

/* Shapes name their series in much the same order, so the search starts at the last one found. */
size_t shape_table_series(struct shape_table *table, uint64_t id) {
    const uint64_t *ids = BUFFER_ITEMS(&table->series_ids, const uint64_t);
    size_t count = BUFFER_COUNT(&table->series_ids, uint64_t);
    size_t series = table->last_series > 0 ? table->last_series - 1 : 0;
    for (size_t tried = 0; tried < count; tried++, series++) {
        series = series >= count ? 0 : series;
        if (ids[series] == id) {
            return series;
        }
    }

    buffer_append(&table->series_ids, &id, sizeof(id));
    return count;
}

static void add_part(struct shape_table *table, uint32_t column_id, enum series_role role) {
    uint32_t series = (uint32_t)shape_table_series(table, series_id(column_id, role));
    table->last_series = series;
    buffer_append(&table->part_series, &series, sizeof(series));
}

bool shape_table_register(struct shape_table *table, size_t offset) {
    struct shape_entry entry = {.offset = (uint32_t)offset,
                                .first_part =
                                    (uint32_t)BUFFER_COUNT(&table->part_series, uint32_t)};
    const struct shape *shape = shape_table_shape(table, &entry);
    for (const struct shape_cell *cell = shape->cells; cell < shape->cells + shape->cell_count;
         cell++) {
        bool has_path = cell->flags & SHAPE_HAS_PATH;
        if (has_path) {
            add_part(table, cell->column_id, ROLE_PATH);
        }
        if (cell->flags & SHAPE_HAS_VALUE) {
            add_part(table, cell->column_id, has_path ? ROLE_ELEMENT : ROLE_VALUE);
        }
    }

    entry.part_count = (uint32_t)BUFFER_COUNT(&table->part_series, uint32_t) - entry.first_part;
    buffer_append(&table->entries, &entry, sizeof(entry));
    return !table->entries.failed && !table->part_series.failed && !table->series_ids.failed;
}
