/* Times the contenders of a case on one input, in turns, and checks that each did the work. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "results.h"

/* It passes over the rows of `out` that are marked as failed, and ends the process if another
 * fails. */
void measure(const struct bench_case *bench_case, const struct input *input,
             const struct effort *effort, struct column *out);

#endif
