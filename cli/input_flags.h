/* The flags that tell how a user's file of CSV or JSON is to be read. */
#ifndef CLI_INPUT_FLAGS_H
#define CLI_INPUT_FLAGS_H

#include "cli/options.h"
#include "tools/load/input.h"

/* Start with INPUT_FLAGS_DEFAULT. It must not move after input_flags_open. */
struct input_flags {
    struct input_options options; /* Complete after input_flags_open. */
    struct flag_texts maps;
    struct flag_texts sets;
    const char *zone;
    const char *time_format;
    int decimal_mark;
};

#define INPUT_FLAGS_DEFAULT ((struct input_flags){.decimal_mark = -1})

extern const char *const decimal_mark_choices[];

/* clang-format off */
#define INPUT_FLAGS(flags)                                                                         \
    {"map", "HEADER=COLUMN", "load this header into that column, or into none; may be repeated",   \
     .texts = &(flags)->maps},                                                                     \
    {"set", "COLUMN=VALUE", "give every row this value; may be repeated", .texts = &(flags)->sets},\
    {"header", "LINE", "the header of CSV that has none, such as 'station,time,celsius'",          \
     .text = &(flags)->options.header},                                                            \
    {"zone", "ZONE", "that of times without one: UTC, Europe/Berlin, +01:00",                      \
     .text = &(flags)->zone},                                                                      \
    {"time-format", "FORMAT", "for other times: '%d.%m.%Y %H:%M', excel, epoch-s, -ms, -us, -ns",  \
     .text = &(flags)->time_format},                                                               \
    {"decimal-mark", NULL, "settles 1,234 and 1.234, where the file does not",                     \
     .choice = &(flags)->decimal_mark, .choices = decimal_mark_choices},                           \
    {"null", "TEXT", "stands for no value, such as -999", .text = &(flags)->options.rules.null_text}, \
    {"encoding", "NAME", "the file's, if not UTF-8: windows-1252, say",                            \
     .text = &(flags)->options.encoding}
/* clang-format on */

/* Call after options_parse. Exits after naming a mistake. */
void input_flags_open(const struct command_line *line, struct input_flags *flags);

/* The values of a repeated flag, each of which must have a name and an '='. */
struct text_list input_flags_pairs(const struct command_line *line, const struct flag_texts *texts);

/* Takes the value of --time-format, or NULL. Exits if it names no format. */
void input_flags_set_time_format(const struct command_line *line, const char *format,
                                 struct field_rules *rules);

#endif
