/* cmocka, after the headers that it needs, and the assertions that the storage tests share. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include "base/status.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define assert_ok(status) assert_int_equal((status), STATUS_OK)

#define assert_mentions(text, phrase)                                                              \
    do {                                                                                           \
        if (strstr((text), (phrase)) == NULL) {                                                    \
            fail_msg("\"%s\" does not mention \"%s\"", (text), (phrase));                          \
        }                                                                                          \
    } while (0)

/* A test whose state is a struct readings. */
#define readings_test(name)                                                                        \
    cmocka_unit_test_setup_teardown(name, readings_set_up, readings_tear_down)

#endif
