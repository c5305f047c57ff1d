/* Turns a field of CSV or JSON, as people write it or as field_write.h does, into a value. */
#ifndef TOOLS_FIELDS_FIELD_READ_H
#define TOOLS_FIELDS_FIELD_READ_H

#include "tools/common/zone.h"
#include "types/value.h"

enum {
    UUID_TEXT_BYTES = 36
};

/* A value that has no other spelling, such as an empty int, is written as bytes(0x...). */
#define FIELD_RAW_START "bytes(0x"
#define FIELD_RAW_JSON_START "{\"bytes\":\"0x"

enum field_kind {
    FIELD_NULL,   /* Empty in CSV, null or missing in JSON. */
    FIELD_BARE,   /* CSV, trimmed. */
    FIELD_QUOTED, /* CSV, without its quotes. */
    FIELD_STRING, /* JSON, without its quotes and escapes. */
    FIELD_JSON,   /* Any other JSON, as written. */
};

struct field {
    enum field_kind kind;
    struct bytes text;
};

enum decimal_mark {
    DECIMAL_UNKNOWN,
    DECIMAL_POINT,
    DECIMAL_COMMA,
};

/* What settles the ambiguous. All zeros settles nothing. */
struct field_rules {
    enum decimal_mark mark_by_comma; /* The decimal mark, as far as 1,234 is concerned, */
    enum decimal_mark mark_by_point; /* and as far as 1.234 is. */
    bool has_zone;
    struct zone zone;
    const char *time_format;        /* NULL, or strptime's with %f. */
    int64_t epoch_unit_nanoseconds; /* 0 if a number's length must tell. */
    bool reads_serial_days;         /* Numbers are a spreadsheet's days, in local time. */
    const char *null_text;          /* NULL, or one more spelling of null. */
};

/* What is remembered of one column from line to line. Start with zeros. */
struct field_state {
    int64_t previous_time;
};

/* Takes a pattern, excel, or epoch-s, -ms, -us or -ns, or gives false. It outlives the rules. */
bool field_rules_set_time_format(struct field_rules *rules, const char *format);

/* NULL, NA and their kin are null in any column but one of text. */
bool field_is_null(const struct field_rules *rules, const struct type *type, struct field field);

/*
 * Appends a valid value, for a field that is not null. STATUS_INVALID if it cannot be read, and
 * STATUS_NOT_FOUND, with the flag's name, if the rules leave it ambiguous.
 */
enum status field_read(const struct field_rules *rules, struct field_state *state,
                       const struct type *type, struct field field, struct buffer *value,
                       struct error *error);

/* Whether a spreadsheet would take it for a formula, after any apostrophes at its start. */
bool field_needs_guard(struct bytes text);

/* Without the apostrophe that CSV has before such text. */
struct bytes field_without_guard(struct bytes text);

#endif
