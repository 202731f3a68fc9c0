/* A fault that is ruled out for one algorithm may still be in another. So these tests run once for
 * each, with its index in `_i`. */
#ifndef SHMRL_TESTS_FAULTS_EVERY_H
#define SHMRL_TESTS_FAULTS_EVERY_H

#include "api/calls.h"
#include "support/race/live.h"

#define HOUR_MS UINT64_C(3600000)

/* The options of a rule of 10 an hour, without braces. */
const char *ten_an_hour(int algorithm);

#define EVERY_ALGORITHM(name, ...) every_algorithm(name, (const TTest *const[]){__VA_ARGS__, NULL})
Suite *every_algorithm(const char *name, const TTest *const *tests);

#endif
