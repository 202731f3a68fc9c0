/* Applying a policy file, from reading it to holding an open limiter. The size of the workload is
 * the number of rules, and a rule counts as allowed if it then runs with the file's limit. */
#include "../driver.h"
#include "../support.h"
#include "policy_file.h"

#include <stdlib.h>

static void *start_new(const struct setup *setup)
{
    struct policy_file *policy = allocate(1, sizeof *policy);
    policy->rule_count = setup->keys->count;
    policy->limit = LIMIT_NEVER_REACHED;
    policy->window_ms = WINDOW_MS;
    policy_file_write(policy);
    return policy;
}

static void *start_identical(const struct setup *setup)
{
    struct policy_file *policy = start_new(setup);
    shmrl_close(policy_file_open(policy));
    return policy;
}

static void *start_changed(const struct setup *setup)
{
    struct policy_file *policy = start_identical(setup);
    policy->limit++;
    policy_file_write(policy);
    return policy;
}

struct census {
    uint64_t limit;
    uint64_t matching;
};

static bool count_matching(void *context, const shmrl_rule_info *rule)
{
    struct census *census = context;
    census->matching += rule->numbers.limit == census->limit;
    return true;
}

static struct tally run(void *state, size_t first, size_t end)
{
    (void)first;
    (void)end;
    struct policy_file *policy = state;
    uint64_t start_ns = now_ns();
    shmrl_limiter *limiter = policy_file_open(policy);
    uint64_t elapsed_ns = now_ns() - start_ns;

    struct census census = {.limit = policy->limit};
    require_ok(shmrl_rules(limiter, count_matching, &census));
    shmrl_close(limiter);
    return (struct tally){.allowed = census.matching, .elapsed_ns = elapsed_ns};
}

static void stop(void *state)
{
    policy_file_remove(state);
    free(state);
}

const struct driver apply_new_driver = {.start = start_new, .run = run, .stop = stop};
const struct driver apply_changed_driver = {.start = start_changed, .run = run, .stop = stop};
const struct driver apply_identical_driver = {.start = start_identical, .run = run, .stop = stop};
