#include "support/race/live.h"

#include <stdlib.h>

const char *rule_options(size_t algorithm, uint64_t limit, const char *window)
{
    const char *name = algorithm_names[algorithm];
    bool needs_block = algorithm == ALGORITHM_FAILURE_LOCKOUT;
    return test_format("{algorithm: %s, limit: %" PRIu64 ", window: %s%s}", name, limit, window,
                       needs_block ? test_format(", block: %s", window) : "");
}

const char *keys_of(unsigned first, unsigned last)
{
    const char *keys = "";
    for (unsigned key = first; key <= last; key++) {
        const char *file = test_write_file(test_format("%u.key", key), "%044u\n", key + 1);
        keys = test_format("%s%sk%u: {file: %s}", keys, key > first ? ", " : "", key, file);
    }
    return keys;
}

const char *keyring_of(unsigned first, unsigned current)
{
    return test_format("keyrings: {default: {current: k%u, keys: {%s}}}", current,
                       keys_of(first, current));
}

const char *live_policy(const char *segment, const char *options, const char *body)
{
    static unsigned count;
    return test_write_file(test_format("live-%u.yaml", count++), "segment: {name: %s%s%s}\n%s\n",
                           segment, options[0] != '\0' ? ", " : "", options, body);
}

shmrl_limiter *live_open(const char *policy_path)
{
    shmrl_limiter *limiter = NULL;
    assert_ok(shmrl_open_policy(policy_path, &limiter));
    return limiter;
}

shmrl_limiter *live_create(const char *options, const char *body)
{
    return live_open(live_policy(test_segment_name(), options, body));
}

const char *live_path(const char *segment)
{
    return test_format("/dev/shm/shmrl.%s", segment);
}

shmrl_decision live_consume(shmrl_rule *rule, uint64_t subject)
{
    shmrl_decision decision;
    assert_ok(shmrl_consume(rule, &subject, sizeof subject, 1, &decision));
    return decision;
}

shmrl_decision live_inspect(shmrl_rule *rule, uint64_t subject)
{
    shmrl_decision decision;
    assert_ok(shmrl_inspect(rule, &subject, sizeof subject, 1, &decision));
    return decision;
}

static bool same_text(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

/* Stops at the figure that `context` names, and takes the name away to say that it was found. */
static bool find_statistic(void *context, const shmrl_statistic *statistic)
{
    shmrl_statistic *wanted = context;
    if (!same_text(statistic->name, wanted->name) || !same_text(statistic->rule, wanted->rule) ||
        !same_text(statistic->key, wanted->key))
        return true;
    *wanted = (shmrl_statistic){.value = statistic->value};
    return false;
}

uint64_t live_statistic(shmrl_limiter *limiter, const char *name, const char *rule, const char *key)
{
    shmrl_statistic wanted = {.name = name, .rule = rule, .key = key};
    assert_ok(shmrl_statistics(limiter, find_statistic, &wanted));
    require(wanted.name == NULL, "there is no statistic called %s", name);
    return wanted.value;
}

static bool add_counter(void *context, const shmrl_counter_info *counter)
{
    struct census *census = context;
    bool is_full = (census->count & (census->count - 1)) == 0;
    if (census->count > 0 && is_full) {
        census->counters = reallocarray(census->counters, 2 * census->count, sizeof *counter);
        require(census->counters != NULL, "out of memory");
    }
    shmrl_counter_info *copy = &census->counters[census->count++];
    *copy = *counter;
    copy->rule = copy->key = NULL;
    return true;
}

static int compare_identities(const void *a, const void *b)
{
    return strcmp(((const shmrl_counter_info *)a)->identity,
                  ((const shmrl_counter_info *)b)->identity);
}

struct census census_take(shmrl_limiter *limiter, const char *rule)
{
    struct census census = {test_rule(limiter, rule), 0, malloc(sizeof *census.counters)};
    require(census.counters != NULL, "out of memory");
    assert_ok(shmrl_list(limiter, rule, add_counter, &census));
    qsort(census.counters, census.count, sizeof *census.counters, compare_identities);
    for (size_t i = 1; i < census.count; i++)
        require(compare_identities(&census.counters[i - 1], &census.counters[i]) != 0,
                "%s has two counters under the rule %s", census.counters[i].identity, rule);
    return census;
}

uint64_t census_used(const struct census *census, uint64_t subject)
{
    shmrl_counter_info wanted;
    assert_ok(shmrl_identity(census->rule, &subject, sizeof subject, wanted.identity));
    const shmrl_counter_info *found =
        bsearch(&wanted, census->counters, census->count, sizeof wanted, compare_identities);
    return found != NULL ? found->used : 0;
}

void census_free(struct census *census)
{
    free(census->counters);
}
