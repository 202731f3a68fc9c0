#include "algorithm/trial.h"

static const char *write_policy(const struct trial *trial)
{
    return test_write_policy(
        "segment: {capacity: 16}\nlimits: {max_cost: %" PRIu64 "}\n"
        "rules:\n  tried: {algorithm: %s, %s%s}\n",
        UNITS_MAX, reference_algorithm_name(trial->algorithm),
        reference_options(trial_numbers(trial)),
        trial->route == ROUTE_PLAN
            ? test_format(", plans: {second: {%s}}", reference_options(trial->second))
            : "");
}

struct trial trial_open(enum reference_algorithm algorithm, enum route route, shmrl_numbers first,
                        shmrl_numbers second)
{
    struct trial trial = {.algorithm = algorithm, .route = route, .first = first, .second = second};
    trial.limiter = test_simulate_file(write_policy(&trial));
    trial.rule = test_rule(trial.limiter, "tried");
    return trial;
}

void trial_close(struct trial *trial)
{
    shmrl_close(trial->limiter);
}

shmrl_numbers trial_numbers(const struct trial *trial)
{
    return trial->on_second ? trial->second : trial->first;
}

void trial_switch(struct trial *trial)
{
    trial->on_second = !trial->on_second;
    if (trial->route == ROUTE_POLICY)
        assert_ok(test_update_file(trial->limiter, write_policy(trial), NULL));
}

void trial_set_clock(struct trial *trial, uint64_t now_ms)
{
    assert_ok(shmrl_clock_set(trial->limiter, now_ms));
    trial->now_ms = now_ms;
}

static const char subject[] = "alice";

static shmrl_status call_plainly(struct trial *trial, enum reference_call call, uint64_t amount,
                                 shmrl_decision *out)
{
    if (call != REFERENCE_RESET)
        return reference_functions[call](trial->rule, subject, strlen(subject), amount, out);
    assert_ok(shmrl_reset(trial->rule, subject, strlen(subject), NULL, &trial->last_reset));
    return shmrl_inspect(trial->rule, subject, strlen(subject), 1, out);
}

static shmrl_status call_by_request(struct trial *trial, enum reference_call call, uint64_t amount,
                                    shmrl_decision *out)
{
    shmrl_request request = {.rule = trial->rule,
                             .subject = subject,
                             .length = strlen(subject),
                             .cost = call <= REFERENCE_INSPECT ? amount : 1,
                             .plan = trial->route == ROUTE_PLAN ? "second" : NULL,
                             .numbers = trial->route == ROUTE_RUN_TIME ? &trial->second : NULL};
    switch (call) {
    case REFERENCE_CONSUME:
        return shmrl_consume_request(&request, out);
    case REFERENCE_PENALTY:
        return shmrl_penalty_request(&request, amount, out);
    case REFERENCE_REWARD:
        return shmrl_reward_request(&request, amount, out);
    case REFERENCE_BLOCK:
        return shmrl_block_request(&request, amount, out);
    case REFERENCE_RESET:
        assert_ok(shmrl_reset_request(&request, NULL, &trial->last_reset));
        break;
    case REFERENCE_INSPECT:
        break;
    }
    return shmrl_inspect_request(&request, out);
}

shmrl_decision trial_call(struct trial *trial, enum reference_call call, uint64_t amount)
{
    shmrl_decision decision;
    /* A field that the call leaves unset then shows as a difference. */
    memset(&decision, 1, sizeof decision);
    shmrl_status status = trial->on_second && trial->route != ROUTE_POLICY
                              ? call_by_request(trial, call, amount, &decision)
                              : call_plainly(trial, call, amount, &decision);
    require(status == SHMRL_OK, "%s: %s", trial_describe(trial), shmrl_last_error());
    require(strcmp(decision.rule, "tried") == 0 && decision.revision == NULL,
            "%s: the decision names another rule", trial_describe(trial));
    return decision;
}

const char *trial_describe(const struct trial *trial)
{
    static const char *const routes[] = {"policy", "plan", "run-time numbers"};
    return test_format("%s {%s} (other numbers {%s}, by %s) at %" PRIu64 " ms",
                       reference_algorithm_name(trial->algorithm),
                       reference_options(trial_numbers(trial)),
                       reference_options(trial->on_second ? trial->first : trial->second),
                       routes[trial->route], trial->now_ms);
}
