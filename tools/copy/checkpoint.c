#include "tools/copy/checkpoint.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIELDS "{sI sI sI ss sI}"

static bool adopt_paging_state(struct buffer *state, const char *digits) {
    size_t length = strlen(digits) / 2;
    uint8_t *room = buffer_extend(state, length);
    return room != NULL &&
           sodium_hex2bin(room, length, digits, strlen(digits), NULL, NULL, NULL) == 0;
}

enum status checkpoint_load(struct checkpoint *checkpoint, struct error *error) {
    if (access(checkpoint->path, F_OK) != 0) {
        return STATUS_NOT_FOUND;
    }

    json_int_t identity = 0;
    json_int_t table = 0;
    json_int_t range = 0;
    json_int_t rows = 0;
    const char *page = NULL;
    json_t *json = json_load_file(checkpoint->path, 0, NULL);
    bool is_valid = json_unpack(json, FIELDS, "identity", &identity, "table", &table, "range",
                                &range, "page", &page, "rows", &rows) == 0 &&
                    table >= 0 && range >= 0 && rows >= 0;

    bool applies = is_valid && (uint64_t)identity == checkpoint->identity;
    if (applies) {
        checkpoint->table = table;
        checkpoint->position.range = range;
        checkpoint->row_count = rows;
        is_valid = adopt_paging_state(&checkpoint->position.paging_state, page);
    }
    json_decref(json);

    if (!is_valid) {
        return error_set(error, STATUS_CORRUPT,
                         "%s is not the state of a copy; remove it, or name another with --state",
                         checkpoint->path);
    }
    return applies ? STATUS_OK : STATUS_NOT_FOUND;
}

static enum status replace_file(const char *path, const json_t *json, struct error *error) {
    char draft[PATH_MAX];
    snprintf(draft, sizeof(draft), "%s.new", path);
    FILE *file = fopen(draft, "we");
    if (file == NULL) {
        return error_from_errno(error, errno, "writing", draft);
    }

    bool is_written =
        json_dumpf(json, file, 0) == 0 && fflush(file) == 0 && fsync(fileno(file)) == 0;
    if (fclose(file) != 0 || !is_written || rename(draft, path) != 0) {
        return error_from_errno(error, errno, "writing", path);
    }
    return STATUS_OK;
}

enum status checkpoint_save(const struct checkpoint *checkpoint, struct error *error) {
    const struct buffer *state = &checkpoint->position.paging_state;
    char *digits = calloc(2 * state->length + 1, 1);
    if (digits != NULL && state->length > 0) {
        sodium_bin2hex(digits, 2 * state->length + 1, state->data, state->length);
    }

    json_t *json =
        json_pack(FIELDS, "identity", (json_int_t)checkpoint->identity, "table",
                  (json_int_t)checkpoint->table, "range", (json_int_t)checkpoint->position.range,
                  "page", digits, "rows", (json_int_t)checkpoint->row_count);
    enum status status =
        json == NULL ? error_no_memory(error) : replace_file(checkpoint->path, json, error);
    json_decref(json);
    free(digits);
    return status;
}
