#include "support/scratch.h"
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Shared with the process of each test. */
static int *skipped;

void test_skip(const char *reason)
{
    printf("skipped %s: %s\n", tcase_name(), reason);
    ++*skipped;
    exit(EXIT_SUCCESS);
}

static TCase *add_case(Suite *suite, const char *name)
{
    TCase *added = tcase_create(name);
    /* So that CK_EXCLUDE_TAGS can leave a test out by its name. */
    tcase_set_tags(added, name);
    suite_add_tcase(suite, added);
    return added;
}

Suite *test_suite_of(const char *name, const TTest *const *tests)
{
    Suite *suite = suite_create(name);
    for (; *tests != NULL; tests++)
        tcase_add_test(add_case(suite, (*tests)->name), *tests);
    return suite;
}

void test_add_loop(Suite *suite, const TTest *test, size_t count)
{
    tcase_add_loop_test(add_case(suite, test->name), test, 0, (int)count);
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("SHMRL_TEST_SEED=%" PRIu64 "\n", test_seed());
    skipped =
        mmap(NULL, sizeof *skipped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (skipped == MAP_FAILED || !scratch_open())
        return EXIT_FAILURE;

    /* Check's own 4 seconds are too few for a busy machine under a sanitizer. */
    setenv("CK_DEFAULT_TIMEOUT", "120", 0);
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_SILENT);
    int failed = srunner_ntests_failed(runner);
    int passed = srunner_ntests_run(runner) - failed - *skipped;
    if (failed > 0)
        srunner_print(runner, CK_NORMAL);
    srunner_free(runner);
    scratch_close();

    printf("%d passed, %d failed, %d skipped\n", passed, failed, *skipped);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
