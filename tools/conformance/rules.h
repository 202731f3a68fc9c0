/* The policies that the suite applies. */
#ifndef SHMRL_CONFORMANCE_RULES_H
#define SHMRL_CONFORMANCE_RULES_H

#include "run.h"

#define RULES_STORE "conform"
#define RULE_COUNT 2
#define RULE_ID_SIZE 64

/* Of the first rule. It has no block that its algorithm does not need. */
#define RULES_LIMIT 12

enum keys { KEYS_FIRST, KEYS_BOTH, KEYS_SECOND };

/* Two rules of one algorithm, each with the plans "large", "small" and "free". */
struct rules {
    const char *algorithm;
    const char *label; /* makes their ids, and so their counters, this check's own */
    uint64_t unit_ms;  /* every duration is a few of these */
    enum keys keys;
};

bool keys_create(struct run *run);
void keys_close(struct run *run);

/* On the run's own segment, and its store if it has one. Call rules_close() even if it fails. */
bool rules_apply(struct run *run, const struct rules *rules, shmrl_limiter **out);
void rules_close(struct run *run, shmrl_limiter *limiter);

bool rules_simulate(struct run *run, const struct rules *rules, bool with_stores,
                    shmrl_limiter **out);
bool rules_update(struct run *run, const struct rules *rules, shmrl_limiter *limiter);

bool rules_get(struct run *run, const struct rules *rules, shmrl_limiter *limiter,
               shmrl_rule *out[RULE_COUNT]);

#endif
