#include "row/run.h"

#include <sys/param.h>

enum {
    BATCH_ROWS = 128
};

static void convert(const struct bytes *values, struct stretch rows, struct number_form form,
                    struct run_numbers *numbers) {
    for (size_t index = 0; index < rows.count; index++) {
        struct bytes value = values[index];
        numbers->items[rows.first + index].bits = 0;
        if (value.length == form.width_bytes) {
            numbers->items[rows.first + index] = number_from_bytes(form, value.data);
        } else {
            bitmap_unset(numbers->present, rows.first + index);
            numbers->are_sound &= value.data == NULL;
        }
    }
}

enum status run_numbers_from_values(struct run *run, uint32_t column_id, struct number_form form,
                                    struct stretch rows, struct run_numbers *numbers_out,
                                    struct error *error) {
    struct arena arena = {0};
    enum status status = STATUS_OK;
    numbers_out->are_sound = true;
    bitmap_fill(numbers_out->present, rows.count);

    for (size_t done = 0; done < rows.count && status == STATUS_OK; done += BATCH_ROWS) {
        struct bytes values[BATCH_ROWS];
        size_t count = MIN(rows.count - done, (size_t)BATCH_ROWS);
        status = run->operations->values(run, column_id, (struct stretch){rows.first + done, count},
                                         &arena, values, error);
        if (status == STATUS_OK) {
            convert(values, (struct stretch){done, count}, form, numbers_out);
        }
    }
    arena_free(&arena);
    return status;
}
