#include "bench/workload.h"

#include "base/clock.h"

/* From this write on, the clock showed this time. */
struct clock_step {
    uint64_t write_number;
    int64_t milliseconds;
};

const struct workload_kind *workload_find(const char *name) {
    static const struct workload_kind kinds[] = {
        {"ocpp", &dataset_ocpp, 0},        {"sensor", &dataset_sensor, 0},
        {"recent", &dataset_ocpp, 100},    {"window", &dataset_sensor, 100},
        {"ocpp-mixed", &dataset_ocpp, 10}, {"sensor-mixed", &dataset_sensor, 10},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        if (strcmp(kinds[i].name, name) == 0) {
            return &kinds[i];
        }
    }
    return NULL;
}

static enum status create_generator(struct workload *workload, struct error *error) {
    const struct workload_options *options = &workload->options;
    workload->generator = options->kind->dataset->create_generator(&options->generator);
    return workload->generator == NULL ? error_no_memory(error) : STATUS_OK;
}

enum status workload_start(struct workload *workload, const struct workload_options *options,
                           struct error *error) {
    *workload = (struct workload){.options = *options, .mix = {~options->generator.seed}};
    return create_generator(workload, error);
}

void workload_free(struct workload *workload) {
    if (workload->generator != NULL) {
        workload->generator->destroy(workload->generator);
    }
    buffer_free(&workload->clock_steps);
    buffer_free(&workload->acknowledged);
}

bool workload_is_over(const struct workload *workload, int64_t elapsed_microseconds) {
    const struct workload_options *options = &workload->options;
    return workload_is_interrupted(workload) ||
           (options->count > 0 && workload->operation_count >= (uint64_t)options->count) ||
           (options->seconds > 0 &&
            elapsed_microseconds >= options->seconds * MICROSECONDS_PER_SECOND);
}

static void remember_write(struct workload *workload, int64_t milliseconds) {
    const struct clock_step *steps = BUFFER_ITEMS(&workload->clock_steps, struct clock_step);
    size_t count = BUFFER_COUNT(&workload->clock_steps, struct clock_step);
    if (count == 0 || steps[count - 1].milliseconds != milliseconds) {
        struct clock_step step = {workload->write_count, milliseconds};
        buffer_append(&workload->clock_steps, &step, sizeof(step));
    }

    if (workload->write_count % 8 == 0) {
        buffer_append_u8(&workload->acknowledged, 0);
    }
}

uint64_t workload_next_write(struct workload *workload, int64_t wall_microseconds,
                             struct operation *write) {
    int64_t milliseconds = wall_microseconds / 1000;
    if (workload->options.verifies) {
        remember_write(workload, milliseconds);
    }

    write->value_count = 0;
    workload->generator->next_write(workload->generator, milliseconds, write);
    return workload->write_count++;
}

uint64_t workload_next(struct workload *workload, int64_t wall_microseconds,
                       struct operation *operation) {
    const struct workload_options *options = &workload->options;
    uint32_t whole = options->whole_percent > 0 ? options->whole_percent : 100;
    workload->operation_count++;
    operation->is_read = random_below(&workload->mix, whole) < options->read_percent;
    if (!operation->is_read) {
        return workload_next_write(workload, wall_microseconds, operation);
    }

    operation->value_count = 0;
    operation->shape = options->kind->dataset->write_count;
    workload->generator->next_read(workload->generator, wall_microseconds / 1000, operation);
    return 0;
}

int64_t workload_next_timestamp(struct workload *workload, int64_t wall_microseconds) {
    int64_t next = workload->last_timestamp + 1;
    workload->last_timestamp = next > wall_microseconds ? next : wall_microseconds;
    return workload->last_timestamp;
}

void workload_acknowledge(struct workload *workload, uint64_t write_number) {
    if (write_number / 8 < workload->acknowledged.length) {
        workload->acknowledged.data[write_number / 8] |= (uint8_t)(1U << write_number % 8);
    }
}

enum status workload_rewind(struct workload *workload, struct error *error) {
    if (workload->clock_steps.failed || workload->acknowledged.failed) {
        return error_no_memory(error);
    }

    workload->replay_position = 0;
    workload->replay_step = 0;
    workload->generator->destroy(workload->generator);
    return create_generator(workload, error);
}

bool workload_replay(struct workload *workload, struct operation *write) {
    const struct clock_step *steps = BUFFER_ITEMS(&workload->clock_steps, struct clock_step);
    size_t step_count = BUFFER_COUNT(&workload->clock_steps, struct clock_step);

    while (workload->replay_position < workload->write_count) {
        uint64_t number = workload->replay_position++;
        size_t next_step = workload->replay_step + 1;
        if (next_step < step_count && steps[next_step].write_number == number) {
            workload->replay_step = next_step;
        }

        write->is_read = false;
        write->value_count = 0;
        workload->generator->next_write(workload->generator,
                                        steps[workload->replay_step].milliseconds, write);
        if ((workload->acknowledged.data[number / 8] >> number % 8 & 1) != 0) {
            return true;
        }
    }
    return false;
}
