/* A PCRE2 pattern for the lines of a text log, and its last match. One thread uses it at a time. */
#ifndef TOOLS_RECORDS_PATTERN_H
#define TOOLS_RECORDS_PATTERN_H

#include "base/bytes.h"
#include "base/status.h"

struct pattern;

/* The caller owns *pattern_out. It matches bytes, so a line need not be valid UTF-8. */
enum status pattern_compile(const char *text, struct pattern **pattern_out, struct error *error);

/* Accepts NULL. */
void pattern_free(struct pattern *pattern);

bool pattern_has_group(const struct pattern *pattern, const char *name);

/* STATUS_NOT_FOUND, with no message, if it does not match. STATUS_INVALID if PCRE2 gave up. */
enum status pattern_match(struct pattern *pattern, struct bytes line, struct error *error);

/* These point into the line that matched. A group that took no part has no `data`. */
struct bytes pattern_group(const struct pattern *pattern, const char *name);
const uint8_t *pattern_match_end(const struct pattern *pattern);

#endif
