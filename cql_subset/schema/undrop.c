#include "cql_subset/schema/undrop.h"

#include "base/log.h"
#include "cql_subset/schema/ddl_run.h"
#include "cql_subset/schema/differences.h"
#include "cql_subset/schema/dropped.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    STEM_MAX_BYTES = 200 /* With a suffix, it is still a name that any table may have. */
};

/* Choosing */

static bool is_named(const struct removal *removal, const struct undrop_syntax *syntax) {
    return strcmp(removal->table->keyspace, syntax->source.keyspace) == 0 &&
           (syntax->source.name == NULL ||
            strcmp(removal->table->name, syntax->source.name) == 0) &&
           (syntax->id == 0 || syntax->id == removal->id);
}

/* Whoever has dropped an empty table to free its name does not want that one back. */
static bool is_preferred(const struct removal *removal, const struct removal *other) {
    bool has_rows = removal->dropped.size_bytes > 0;
    return has_rows != (other->dropped.size_bytes > 0) ? has_rows : removal->id > other->id;
}

static int compare_removals(const void *left, const void *right) {
    const struct removal *first = left;
    const struct removal *second = right;
    int order = strcmp(first->table->name, second->table->name);
    return order != 0 ? order : is_preferred(second, first) - is_preferred(first, second);
}

/* A keyspace that was dropped comes back as it was then, without what had gone before. */
static uint64_t choose_id(const struct undrop_syntax *syntax, const struct removal *removals,
                          size_t count) {
    const struct removal *best = NULL;
    for (const struct removal *removal = removals; removal < removals + count; removal++) {
        if (syntax->source.name == NULL && removal->kind == REMOVAL_DROP_KEYSPACE &&
            is_named(removal, syntax) && (best == NULL || is_preferred(removal, best))) {
            best = removal;
        }
    }
    return best != NULL ? best->id : syntax->id;
}

/* Moves at most one of each name to the front, and returns how many those are. */
static size_t choose(struct undrop_syntax syntax, struct removal *removals, size_t count) {
    if (count == 0) {
        return 0;
    }

    syntax.id = choose_id(&syntax, removals, count);
    qsort(removals, count, sizeof(*removals), compare_removals);
    size_t chosen_count = 0;
    for (size_t index = 0; index < count; index++) {
        struct removal removal = removals[index];
        if (is_named(&removal, &syntax) &&
            (chosen_count == 0 ||
             strcmp(removals[chosen_count - 1].table->name, removal.table->name) != 0)) {
            removals[index] = removals[chosen_count];
            removals[chosen_count++] = removal;
        }
    }
    return chosen_count;
}

/* Placing. Each step fails only for lack of memory. */

struct placing {
    struct ddl_run run; /* It owns its keyspace, which is the one that is being made. */
    const struct keyspace *origin;
    const char **type_names; /* What each of the origin's types is called now. NULL at first. */
};

/* The names to try in turn: the old one, NAME_undropped, NAME_undropped_2 and so on. */
static const char *candidate_name(struct placing *placing, const char *name, unsigned attempt) {
    if (attempt == 0) {
        return name;
    }

    int length = (int)strnlen(name, STEM_MAX_BYTES);
    while ((name[length] & 0xC0) == 0x80) {
        length--; /* To the start of a UTF-8 character. */
    }

    char text[DDL_MAX_NAME_BYTES];
    int used = snprintf(text, sizeof(text), "%.*s_undropped", length, name);
    if (attempt > 1) {
        (void)snprintf(text + used, sizeof(text) - (size_t)used, "_%u", attempt);
    }
    return arena_copy(placing->run.arena, bytes_of_text(text));
}

static bool replace_keyspace(struct placing *placing, const struct keyspace *keyspace) {
    if (keyspace != NULL) {
        keyspace_release(placing->run.keyspace);
        placing->run.keyspace = keyspace;
    }
    return keyspace != NULL;
}

static const char *place_type(struct placing *placing, const char *name);

/* A copy in which the user types inside it have their new names. */
static struct type *rename_parts(struct placing *placing, const struct type *type) {
    struct type *copy = ddl_copy_array(&placing->run, type, 1, 0, sizeof(*type));
    const struct type **parts =
        ddl_copy_array(&placing->run, type->parameters, type->parameter_count, 0, sizeof(void *));
    if (copy == NULL || parts == NULL) {
        return NULL;
    }

    copy->parameters = parts;
    for (size_t index = 0; index < type->parameter_count; index++) {
        if (type_is_scalar(parts[index])) {
            continue;
        }

        struct type *part = rename_parts(placing, parts[index]);
        if (part == NULL ||
            (part->kind == TYPE_USER && (part->name = place_type(placing, part->name)) == NULL)) {
            return NULL;
        }
        parts[index] = part;
    }
    return copy;
}

/* Takes the first name that is free, or that an equal type has. */
static const char *add_type(struct placing *placing, const struct type *old) {
    struct type *type = rename_parts(placing, old);
    for (unsigned attempt = 0; type != NULL; attempt++) {
        type->name = candidate_name(placing, old->name, attempt);
        if (type->name == NULL) {
            return NULL;
        }

        const struct keyspace *keyspace = placing->run.keyspace;
        const struct type *rival = keyspace_find_type(keyspace, type->name);
        if (rival == NULL) {
            return replace_keyspace(placing, keyspace_with_type(keyspace, type->name, type))
                       ? type->name
                       : NULL;
        }
        if (differences_are_types_alike(rival, type)) {
            return type->name;
        }
    }
    return NULL;
}

/* Returns its new name. */
static const char *place_type(struct placing *placing, const char *name) {
    for (size_t index = 0; index < placing->origin->type_count; index++) {
        const struct type *type = placing->origin->types[index];
        if (strcmp(type->name, name) != 0) {
            continue;
        }

        if (placing->type_names[index] == NULL) {
            placing->type_names[index] = name; /* Ends the recursion of a type within itself. */
            placing->type_names[index] = add_type(placing, type);
        }
        return placing->type_names[index];
    }
    return name;
}

static bool place_columns(struct placing *placing, struct table *draft) {
    struct column *columns =
        ddl_copy_array(&placing->run, draft->columns, draft->column_count, 0, sizeof(*columns));
    draft->columns = columns;
    for (size_t index = 0; columns != NULL && index < draft->column_count; index++) {
        struct type holder = {.parameter_count = 1, .parameters = &columns[index].type};
        const struct type *renamed = rename_parts(placing, &holder);
        if (renamed == NULL) {
            return false;
        }
        columns[index].type = renamed->parameters[0];
    }
    return columns != NULL;
}

static bool is_index_name_taken(const struct keyspace *keyspace, const struct table_index *indexes,
                                size_t position) {
    const struct table *owner;
    bool is_taken = keyspace_find_index(keyspace, indexes[position].name, &owner) != NULL;
    for (size_t index = 0; index < position; index++) {
        is_taken |= strcmp(indexes[index].name, indexes[position].name) == 0;
    }
    return is_taken;
}

static bool place_indexes(struct placing *placing, struct table *draft) {
    struct table_index *indexes =
        ddl_copy_array(&placing->run, draft->indexes, draft->index_count, 0, sizeof(*indexes));
    draft->indexes = indexes;
    for (size_t index = 0; indexes != NULL && index < draft->index_count; index++) {
        const char *old_name = indexes[index].name;
        for (unsigned attempt = 1; is_index_name_taken(placing->run.keyspace, indexes, index);
             attempt++) {
            indexes[index].name = candidate_name(placing, old_name, attempt);
            if (indexes[index].name == NULL) {
                return false;
            }
        }
    }
    return indexes != NULL;
}

/* NULL for lack of memory. */
static const char *find_free_name(struct placing *placing, const char *old_name) {
    const char *name = old_name;
    for (unsigned attempt = 1;
         name != NULL && keyspace_find_table(placing->run.keyspace, name) != NULL; attempt++) {
        name = candidate_name(placing, old_name, attempt);
    }
    return name;
}

static bool place_types(struct placing *placing, const struct keyspace *origin, bool places_all) {
    placing->origin = origin;
    placing->type_names =
        ddl_copy_array(&placing->run, NULL, 0, origin->type_count, sizeof(char *));
    bool is_placed = placing->type_names != NULL;
    for (size_t index = 0; is_placed && places_all && index < origin->type_count; index++) {
        is_placed = place_type(placing, origin->types[index]->name) != NULL;
    }
    return is_placed;
}

static bool place_table(struct placing *placing, const struct removal *removal,
                        const struct undrop_syntax *syntax, struct undropped *placed) {
    struct arena *arena = placing->run.arena;
    placed->old_keyspace = syntax->source.keyspace;
    placed->keyspace = placing->run.keyspace_name;
    placed->old_name = arena_copy(arena, bytes_of_text(removal->table->name));
    placed->name = syntax->target.name != NULL ? syntax->target.name
                                               : find_free_name(placing, placed->old_name);

    struct table draft = table_draft(removal->table);
    draft.keyspace = placed->keyspace;
    draft.name = placed->name;
    catalog_time_uuid(draft.id, placing->run.call->wall_microseconds);
    bool is_drafted = placed->old_name != NULL && placed->name != NULL &&
                      place_types(placing, removal->keyspace, syntax->source.name == NULL) &&
                      place_columns(placing, &draft) && place_indexes(placing, &draft);

    const struct table *table = is_drafted ? table_create(&draft) : NULL;
    bool is_placed =
        table != NULL &&
        replace_keyspace(placing, keyspace_with_table(placing->run.keyspace, table->name, table));
    table_release(table);
    return is_placed;
}

/* The statement */

static bool check_target(const struct undrop_syntax *syntax, struct ddl_run *run) {
    struct table named = {.keyspace = run->keyspace_name, .name = syntax->target.name};
    if (!ddl_check_keyspace_name(run->keyspace_name, run) ||
        (named.name != NULL && !ddl_check_table_name(&named, run->error))) {
        return false;
    }

    if (named.name != NULL && run->keyspace != NULL &&
        keyspace_find_table(run->keyspace, named.name) != NULL) {
        cql_error_already_exists(run->error, run->keyspace_name, named.name);
        return false;
    }
    return true;
}

static bool place_all(const struct undrop_syntax *syntax, struct ddl_run *run,
                      const struct removal *removals, size_t count, struct undropped *tables) {
    struct keyspace empty = keyspace_draft(removals->keyspace);
    empty.name = run->keyspace_name;
    empty.table_count = empty.type_count = 0;
    struct placing placing = {.run = *run};
    placing.run.keyspace =
        run->keyspace != NULL ? keyspace_retain(run->keyspace) : keyspace_create(&empty);

    bool is_placed = placing.run.keyspace != NULL;
    for (size_t index = 0; is_placed && index < count; index++) {
        is_placed = place_table(&placing, &removals[index], syntax, &tables[index]);
    }
    if (!is_placed) {
        keyspace_release(placing.run.keyspace);
        return cql_no_memory(run->error);
    }
    return ddl_put_keyspace(run, placing.run.keyspace, SCHEMA_UPDATED, SCHEMA_TARGET_KEYSPACE, "");
}

static bool bring_back(const struct undrop_syntax *syntax, struct ddl_run *run,
                       struct buffer *removals, const struct undropped **tables_out,
                       size_t *count_out) {
    struct removal *chosen = BUFFER_ITEMS(removals, struct removal);
    size_t count = choose(*syntax, chosen, BUFFER_COUNT(removals, struct removal));
    if (count == 0) {
        const char *name = syntax->source.name;
        return cql_invalid(run->error,
                           "Nothing of %s%s%s is kept%s: `stationdb status` lists what is",
                           syntax->source.keyspace, name != NULL ? "." : "",
                           name != NULL ? name : "", syntax->id != 0 ? " with that id" : "");
    }

    struct undropped *tables = ddl_copy_array(run, NULL, 0, count, sizeof(*tables));
    if (tables == NULL || !place_all(syntax, run, chosen, count, tables)) {
        return false;
    }

    for (const struct undropped *table = tables; table < tables + count; table++) {
        log_info("UNDROP %s.%s AS %s.%s, from %s", table->old_keyspace, table->old_name,
                 table->keyspace, table->name, run->call->sender);
    }
    *tables_out = tables;
    *count_out = count;
    return true;
}

bool undrop_execute(const struct undrop_syntax *syntax, struct ddl_call *call,
                    const struct undropped **tables_out, size_t *count_out) {
    const char *keyspace_name =
        syntax->target.keyspace != NULL ? syntax->target.keyspace : syntax->source.keyspace;
    struct ddl_run run = {.call = call,
                          .keyspace_name = keyspace_name,
                          .keyspace = schema_find_keyspace(call->catalog->schema, keyspace_name),
                          .arena = call->arena,
                          .error = call->error};
    if (!check_target(syntax, &run)) {
        return false;
    }

    struct buffer removals = {0};
    enum status status = removals_list(call->catalog->engine, &removals, &call->error->error);
    if (status != STATUS_OK) {
        cql_error_from_status(call->error, status);
    }

    bool succeeded =
        status == STATUS_OK && bring_back(syntax, &run, &removals, tables_out, count_out);
    removals_free(&removals);
    return succeeded;
}
