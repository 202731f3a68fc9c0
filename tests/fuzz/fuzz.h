/* What the fuzzers share. Each NAME_fuzzer.c defines the first two functions. */
#ifndef SHMRL_TESTS_FUZZ_H
#define SHMRL_TESTS_FUZZ_H

#include "base/compiler.h"

#include <shmrl.h>
#include <stdlib.h>
#include <string.h>

/* Called once, to make what the runs share and to add the seeds. */
void fuzz_start(void);
void fuzz_one(const uint8_t *bytes, size_t size);

void fuzz_seed(const void *bytes, size_t size);
#define fuzz_seed_texts(...) fuzz_seed_list((const char *const[]){__VA_ARGS__, NULL})
void fuzz_seed_list(const char *const *texts);

/* A finding, if it does not hold. */
#define expect(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Whether a call succeeded. One that did not must have given its cause, on one line. */
bool fuzz_succeeded(shmrl_status status);

/* A terminated copy, to be freed. */
char *fuzz_text(const uint8_t *bytes, size_t size);

/* Replaces a file in the fuzzer's directory, and returns its path, which lasts until the next
 * call. */
const char *fuzz_write(const char *name, const void *bytes, size_t size);

/* Every run starts at the same time, which stands still unless this moves it. */
void fuzz_pass_time(uint64_t duration_ms);

/* ---- limiter.c ---- */

/* A small policy that has each algorithm, each kind of subject, plans and exemptions. */
extern const char fuzz_policy_text[];

shmrl_policy *fuzz_policy(const char *text);
shmrl_limiter *fuzz_simulate(const shmrl_policy *policy);

/* Gives every rule a few counters. */
void fuzz_populate(shmrl_limiter *limiter);

/* Makes every kind of call. Any may fail, but must then fail closed and say why. */
void fuzz_exercise(shmrl_limiter *limiter);

#endif
