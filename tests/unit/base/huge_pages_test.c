#include "base/arena.h"
#include "base/huge_pages.h"
#include "tests/support/testing.h"

static void fill(struct arena *arena, size_t page_count) {
    while (arena->total_bytes < page_count * HUGE_PAGE_BYTES) {
        memset(arena_allocate(arena, 1000), 1, 1000);
    }
}

static void a_recycled_arena_leaves_its_pages_to_the_next(void **state) {
    (void)state;
    struct arena arena = {0};
    fill(&arena, 8);
    arena_recycle(&arena);
    size_t spare_bytes = huge_pages_spare_bytes();
    assert_true(spare_bytes >= 5 * (size_t)HUGE_PAGE_BYTES);

    huge_pages_trim(spare_bytes - 1);
    assert_int_equal(huge_pages_spare_bytes(), spare_bytes - HUGE_PAGE_BYTES);

    fill(&arena, 8);
    assert_int_equal(huge_pages_spare_bytes(), 0);
    arena_free(&arena);
    assert_int_equal(huge_pages_spare_bytes(), 0);
}

static void pages_are_prepared_up_to_a_count(void **state) {
    (void)state;
    huge_pages_prepare(3);
    huge_pages_prepare(2);
    assert_int_equal(huge_pages_spare_bytes(), 3 * (size_t)HUGE_PAGE_BYTES);
    huge_pages_trim(0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recycled_arena_leaves_its_pages_to_the_next),
        cmocka_unit_test(pages_are_prepared_up_to_a_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
