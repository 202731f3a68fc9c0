/* Seeded calls of the public API, to be made on two limiters and compared. */
#ifndef SHMRL_CONFORMANCE_EVENTS_H
#define SHMRL_CONFORMANCE_EVENTS_H

#include "rules.h"

#define EVENT_SUBJECTS 3
#define EVENT_REQUESTS 4

enum operation {
    OPERATION_CONSUME,
    OPERATION_ENFORCE,
    OPERATION_INSPECT,
    OPERATION_PENALTY,
    OPERATION_REWARD,
    OPERATION_BLOCK,
    OPERATION_RESET,
    OPERATION_RESET_CURRENT,
    OPERATION_RESET_STALE,
    OPERATION_DELETE,
    OPERATION_CONSUME_ALL,
    OPERATION_INSPECT_ALL,
    OPERATION_BATCH,
    OPERATION_COUNT
};

struct event {
    enum operation operation;
    size_t rule;
    size_t subject;
    uint64_t amount; /* a cost, units or milliseconds */
    const char *plan;
    shmrl_numbers numbers; /* if it has a limit */
    const char *revision;
};

struct answer {
    shmrl_status status;
    shmrl_decision decisions[EVENT_REQUESTS];
    shmrl_reset_result resets[RULE_COUNT];
};

extern const char *const operation_names[OPERATION_COUNT];

/* On the real clock nothing may depend on the microseconds that pass, or outlast the run. */
struct event event_draw(struct run *run, const struct rules *rules, bool is_live);

void event_perform(const struct event *event, shmrl_rule *const rules[RULE_COUNT],
                   struct answer *out);

#endif
