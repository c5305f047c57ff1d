/* Describes result columns and markers as the protocol does. The results borrow `encoded`. */
#ifndef CQL_SUBSET_EXPRESSION_COLUMNS_H
#define CQL_SUBSET_EXPRESSION_COLUMNS_H

#include "cql_subset/expression/compiler.h"
#include "protocol/result.h"

/* `encoded` starts empty. Test `encoded->failed` afterwards. */
struct column_specs columns_encode(struct buffer *encoded, uint8_t protocol_version,
                                   const struct table *table, const struct receiver *columns,
                                   size_t count);
struct column_specs columns_encode_markers(struct buffer *encoded, uint8_t protocol_version,
                                           const struct marker *markers, size_t count);

#endif
