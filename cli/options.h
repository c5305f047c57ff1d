/*
 * The flags of a subcommand: one table gives the parsing, the refusals and --help.
 *
 * Every flag has an environment variable, such as STATIONDB_TLS_CA for --tls-ca. The command line
 * wins over it, and an empty one counts as unset.
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    EXIT_USAGE = 2
};

/* The values of a flag that may be repeated. Its variable gives one. */
struct flag_texts {
    const char *items[64];
    size_t count;
};

/* Set exactly one target. It holds the default beforehand, which --help shows unless 0 or NULL. */
struct flag {
    const char *name;        /* Without the dashes. */
    const char *placeholder; /* Stands for the value in --help. A switch or a choice needs none. */
    const char *help;

    bool *is_set;      /* A switch, which takes no value. */
    const char **text; /* Points into argv or the environment. */
    struct flag_texts *texts;
    int64_t *number; /* A whole number from `minimum` to `maximum`. */
    int64_t *size;   /* The same, and may end in K, M, G or T: powers of 1024. */
    int *choice;     /* An index into `choices`, which ends with NULL. Negative for none. */

    const char *other_variable; /* Read if the flag's own is unset. */
    int64_t minimum;
    int64_t maximum;
    const char *const *choices;
    bool is_secret; /* Text that only its variable may give, and that is never shown. */
    char letter;    /* A short form, as in -f, for a flag that takes a value. */
};

struct command_line {
    const char *command;     /* As typed: "stationdb serve". */
    const char *description; /* For --help. Ends with a newline. */
    const char *examples;    /* The same, with each line indented by two. May be NULL. */
    const struct flag *flags;
    size_t flag_count;

    /* The name of the one required operand and where it goes, or NULL if there is none. */
    const char *operand_name;
    const char **operand;
    bool is_operand_optional;

    /* If set, more operands may follow. It gets the rest of argv, which ends with NULL. */
    char ***more_operands;
};

/* Fills the targets. Exits with 0 after --help, and with EXIT_USAGE after naming a mistake. */
void options_parse(const struct command_line *line, int argc, char **argv);

struct variable_name {
    char text[64];
};

/* The environment variable of the flag with this name. */
struct variable_name options_variable(const char *flag_name);

/* Names a mistake that only the command can see, points to --help and exits with EXIT_USAGE. */
_Noreturn void options_refuse(const struct command_line *line, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
