/* Sorts sets and maps, with a word for each entry, so a large one needs little besides itself. */
#include "types/value.h"
#include "types/value_order.h"

#include <stdlib.h>
#include <sys/param.h>

static bool is_sorted_kind(const struct type *type) {
    return type->kind == TYPE_SET || type->kind == TYPE_MAP;
}

static bool has_sorted_kind(const struct type *type) {
    return !type_is_scalar(type) &&
           (type_contains(type, TYPE_SET) || type_contains(type, TYPE_MAP));
}

static bool has_sorted_parts(const struct type *type) {
    for (size_t index = 0; index < type->parameter_count; index++) {
        if (has_sorted_kind(type->parameters[index])) {
            return true;
        }
    }
    return false;
}

/* Gives the key, and moves past the entry. */
static struct bytes take_entry(const struct type *type, struct byte_reader *entries) {
    struct bytes key = value_take_element(entries).bytes;
    if (type->kind == TYPE_MAP) {
        value_take_element(entries);
    }
    return key;
}

static bool is_ascending(const struct type *type, struct bytes value) {
    struct byte_reader entries = value_elements(type, value);
    for (struct bytes last = take_entry(type, &entries); entries.remaining_bytes > 0;) {
        struct bytes key = take_entry(type, &entries);
        if (value_compare(type->parameters[0], last, key) >= 0) {
            return false;
        }
        last = key;
    }
    return true;
}

static bool is_normal(const struct type *type, struct bytes value) {
    if (value.length == 0 || !has_sorted_kind(type)) {
        return true;
    }

    struct byte_reader parts =
        value_elements(type, has_sorted_parts(type) ? value : (struct bytes){0});
    for (size_t index = 0; parts.remaining_bytes > 0; index++) {
        if (!is_normal(type_of_element(type, index), value_take_part(type, &parts).bytes)) {
            return false;
        }
    }
    return !is_sorted_kind(type) || is_ascending(type, value);
}

/* Sorting. An entry's word is a rank in its high half, and its offset in the value in the low. */

struct sorting {
    const struct type *type;
    struct bytes value;
};

/* Bytes that sort as the key does, or none if its type has no such form at hand. */
static struct bytes order_key(const struct type *type, struct bytes key, uint8_t room[UUID_BYTES]) {
    if (key.length > 0 && type_fixed_bytes(type) > 0) {
        value_order_fixed(type->kind, key, room);
        return (struct bytes){room, key.length};
    }
    bool is_bytes = type_is_scalar(type) && type->kind != TYPE_VARINT && type->kind != TYPE_DECIMAL;
    return is_bytes ? key : (struct bytes){0};
}

/* How many bytes all the keys start with. */
static size_t count_shared_bytes(const struct sorting *sorting) {
    const struct type *key_type = sorting->type->parameters[0];
    uint8_t rooms[2][UUID_BYTES];
    struct byte_reader entries = value_elements(sorting->type, sorting->value);
    struct bytes shared = order_key(key_type, take_entry(sorting->type, &entries), rooms[0]);
    while (entries.remaining_bytes > 0 && shared.length > 0) {
        struct bytes next = order_key(key_type, take_entry(sorting->type, &entries), rooms[1]);
        size_t length = 0;
        while (length < MIN(shared.length, next.length) &&
               shared.data[length] == next.data[length]) {
            length++;
        }
        shared.length = length;
    }
    return shared.length;
}

static void list_words(const struct sorting *sorting, uint64_t *words) {
    size_t shared_bytes = count_shared_bytes(sorting);
    struct byte_reader entries = value_elements(sorting->type, sorting->value);
    while (entries.remaining_bytes > 0) {
        uint64_t offset = (uint64_t)(entries.next - sorting->value.data);
        uint8_t room[UUID_BYTES];
        struct bytes key =
            order_key(sorting->type->parameters[0], take_entry(sorting->type, &entries), room);
        uint64_t rank = 0;
        for (size_t index = shared_bytes; index < shared_bytes + sizeof(uint32_t); index++) {
            rank = rank << 8 | (index < key.length ? key.data[index] : 0);
        }
        *words++ = rank << 32 | offset;
    }
}

static struct byte_reader entry_at(const struct sorting *sorting, uint64_t word) {
    struct byte_reader reader = byte_reader_of(sorting->value);
    byte_reader_take(&reader, (uint32_t)word);
    return reader;
}

static int compare_keys(const struct sorting *sorting, uint64_t left, uint64_t right) {
    if (left >> 32 != right >> 32) {
        return left < right ? -1 : 1;
    }

    struct byte_reader first = entry_at(sorting, left);
    struct byte_reader second = entry_at(sorting, right);
    return value_compare(sorting->type->parameters[0], value_take_element(&first).bytes,
                         value_take_element(&second).bytes);
}

static int compare_words(const void *left_word, const void *right_word, void *sorting) {
    uint64_t left = *(const uint64_t *)left_word;
    uint64_t right = *(const uint64_t *)right_word;
    int order = compare_keys(sorting, left, right);
    return order != 0 ? order : (left > right) - (left < right);
}

/* Of equal keys, the first one's spelling and the last one's value stay. */
static void append_sorted(struct buffer *out, struct sorting sorting) {
    size_t count = load_u32(sorting.value.data);
    uint64_t *words = malloc((count + 1) * sizeof(*words));
    if (words == NULL || buffer_reserve(out, sorting.value.length) == NULL) {
        out->failed = true;
        free(words);
        return;
    }
    list_words(&sorting, words);
    qsort_r(words, count, sizeof(*words), compare_words, &sorting);

    uint8_t *stored_count = buffer_extend(out, sizeof(uint32_t));
    uint32_t kept_count = 0;
    for (size_t first = 0, last = 0; first < count; first = ++last, kept_count++) {
        while (last + 1 < count && compare_keys(&sorting, words[first], words[last + 1]) == 0) {
            last++;
        }

        struct byte_reader entry = entry_at(&sorting, words[first]);
        value_append_element(out, value_take_element(&entry));
        if (sorting.type->kind == TYPE_MAP) {
            entry = entry_at(&sorting, words[last]);
            value_take_element(&entry);
            value_append_element(out, value_take_element(&entry));
        }
    }
    store_u32(stored_count, kept_count);
    free(words);
}

static void append_normal(struct buffer *out, const struct type *type, struct bytes value);

static void append_normal_parts(struct buffer *out, const struct type *type, struct bytes value) {
    struct byte_reader parts = value_elements(type, value);
    struct buffer normal = {0};
    buffer_append(out, value.data, value.length - parts.remaining_bytes);
    for (size_t index = 0; parts.remaining_bytes > 0 && !out->failed; index++) {
        struct element part = value_take_part(type, &parts);
        buffer_clear(&normal);
        append_normal(&normal, type_of_element(type, index), part.bytes);
        value_append_part(out, type, (struct element){buffer_bytes(&normal), part.is_null});
        out->failed |= normal.failed;
    }
    buffer_free(&normal);
}

static void append_normal(struct buffer *out, const struct type *type, struct bytes value) {
    if (is_normal(type, value)) {
        buffer_append_bytes(out, value);
    } else if (!is_sorted_kind(type)) {
        append_normal_parts(out, type, value);
    } else if (!has_sorted_parts(type)) {
        append_sorted(out, (struct sorting){type, value});
    } else {
        struct buffer unsorted = {0};
        append_normal_parts(&unsorted, type, value);
        out->failed |= unsorted.failed;
        if (!unsorted.failed) {
            assert(unsorted.data != NULL); /* It has the count of its entries, at least. */
            append_sorted(out, (struct sorting){type, buffer_bytes(&unsorted)});
        }
        buffer_free(&unsorted);
    }
}

enum status value_normalize(const struct type *type, struct bytes *value, struct arena *arena,
                            struct error *error) {
    if (is_normal(type, *value)) {
        return STATUS_OK;
    }

    struct buffer result = {0};
    append_normal(&result, type, *value);
    const uint8_t *copy = result.failed ? NULL : arena_copy(arena, buffer_bytes(&result));
    if (copy != NULL) {
        *value = (struct bytes){copy, result.length};
    }
    buffer_free(&result);
    return copy == NULL ? error_no_memory(error) : STATUS_OK;
}
