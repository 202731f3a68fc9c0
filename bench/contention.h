/* Many workers that call one contender at once. This code alone reads the clock, so every
 * contender's latencies are taken in the same way. */
#ifndef BENCH_CONTENTION_H
#define BENCH_CONTENTION_H

#include "results.h"

/* Keeps this process, and the peers that it starts, to one core. Workers use them all. */
void cores_keep_to_one(void);

/* Adds one round to the cell, and returns how many calls were charged. */
uint64_t contend(const struct contender *contender, void *state, size_t stream_length,
                 uint64_t long_turn_ms, struct cell *out);

#endif
