#include "types/schema.h"

#include <stdlib.h>

/* The count is the one field that changes after creation, hence the casts. */
static void add_reference(const atomic_size_t *references) {
    atomic_fetch_add_explicit((atomic_size_t *)references, 1, memory_order_relaxed);
}

static bool drop_last_reference(const atomic_size_t *references) {
    return atomic_fetch_sub_explicit((atomic_size_t *)references, 1, memory_order_acq_rel) == 1;
}

const struct schema *schema_retain(const struct schema *schema) {
    add_reference(&schema->references);
    return schema;
}

const struct keyspace *keyspace_retain(const struct keyspace *keyspace) {
    add_reference(&keyspace->references);
    return keyspace;
}

const struct table *table_retain(const struct table *table) {
    add_reference(&table->references);
    return table;
}

void table_release(const struct table *table) {
    if (table != NULL && drop_last_reference(&table->references)) {
        arena_free((struct arena *)&table->arena);
        free((void *)table);
    }
}

void keyspace_release(const struct keyspace *keyspace) {
    if (keyspace != NULL && drop_last_reference(&keyspace->references)) {
        for (size_t index = 0; index < keyspace->table_count; index++) {
            table_release(keyspace->tables[index]);
        }
        arena_free((struct arena *)&keyspace->arena);
        free((void *)keyspace);
    }
}

void schema_release(const struct schema *schema) {
    if (schema != NULL && drop_last_reference(&schema->references)) {
        for (size_t index = 0; index < schema->keyspace_count; index++) {
            keyspace_release(schema->keyspaces[index]);
        }
        free((void *)schema);
    }
}

/* An array of pointers to structures of one kind, sorted by the name in each. */
struct named_items {
    const void *pointers;
    size_t count;
    size_t name_offset;
};

#define NAMED_ITEMS(pointers, count, type)                                                         \
    ((struct named_items){(pointers), (count), offsetof(type, name)})

static const void *item_at(struct named_items items, size_t index) {
    const void *item;
    memcpy(&item, (const char *)items.pointers + index * sizeof(item), sizeof(item));
    return item;
}

static const char *name_at(struct named_items items, size_t index) {
    return *(const char *const *)((const char *)item_at(items, index) + items.name_offset);
}

/* Where the name is, or where it would go. */
static size_t locate(struct named_items items, const char *name) {
    size_t low = 0;
    for (size_t high = items.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(name_at(items, middle), name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static const void *find(struct named_items items, const char *name) {
    size_t index = locate(items, name);
    bool found = index < items.count && strcmp(name_at(items, index), name) == 0;
    return found ? item_at(items, index) : NULL;
}

/* Appends the pointers, with `item` in the place of `name`, or with neither if it is NULL. */
static void append_replacing(struct buffer *pointers, struct named_items items, const char *name,
                             const void *item) {
    size_t before = locate(items, name);
    size_t after = before + (find(items, name) != NULL);
    buffer_append(pointers, items.pointers, before * sizeof(item));
    if (item != NULL) {
        buffer_append(pointers, &item, sizeof(item));
    }
    if (after < items.count) {
        buffer_append(pointers, (const char *)items.pointers + after * sizeof(item),
                      (items.count - after) * sizeof(item));
    }
}

static struct named_items keyspaces_of(const struct schema *schema) {
    return NAMED_ITEMS(schema->keyspaces, schema->keyspace_count, struct keyspace);
}

static struct named_items tables_of(const struct keyspace *keyspace) {
    return NAMED_ITEMS(keyspace->tables, keyspace->table_count, struct table);
}

const struct keyspace *schema_find_keyspace(const struct schema *schema, const char *name) {
    return find(keyspaces_of(schema), name);
}

const struct table *keyspace_find_table(const struct keyspace *keyspace, const char *name) {
    return find(tables_of(keyspace), name);
}

const struct type *keyspace_find_type(const struct keyspace *keyspace, const char *name) {
    return find(NAMED_ITEMS(keyspace->types, keyspace->type_count, struct type), name);
}

const struct table *schema_find_table(const struct schema *schema, const char *keyspace,
                                      const char *name) {
    const struct keyspace *found = schema_find_keyspace(schema, keyspace);
    return found == NULL ? NULL : keyspace_find_table(found, name);
}

const struct column *table_find_column(const struct table *table, const char *name) {
    for (size_t index = 0; index < table->column_count; index++) {
        if (strcmp(table->columns[index].name, name) == 0) {
            return &table->columns[index];
        }
    }
    return NULL;
}

int column_compare(const void *left, const void *right) {
    const struct column *first = left;
    const struct column *second = right;
    if (first->kind != second->kind) {
        return (int)first->kind - (int)second->kind;
    }
    return column_is_key(first) ? (int)first->index - (int)second->index
                                : strcmp(first->name, second->name);
}

const struct dropped_column *table_find_dropped_column(const struct table *table,
                                                       const char *name) {
    for (size_t count = table->settings.drop_count; count > 0; count--) {
        if (strcmp(table->dropped_columns[count - 1].column.name, name) == 0) {
            return &table->dropped_columns[count - 1];
        }
    }
    return NULL;
}

const struct table_index *table_find_index_on(const struct table *table, const char *column_name,
                                              enum index_target target, bool is_attached) {
    for (size_t index = 0; index < table->index_count; index++) {
        const struct table_index *candidate = &table->indexes[index];
        if (candidate->target == target && index_is_attached(candidate) == is_attached &&
            strcmp(candidate->column_name, column_name) == 0) {
            return candidate;
        }
    }
    return NULL;
}

const struct table_index *keyspace_find_index(const struct keyspace *keyspace, const char *name,
                                              const struct table **table_out) {
    for (size_t position = 0; position < keyspace->table_count; position++) {
        const struct table *table = keyspace->tables[position];
        for (size_t index = 0; index < table->index_count; index++) {
            if (strcmp(table->indexes[index].name, name) == 0) {
                *table_out = table;
                return &table->indexes[index];
            }
        }
    }
    return NULL;
}

struct table table_draft(const struct table *table) {
    struct table draft = {0};
    memcpy(&draft, table, offsetof(struct table, references));
    return draft;
}

struct keyspace keyspace_draft(const struct keyspace *keyspace) {
    struct keyspace draft = {0};
    memcpy(&draft, keyspace, offsetof(struct keyspace, references));
    return draft;
}

const struct schema *schema_create(const struct schema *draft) {
    struct schema *schema = malloc(sizeof(*schema) + draft->keyspace_count * sizeof(void *));
    if (schema == NULL) {
        return NULL;
    }

    const struct keyspace **keyspaces = (const struct keyspace **)(schema + 1);
    for (size_t index = 0; index < draft->keyspace_count; index++) {
        keyspaces[index] = keyspace_retain(draft->keyspaces[index]);
    }

    *schema = *draft;
    schema->keyspaces = keyspaces;
    atomic_init(&schema->references, 1);
    return schema;
}

const struct keyspace *keyspace_with_table(const struct keyspace *keyspace, const char *name,
                                           const struct table *table) {
    struct buffer tables = {0};
    append_replacing(&tables, tables_of(keyspace), name, table);

    struct keyspace draft = keyspace_draft(keyspace);
    draft.tables = BUFFER_ITEMS(&tables, const struct table *);
    draft.table_count = BUFFER_COUNT(&tables, void *);
    const struct keyspace *result = tables.failed ? NULL : keyspace_create(&draft);
    buffer_free(&tables);
    return result;
}

const struct keyspace *keyspace_with_type(const struct keyspace *keyspace, const char *name,
                                          const struct type *type) {
    struct buffer types = {0};
    append_replacing(&types, NAMED_ITEMS(keyspace->types, keyspace->type_count, struct type), name,
                     type);

    struct keyspace draft = keyspace_draft(keyspace);
    draft.types = BUFFER_ITEMS(&types, const struct type *);
    draft.type_count = BUFFER_COUNT(&types, void *);
    const struct keyspace *result = types.failed ? NULL : keyspace_create(&draft);
    buffer_free(&types);
    return result;
}

const struct schema *schema_with_keyspace(const struct schema *schema, const char *name,
                                          const struct keyspace *keyspace,
                                          const uint8_t version[UUID_BYTES]) {
    struct buffer keyspaces = {0};
    append_replacing(&keyspaces, keyspaces_of(schema), name, keyspace);

    struct schema draft = {.node = schema->node,
                           .keyspaces = BUFFER_ITEMS(&keyspaces, const struct keyspace *),
                           .keyspace_count = BUFFER_COUNT(&keyspaces, void *)};
    memcpy(draft.host_id, schema->host_id, UUID_BYTES);
    memcpy(draft.version, version, UUID_BYTES);
    const struct schema *result = keyspaces.failed ? NULL : schema_create(&draft);
    buffer_free(&keyspaces);
    return result;
}

bool schema_add_keyspace(const struct schema **schema, const struct keyspace *keyspace) {
    const struct schema *larger =
        schema_with_keyspace(*schema, keyspace->name, keyspace, (*schema)->version);
    if (larger != NULL) {
        schema_release(*schema);
        *schema = larger;
    }
    return larger != NULL;
}
