/* Catches a misspelt STATIONDB_ variable, which would otherwise be a setting that does nothing. */
#ifndef CLI_VARIABLES_H
#define CLI_VARIABLES_H

#include "cli/options.h"

/* Warns of each that no command reads, and names the nearest that one does. It shows no value. */
void variables_warn_of_unknown(const struct command_line *line);

#endif
