#include "events.h"

#include <string.h>

const char *const operation_names[OPERATION_COUNT] = {"consume",
                                                      "enforce",
                                                      "inspect",
                                                      "penalty",
                                                      "reward",
                                                      "block",
                                                      "reset",
                                                      "reset with the current state",
                                                      "reset with a stale state",
                                                      "delete",
                                                      "consume all",
                                                      "inspect all",
                                                      "batch"};

static const char *const subjects[EVENT_SUBJECTS] = {"ada", "203.0.113.7",
                                                     "a longer subject's name"};

struct event event_draw(struct run *run, const struct rules *rules, bool is_live)
{
    static const char *const plans[] = {"large", "small", "free"};
    /* Half are consumes, so that counters fill. */
    const uint64_t operation = run_draw(run, 2 * (uint64_t)OPERATION_COUNT);
    struct event event = {.operation = operation < OPERATION_COUNT ? (enum operation)operation
                                                                   : OPERATION_CONSUME};
    event.rule = (size_t)run_draw(run, RULE_COUNT);
    event.subject = (size_t)run_draw(run, EVENT_SUBJECTS);
    event.amount = 1 + run_draw(run, run_draw(run, 8) == 0 ? 2 * RULES_LIMIT : 4);
    if (event.operation == OPERATION_BLOCK)
        event.amount *= rules->unit_ms;
    const uint64_t choice = run_draw(run, 16);
    if (is_live) {
        event.plan = choice == 0 ? "free" : NULL;
    } else if (choice < COUNT_OF(plans)) {
        event.plan = plans[choice];
    } else if (choice == 3) {
        event.numbers.limit = 2 + run_draw(run, RULES_LIMIT);
    } else if (choice < 6) {
        /* Now and then with other numbers than the revision has, which is an error. */
        event.revision = "quota";
        event.numbers.limit = run_draw(run, 4) == 0 ? 6 : 5;
    }
    return event;
}

static shmrl_request request_of(const struct event *event, shmrl_rule *rule, size_t subject)
{
    const char *name = subjects[subject % EVENT_SUBJECTS];
    return (shmrl_request){.rule = rule,
                           .subject = name,
                           .length = strlen(name),
                           .cost = event->operation != OPERATION_BLOCK ? event->amount : 0,
                           .plan = event->plan,
                           .numbers = event->numbers.limit != 0 ? &event->numbers : NULL,
                           .revision = event->revision};
}

/* A state means nothing on another limiter, so each asks its own. */
static shmrl_status reset_by_state(const shmrl_request *request, bool is_stale, struct answer *out)
{
    shmrl_status status = shmrl_inspect_request(request, &out->decisions[0]);
    const uint64_t state = out->decisions[0].state + (is_stale ? 2 : 0);
    return status == SHMRL_OK ? shmrl_reset_request(request, &state, out->resets) : status;
}

static shmrl_status compose(const struct event *event, shmrl_rule *const rules[RULE_COUNT],
                            struct answer *out)
{
    shmrl_request requests[RULE_COUNT];
    for (size_t index = 0; index < RULE_COUNT; index++)
        requests[index] = request_of(event, rules[index], event->subject);
    return (event->operation == OPERATION_CONSUME_ALL ? shmrl_consume_all : shmrl_inspect_all)(
        requests, RULE_COUNT, out->decisions, &out->decisions[RULE_COUNT]);
}

/* Its last entry is for the same counter as its first. */
static shmrl_status batch(const struct event *event, shmrl_rule *rule, struct answer *out)
{
    shmrl_batch_entry entries[EVENT_REQUESTS] = {0};
    shmrl_batch_result results[EVENT_REQUESTS] = {0};
    for (size_t index = 0; index < EVENT_REQUESTS; index++)
        entries[index].request = request_of(event, rule, event->subject + index);
    shmrl_status status = shmrl_consume_batch(rule, entries, EVENT_REQUESTS, results);
    for (size_t index = 0; index < EVENT_REQUESTS; index++)
        out->decisions[index] = results[index].decision;
    return status;
}

static shmrl_status perform(const struct event *event, shmrl_rule *const rules[RULE_COUNT],
                            struct answer *out)
{
    const shmrl_request request = request_of(event, rules[event->rule], event->subject);
    switch (event->operation) {
    case OPERATION_CONSUME:
        return shmrl_consume_request(&request, out->decisions);
    case OPERATION_ENFORCE:
        return shmrl_enforce_request(&request, out->decisions);
    case OPERATION_INSPECT:
        return shmrl_inspect_request(&request, out->decisions);
    case OPERATION_PENALTY:
        return shmrl_penalty_request(&request, event->amount, out->decisions);
    case OPERATION_REWARD:
        return shmrl_reward_request(&request, event->amount, out->decisions);
    case OPERATION_BLOCK:
        return shmrl_block_request(&request, event->amount, out->decisions);
    case OPERATION_RESET:
        return shmrl_reset_request(&request, NULL, out->resets);
    case OPERATION_RESET_CURRENT:
    case OPERATION_RESET_STALE:
        return reset_by_state(&request, event->operation == OPERATION_RESET_STALE, out);
    case OPERATION_DELETE:
        return shmrl_delete(rules, RULE_COUNT, request.subject, request.length, out->resets);
    case OPERATION_BATCH:
        return batch(event, request.rule, out);
    default:
        return compose(event, rules, out);
    }
}

void event_perform(const struct event *event, shmrl_rule *const rules[RULE_COUNT],
                   struct answer *out)
{
    *out = (struct answer){0};
    out->status = perform(event, rules, out);
}
