#include "decision/shortcut.h"

#include "decision/attempt.h"
#include "decision/outside.h"

INLINE bool decide_in_place(enum algorithm algorithm, enum operation operation, bool coarse,
                            const struct bound_numbers *numbers, struct digest digest,
                            uint64_t cost, uint64_t coarse_ms, shmrl_decision *out)
{
    const struct binding *binding = numbers->binding;
    struct cursor cursor;
    if (UNLIKELY(!table_find_committed(&binding->table, digest, &cursor)))
        return false;
    const struct counter before = state_counter(cursor.state);
    if (coarse && UNLIKELY(!counter_is_live(before, coarse_ms)))
        return numbers->precisely[operation](numbers, digest, cost, 0, out);

    const struct call call = {operation, cost, 0,
                              coarse ? (struct instant){coarse_ms, 0} : clock_now(&binding->clock)};
    struct counter after = before;
    struct outcome outcome;
    outcome.now_ms = call.now.ms;
    algorithm_run(algorithm, &numbers->numbers, &after, &call, &outcome.verdict);
    if (coarse && UNLIKELY(needs_precise_clock(binding, before, after, &outcome.verdict)))
        return false;
    if (UNLIKELY(!record(binding, &cursor, after,
                         operation == OPERATION_INSPECT ? ACCESS_READ : ACCESS_WRITE, &outcome)))
        return false;
    outcome_report(numbers, &outcome, operation == OPERATION_CONSUME, out);
    return true;
}

/* Compiled once for each algorithm and clock, each time as one straight function. */
#define SHORTCUT(name, algorithm, operation, coarse)                                           \
    static FLATTEN bool name(const struct bound_numbers *numbers, struct digest digest,        \
                             uint64_t cost, uint64_t coarse_ms, shmrl_decision *out)           \
    {                                                                                          \
        return decide_in_place(algorithm, operation, coarse, numbers, digest, cost, coarse_ms, \
                               out);                                                           \
    }
#define SHORTCUTS(constant, prefix, name)                                        \
    SHORTCUT(prefix##_precisely, ALGORITHM_##constant, OPERATION_CONSUME, false) \
    SHORTCUT(prefix##_coarsely, ALGORITHM_##constant, OPERATION_CONSUME, true)
ALGORITHMS(SHORTCUTS)
SHORTCUT(inspect_precisely, numbers->numbers.algorithm, OPERATION_INSPECT, false)
SHORTCUT(inspect_coarsely, numbers->numbers.algorithm, OPERATION_INSPECT, true)

static bool no_shortcut(const struct bound_numbers *numbers, struct digest digest, uint64_t cost,
                        uint64_t coarse_ms, shmrl_decision *out)
{
    (void)numbers, (void)digest, (void)cost, (void)coarse_ms, (void)out;
    return false;
}

void bind_shortcuts(const struct binding *binding, struct bound_numbers *bound)
{
#define SHORTCUT_ROW(constant, prefix, name) {prefix##_precisely, prefix##_coarsely},
    static shortcut *const shortcuts[][2] = {ALGORITHMS(SHORTCUT_ROW)};
    /* A call reads the coarse clock only if the rule's own numbers can use it. */
    const uint64_t tick_ms = binding->clock_tick_ms;
    bound->coarse_clock = tick_ms > 0 && bound->numbers.shortest_interval_ms >= 100 * tick_ms &&
                          (bound == &binding->own || binding->own.coarse_clock);
    bound->binding = binding;
    bound->precisely[OPERATION_CONSUME] = shortcuts[bound->numbers.algorithm][false];
    bound->precisely[OPERATION_INSPECT] = inspect_precisely;
    bound->consume = shortcuts[bound->numbers.algorithm][bound->coarse_clock];
    bound->inspect = bound->coarse_clock ? inspect_coarsely : inspect_precisely;
    if (binding->may_have_twins || binding->is_orphaned)
        bound->consume = bound->inspect = no_shortcut;
    if (binding_is_outside(binding)) {
        bound->consume = binding->is_orphaned ? no_shortcut : consume_if_denied;
        bound->inspect = no_shortcut;
        bound->coarse_clock = false;
    }
}

OUT_OF_LINE shmrl_status request_decide(const shmrl_request *request, enum operation operation,
                                        const struct binding *binding, struct digest digest,
                                        shmrl_decision *out)
{
    struct job job;
    job_init(&job, request, operation);
    job.binding = binding;
    job.digest = digest;
    return job_decide(&job, out);
}
