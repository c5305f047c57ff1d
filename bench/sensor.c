/*
 * Pet bowls that report in turn, each once a second with some jitter. The series starts now, or
 * after what is stored, and runs ahead of the clock when the writes come faster than that. A read
 * is five minutes of one bowl.
 */
#include "bench/dataset.h"
#include "bench/random.h"
#include "bench/text.h"

#include <stdlib.h>

enum {
    ROUND_MILLISECONDS = 1000,
    JITTER_MILLISECONDS = 20,
    READ_ROUNDS = 300,
    SENSOR_COUNT = 3,
    NAME_BYTES = 32,
    /* Large rows are cut from this much text: far more than a compressor looks back over. */
    PIXEL_POOL_BYTES = 32 << 20,
};

static const struct {
    const char *name;
    uint32_t lowest_start;
    uint32_t highest_start;
} sensors[SENSOR_COUNT] = {
    {"food_weight", 50, 500},
    {"water_weight", 50, 900},
    {"temperature", 15, 28},
};

struct bowls {
    struct generator generator;
    struct generator_options options;
    struct random writes;
    struct random reads;

    int64_t first_milliseconds;
    int64_t round_milliseconds; /* The time of the latest round. */
    uint32_t next_bowl;
    size_t sensor;

    uint8_t *pixels;
    uint8_t user_id[NAME_BYTES];
    uint8_t device[NAME_BYTES];
    uint8_t reading[NAME_BYTES];
    uint8_t times[2][8];

    float levels[][SENSOR_COUNT]; /* Random walks. */
};

static void add_name(struct operation *operation, uint8_t *target, const char *prefix) {
    uint8_t *end = text_put_number(text_put(target, prefix), operation->partition, 5);
    operation_add(operation, target, end);
}

static void add_time(struct operation *operation, uint8_t *target, int64_t milliseconds) {
    store_u64(target, (uint64_t)milliseconds);
    operation_add(operation, target, target + sizeof(uint64_t));
}

static void start_round(struct bowls *bowls, int64_t now_milliseconds) {
    int64_t next = bowls->round_milliseconds + ROUND_MILLISECONDS;
    bowls->round_milliseconds = next > now_milliseconds ? next : now_milliseconds;
    bowls->sensor = (bowls->sensor + 1) % SENSOR_COUNT;
    if (bowls->first_milliseconds == 0) {
        bowls->first_milliseconds = bowls->round_milliseconds;
    }
}

static void next_write(struct generator *generator, int64_t now_milliseconds,
                       struct operation *write) {
    struct bowls *bowls = CONTAINER_OF(generator, struct bowls, generator);
    if (bowls->next_bowl == 0) {
        start_round(bowls, now_milliseconds);
    }

    write->shape = 0;
    write->partition = bowls->next_bowl++;
    if (bowls->next_bowl == bowls->options.partition_count) {
        bowls->next_bowl = 0;
    }

    add_name(write, bowls->user_id, "user-");
    add_time(write, bowls->times[0],
             bowls->round_milliseconds + random_below(&bowls->writes, JITTER_MILLISECONDS));
    add_name(write, bowls->device, "bowl-");

    if (bowls->pixels != NULL) {
        const uint8_t *frame = bowls->pixels + random_below(&bowls->writes, PIXEL_POOL_BYTES);
        operation_add_text(write, "thermal");
        operation_add(write, frame, frame + bowls->options.row_bytes);
        return;
    }

    float *level = &bowls->levels[write->partition][bowls->sensor];
    *level = (float)random_normal(&bowls->writes, *level, 0.2);
    operation_add_text(write, sensors[bowls->sensor].name);
    operation_add(write, bowls->reading, text_put_decimal(bowls->reading, *level, 1));
}

/* How many rounds into the series a read starts. */
static int64_t pick_round(struct bowls *bowls) {
    int64_t span = (bowls->round_milliseconds - bowls->first_milliseconds) / ROUND_MILLISECONDS;
    int64_t choices = span > READ_ROUNDS ? span - READ_ROUNDS : 1;
    int64_t pick = (int64_t)(random_next(&bowls->reads) % (uint64_t)choices);
    if (bowls->options.read_place == READ_ANYWHERE) {
        return pick;
    }

    static const int64_t start_percent[] = {[READ_MIDDLE] = 45, [READ_END] = 90};
    return choices * start_percent[bowls->options.read_place] / 100 + pick / 10;
}

static void next_read(struct generator *generator, int64_t now_milliseconds,
                      struct operation *read) {
    struct bowls *bowls = CONTAINER_OF(generator, struct bowls, generator);
    int64_t start = bowls->first_milliseconds == 0
                        ? now_milliseconds
                        : bowls->first_milliseconds + pick_round(bowls) * ROUND_MILLISECONDS;

    read->partition = random_below(&bowls->reads, bowls->options.partition_count);
    add_name(read, bowls->user_id, "user-");
    add_time(read, bowls->times[0], start);
    add_time(read, bowls->times[1], start + READ_ROUNDS * ROUND_MILLISECONDS);
}

/* Temperatures as a thermal camera sends them: "21.37,21.52,...". */
static uint8_t *make_pixels(struct random *random, size_t length) {
    uint8_t *pixels = malloc(length + NAME_BYTES);
    double celsius = 22;
    for (uint8_t *next = pixels; pixels != NULL && next < pixels + length;) {
        celsius = random_normal(random, 22 + (celsius - 22) * 0.98, 0.4);
        next = text_put(text_put_decimal(next, celsius, 2), ",");
    }
    return pixels;
}

static void destroy(struct generator *generator) {
    struct bowls *bowls = CONTAINER_OF(generator, struct bowls, generator);
    free(bowls->pixels);
    free(bowls);
}

static struct generator *create_generator(const struct generator_options *options) {
    struct bowls *bowls =
        calloc(1, sizeof(*bowls) + options->partition_count * sizeof(bowls->levels[0]));
    if (bowls == NULL) {
        return NULL;
    }

    bowls->generator = (struct generator){next_write, next_read, destroy};
    bowls->options = *options;
    bowls->writes.state = options->seed;
    bowls->reads.state = random_next(&bowls->writes);
    bowls->first_milliseconds = options->stored_first_milliseconds;
    bowls->round_milliseconds = options->stored_last_milliseconds;

    for (size_t bowl = 0; bowl < options->partition_count; bowl++) {
        for (size_t i = 0; i < SENSOR_COUNT; i++) {
            uint32_t range = sensors[i].highest_start - sensors[i].lowest_start;
            bowls->levels[bowl][i] =
                (float)(sensors[i].lowest_start + random_below(&bowls->writes, range));
        }
    }

    if (options->row_bytes > 0) {
        bowls->pixels = make_pixels(&bowls->writes, PIXEL_POOL_BYTES + options->row_bytes);
        if (bowls->pixels == NULL) {
            free(bowls);
            return NULL;
        }
    }
    return &bowls->generator;
}

static const struct column_shape columns[] = {
    {"user_id", TYPE_TEXT, false}, {"timestamp", TYPE_TIMESTAMP, false},
    {"device", TYPE_TEXT, false},  {"sensor", TYPE_TEXT, false},
    {"data", TYPE_TEXT, false},
};

static const struct table_shape table = {"bowls.devicedatatable", columns, 1, 2, 0, 0};
static const struct write_shape reading = {.first_cell_column = 2, .cell_count = 3};

const struct dataset dataset_sensor = {
    .keyspace = "bowls",
    .tables = &table,
    .table_count = 1,
    .writes = &reading,
    .write_count = 1,
    .read_condition = "user_id=? AND timestamp>=? AND timestamp<=?",
    .default_partition_count = 500,
    .first_partition = "user-00000",
    .create_generator = create_generator,
};
