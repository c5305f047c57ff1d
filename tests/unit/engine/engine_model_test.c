/* A few long lives of the engine against the model. tests/simulation runs many more. */
#include "tests/support/testing.h"
#include "tests/support/world.h"

enum {
    SEED_COUNT = 20
};

static void the_engine_answers_as_the_model_does(void **state) {
    (void)state;
    struct world_tally tally = {0};
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        world_run((struct world_plan){seed, .step_count = 700, .calm_step_count = 30, true},
                  &tally);
    }
    assert_true(tally.power_cut_count > SEED_COUNT && tally.kill_count > SEED_COUNT);
    assert_true(tally.return_count > SEED_COUNT);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_engine_answers_as_the_model_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
