#include "cli/options.h"

#include <assert.h>
#include <bsd/libutil.h>
#include <bsd/stdlib.h>
#include <bsd/string.h>
#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    FLAGS_MAX = 48,
    FIRST_FLAG_CODE = 256, /* Past every character, which getopt_long returns for other things. */
    PHRASE_BYTES = 160,
    HELP_COLUMN = 26,
};

struct phrase {
    char text[PHRASE_BYTES];
};

static struct phrase format_number(const struct flag *flag, int64_t value) {
    static const char *const units[] = {"", "K", "M", "G", "T"};
    size_t unit = 0;
    while (flag->size != NULL && value != 0 && value % 1024 == 0 && unit < 4) {
        value /= 1024;
        unit++;
    }

    struct phrase phrase;
    snprintf(phrase.text, sizeof(phrase.text), "%" PRId64 "%s", value, units[unit]);
    return phrase;
}

static struct phrase format_placeholder(const struct flag *flag) {
    struct phrase phrase = {""};
    if (flag->choice == NULL) {
        strlcpy(phrase.text, flag->is_set != NULL ? "" : flag->placeholder, sizeof(phrase.text));
        return phrase;
    }

    for (size_t i = 0; flag->choices[i] != NULL; i++) {
        strlcat(phrase.text, i == 0 ? "" : "|", sizeof(phrase.text));
        strlcat(phrase.text, flag->choices[i], sizeof(phrase.text));
    }
    return phrase;
}

static struct phrase describe_value(const struct flag *flag) {
    struct phrase phrase;
    if (flag->number != NULL || flag->size != NULL) {
        snprintf(phrase.text, sizeof(phrase.text), "%s from %.24s to %.24s",
                 flag->size != NULL ? "a size" : "a whole number",
                 format_number(flag, flag->minimum).text, format_number(flag, flag->maximum).text);
    } else if (flag->is_set != NULL) {
        strlcpy(phrase.text, "no value", sizeof(phrase.text));
    } else {
        snprintf(phrase.text, sizeof(phrase.text), "%s %.120s",
                 flag->choice != NULL ? "one of" : "a value,", format_placeholder(flag).text);
    }
    return phrase;
}

static void print_default(const struct flag *flag) {
    const int64_t *number = flag->number != NULL ? flag->number : flag->size;
    if (number != NULL && *number != 0) {
        printf(" (default %s)", format_number(flag, *number).text);
    } else if (flag->text != NULL && *flag->text != NULL) {
        printf(" (default %s)", *flag->text);
    } else if (flag->choice != NULL) {
        printf(" (default %s)", flag->choices[*flag->choice]);
    }
}

static void print_help(const struct command_line *line) {
    printf("Usage: %s %s%s[FLAGS]\n\n%s\nFlags:\n", line->command,
           line->operand != NULL ? line->operand_name : "", line->operand != NULL ? " " : "",
           line->description);

    for (size_t i = 0; i < line->flag_count; i++) {
        const struct flag *flag = &line->flags[i];
        int width = printf("  --%s %s", flag->name, format_placeholder(flag).text);
        printf("%*s%s", width < HELP_COLUMN ? HELP_COLUMN - width : 2, "", flag->help);
        print_default(flag);
        putchar('\n');
    }
}

static bool parse_size(const struct flag *flag, const char *value) {
    uint64_t size = 0;
    if (!isdigit((unsigned char)value[0]) || expand_number(value, &size) != 0 ||
        size < (uint64_t)flag->minimum || size > (uint64_t)flag->maximum) {
        return false;
    }

    *flag->size = (int64_t)size;
    return true;
}

static bool parse_choice(const struct flag *flag, const char *value) {
    for (int i = 0; flag->choices[i] != NULL; i++) {
        if (strcmp(flag->choices[i], value) == 0) {
            *flag->choice = i;
            return true;
        }
    }
    return false;
}

static bool parse_value(const struct flag *flag, const char *value) {
    if (flag->is_set != NULL) {
        *flag->is_set = true;
        return true;
    }
    if (flag->text != NULL) {
        *flag->text = value;
        return value[0] != '\0';
    }
    if (flag->number != NULL) {
        const char *problem = NULL;
        *flag->number = strtonum(value, flag->minimum, flag->maximum, &problem);
        return problem == NULL;
    }
    return flag->size != NULL ? parse_size(flag, value) : parse_choice(flag, value);
}

/* getopt_long met an unknown flag, or a known one with a value too many or too few. */
static _Noreturn void refuse_flag(const struct command_line *line, const char *typed) {
    if (optopt >= FIRST_FLAG_CODE) {
        const struct flag *flag = &line->flags[optopt - FIRST_FLAG_CODE];
        options_refuse(line, "--%s takes %s", flag->name, describe_value(flag).text);
    }
    if (optopt != 0) {
        options_refuse(line, "unknown flag -%c", optopt);
    }
    options_refuse(line, "unknown flag %s", typed);
}

static void take_operand(const struct command_line *line, int argc, char **argv) {
    if (line->operand != NULL) {
        if (optind == argc) {
            options_refuse(line, "%s is missing", line->operand_name);
        }
        *line->operand = argv[optind++];
    }
    if (optind < argc) {
        options_refuse(line, "unexpected argument '%s'", argv[optind]);
    }
}

void options_parse(const struct command_line *line, int argc, char **argv) {
    assert(line->flag_count <= FLAGS_MAX);
    struct option options[FLAGS_MAX + 2] = {{"help", no_argument, NULL, 'h'}};
    for (size_t i = 0; i < line->flag_count; i++) {
        int argument = line->flags[i].is_set != NULL ? no_argument : required_argument;
        options[i + 1] =
            (struct option){line->flags[i].name, argument, NULL, FIRST_FLAG_CODE + (int)i};
    }

    /* Help comes first, while the targets still hold their defaults. */
    opterr = 0;
    optind = 0;
    for (int code = 0; (code = getopt_long(argc, argv, "-h", options, NULL)) != -1;) {
        if (code == 'h') {
            print_help(line);
            exit(EXIT_SUCCESS);
        }
    }

    optind = 0;
    for (int code = 0; (code = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (code < FIRST_FLAG_CODE) {
            refuse_flag(line, argv[optind - 1]);
        }

        const struct flag *flag = &line->flags[code - FIRST_FLAG_CODE];
        if (!parse_value(flag, optarg)) {
            options_refuse(line, "--%s takes %s, not '%s'", flag->name, describe_value(flag).text,
                           optarg);
        }
    }

    take_operand(line, argc, argv);
}

void options_refuse(const struct command_line *line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", line->command);
    vfprintf(stderr, format, arguments);
    va_end(arguments);

    fprintf(stderr, "\nSee '%s --help'.\n", line->command);
    exit(EXIT_USAGE);
}
