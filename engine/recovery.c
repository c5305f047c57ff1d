/* What a start and a salvage do with each group of the log. */
#include "engine/state.h"

/* The write path trusts its own encoding, so what comes from the disk is checked first. */
static enum status check_writes(struct bytes writes, struct error *error) {
    struct byte_reader reader = byte_reader_of(writes);
    while (reader.remaining_bytes > 0) {
        struct bytes row = mutation_take(&reader).row;
        if (!row_is_sound(row) || row.data[0] == ROW_BOUNDARY) {
            return error_set(error, STATUS_CORRUPT, "malformed row");
        }
        if (!key_is_well_formed(row_load_prefix(&row.data).clustering)) {
            return error_set(error, STATUS_CORRUPT, "malformed key");
        }
    }
    return STATUS_OK;
}

static enum status name_group(const struct wal_group *group, enum status status,
                              struct error *error) {
    if (status != STATUS_OK) {
        error_prefix(error, "replaying %s at byte %ju",
                     file_family_path(&wal_files, wal_position_segment(group->position)).text,
                     (uintmax_t)wal_position_offset(group->position));
    }
    return status;
}

enum status recovery_check_group(const struct wal_group *group, struct error *error) {
    return name_group(group, check_writes(group->writes, error), error);
}

static void flush_unless_room(struct engine *engine, size_t needed_bytes) {
    const struct budget *budget = engine->options.budget;
    if (budget_used_bytes(budget, BUDGET_MEMTABLES) + needed_bytes >
        budget_share_bytes(budget, BUDGET_MEMTABLES)) {
        engine_freeze_all(engine);
        flush_now(engine);
    }
}

enum status recovery_apply_group(void *context, const struct wal_group *group,
                                 struct error *error) {
    struct engine *engine = context;
    enum status status = recovery_check_group(group, error);
    if (status != STATUS_OK) {
        return status;
    }

    if (group->writes.length > LARGE_GROUP_BYTES) {
        flush_unless_room(engine, GROUP_COPY_COUNT * group->writes.length);
    }
    status = name_group(group, engine_apply(engine, group, error), error);
    if (status == STATUS_OK) {
        flush_unless_room(engine, 0);
    }
    return status;
}
