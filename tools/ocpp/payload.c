#include "tools/ocpp/payload.h"

#include "tools/common/text.h"
#include "tools/ocpp/message.h"
#include "tools/records/json_walk.h"

#include <bsd/stdlib.h>
#include <math.h>

json_t *payload_parse(struct bytes text) {
    struct bytes taken;
    struct error ignored;
    return text.length == 0 ? NULL : json_walk_take(&text, &taken, &ignored);
}

struct bytes payload_text(const json_t *object, const char *key) {
    struct bytes text = json_string_bytes(json_object_get(object, key));
    if (text.length > MESSAGE_NAME_BYTES) {
        text.length = MESSAGE_NAME_BYTES;
        while ((text.data[text.length] & 0xC0) == 0x80) { /* Inside a character. */
            text.length--;
        }
    }
    return text;
}

double payload_number(const json_t *value) {
    if (!json_is_string(value)) {
        return json_is_number(value) ? json_number_value(value) : NAN;
    }

    char *end = NULL;
    double number = strtod(json_string_value(value), &end);
    return end != json_string_value(value) && *end == '\0' && isfinite(number) ? number : NAN;
}

int32_t payload_id(const json_t *value) {
    if (json_is_string(value)) {
        const char *problem = NULL;
        long long number = strtonum(json_string_value(value), 0, INT32_MAX, &problem);
        return problem == NULL ? (int32_t)number : NO_NUMBER;
    }

    double number = json_number_value(value);
    bool fits = json_is_number(value) && number >= 0 && number <= INT32_MAX;
    return fits && number == (int32_t)number ? (int32_t)number : NO_NUMBER;
}

struct bytes payload_transaction_id(struct bytes text) {
    /* Inside a string the second quote would have a backslash before it. */
    static const char key[] = "\"transactionId\"";
    const uint8_t *found =
        text.length == 0 ? NULL : memmem(text.data, text.length, key, strlen(key));
    if (found == NULL) {
        return (struct bytes){0};
    }

    text = text_after(text, (size_t)(found - text.data) + strlen(key));
    bool is_member = json_walk_skip(&text, ':');
    bool is_string = json_walk_skip(&text, '"');
    size_t length = 0;
    while (length < text.length && (is_string ? text.data[length] != '"'
                                              : strchr("-0123456789", text.data[length]) != NULL)) {
        length += text.data[length] == '\\' ? 2 : 1;
    }

    bool fits = is_member && length < text.length && length <= MESSAGE_NAME_BYTES;
    return (struct bytes){text.data, fits ? length : 0};
}
