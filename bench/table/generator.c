/* Writes go round the partitions, a batch at a time. Reads and deletions pick among those rows. */
#include "bench/table/mix.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    RANGE_STEPS = 300
};

struct table_generator {
    struct generator generator;
    const struct table_mix *mix;
    struct random reads;
    uint64_t write_count;
    struct buffer bytes;
};

static size_t pick_statement(const struct table_mix *mix, bool is_read, uint64_t hash) {
    if (mix->is_filling) {
        return mix->statements.count - 1;
    }

    uint64_t rest = (hash >> 32) * (is_read ? mix->read_weight : mix->write_weight) >> 32;
    for (size_t i = 0;; i++) {
        uint32_t weight =
            (mix->items[i].kind == REQUEST_READ) == is_read ? mix->items[i].weight : 0;
        if (rest < weight) {
            return i;
        }
        rest -= weight;
    }
}

/* Where keys repeat, so must their values, or a check would miss what was overwritten. */
static struct row_place place_of(const struct table_mix *mix, uint64_t partition, uint64_t row) {
    const struct made_rows *rows = mix->rows;
    if (mix->options.verifies && rows->step_count > 0) {
        row = row / rows->rows_per_step % rows->step_count * rows->rows_per_step +
              row % rows->rows_per_step;
    }
    return made_rows_place(rows, partition, row);
}

static struct row_place pick_stored(const struct table_generator *self, uint64_t hash,
                                    bool is_latest) {
    const struct table_mix *mix = self->mix;
    uint64_t batch_rows = (uint64_t)mix->options.batch_rows;
    uint64_t batches = MAX(self->write_count / batch_rows, 1);
    uint64_t partitions = MIN(mix->rows->partition_count, batches);
    uint64_t rows = batches / partitions * batch_rows;
    return place_of(mix, hash % partitions, is_latest ? rows - 1 : value_hash(hash, 0) % rows);
}

/* False for a value that is left unset. */
static bool append_marker(struct table_generator *self, const struct mix_marker *marker,
                          const struct row_place *place, int64_t now_milliseconds) {
    struct buffer *out = &self->bytes;
    size_t start = out->length;
    switch (marker->use) {
    case MARKER_INT:
        buffer_append_u32(out, (uint32_t)marker->number);
        return true;
    case MARKER_WRITE_TIME:
        buffer_append_u64(out, (uint64_t)now_milliseconds * 1000);
        return true;
    case MARKER_LOWER_BOUND: {
        uint64_t rows_per_step = self->mix->rows->rows_per_step;
        struct row_place lower =
            place_of(self->mix, place->partition,
                     place->row - MIN(place->step, RANGE_STEPS - 1) * rows_per_step);
        return made_rows_append(marker->source, &lower, out);
    }
    case MARKER_CHOICES:
        buffer_append_u32(out, 1);
        buffer_append_u32(out, 0);
        made_rows_append(marker->source, place, out);
        if (!out->failed) {
            store_u32(out->data + start + sizeof(uint32_t),
                      (uint32_t)(out->length - start - sizeof(uint64_t)));
        }
        return true;
    default:
        return made_rows_append(marker->source, place, out);
    }
}

static void bind(struct table_generator *self, const struct row_place *place,
                 int64_t now_milliseconds, struct operation *operation) {
    const struct mix_statement *statement = &self->mix->items[operation->shape];
    buffer_clear(&self->bytes);
    for (size_t i = 0; i < statement->marker_count; i++) {
        size_t start = self->bytes.length;
        bool is_set = append_marker(self, &statement->markers[i], place, now_milliseconds);
        operation->values[i].length = is_set ? (int32_t)(self->bytes.length - start) : WIRE_UNSET;
    }

    /* Without memory the request lacks its values, and the server's refusal is counted. */
    operation->partition = (uint32_t)place->partition;
    operation->value_count = self->bytes.failed ? 0 : statement->marker_count;
    const uint8_t *next = self->bytes.data;
    for (size_t i = 0; i < operation->value_count; i++) {
        operation->values[i].data = next;
        next += wire_value_bytes(operation->values[i]).length;
    }
}

static void next_write(struct generator *generator, int64_t now_milliseconds,
                       struct operation *write) {
    struct table_generator *self = CONTAINER_OF(generator, struct table_generator, generator);
    const struct table_mix *mix = self->mix;
    uint64_t batch_rows = (uint64_t)mix->options.batch_rows;
    uint64_t batch = self->write_count / batch_rows;
    uint64_t hash = value_hash(mix->rows->options.seed, batch);
    write->shape = pick_statement(mix, false, hash);

    uint64_t partitions = mix->rows->partition_count;
    struct row_place place =
        mix->items[write->shape].kind == REQUEST_DELETE
            ? pick_stored(self, value_hash(hash, self->write_count), false)
            : place_of(mix, batch % partitions,
                       batch / partitions * batch_rows + self->write_count % batch_rows);
    self->write_count++;
    bind(self, &place, now_milliseconds, write);
}

static void next_read(struct generator *generator, int64_t now_milliseconds,
                      struct operation *read) {
    struct table_generator *self = CONTAINER_OF(generator, struct table_generator, generator);
    read->shape = pick_statement(self->mix, true, random_next(&self->reads));
    struct row_place place =
        pick_stored(self, random_next(&self->reads), self->mix->items[read->shape].is_open_ended);
    bind(self, &place, now_milliseconds, read);
}

static void destroy(struct generator *generator) {
    struct table_generator *self = CONTAINER_OF(generator, struct table_generator, generator);
    buffer_free(&self->bytes);
    free(self);
}

static struct generator *create_generator(const struct generator_options *options) {
    struct table_generator *self = calloc(1, sizeof(*self));
    if (self == NULL || buffer_reserve(&self->bytes, 1) == NULL) {
        free(self);
        return NULL;
    }

    self->generator = (struct generator){next_write, next_read, destroy};
    self->mix = options->context;
    self->reads.state = options->seed;
    self->write_count = options->stored_write_count;
    return &self->generator;
}

const struct dataset dataset_table = {.create_generator = create_generator};
