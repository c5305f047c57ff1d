#include "cql_subset/select/paging.h"

#include "row/key.h"

void paging_append(struct buffer *state, const struct paging *paging) {
    buffer_append_sized(state, paging->partition_key);
    buffer_append_sized(state, paging->remaining_partition_rows > 0 ? paging->clustering
                                                                    : (struct bytes){0});
    buffer_append_varint(state, paging->remaining_rows);
    buffer_append_varint(state, paging->remaining_partition_rows);
}

bool paging_decode(struct bytes state, size_t clustering_count, struct paging *paging,
                   struct cql_error *error) {
    struct byte_reader reader = byte_reader_of(state);
    paging->partition_key = byte_reader_take_sized(&reader);
    paging->clustering = byte_reader_take_sized(&reader);
    paging->remaining_rows = byte_reader_take_varint(&reader);
    paging->remaining_partition_rows = byte_reader_take_varint(&reader);

    struct byte_reader key = byte_reader_of(paging->clustering);
    for (size_t index = 0; paging->remaining_partition_rows > 0 && index < clustering_count;
         index++) {
        key_take_component(&key);
    }

    bool is_whole =
        !reader.failed && reader.remaining_bytes == 0 && !key.failed && key.remaining_bytes == 0;

    /* Cassandra's is a protocol error, on which Python's driver closes the connection. */
    return is_whole || cql_invalid(error, "Invalid value for the paging state: send back the one "
                                          "that came with the last page of the same query");
}
