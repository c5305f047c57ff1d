#include "cli/options.h"

#include "base/bytes.h"
#include "cli/variables.h"

#include <assert.h>
#include <bsd/stdlib.h>
#include <bsd/string.h>
#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

enum {
    FLAGS_MAX = 64,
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

struct variable_name options_variable(const char *flag_name) {
    struct variable_name name;
    snprintf(name.text, sizeof(name.text), "STATIONDB_%s", flag_name);
    for (char *letter = name.text; *letter != '\0'; letter++) {
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    }
    return name;
}

static void print_default(const struct flag *flag) {
    const int64_t *number = flag->number != NULL ? flag->number : flag->size;
    if (number != NULL && *number > 0) {
        printf(" (default %s)", format_number(flag, *number).text);
    } else if (flag->text != NULL && *flag->text != NULL) {
        printf(" (default %s)", *flag->text);
    } else if (flag->choice != NULL && *flag->choice >= 0) {
        printf(" (default %s)", flag->choices[*flag->choice]);
    }
}

static void print_help(const struct command_line *line) {
    printf("Usage: %s %s%s[FLAGS]\n\n%s\nFlags:\n", line->command,
           line->operand != NULL ? line->operand_name : "", line->operand != NULL ? " " : "",
           line->description);

    for (size_t i = 0; i < line->flag_count; i++) {
        const struct flag *flag = &line->flags[i];
        int width = flag->is_secret
                        ? printf("  %s", options_variable(flag->name).text)
                        : printf("  --%s %s", flag->name, format_placeholder(flag).text);
        if (flag->letter != '\0') {
            width += printf(", -%c", flag->letter);
        }
        printf("%*s%s", width < HELP_COLUMN ? HELP_COLUMN - width : 2, "", flag->help);
        print_default(flag);
        putchar('\n');
    }

    if (line->flag_count > 0) {
        printf("\nEach flag has an environment variable, such as %s for --%s.\n",
               options_variable(line->flags[0].name).text, line->flags[0].name);
    }
    if (line->examples != NULL) {
        printf("\nExamples:\n%s", line->examples);
    }
}

/* The power of two that a unit stands for, or -1. G, Gi, GB and GiB are the same, in any case. */
static int unit_shift(const char *unit) {
    static const char letters[] = "KMGT";
    if (unit[0] == '\0' || strcasecmp(unit, "B") == 0) {
        return 0;
    }

    const char *letter = strchr(letters, toupper((unsigned char)unit[0]));
    const char *rest = unit + 1 + (unit[1] == 'i' || unit[1] == 'I');
    bool is_whole = rest[0] == '\0' || strcasecmp(rest, "B") == 0;
    return letter != NULL && is_whole ? 10 * (int)(letter - letters + 1) : -1;
}

/* Not with libbsd's expand_number, which reads 010G as octal and 1G500M as 1G. */
static bool parse_size(const struct flag *flag, const char *value) {
    char *unit = NULL;
    uint64_t count = strtoull(value, &unit, 10);
    int shift = unit_shift(unit);
    if (!isdigit((unsigned char)value[0]) || shift < 0 ||
        count > (uint64_t)flag->maximum >> shift || count << shift < (uint64_t)flag->minimum) {
        return false;
    }

    *flag->size = (int64_t)(count << shift);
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
    if (flag->texts != NULL) {
        flag->texts->items[flag->texts->count++] = value;
        return value[0] != '\0';
    }
    if (flag->number != NULL) {
        const char *problem = NULL;
        *flag->number = strtonum(value, flag->minimum, flag->maximum, &problem);
        return problem == NULL;
    }
    return flag->size != NULL ? parse_size(flag, value) : parse_choice(flag, value);
}

static bool parse_switch(const struct flag *flag, const char *value) {
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (strcasecmp(words[i], value) == 0) {
            *flag->is_set = i % 2 == 1;
            return true;
        }
    }
    return false;
}

static void take_variable(const struct command_line *line, const struct flag *flag) {
    struct variable_name name = options_variable(flag->name);
    const char *value = getenv(name.text);
    if ((value == NULL || value[0] == '\0') && flag->other_variable != NULL) {
        strlcpy(name.text, flag->other_variable, sizeof(name.text));
        value = getenv(name.text);
    }
    if (value == NULL || value[0] == '\0') {
        return;
    }

    if (flag->is_set != NULL ? !parse_switch(flag, value) : !parse_value(flag, value)) {
        options_refuse(line, "%s, which stands for --%s, takes %s, not '%s'", name.text, flag->name,
                       flag->is_set != NULL ? "true or false" : describe_value(flag).text, value);
    }
}

/* What follows an '=' may be a secret, and is not repeated. */
static _Noreturn void refuse_unknown(const struct command_line *line, const char *typed) {
    options_refuse(line, "unknown flag %.*s", (int)strcspn(typed, "="), typed);
}

/* getopt_long takes abbreviations, whose meaning would change as flags are added. */
static void refuse_abbreviation(const struct command_line *line, const struct flag *flag,
                                const char *typed) {
    if (typed[1] == '-' && strcspn(typed, "=") != strlen("--") + strlen(flag->name)) {
        refuse_unknown(line, typed);
    }
}

/* `code` is what getopt_long returned for the argument `typed`. Returns the flag's index. */
static size_t take_flag(const struct command_line *line, int code, const char *typed) {
    bool is_well_formed = code >= FIRST_FLAG_CODE;
    if (!is_well_formed && optopt == 0) {
        refuse_unknown(line, typed);
    }
    if (!is_well_formed && optopt < FIRST_FLAG_CODE) {
        options_refuse(line, "unknown flag -%c", optopt);
    }

    size_t index = (size_t)((is_well_formed ? code : optopt) - FIRST_FLAG_CODE);
    const struct flag *flag = &line->flags[index];
    refuse_abbreviation(line, flag, typed);
    if (flag->is_secret) {
        options_refuse(line, "other users can see a command line: use --%s-file or %s", flag->name,
                       options_variable(flag->name).text);
    }
    if (!is_well_formed) {
        options_refuse(line, "--%s takes %s", flag->name, describe_value(flag).text);
    }
    if (flag->texts != NULL && flag->texts->count == ARRAY_LENGTH(flag->texts->items)) {
        options_refuse(line, "--%s may be given at most %zu times", flag->name, flag->texts->count);
    }
    if (!parse_value(flag, optarg)) {
        options_refuse(line, "--%s takes %s, not '%s'", flag->name, describe_value(flag).text,
                       optarg);
    }
    return index;
}

static void take_operands(const struct command_line *line, int argc, char **argv) {
    if (line->operand != NULL && (optind < argc || !line->is_operand_optional)) {
        if (optind == argc) {
            options_refuse(line, "%s is missing", line->operand_name);
        }
        *line->operand = argv[optind++];
    }

    if (line->more_operands != NULL) {
        *line->more_operands = argv + optind;
    } else if (optind < argc) {
        options_refuse(line, "unexpected argument '%s'", argv[optind]);
    }
}

/* What getopt_long would have returned for the long form. */
static int long_code(const struct command_line *line, int code) {
    for (size_t i = 0; i < line->flag_count; i++) {
        if (line->flags[i].letter != '\0' && line->flags[i].letter == code) {
            return FIRST_FLAG_CODE + (int)i;
        }
    }
    return code;
}

void options_parse(const struct command_line *line, int argc, char **argv) {
    assert(line->flag_count <= FLAGS_MAX);
    struct option options[FLAGS_MAX + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * FLAGS_MAX + 3] = "-h";
    for (size_t i = 0; i < line->flag_count; i++) {
        strlcat(letters, (char[]){line->flags[i].letter, ':', '\0'}, sizeof(letters));
        int argument = line->flags[i].is_set != NULL ? no_argument : required_argument;
        options[i + 1] =
            (struct option){line->flags[i].name, argument, NULL, FIRST_FLAG_CODE + (int)i};
    }

    /* Help comes first, while the targets still hold their defaults. */
    opterr = 0;
    optind = 0;
    for (int code = 0; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        /* A negative duration such as -1h is a mistake, not a call for help. */
        const char *typed = argv[optind - 1];
        if (code == 'h' && (strcmp(typed, "-h") == 0 || strncmp(typed, "--", 2) == 0)) {
            print_help(line);
            exit(EXIT_SUCCESS);
        }
    }

    bool is_given[FLAGS_MAX] = {false};
    optind = 0;
    for (int code = 0; (code = getopt_long(argc, argv, letters + 2, options, NULL)) != -1;) {
        code = long_code(line, code);
        optopt = long_code(line, optopt);
        bool has_value_apart = code >= FIRST_FLAG_CODE && optarg == argv[optind - 1];
        is_given[take_flag(line, code, argv[optind - 1 - has_value_apart])] = true;
    }
    take_operands(line, argc, argv);

    variables_warn_of_unknown(line);
    for (size_t i = 0; i < line->flag_count; i++) {
        if (!is_given[i]) {
            take_variable(line, &line->flags[i]);
        }
    }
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
