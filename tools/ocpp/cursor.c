#include "tools/ocpp/cursor.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/records/json_walk.h"
#include "types/value_time.h"

#include <sodium.h>
#include <stdio.h>

enum {
    JSON_BYTES = 140
};

struct cursor_text cursor_encode(const struct command_position *position) {
    char json[JSON_BYTES];
    snprintf(json, sizeof(json), "{\"b\":\"%s\",\"t\":\"%s\",\"id\":\"%s\"}",
             moment_format_day(moment_day(position->created_at)).text,
             moment_format(position->created_at).text, uuid_format(position->command_id).text);

    struct cursor_text cursor;
    sodium_bin2base64(cursor.text, sizeof(cursor.text), (const uint8_t *)json, strlen(json),
                      sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    return cursor;
}

static bool read_fields(const json_t *fields, struct command_position *position) {
    struct error ignored;
    int64_t bucket = 0;
    struct bytes id = json_string_bytes(json_object_get(fields, "id"));
    size_t id_bytes = 0;

    return moment_parse(json_string_bytes(json_object_get(fields, "b")), &bucket, &ignored) ==
               STATUS_OK &&
           moment_parse(json_string_bytes(json_object_get(fields, "t")), &position->created_at,
                        &ignored) == STATUS_OK &&
           moment_day(bucket) == moment_day(position->created_at) && id.length > 0 &&
           sodium_hex2bin(position->command_id, UUID_BYTES, (const char *)id.data, id.length, "-",
                          &id_bytes, NULL) == 0 &&
           id_bytes == UUID_BYTES && uuid_version(position->command_id) == 1;
}

enum status cursor_decode(const char *text, struct command_position *position_out,
                          struct error *error) {
    uint8_t json[JSON_BYTES];
    size_t length = 0;
    json_t *fields = NULL;
    if (sodium_base642bin(json, sizeof(json), text, strlen(text), "=", &length, NULL,
                          sodium_base64_VARIANT_URLSAFE_NO_PADDING) == 0) {
        fields = json_loadb((const char *)json, length, 0, NULL);
    }

    bool is_valid = read_fields(fields, position_out);
    json_decref(fields);
    return is_valid ? STATUS_OK
                    : error_set(error, STATUS_INVALID,
                                "the cursor '%s' is broken; pass a page's next cursor as it is, "
                                "or none to start at the newest command",
                                text_excerpt(bytes_of_text(text)).text);
}
