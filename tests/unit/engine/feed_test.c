/* A follower of the log, against power cuts, kills and stops at any change of the server's disk. */
#include "engine/backup.h"
#include "engine/feed.h"
#include "engine/rebuild.h"
#include "sstable/sstable.h"
#include "tests/support/readings.h"
#include "tests/support/testing.h"

#include <stdlib.h>

enum {
    SEED_COUNT = 40,
    STEP_COUNT = 60,
    STATION_COUNT = 3,
    FOLLOWER_ID = 7,
};

/* It applies what it is fed at once, to a database of its own that does not run. */
struct mirror {
    struct feed_request feed;
    struct backup_request backup;
    struct readings *server;
    struct readings *own;
    struct engine *engine;
    uint64_t salt;

    struct history_mark mark;
    unsigned question_count; /* Left to ask. */
    bool is_asking;
    bool is_complete;
    bool has_gap;
};

/* The engine runs on past a power cut, but nobody could have heard it. */
static bool is_heard(const struct mirror *mirror) {
    return mirror->server->simulation.disk->after_cut == NULL;
}

static void take_writes(struct mirror *mirror, struct byte_reader *body) {
    struct buffer padded = {0};
    struct buffer writes = {0};
    struct group_header header;
    struct error error;
    while (group_peek((struct bytes){body->next, body->remaining_bytes}, &header)) {
        struct wal_group group = {0};
        assert_true(group_unpack(byte_reader_take(body, header.packed_bytes), mirror->salt, &group,
                                 &padded, &writes));
        assert_int_equal(group.synced_position, mirror->mark.position);
        assert_ok(rebuild_apply_group(mirror->engine, &group, &error));
        mirror->mark.position = group.end_position;
    }
    buffer_free(&padded);
    buffer_free(&writes);
}

static void take_changes(struct mirror *mirror, struct byte_reader *body) {
    for (struct error error; body->remaining_bytes > 0; mirror->mark.change_count++) {
        byte_reader_take_signed(body);
        assert_ok(rebuild_apply_change(mirror->engine, byte_reader_take_sized(body), &error));
    }
}

static void ask(struct mirror *mirror, unsigned count) {
    struct simulation *simulation = &mirror->server->simulation;
    mirror->question_count = count;
    if (count > 0 && !mirror->is_asking && !mirror->has_gap) {
        struct feed_question question = {FOLLOWER_ID, .mark = mirror->mark};
        mirror->is_asking = true;
        assert_ok(feed_read(simulation->engine, question, &mirror->feed, &simulation->error));
    }
}

static void take_answer(struct engine_request *request, enum status status,
                        const struct error *error) {
    (void)error;
    struct mirror *mirror = CONTAINER_OF(request, struct mirror, feed.request);
    mirror->is_asking = false;
    if (!is_heard(mirror)) {
        return;
    }

    assert_ok(status);
    struct byte_reader answer = byte_reader_of(mirror->feed.answer);
    uint8_t verdict = byte_reader_take_u8(&answer);
    assert_int_not_equal(verdict, FEED_FORK);
    mirror->mark.epoch_id = byte_reader_take_u64(&answer);
    mirror->is_complete = byte_reader_take_u64(&answer) != 0;
    mirror->has_gap = verdict == FEED_GAP;
    (verdict == FEED_CHANGES ? take_changes : take_writes)(mirror, &answer);
    assert_true(mirror->has_gap || answer.remaining_bytes == 0);
    ask(mirror, MAX(mirror->question_count, 1) - 1);
}

static void take_manifest(struct engine_request *request, enum status status,
                          const struct error *error) {
    (void)error;
    struct mirror *mirror = CONTAINER_OF(request, struct mirror, backup.request);
    assert_ok(status);
    if (mirror->backup.chunk.length == 0) {
        return;
    }

    struct base_facts facts = {0};
    struct simulation *own = &mirror->own->simulation;
    struct filesystem *from = &mirror->server->simulation.disk->filesystem;
    struct buffer contents = {0};
    own->options.filesystem = &own->disk->filesystem;
    assert_ok(rebuild_describe(mirror->backup.chunk, &facts, &own->error));
    for (size_t index = 1; index < mirror->backup.file_count; index++) {
        struct file_path path =
            file_family_path(&sstable_files, mirror->backup.files[index].number);
        assert_ok(file_read_whole(from, path.text, &contents, &own->error));
        assert_ok(file_write_whole(own->options.filesystem, path.text, buffer_bytes(&contents),
                                   &own->error));
    }

    assert_ok(rebuild_begin(&own->options, mirror->backup.chunk, &mirror->engine, &own->error));
    mirror->salt = facts.salt;
    mirror->mark = facts.start;
    buffer_free(&facts.summaries);
    buffer_free(&contents);
}

static void end_mirror(struct mirror *mirror) {
    if (mirror->own != NULL) {
        engine_close(mirror->engine);
        readings_destroy(mirror->own);
    }
}

static void take_base(struct mirror *mirror, struct readings *server) {
    struct simulation *simulation = &server->simulation;
    end_mirror(mirror);
    *mirror = (struct mirror){.feed.request.done = take_answer,
                              .backup = {.request.done = take_manifest, .follower_id = FOLLOWER_ID},
                              .server = server,
                              .own = readings_create(1)};
    assert_ok(backup_begin(simulation->engine, &mirror->backup, &simulation->error));
    simulation_settle(simulation);

    struct backup_place place = {mirror->backup.id, BACKUP_MANIFEST_NUMBER, 0};
    assert_ok(backup_read(simulation->engine, place, &mirror->backup, &simulation->error));
    simulation_settle(simulation);
    backup_end(simulation->engine, place.id, false);
}

/* False at a gap. */
static bool catch_up(struct mirror *mirror) {
    simulation_settle(&mirror->server->simulation);
    mirror->is_complete = false;
    for (int count = 0; !mirror->is_complete && !mirror->has_gap; count++) {
        assert_in_range(count, 0, 1000);
        ask(mirror, 1);
        simulation_settle(&mirror->server->simulation);
    }
    return !mirror->has_gap;
}

/* The mirror needs a new base after this. */
static void expect_equal(struct mirror *mirror) {
    struct simulation *own = &mirror->own->simulation;
    assert_ok(rebuild_finish(mirror->engine, &own->error));
    engine_close(mirror->engine);
    mirror->engine = NULL;

    own->wall_seconds = mirror->server->simulation.wall_seconds;
    assert_ok(simulation_open(own));
    mirror->own->table = mirror->server->table;
    assert_true(bytes_equal(engine_catalog(own->engine),
                            engine_catalog(mirror->server->simulation.engine)));
    for (unsigned station = 0; station < STATION_COUNT; station++) {
        int count = readings_count(mirror->server, station);
        assert_true(count >= 0);
        assert_int_equal(readings_count(mirror->own, station), count);
    }
}

/* The catalog of readings is the storage id of their table. */
static void restart(struct readings *server, bool is_clean) {
    struct simulation *simulation = &server->simulation;
    if (is_clean) {
        assert_ok(simulation_stop(simulation));
    } else {
        simulation_cut_power(simulation);
    }
    assert_ok(simulation_open(simulation));
    memcpy(&server->table.storage_id, engine_catalog(simulation->engine).data, sizeof(uint64_t));
}

static enum status take_step(struct readings *server) {
    struct simulation *simulation = &server->simulation;
    struct seeded *random = &simulation->random;
    struct batch batch = {seeded_below(random, STATION_COUNT), seeded_below(random, 500),
                          1 + seeded_below(random, 80),
                          .ttl_seconds = seeded_one_in(random, 4) ? 20 : 0,
                          .is_deletion = seeded_one_in(random, 6)};
    simulation_pass_time(simulation, 1);
    switch (seeded_below(random, 12)) {
    case 0:
        return readings_truncate(server);
    case 1:
        return simulation_run(simulation, engine_compact);
    case 2:
        return simulation_run(simulation, engine_flush);
    default:
        batch.ttl_seconds *= !batch.is_deletion;
        return readings_write(server, batch);
    }
}

static struct readings *start_server(uint64_t seed) {
    struct readings *server = readings_create(seed);
    assert_ok(simulation_open(&server->simulation));
    assert_ok(readings_truncate(server));
    assert_ok(readings_write(server, (struct batch){.count = 10}));
    return server;
}

static void play(uint64_t seed) {
    struct readings *server = start_server(seed);
    struct simulation *simulation = &server->simulation;
    struct seeded *random = &simulation->random;
    struct mirror mirror = {0};
    take_base(&mirror, server);

    for (int step = 0; step < STEP_COUNT; step++) {
        bool crashes = seeded_one_in(random, 4);
        if (crashes) {
            simulation_cue_crash(simulation, 8);
        }
        ask(&mirror, seeded_one_in(random, 2) ? 0 : seeded_below(random, 30));
        assert_true(take_step(server) == STATUS_OK || !is_heard(&mirror));

        if (crashes || seeded_one_in(random, 10)) {
            restart(server, !crashes);
        }
        if (!seeded_one_in(random, 3)) {
            continue;
        }

        assert_true(catch_up(&mirror));
        if (seeded_one_in(random, 4)) {
            expect_equal(&mirror);
            take_base(&mirror, server);
        }
    }

    assert_true(catch_up(&mirror));
    expect_equal(&mirror);
    end_mirror(&mirror);
    readings_destroy(server);
}

static void test_a_follower_gets_all_that_is_durable_and_nothing_else(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        play(seed);
    }
}

static size_t log_bytes(const struct readings *server) {
    return simulated_disk_bytes(server->simulation.disk, "wal/0");
}

static void test_a_dead_follower_holds_a_bounded_log(void **state) {
    (void)state;
    struct readings *server = start_server(1);
    struct simulation *simulation = &server->simulation;
    size_t segment_bytes = simulation->options.log_segment_bytes;
    struct mirror mirror = {0};
    take_base(&mirror, server);
    assert_true(catch_up(&mirror));

    size_t most_bytes = 0;
    for (unsigned count = 0; count < 20 * FEED_MOST_HELD_SEGMENTS; count++) {
        assert_ok(readings_write(server, (struct batch){.first = 100 * count, .count = 100}));
        most_bytes = MAX(most_bytes, log_bytes(server));
        if (count % 4 == 0) {
            assert_ok(simulation_run(simulation, engine_flush));
        }
    }
    assert_in_range(most_bytes, FEED_MOST_HELD_SEGMENTS * segment_bytes / 2,
                    2 * FEED_MOST_HELD_SEGMENTS * segment_bytes);
    assert_false(catch_up(&mirror));
    assert_int_equal(backup_usage(simulation->engine).gap_count, 1);

    take_base(&mirror, server);
    assert_true(catch_up(&mirror));
    assert_ok(readings_write(server, (struct batch){.count = 1}));
    assert_ok(simulation_run(simulation, engine_flush));
    restart(server, true);
    readings_wait(server, FEED_LEASE_SECONDS - 10);
    assert_true(log_bytes(server) > 0);
    readings_wait(server, 20);
    assert_int_equal(log_bytes(server), 0);

    end_mirror(&mirror);
    readings_destroy(server);
}

static void test_a_forced_base_comes_after_all_that_went_before(void **state) {
    (void)state;
    for (int restarts = 0; restarts < 2; restarts++) {
        struct readings *server = start_server(1);
        struct mirror mirror = {0};
        take_base(&mirror, server);
        assert_ok(readings_write(server, (struct batch){.first = 10, .count = 5}));
        engine_force_new_base(server->simulation.engine);
        simulation_settle(&server->simulation);
        if (restarts) {
            restart(server, false);
        }

        assert_false(catch_up(&mirror));
        expect_equal(&mirror);
        end_mirror(&mirror);
        readings_destroy(server);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_follower_gets_all_that_is_durable_and_nothing_else),
        cmocka_unit_test(test_a_dead_follower_holds_a_bounded_log),
        cmocka_unit_test(test_a_forced_base_comes_after_all_that_went_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
