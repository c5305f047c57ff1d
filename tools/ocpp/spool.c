#include "tools/ocpp/spool.h"

#include "base/byte_reader.h"

#include <errno.h>

/* The file is a series of chunks, each a size_t length and then what `recent` held. */
enum {
    CHUNK_BYTES = 1 << 20
};

void spool_free(struct spool *spool) {
    buffer_free(&spool->recent);
    if (spool->file != NULL) {
        fclose(spool->file);
        spool->file = NULL;
    }
}

static enum status write_chunk(struct spool *spool, struct error *error) {
    struct buffer *chunk = &spool->recent;
    if (spool->file == NULL) {
        spool->file = tmpfile();
    }
    if (spool->file == NULL || fwrite(&chunk->length, sizeof(size_t), 1, spool->file) != 1 ||
        fwrite(chunk->data, chunk->length, 1, spool->file) != 1 || fflush(spool->file) != 0) {
        return error_from_errno(error, errno, "writing", "a temporary file");
    }

    buffer_clear(chunk);
    return STATUS_OK;
}

enum status spool_add(struct spool *spool, const struct message *response, struct error *error) {
    struct buffer *chunk = &spool->recent;
    buffer_append(chunk, &response->source, sizeof(response->source));
    buffer_append_varint(chunk, response->line);
    buffer_append_u8(chunk, response->type);
    buffer_append_u8(chunk, response->direction);
    buffer_append_u8(chunk, response->is_direction_firm);
    buffer_append_varint(chunk, (uint64_t)response->time);
    buffer_append_sized(chunk, response->station);
    buffer_append_sized(chunk, response->id);
    buffer_append_sized(chunk, response->payload);
    if (chunk->failed) {
        return error_no_memory(error);
    }
    return chunk->length < CHUNK_BYTES ? STATUS_OK : write_chunk(spool, error);
}

static struct message take_response(struct byte_reader *reader) {
    struct message response = {0};
    bytes_copy_to((uint8_t *)&response.source, byte_reader_take(reader, sizeof(response.source)));
    response.line = byte_reader_take_varint(reader);
    response.type = byte_reader_take_u8(reader);
    response.direction = byte_reader_take_u8(reader);
    response.is_direction_firm = byte_reader_take_u8(reader);
    response.time = (int64_t)byte_reader_take_varint(reader);
    response.station = byte_reader_take_sized(reader);
    response.id = byte_reader_take_sized(reader);
    response.payload = byte_reader_take_sized(reader);
    return response;
}

static enum status visit_chunk(struct bytes chunk, spool_visitor *visit, void *context,
                               struct error *error) {
    struct byte_reader reader = byte_reader_of(chunk);
    enum status status = STATUS_OK;
    while (reader.remaining_bytes > 0 && status == STATUS_OK) {
        struct message group[SPOOL_GROUP_RESPONSES];
        size_t count = 0;
        while (reader.remaining_bytes > 0 && count < ARRAY_LENGTH(group)) {
            group[count++] = take_response(&reader);
        }
        status = visit(context, group, count, error);
    }
    return status;
}

static enum status visit_file(FILE *file, spool_visitor *visit, void *context,
                              struct error *error) {
    struct buffer chunk = {0};
    size_t length = 0;
    enum status status = STATUS_OK;

    rewind(file);
    while (status == STATUS_OK && fread(&length, sizeof(length), 1, file) == 1) {
        buffer_clear(&chunk);
        void *room = buffer_extend(&chunk, length);
        if (room == NULL) {
            status = error_no_memory(error);
        } else if (fread(room, length, 1, file) == 1) {
            status = visit_chunk(buffer_bytes(&chunk), visit, context, error);
        }
    }
    if (status == STATUS_OK && ferror(file)) {
        status = error_from_errno(error, errno, "reading", "a temporary file");
    }

    buffer_free(&chunk);
    return status;
}

enum status spool_drain(struct spool *spool, spool_visitor *visit, void *context,
                        struct error *error) {
    enum status status =
        spool->file == NULL ? STATUS_OK : visit_file(spool->file, visit, context, error);
    if (status == STATUS_OK) {
        status = visit_chunk(buffer_bytes(&spool->recent), visit, context, error);
    }
    spool_free(spool);
    return status;
}
