/*
 * The text of timestamps, dates, times and durations. Each function takes text that a NUL follows,
 * and appends the value or fails with Cassandra's error.
 */
#ifndef CQL_SUBSET_SYNTAX_LITERAL_TIME_H
#define CQL_SUBSET_SYNTAX_LITERAL_TIME_H

#include "protocol/cql_error.h"

bool literal_append_timestamp(struct buffer *value, struct bytes text, struct cql_error *error);
bool literal_append_date(struct buffer *value, struct bytes text, struct cql_error *error);
bool literal_append_time(struct buffer *value, struct bytes text, struct cql_error *error);
bool literal_append_duration(struct buffer *value, struct bytes text, struct cql_error *error);

#endif
