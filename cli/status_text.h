/* The layout of `stationdb status` for a person. */
#ifndef CLI_STATUS_TEXT_H
#define CLI_STATUS_TEXT_H

#include <jansson.h>

/* `report` is what --json prints. */
void status_print(const json_t *report);

#endif
