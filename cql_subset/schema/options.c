#include "cql_subset/schema/options.h"

#include "cql_subset/syntax/literal.h"
#include "types/schema_options.h"

#include <math.h>
#include <stdlib.h>

bool properties_parse_real(const char *text, double *number_out) {
    char *end;
    *number_out = strtod(text, &end);
    return end != text && *end == 0 && isfinite(*number_out);
}

struct short_text properties_class_name(const char *package, const char *name) {
    struct buffer text = {0};
    buffer_append_format(&text, "%s%s", strchr(name, '.') == NULL ? package : "", name);
    return short_text_take(&text);
}

void text_map_put(struct buffer *map, const char *key, const char *text) {
    if (map->length == 0) {
        buffer_append_u32(map, 0);
    }

    value_append_element(map, (struct element){bytes_of_text(key), false});
    value_append_element(map, (struct element){bytes_of_text(text), false});
    if (!map->failed) {
        store_u32(map->data, load_u32(map->data) + 1);
    }
}

void text_map_put_all(struct buffer *map, struct properties entries) {
    for (size_t index = 0; index < entries.count; index++) {
        text_map_put(map, entries.items[index].name, entries.items[index].text);
    }
}

bool text_map_finish(struct buffer *map, struct arena *arena, struct bytes *value_out,
                     struct cql_error *error) {
    return literal_keep(map, arena, value_out, error) &&
           (value_normalize(&type_text_map, value_out, arena, &error->error) == STATUS_OK ||
            cql_no_memory(error));
}

struct bytes text_map_find(struct bytes map, const char *key) {
    struct byte_reader elements = value_elements(&type_text_map, map);
    while (elements.remaining_bytes > 0) {
        struct bytes name = value_take_element(&elements).bytes;
        struct bytes text = value_take_element(&elements).bytes;
        if (bytes_equal(name, bytes_of_text(key))) {
            return text;
        }
    }
    return (struct bytes){0};
}
