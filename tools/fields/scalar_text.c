#include "tools/fields/scalar_text.h"

#include "tools/common/moment.h"
#include "tools/fields/field_read.h"
#include "types/value_text.h"
#include "types/value_time.h"

#include <arpa/inet.h>
#include <math.h>
#include <sodium.h>

enum {
    MOST_SHORT_PLACES = 6
};

void scalar_append_hex(struct buffer *out, struct bytes value) {
    char *room = (char *)buffer_reserve(out, 2 * value.length + 1);
    if (room != NULL && value.length > 0) {
        sodium_bin2hex(room, 2 * value.length + 1, value.data, value.length);
        out->length += 2 * value.length;
    }
}

static void append_word(struct buffer *out, const char *word) {
    buffer_append_bytes(out, bytes_of_text(word));
}

/* digits / 10^places */
static void append_short(struct buffer *out, bool is_negative, uint64_t digits, int places) {
    char text[32];
    char *next = text + sizeof(text);
    for (int count = 0; digits > 0 || count <= places; count++, digits /= 10) {
        if (count == places && places > 0) {
            *--next = '.';
        }
        *--next = (char)('0' + digits % 10);
    }
    buffer_append(out, "-", is_negative);
    buffer_append(out, next, (size_t)(text + sizeof(text) - next));
}

/* Most readings are short decimals, for which printf would take most of an export's time. */
static bool append_if_short(struct buffer *out, double real, bool is_float) {
    double size = fabs(real);
    double power = 10;
    for (int places = 1; places <= MOST_SHORT_PLACES && size * power < (is_float ? 0x1p24 : 1e15);
         places++) {
        double digits = nearbyint(size * power);
        if ((is_float ? (float)digits / (float)power : digits / power) == size) {
            append_short(out, signbit(real), (uint64_t)digits, places);
            return true;
        }
        power *= 10;
    }
    return false;
}

static void append_moment(struct buffer *out, enum type_kind kind, struct bytes value) {
    const int64_t year_0 = INT64_C(-62167219200000);
    const int64_t year_10000 = INT64_C(253402300800000);
    int64_t milliseconds = time_to_number(kind, value);
    struct moment_text text = moment_format(milliseconds);
    size_t year_bytes = strlen("2026");
    if (milliseconds < year_0 || milliseconds >= year_10000) {
        buffer_append_format(out, "%+05d", time_to_calendar(milliseconds).tm_year + 1900);
    } else {
        buffer_append(out, text.text, year_bytes);
    }
    buffer_append(out, text.text + year_bytes,
                  kind == TYPE_DATE ? strlen("-03-01") : strlen(text.text) - year_bytes);
}

static void append_time(struct buffer *out, int64_t nanoseconds) {
    int64_t seconds = nanoseconds / 1000000000;
    buffer_append_format(out, "%02d:%02d:%02d", (int)(seconds / 3600), (int)(seconds / 60 % 60),
                         (int)(seconds % 60));
    if (nanoseconds % 1000000000 != 0) {
        buffer_append_format(out, ".%09d", (int)(nanoseconds % 1000000000));
    }
}

void scalar_append_text(struct buffer *out, enum type_kind kind, struct bytes value) {
    char address[INET6_ADDRSTRLEN];
    switch (kind) {
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        if (!append_if_short(out, value_to_real(value), kind == TYPE_FLOAT)) {
            value_text_append(out, TYPE_SCALAR(kind), (struct element){value, false}, SIZE_MAX);
        }
        break;
    case TYPE_BLOB:
    case TYPE_BOOLEAN:
    case TYPE_VARINT:
    case TYPE_DECIMAL:
    case TYPE_UUID:
    case TYPE_TIMEUUID:
    case TYPE_DURATION:
        value_text_append(out, TYPE_SCALAR(kind), (struct element){value, false}, SIZE_MAX);
        break;
    case TYPE_INET:
        append_word(out, inet_ntop(value.length == 4 ? AF_INET : AF_INET6, value.data, address,
                                   sizeof(address)));
        break;
    case TYPE_TIMESTAMP:
    case TYPE_DATE:
        append_moment(out, kind, value);
        break;
    case TYPE_TIME:
        append_time(out, value_to_integer(value));
        break;
    default: {
        int64_t number = value_to_integer(value);
        append_short(out, number < 0, number < 0 ? 0 - (uint64_t)number : (uint64_t)number, 0);
    }
    }
}

static bool reads_back(enum type_kind kind, struct bytes value) {
    struct buffer text = {0};
    struct buffer again = {0};
    struct error ignored;
    scalar_append_text(&text, kind, value);
    bool is_same = field_read(&(struct field_rules){0}, &(struct field_state){0}, TYPE_SCALAR(kind),
                              (struct field){FIELD_JSON, buffer_bytes(&text)}, &again,
                              &ignored) == STATUS_OK &&
                   bytes_equal(buffer_bytes(&again), value);
    buffer_free(&text);
    buffer_free(&again);
    return is_same;
}

bool scalar_has_text(enum type_kind kind, struct bytes value) {
    bool is_real = kind == TYPE_FLOAT || kind == TYPE_DOUBLE;
    if (kind == TYPE_BOOLEAN) {
        return value.data[0] <= 1;
    }

    bool has_several_forms = kind == TYPE_VARINT || kind == TYPE_DECIMAL || kind == TYPE_DURATION ||
                             kind == TYPE_TIME || (is_real && isnan(value_to_real(value)));
    return !has_several_forms || reads_back(kind, value);
}
