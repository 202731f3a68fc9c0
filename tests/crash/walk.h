/* Plays a scenario again and again, with its victim struck one step later each time. */
#ifndef SHMRL_TESTS_CRASH_WALK_H
#define SHMRL_TESTS_CRASH_WALK_H

#include "support/race/strike.h"

/* Returns false if the victim finished before its strike. */
typedef bool walk_round(const void *scenario, struct strike *strike);

/* Once with SIGKILL and once with SIGSTOP. Each of them must land at all the `wanted` steps. */
void walk_through_steps(walk_round *play, const void *scenario, enum step from, uint64_t wanted);

/* Names the first of the `wanted` steps that is missing. */
void assert_has_steps(uint64_t steps, uint64_t wanted);

#endif
