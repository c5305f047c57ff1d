#include "cli/input_flags.h"

const char *const decimal_mark_choices[] = {"point", "comma", NULL};

struct text_list input_flags_pairs(const struct command_line *line,
                                   const struct flag_texts *texts) {
    const struct flag *flag = line->flags;
    while (flag->texts != texts) {
        flag++;
    }

    for (size_t i = 0; i < texts->count; i++) {
        if (strchr(texts->items[i] + 1, '=') == NULL) {
            options_refuse(line, "--%s takes %s, not '%s'", flag->name, flag->placeholder,
                           texts->items[i]);
        }
    }
    return (struct text_list){texts->items, texts->count};
}

void input_flags_set_time_format(const struct command_line *line, const char *format,
                                 struct field_rules *rules) {
    if (format != NULL && !field_rules_set_time_format(rules, format)) {
        options_refuse(line,
                       "--time-format takes a pattern such as '%%d.%%m.%%Y %%H:%%M', excel, "
                       "epoch-s, epoch-ms, epoch-us or epoch-ns, not '%s'",
                       format);
    }
}

void input_flags_open(const struct command_line *line, struct input_flags *flags) {
    struct field_rules *rules = &flags->options.rules;
    flags->options.maps = input_flags_pairs(line, &flags->maps);
    flags->options.sets = input_flags_pairs(line, &flags->sets);

    struct error error;
    rules->has_zone = flags->zone != NULL;
    if (rules->has_zone && zone_open(flags->zone, &rules->zone, &error) != STATUS_OK) {
        options_refuse(line, "--zone: %s", error.message);
    }
    input_flags_set_time_format(line, flags->time_format, rules);
    if (flags->decimal_mark >= 0) {
        rules->mark_by_comma = rules->mark_by_point =
            flags->decimal_mark == 0 ? DECIMAL_POINT : DECIMAL_COMMA;
    }
}
