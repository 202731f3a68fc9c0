/* The suite fails providers that are broken. Each is a sound one with one fault put in front. */
#include "support/redis.h"
#include "trial.h"

#include <ctype.h>
#include <unistd.h>

static const shmrl_provider *sound;

static void pass_on(void *store, shmrl_store_call *call)
{
    if (sound->pipeline != NULL)
        sound->pipeline(store, &call, 1);
    else
        sound->write(store, call); /* the example has one function for all three */
}

static shmrl_store_call look(void *store, const shmrl_store_call *call)
{
    shmrl_store_call load = *call;
    load.action = SHMRL_STORE_LOAD;
    pass_on(store, &load);
    return load;
}

static void write_regardless(void *store, shmrl_store_call *call)
{
    const shmrl_record *expected = call->expected;
    do {
        const shmrl_store_call load = look(store, call);
        call->expected = &load.found;
        pass_on(store, call);
        call->expected = expected;
    } while (call->result == SHMRL_STORE_CONFLICT);
}

static void compares_without_a_lock(void *store, shmrl_store_call *call)
{
    const shmrl_store_call load = look(store, call);
    if (call->action == SHMRL_STORE_LOAD || load.found.size != call->expected->size ||
        memcmp(load.found.bytes, call->expected->bytes, load.found.size) != 0) {
        call->result = call->action == SHMRL_STORE_LOAD ? SHMRL_STORE_DONE : SHMRL_STORE_CONFLICT;
        call->found = load.found;
        call->now_us = load.now_us;
        return;
    }
    /* Long enough for another racer to be given the core, however busy the machine. */
    usleep(call->action == SHMRL_STORE_WRITE ? 5000 : 0);
    write_regardless(store, call);
}

static void loses_deletes(void *store, shmrl_store_call *call)
{
    call->result = SHMRL_STORE_DONE;
    if (call->action != SHMRL_STORE_DELETE)
        pass_on(store, call);
}

static void folds_case(void *store, shmrl_store_call *call)
{
    char folded[SHMRL_RECORD_NAME_MAX + 1];
    const char *name = call->name;
    for (size_t index = 0; index <= call->name_length; index++)
        folded[index] = (char)tolower(name[index]);
    call->name = folded;
    pass_on(store, call);
    call->name = name;
}

static void revises_and_forgets(void *store, shmrl_store_call *call)
{
    pass_on(store, call);
    if (call->result == SHMRL_STORE_CONFLICT && call->revise != NULL && call->revise(call))
        call->result = SHMRL_STORE_DONE;
}

#define FAULT(name, before, after)                        \
    static void name(void *store, shmrl_store_call *call) \
    {                                                     \
        before;                                           \
        pass_on(store, call);                             \
        after;                                            \
    }

FAULT(is_sound, , )
FAULT(tells_milliseconds, , call->now_us /= 1000)
FAULT(stops_at_a_zero, , call->found.size = strnlen((char *)call->found.bytes, call->found.size))
FAULT(accepts_late_writes, call->not_after_ms = UINT64_MAX, )
FAULT(ignores_simulations, call->simulated_us = 0, )
FAULT(keeps_for_ever, call->keep_ms = 1000000000, )
FAULT(keeps_nothing, call->keep_ms = 0, )
FAULT(hides_what_conflicted, , call->found.size *= call->result != SHMRL_STORE_CONFLICT)
FAULT(adds_past_the_most, call->add.most++, call->add.most--)
FAULT(adds_too_early, const uint64_t earliest_ms = call->add.earliest_ms;
      call->add.earliest_ms = 0, call->add.earliest_ms = earliest_ms)
FAULT(adds_twice, call->add.amount *= 2, call->add.amount /= 2)

/* These two are made by what stands in for the pipeline and the scan. */
FAULT(reverses_pipelines, , )
FAULT(scans_too_much, , )

enum base { ON_EXAMPLE, ON_SQLITE, ON_REDIS };

static const struct breakage {
    void (*fault)(void *store, shmrl_store_call *call);
    enum base base;
    const char *check;
    const char *complaint; /* "" if it passes */
} breakages[] = {
    {is_sound, ON_EXAMPLE, "calls/conflicts", ""},
    {tells_milliseconds, ON_EXAMPLE, "calls/clock", "not Unix time in microseconds"},
    {stops_at_a_zero, ON_EXAMPLE, "calls/bytes", "which are not the 216"},
    {folds_case, ON_EXAMPLE, "calls/names", "a name that is like another"},
    {write_regardless, ON_EXAMPLE, "calls/conflicts", "was done, and should have conflicted"},
    {hides_what_conflicted, ON_EXAMPLE, "calls/conflicts", "found 0 bytes"},
    {loses_deletes, ON_EXAMPLE, "calls/conflicts", "a delete that"},
    {accepts_late_writes, ON_EXAMPLE, "calls/lateness", "came after not_after_ms"},
    {ignores_simulations, ON_EXAMPLE, "calls/lateness", "of a simulation conflicted"},
    {revises_and_forgets, ON_EXAMPLE, "calls/revise", "a write that could be revised"},
    {keeps_for_ever, ON_EXAMPLE, "calls/keeping", "was still there"},
    {keeps_nothing, ON_EXAMPLE, "calls/keeping", "calls/keeping: "},
    {compares_without_a_lock, ON_EXAMPLE, "calls/races", "of 8 racing"},
    {compares_without_a_lock, ON_EXAMPLE, "processes/token", "where the limits allow 36"},
    {keeps_nothing, ON_EXAMPLE, "simulated/sliding", "on a private table"},
    {keeps_nothing, ON_EXAMPLE, "live/failure", "on a private table"},
    {reverses_pipelines, ON_SQLITE, "calls/pipeline", "follows others in a pipeline"},
    {scans_too_much, ON_SQLITE, "calls/scan", "outside its prefix"},
    {adds_past_the_most, ON_REDIS, "calls/add", "an add on the store's own clock"},
    {adds_too_early, ON_REDIS, "calls/add", "was done, and should have conflicted"},
    {adds_twice, ON_REDIS, "simulated/points", "on a private table"},
};

static const struct breakage *breakage;

static void pipeline(void *store, shmrl_store_call *const *calls, size_t count)
{
    for (size_t index = 0; index < count; index++)
        breakage->fault(store,
                        calls[breakage->fault == reverses_pipelines ? count - 1 - index : index]);
}

static bool scan(void *store, const char *prefix,
                 bool (*visit)(void *, const char *, const shmrl_record *, uint64_t), void *context,
                 char *error)
{
    return sound->scan(store, breakage->fault == scans_too_much ? "" : prefix, visit, context,
                       error);
}

START_TEST(a_fault_is_found)
{
    static shmrl_provider broken;
    struct test_redis redis;
    breakage = &breakages[_i];
    shmrl_conformance suite = {.provider = "broken", .only = breakage->check};
    suite.deadline_ms = breakage->fault == keeps_for_ever ? 200 : 0;
    sound = &flatfile_provider;
    if (breakage->base != ON_EXAMPLE)
        assert_ok(shmrl_provider_find(breakage->base == ON_REDIS ? "redis" : "sqlite", &sound));
    if (breakage->base == ON_REDIS) {
        test_redis_start(&redis, "");
        suite.url = redis.url;
    } else {
        suite.path = test_format("%s/records", test_directory());
    }
    broken = *sound;
    broken.name = suite.provider;
    broken.pipeline = pipeline;
    broken.scan = sound->scan != NULL ? scan : NULL;
    assert_ok(shmrl_provider_register(&broken));

    const char *failures = trial_run(&suite);
    assert_contains(failures, breakage->complaint);
    ck_assert_int_eq(strncmp(failures, breakage->check, strlen(breakage->check)) == 0,
                     *breakage->complaint != '\0');
    if (breakage->base == ON_REDIS)
        test_redis_stop(&redis);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("broken");
    test_add_loop(suite, a_fault_is_found, TEST_COUNT(breakages));
    return suite;
}
