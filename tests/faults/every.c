#include "faults/every.h"

const char *ten_an_hour(int algorithm)
{
    const char *options = rule_options((size_t)algorithm, 10, "1h");
    return test_format("%.*s", (int)strlen(options) - 2, options + 1);
}

Suite *every_algorithm(const char *name, const TTest *const *tests)
{
    Suite *suite = suite_create(name);
    for (; *tests != NULL; tests++)
        test_add_loop(suite, *tests, ALGORITHM_COUNT);
    return suite;
}
