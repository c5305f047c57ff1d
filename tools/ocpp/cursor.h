/*
 * Where a page ended: URL-safe base64, without padding, of
 *
 *   {"b":"2026-03-01","t":"2026-03-01T10:00:00.000Z","id":"<command id>"}
 *
 * It names a position, not an offset, so it holds under inserts and tied times. Among tied times
 * the reader looks for the row with that id, since their order is not in the key.
 */
#ifndef TOOLS_OCPP_CURSOR_H
#define TOOLS_OCPP_CURSOR_H

#include "tools/ocpp/command.h"

struct cursor_text {
    char text[192];
};

struct cursor_text cursor_encode(const struct command_position *position);

enum status cursor_decode(const char *text, struct command_position *position_out,
                          struct error *error);

#endif
