#include "cql_subset/run/prepared.h"

#include <md5.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

enum {
    FEWEST_BUCKETS = 64
};

void prepared_cache_start(struct prepared_cache *cache, const struct catalog *catalog,
                          struct budget *budget) {
    *cache = (struct prepared_cache){.catalog = catalog, .budget = budget};
    TAILQ_INIT(&cache->by_age);
}

/* The link that points, or would point, at the entry with this id. There must be buckets. */
static struct prepared **find_link(const struct prepared_cache *cache, const uint8_t *id) {
    struct prepared **link = &cache->buckets[load_u64(id) & (cache->bucket_count - 1)];
    while (*link != NULL && memcmp((*link)->id, id, STATEMENT_ID_BYTES) != 0) {
        link = &(*link)->next_in_bucket;
    }
    return link;
}

static size_t size_of_entry(struct bytes text, const char *keyspace,
                            const struct statement *statement) {
    size_t size_bytes =
        sizeof(struct prepared) + 2 * sizeof(void *) + strlen(keyspace) + 1 + text.length;
    return size_bytes + (statement == NULL ? 0 : sizeof(*statement) + statement->arena.total_bytes);
}

/* Takes over the caller's reference. */
static void set_statement(struct prepared_cache *cache, struct prepared *entry,
                          struct statement *statement) {
    statement_release(entry->statement);
    entry->statement = statement;
    budget_return(cache->budget, BUDGET_STATEMENTS, entry->charged_bytes);
    entry->charged_bytes = size_of_entry(entry->text, entry->keyspace, statement);
    budget_take(cache->budget, BUDGET_STATEMENTS, entry->charged_bytes);
}

static void evict(struct prepared_cache *cache, struct prepared *entry) {
    *find_link(cache, entry->id) = entry->next_in_bucket;
    TAILQ_REMOVE(&cache->by_age, entry, by_age);
    cache->count--;
    budget_return(cache->budget, BUDGET_STATEMENTS, entry->charged_bytes);
    statement_release(entry->statement);
    free(entry);
}

void prepared_cache_stop(struct prepared_cache *cache) {
    struct prepared *next = TAILQ_FIRST(&cache->by_age);
    while (next != NULL) {
        struct prepared *entry = next;
        next = TAILQ_NEXT(entry, by_age);
        evict(cache, entry);
    }

    free(cache->buckets);
    cache->buckets = NULL;
}

/* An entry that was used since it was last the oldest gets another round. */
static void make_room(struct prepared_cache *cache, const struct prepared *spared) {
    while (cache->count > 1 && budget_is_over_share(cache->budget, BUDGET_STATEMENTS)) {
        struct prepared *oldest = TAILQ_FIRST(&cache->by_age);
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses TAILQ_REMOVE moving the head. */
        if (oldest->was_used || oldest == spared) {
            oldest->was_used = false;
            TAILQ_REMOVE(&cache->by_age, oldest, by_age);
            TAILQ_INSERT_TAIL(&cache->by_age, oldest, by_age);
        } else {
            evict(cache, oldest);
        }
    }
}

/* Each plan holds its whole schema, so none is left waiting for its next use. */
static void drop_stale_plans(struct prepared_cache *cache) {
    if (cache->generation == cache->catalog->generation) {
        return;
    }

    cache->generation = cache->catalog->generation;
    struct prepared *entry;
    TAILQ_FOREACH(entry, &cache->by_age, by_age) {
        if (entry->statement != NULL) {
            set_statement(cache, entry, NULL);
        }
    }
}

/* The plans go at the next call, since the statement that is running may be one of them. */
void prepared_cache_forget(struct prepared_cache *cache) {
    cache->generation = 0;
    struct prepared *entry;
    TAILQ_FOREACH(entry, &cache->by_age, by_age) {
        entry->needs_prepare = true;
    }
}

static bool hash_shape(const struct statement *statement, uint64_t *shape_out,
                       struct cql_error *error) {
    struct buffer answer = {0};
    statement_append_prepared(statement, (struct bytes){0}, PROTOCOL_V5, &answer);
    *shape_out = XXH3_64bits(answer.data, answer.length);
    bool succeeded = !answer.failed || cql_no_memory(error);
    buffer_free(&answer);
    return succeeded;
}

static bool grow_buckets(struct prepared_cache *cache) {
    size_t count = MAX(2 * cache->bucket_count, FEWEST_BUCKETS);
    struct prepared **buckets = calloc(count, sizeof(struct prepared *));
    if (buckets == NULL) {
        return false;
    }

    free(cache->buckets);
    cache->buckets = buckets;
    cache->bucket_count = count;
    struct prepared *entry;
    TAILQ_FOREACH(entry, &cache->by_age, by_age) {
        entry->next_in_bucket = NULL;
        *find_link(cache, entry->id) = entry;
    }
    return true;
}

static struct prepared *find_or_create(struct prepared_cache *cache, const char *keyspace,
                                       struct bytes text) {
    uint8_t id[MD5_DIGEST_LENGTH];
    MD5_CTX md5;
    MD5Init(&md5);
    MD5Update(&md5, (const uint8_t *)keyspace, strlen(keyspace));
    MD5Update(&md5, text.data, text.length);
    MD5Final(id, &md5);
    if (cache->count == cache->bucket_count && !grow_buckets(cache)) {
        return NULL;
    }

    struct prepared **link = find_link(cache, id);
    if (*link != NULL) {
        return *link;
    }

    size_t keyspace_bytes = strlen(keyspace) + 1;
    struct prepared *entry = calloc(1, sizeof(*entry) + keyspace_bytes + text.length);
    if (entry == NULL) {
        return NULL;
    }

    memcpy(entry->id, id, sizeof(id));
    uint8_t *text_copy = mempcpy(entry->keyspace, keyspace, keyspace_bytes);
    bytes_copy_to(text_copy, text);
    entry->text = (struct bytes){text_copy, text.length};
    *link = entry;
    TAILQ_INSERT_TAIL(&cache->by_age, entry, by_age);
    cache->count++;
    return entry;
}

static struct prepared *find_home(struct prepared_cache *cache, const struct statement *statement,
                                  struct bytes text, struct cql_error *error) {
    size_t size_bytes = size_of_entry(text, statement->keyspace, statement);
    size_t share_bytes = budget_share_bytes(cache->budget, BUDGET_STATEMENTS);
    if (size_bytes > share_bytes) {
        cql_error_format(
            error, CQL_INVALID,
            "Prepared statement of size %zu bytes is larger than allowed maximum of %zu MB: "
            "bind its large values instead of writing them out",
            size_bytes, share_bytes >> 20);
        return NULL;
    }

    struct prepared *entry = find_or_create(cache, statement->keyspace, text);
    if (entry == NULL) {
        (void)cql_no_memory(error);
    } else if (!bytes_equal(entry->text, text)) {
        cql_error_format(
            error, CQL_INVALID,
            "MD5 hash collision: query with the same MD5 hash was already prepared. Change "
            "its spacing");
        return NULL;
    }
    return entry;
}

const struct prepared *prepared_cache_add(struct prepared_cache *cache,
                                          const char *session_keyspace, struct bytes text,
                                          struct cql_error *error) {
    drop_stale_plans(cache);
    struct statement *statement = statement_compile(cache->catalog, session_keyspace, text, error);
    uint64_t shape = 0;
    struct prepared *entry = statement != NULL && hash_shape(statement, &shape, error)
                                 ? find_home(cache, statement, text, error)
                                 : NULL;
    if (entry == NULL) {
        statement_release(statement);
        return NULL;
    }

    bool is_new = entry->charged_bytes == 0;
    entry->columns_have_changed |= !is_new && entry->shape != shape;
    entry->shape = shape;
    entry->needs_prepare = false;
    set_statement(cache, entry, statement);
    make_room(cache, entry);
    return entry;
}

/* Leaves the entry without a statement unless the new one is what its clients were told of. */
static void recompile(struct prepared_cache *cache, struct prepared *entry,
                      struct cql_error *error) {
    struct statement *statement =
        statement_compile(cache->catalog, entry->keyspace, entry->text, error);
    uint64_t shape = 0;
    entry->needs_prepare =
        statement == NULL || !hash_shape(statement, &shape, error) || shape != entry->shape;
    if (entry->needs_prepare) {
        statement_release(statement);
        return;
    }

    set_statement(cache, entry, statement);
    make_room(cache, entry);
}

const struct prepared *prepared_cache_find(struct prepared_cache *cache, struct bytes id,
                                           struct cql_error *error) {
    drop_stale_plans(cache);
    struct prepared *entry =
        id.length == STATEMENT_ID_BYTES && cache->count > 0 ? *find_link(cache, id.data) : NULL;
    if (entry != NULL && entry->statement == NULL && !entry->needs_prepare) {
        recompile(cache, entry, error);
    }
    if (entry == NULL || entry->statement == NULL) {
        cql_error_unprepared(error, id);
        return NULL;
    }

    entry->was_used = true;
    return entry;
}
