#include "trial.h"

static bool note_failure(void *context, const shmrl_conformance_result *result)
{
    const char **failures = context;
    if (result->outcome == SHMRL_CONFORMANCE_FAILED)
        *failures = test_format("%s%s: %s\n", *failures, result->check, result->detail);
    return true;
}

const char *trial_run(shmrl_conformance *suite)
{
    const char *failures = "";
    suite->seed = test_seed();
    suite->on_result = note_failure;
    suite->context = &failures;
    const bool conforms = shmrl_conform(suite);
    suite->context = NULL;
    ck_assert_int_eq(conforms, *failures == '\0');
    return failures;
}
