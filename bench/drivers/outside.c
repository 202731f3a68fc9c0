/* The calls of another of shmrl's drivers, with its rule on Redis or SQLite. */
#include "policy_file.h"
#include "redis_server.h"

#include <inttypes.h>
#include <stdlib.h>

struct outside {
    struct contender contender;
    void *caller;
};

static void *start_with(const struct setup *setup, char *store)
{
    struct outside *outside = allocate(1, sizeof *outside);
    const char *rule = setup->contender->rule;
    outside->contender = *setup->contender;
    outside->contender.rule = format_text("store: outside, %s", rule ? rule : "");
    outside->contender.policy =
        format_text("namespace: n%08" PRIx32 "\nstores: {outside: {%s}}\n" KEYRING("old", OLD_KEY),
                    (uint32_t)random_seed(), store);
    free(store);
    struct setup inner = *setup;
    inner.contender = &outside->contender;
    outside->caller = outside->contender.caller->start(&inner);
    return outside;
}

/* The patience is for a busy machine, and costs a call nothing. */
static void *start_redis(const struct setup *setup)
{
    return start_with(setup, format_text("provider: redis, deadline: 30s, command_timeout: 20s, "
                                         "url: \"redis://127.0.0.1:%d\"",
                                         redis_server_port()));
}

static void *start_sqlite(const struct setup *setup)
{
    return start_with(setup, format_text("provider: sqlite, path: \"%s/%s.db\"", scratch_folder(),
                                         setup->contender->name));
}

static struct tally run(void *state, size_t first, size_t end)
{
    struct outside *outside = state;
    return outside->contender.caller->run(outside->caller, first, end);
}

static uint64_t charged(void *state)
{
    struct outside *outside = state;
    return outside->contender.caller->charged(outside->caller);
}

static void stop(void *state)
{
    struct outside *outside = state;
    outside->contender.caller->stop(outside->caller);
    free((char *)outside->contender.rule);
    free((char *)outside->contender.policy);
    free(outside);
}

#define SHARED_CALLS .run = run, .stop = stop, .charged = charged

const struct driver on_redis_driver = {
    .start = start_redis, .round_trips = redis_server_reads, SHARED_CALLS};
const struct driver on_sqlite_driver = {.start = start_sqlite, SHARED_CALLS};
