/* Finds the type of a column from its values. */
#ifndef TOOLS_LOAD_TYPE_GUESS_H
#define TOOLS_LOAD_TYPE_GUESS_H

#include "tools/common/text.h"
#include "tools/fields/field_read.h"

/* Start with zeros. */
struct type_guess {
    uint64_t counts[TYPE_SCALAR_END]; /* Of values, by the narrowest type that holds each. */
    uint64_t epoch_count;             /* Of the numbers, those that could be times. */
    uint64_t serial_count;            /* Those that could be a spreadsheet's dates. */
    struct excerpt first_text;

    uint64_t doubt_count; /* Of values that need a flag to be read. */
    struct error first_doubt;
    bool has_fields;
    struct buffer scratch; /* The owner frees it. */
};

void type_guess_add(struct type_guess *guess, const struct field_rules *rules, struct field field);

enum guess_place {
    GUESS_IN_PARTITION_KEY,
    GUESS_IN_CLUSTERING_KEY,
    GUESS_OUTSIDE_KEY,
};

/*
 * Outside the partition key, one value in twenty may be text among others, and becomes a bad line.
 * STATUS_INVALID if the values need a flag.
 */
enum status type_guess_decide(const struct type_guess *guess, const struct field_rules *rules,
                              const char *name, enum guess_place place, enum type_kind *kind_out,
                              struct error *error);

/* Whether most values are of another type, though it decided on text. */
bool type_guess_is_spoilt(const struct type_guess *guess);

#endif
