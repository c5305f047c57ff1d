/*
 * Sets the quick ways of reading against the plain merge of every row, on random histories. Give a
 * number of seeds as the argument to run more.
 */
#include "cql_subset/run/state.h"
#include "tests/support/database.h"
#include "tests/support/testing.h"

#include <stdio.h>
#include <stdlib.h>

#define PICK(choices) ((choices)[below(ARRAY_LENGTH(choices))])

enum {
    STEP_COUNT = 70,
    QUERIES_PER_STEP = 2,
    PARTITION_COUNT = 5,
    TICK_MILLISECONDS = 1000,
    ROUNDED_COLUMN_COUNT = 2, /* An aggregate query starts with so many sums of reals. */
};

static unsigned seed_count = 3;

static struct {
    struct database *database;
    struct seeded random;
    struct buffer text;
    bool has_sensor; /* A clustering column before the time. */
    bool is_descending;
    bool is_tidy; /* No nulls and no odd numbers, so that the statistics are of use. */
    unsigned next_tick[PARTITION_COUNT];
    uint64_t row_count; /* Of all the answers. */
} world;

static unsigned below(size_t limit) {
    return seeded_below(&world.random, (unsigned)limit);
}

#define SAY(...) buffer_append_format(&world.text, __VA_ARGS__)

static const char *take_text(void) {
    buffer_append_u8(&world.text, 0);
    world.text.length = 0;
    return (const char *)world.text.data;
}

static void run(void) {
    database_expect(world.database, take_text());
}

/* Histories */

static void create_table(void) {
    world.has_sensor = below(3) == 0;
    world.is_descending = below(2) == 0;
    world.is_tidy = below(2) == 0;
    SAY("CREATE TABLE r (p int, s int, at timestamp, st int STATIC, d double, f float, n bigint,"
        " i smallint, t text, v varint, l list<int>, PRIMARY KEY (p, %sat)) WITH CLUSTERING ORDER "
        "BY (%sat %s)"
        " AND default_time_to_live = %d AND gc_grace_seconds = 100 AND compaction = {'class':"
        " 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'MINUTES', "
        "'compaction_window_size': 1}",
        world.has_sensor ? "s, " : "", world.has_sensor ? "s ASC, " : "",
        world.is_descending ? "DESC" : "ASC", below(2) == 0 ? 0 : 400);
    run();
}

static void say_real(unsigned tick, const char *empty) {
    const char *odd[] = {"null",     "null",      "null", "NaN", "-0.0",
                         "Infinity", "-Infinity", "1e30", empty};
    if (!world.is_tidy && below(200) == 0) {
        SAY("%s", PICK(odd));
    } else {
        SAY("%.2f", tick % 500 + below(1000) / 100.0);
    }
}

static void say_insert(unsigned partition, unsigned tick, const char *options) {
    static const char *const texts[] = {"'a'", "'a'", "'bb'", "''", "null"};
    SAY("INSERT INTO r (p, s, at, d, f, n, i, t, v) VALUES (%u, %u, %u, ", partition, below(2),
        tick * TICK_MILLISECONDS);
    say_real(tick, "blobAsDouble(0x)");
    SAY(", ");
    say_real(tick, "blobAsFloat(0x)");
    SAY(", %lld, ",
        !world.is_tidy && below(50) == 0 ? (long long)seeded_next(&world.random) : tick);
    SAY(!world.is_tidy && below(4) == 0 ? "null" : "%d", (int)below(200) - 100);
    SAY(", %s, %u) %s ", PICK(texts), below(9), options);
}

static void append_rows(unsigned partition) {
    static const char *const options[] = {"", "", "", "", "", "USING TTL 90", "USING TTL 0"};
    const char *chosen = PICK(options);
    SAY("BEGIN UNLOGGED BATCH ");
    for (unsigned count = 1 + below(200); count > 0; count--) {
        say_insert(partition, world.next_tick[partition]++, chosen);
    }
    SAY("APPLY BATCH");
}

static void disturb(unsigned partition) {
    static const char *const changes[] = {"UPDATE r SET d = 7.5",
                                          "UPDATE r SET d = null, n = 3",
                                          "UPDATE r USING TTL 30 SET f = 1",
                                          "UPDATE r SET l = l + [1]",
                                          "DELETE FROM r",
                                          "DELETE i, t FROM r"};
    unsigned tick = below(world.next_tick[partition] + 1);
    const char *sensor = world.has_sensor ? "AND s = 1" : "";
    unsigned choice = below(20);
    if (choice >= 16) {
        SAY("DELETE FROM r WHERE p = %u %s AND at IN (%u, %u, %u)", partition, sensor,
            tick * TICK_MILLISECONDS, (tick + 1) * TICK_MILLISECONDS, tick / 2 * TICK_MILLISECONDS);
    } else if (choice == 0) {
        SAY("DELETE FROM r WHERE p = %u", partition);
    } else if (choice < 3) {
        SAY("DELETE FROM r WHERE p = %u %s AND at >= %u AND at < %u", partition, sensor,
            tick * TICK_MILLISECONDS, (tick + below(100)) * TICK_MILLISECONDS);
    } else if (choice < 5) {
        SAY("UPDATE r SET st = %u WHERE p = %u", tick, below(PARTITION_COUNT + 2));
    } else if (choice < 9) {
        say_insert(partition, tick, below(2) == 0 ? "USING TIMESTAMP 1" : "");
    } else {
        SAY("%s WHERE p = %u %s AND at = %u", PICK(changes), partition, sensor,
            tick * TICK_MILLISECONDS);
    }
}

static void take_step(void) {
    unsigned partition = below(1 + below(PARTITION_COUNT));
    unsigned choice = below(40);
    simulation_pass_time(&world.database->simulation, below(3) == 0 ? below(40) : 1);
    if (choice == 0) {
        database_expect(world.database, "ALTER TABLE r DROP i");
        SAY("ALTER TABLE r ADD i smallint");
    } else if (choice < 5) {
        SAY(choice == 1 ? "STATIONDB COMPACT" : "STATIONDB FLUSH");
    } else if (choice < 25) {
        append_rows(partition);
    } else {
        disturb(partition);
    }
    run();
}

/* Queries */

/* A column may have only one filter of a kind, so the second is on others. */
static void say_filter(const char *word, bool is_second) {
    static const char *const columns[][2] = {{"d", "f"}, {"d", "n"}, {"i", "f"}};
    static const char *const comparisons[] = {"<", "<=", ">", ">=", "="};
    static const char *const others[][2] = {{"t = 'a'", "l CONTAINS 1"},
                                            {"t = ''", "st > 9"},
                                            {"d < NaN", "v > 3"},
                                            {"d > 100 AND d < 300", "f >= -0.0"}};
    if (below(3) == 0) {
        SAY(" %s %s", word, PICK(others)[is_second]);
    } else {
        SAY(" %s %s", word, PICK(columns)[is_second]);
        SAY(" %s", PICK(comparisons));
        SAY(" %d", (int)below(600) - 50);
    }
}

/* Returns whether it names one partition. */
static bool say_where(void) {
    const char *word = "AND";
    unsigned kind = below(4);
    if (kind == 0) {
        SAY(" WHERE p IN (0, 1, 3, 5, 6)");
    } else if (kind == 1) {
        SAY(" WHERE p = %u", below(2));
    } else {
        word = "WHERE";
    }

    if (below(3) == 0) {
        SAY(" %s at > %u", word, below(500 * TICK_MILLISECONDS));
        SAY(" AND at <= %u", (300 + below(2000)) * TICK_MILLISECONDS);
        word = "AND";
    }
    for (int index = 0; index < 2; index++) {
        if (below(3) == 0) {
            say_filter(word, index == 1);
            word = "AND";
        }
    }
    return kind == 1;
}

/* Returns whether it aggregates. */
static bool say_query(void) {
    static const char *const plain[] = {"*",     "at, d",         "p, t, i",
                                        "st, n", "JSON at, d, t", "at, ttl(f), writetime(d)"};
    static const char *const reals[] = {"sum(d), avg(f)", "avg(d), sum(f)",
                                        "avg(CAST(f AS double)), sum(d * i - 0.5)",
                                        "sum(f / i), avg(-f + n % 7)"};
    static const char *const others[] = {"count(*)",
                                         "sum(n * i + 1), max(CAST(d AS int))",
                                         "min(i / 3), count(d - f), max(CAST(n AS float))",
                                         "min(d), max(d)",
                                         "min(f), max(f), count(f)",
                                         "sum(n), avg(n)",
                                         "max(n), sum(i), min(i)",
                                         "count(t), max(t)",
                                         "min(at), max(at), count(at)",
                                         "at, p",
                                         "d, st",
                                         "sum(v), count(l)",
                                         "max(st), count(st), max(s)",
                                         "max(writetime(d))"};
    static const unsigned widths[] = {1, 7, 60, 400, 100000};
    unsigned kind = below(5);
    SAY("SELECT %s", kind == 0 ? PICK(plain) : PICK(reals));
    for (unsigned count = kind == 0 ? 0 : 1 + below(3); count > 0; count--) {
        SAY(", %s", PICK(others));
    }

    SAY(" FROM r");
    bool is_one_partition = say_where();
    if (kind == 1) {
        SAY(" GROUP BY p%s", world.has_sensor && below(2) == 0 ? ", s" : "");
    } else if (kind == 2) {
        SAY(" GROUP BY p%s, floor(at, %us)", world.has_sensor ? ", s" : "", PICK(widths));
    }
    if (is_one_partition && below(2) == 0) {
        SAY(" ORDER BY %s", world.has_sensor      ? "s DESC"
                            : world.is_descending ? "at ASC"
                                                  : "at DESC");
    }
    if (kind <= 2 && below(4) == 0) {
        SAY(" PER PARTITION LIMIT %u", 1 + below(20));
    }
    if (below(4) == 0) {
        SAY(" LIMIT %u", 1 + below(300));
    }
    SAY(" ALLOW FILTERING");
    return kind != 0;
}

/* The values of every page, after the number of rows and columns in each. */
static void collect(const char *text, int32_t page_size, struct buffer *pages) {
    struct request request = database_query(bytes_of_text(text));
    request.parameters.page_size = page_size;
    struct buffer state = {0};
    struct response response;
    buffer_clear(pages);
    do {
        if (!database_run(world.database, &request, &response)) {
            fail_msg("%s: %s", text, world.database->error.error.message);
        }
        buffer_append_u32(pages, response.row_count);
        buffer_append_u32(pages, response.columns.count);
        buffer_append(pages, response.rest.next, response.rest.remaining_bytes);
        buffer_assign(&state, response.paging_state);
        request.parameters.has_paging_state = true;
        request.parameters.paging_state = buffer_bytes(&state);
    } while (response.has_more_pages);
    buffer_free(&state);
}

static bool are_alike(struct wire_value left, struct wire_value right, bool may_differ_by_one) {
    if (left.length != right.length || left.length <= 0 || !may_differ_by_one) {
        return left.length == right.length &&
               bytes_equal(wire_value_bytes(left), wire_value_bytes(right));
    }
    return load_unsigned(left.data, (size_t)left.length) -
               load_unsigned(right.data, (size_t)left.length) + 1 <=
           2;
}

static bool are_same_pages(struct bytes left_pages, struct bytes right_pages,
                           size_t rounded_count) {
    struct byte_reader left = byte_reader_of(left_pages);
    struct byte_reader right = byte_reader_of(right_pages);
    bool are_same = left_pages.length == right_pages.length;
    while (are_same && left.remaining_bytes > 0) {
        size_t row_count = byte_reader_take_u32(&left);
        size_t column_count = byte_reader_take_u32(&left);
        are_same = byte_reader_take_u32(&right) == row_count;
        byte_reader_take_u32(&right);
        world.row_count += row_count;
        for (size_t index = 0; are_same && index < row_count * column_count; index++) {
            are_same = are_alike(wire_take_bytes(&left), wire_take_bytes(&right),
                                 index % column_count < rounded_count);
        }
    }
    return are_same;
}

static void check_query(void) {
    static const int32_t page_sizes[] = {0, 5000, 5000, 200, 37};
    static struct buffer expected;
    static struct buffer found;
    struct cql_options *options = &world.database->cql->options;
    size_t rounded_count = say_query() ? ROUNDED_COLUMN_COUNT : 0;
    const char *text = take_text();
    int32_t page_size = PICK(page_sizes);

    options->reads_row_by_row = true;
    collect(text, page_size, &expected);
    options->reads_row_by_row = false;

    const struct vector_kernels *best = vector;
    for (int way = 0; way < 2; way++) {
        vector = below(2) == 0 ? best : &vector_portable;
        options->pauses_often = way == 1;
        options->jobs->scan_thread_count = 1 + below(4);
        collect(text, page_size, &found);
        options->pauses_often = false;
        vector = best;
        if (!are_same_pages(buffer_bytes(&expected), buffer_bytes(&found), rounded_count)) {
            fail_msg("seed %d, way %d, pages of %d: %s", (int)world.random.seed, way, page_size,
                     text);
        }
    }
}

static void no_answer_differs_from_the_plain_merge(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= seed_count; seed++) {
        world.random = (struct seeded){seed, 0};
        memset(world.next_tick, 0, sizeof(world.next_tick));
        world.database = database_take();
        world.database->simulation.options.block_bytes = (size_t)1024 << seed % 3 * 2;
        database_restart(world.database);
        create_table();

        for (int step = 0; step < STEP_COUNT; step++) {
            take_step();
            for (int count = 0; count < QUERIES_PER_STEP; count++) {
                check_query();
            }
        }
    }
    assert_true(world.row_count > 1000 * (uint64_t)seed_count);
}

int main(int count, char **arguments) {
    if (count > 1) {
        seed_count = (unsigned)strtoul(arguments[1], NULL, 10);
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_answer_differs_from_the_plain_merge)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
