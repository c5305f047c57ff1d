#include "tools/fields/scalar_text.h"

#include "tools/common/moment.h"
#include "tools/common/text.h"
#include "tools/fields/field_read.h"
#include "types/value_number.h"
#include "types/value_time.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <math.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_SHORT_PLACES = 6,
    MOST_LEADING_ZEROS = 6,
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

static void append_real(struct buffer *out, struct bytes value) {
    double real = value_to_real(value);
    bool is_float = value.length == sizeof(float);
    if (!isfinite(real)) {
        append_word(out, isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
    } else if (!append_if_short(out, real, is_float)) {
        char text[40];
        int precision = is_float ? 6 : 15;
        do {
            snprintf(text, sizeof(text), "%.*g", precision++, real);
        } while ((is_float ? strtof(text, NULL) : strtod(text, NULL)) != real);
        append_word(out, text);
    }
}

static void append_exact(struct buffer *out, enum type_kind kind, struct bytes value) {
    mpz_t number;
    mpz_init(number);
    int64_t scale = kind == TYPE_DECIMAL ? decimal_import(number, value) : 0;
    if (kind == TYPE_VARINT) {
        varint_import(number, value);
    }
    buffer_append(out, "-", mpz_sgn(number) < 0);
    mpz_abs(number, number);

    char *digits = mpz_get_str(NULL, 10, number);
    int whole_count = (int)(scale < 0 ? 0 : (int64_t)strlen(digits) - scale);
    if (scale < 0 || whole_count < -MOST_LEADING_ZEROS) {
        buffer_append_format(out, "%se%" PRId64, digits, -scale);
    } else if (whole_count <= 0) {
        buffer_append_format(out, "0.%.*s%s", -whole_count, "000000", digits);
    } else {
        buffer_append_format(out, "%.*s%s%s", whole_count, digits, scale > 0 ? "." : "",
                             digits + whole_count);
    }
    free(digits);
    mpz_clear(number);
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

static void append_duration(struct buffer *out, struct bytes value) {
    struct duration duration = {0};
    struct error unused;
    (void)duration_decode(value, &duration, &unused);

    size_t start = out->length;
    duration_append_text(out, duration, true);
    append_word(out, out->length == start ? "0s" : "");
}

void scalar_append_text(struct buffer *out, enum type_kind kind, struct bytes value) {
    char address[INET6_ADDRSTRLEN];
    switch (kind) {
    case TYPE_BLOB:
        append_word(out, "0x");
        scalar_append_hex(out, value);
        break;
    case TYPE_BOOLEAN:
        append_word(out, value.data[0] != 0 ? "true" : "false");
        break;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        append_real(out, value);
        break;
    case TYPE_VARINT:
    case TYPE_DECIMAL:
        append_exact(out, kind, value);
        break;
    case TYPE_UUID:
    case TYPE_TIMEUUID:
        append_word(out, uuid_format(value.data).text);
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
    case TYPE_DURATION:
        append_duration(out, value);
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
