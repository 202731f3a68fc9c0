/* Real segments, and what they hold. A subject here is a number's eight bytes. */
#ifndef SHMRL_TESTS_RACE_LIVE_H
#define SHMRL_TESTS_RACE_LIVE_H

#include "algorithm/numbers.h"
#include "support/support.h"

/* A rule's options, such as "{algorithm: points, limit: 5, window: 1h}". */
const char *rule_options(size_t algorithm, uint64_t limit, const char *window);

/* A policy's keyrings, with the keys "k0", "k1" and so on from `first` to `current`. */
const char *keyring_of(unsigned first, unsigned current);
/* Only what goes between the braces of its `keys`. */
const char *keys_of(unsigned first, unsigned last);

/* Writes a policy for that segment and returns its path. `options` are more of the segment's, such
 * as "capacity: 64", and `body` is the rest of the file. */
const char *live_policy(const char *segment, const char *options, const char *body);
shmrl_limiter *live_open(const char *policy_path);
/* Opens a new segment. */
shmrl_limiter *live_create(const char *options, const char *body);
/* The segment's file. */
const char *live_path(const char *segment);

/* These fail the test on an error. */
shmrl_decision live_consume(shmrl_rule *rule, uint64_t subject);
shmrl_decision live_inspect(shmrl_rule *rule, uint64_t subject);

/* A figure of the segment, or of a rule, or of one of its keys. */
uint64_t live_statistic(shmrl_limiter *limiter, const char *name, const char *rule,
                        const char *key);

/* A rule's live counters as shmrl_list() shows them. */
struct census {
    shmrl_rule *rule;
    size_t count;
    shmrl_counter_info *counters; /* by identity, without their strings */
};

/* Fails the test if an identity is listed twice. Nobody may be inserting meanwhile. */
struct census census_take(shmrl_limiter *limiter, const char *rule);
/* 0 if the subject has no counter. */
uint64_t census_used(const struct census *census, uint64_t subject);
void census_free(struct census *census);

#endif
