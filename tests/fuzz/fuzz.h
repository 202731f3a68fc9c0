/* What the fuzzers share. Each NAME_fuzzer.c defines the first two functions. */
#ifndef SHMRL_TESTS_FUZZ_H
#define SHMRL_TESTS_FUZZ_H

#include "base/compiler.h"

#include <shmrl_provider.h>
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
#define FUZZ_START_MS UINT64_C(1000000000)
void fuzz_pass_time(uint64_t duration_ms);

/* ---- provider.c ---- */

/* What the store says to one call, or of one record in a scan. */
struct fuzz_answer {
    uint64_t now_us;
    uint8_t result;
    uint8_t size;
    uint8_t echoed_write; /* from 1: which of the record's writes is the last one sent */
    uint8_t revises;
    char name[36]; /* after the prefix */
    uint64_t words[SHMRL_RECORD_MAX / sizeof(uint64_t)];
};

void fuzz_register_providers(void);

/* The answers are given in turn, over and over. With none, the store is empty and takes any write.
 */
void fuzz_script(const struct fuzz_answer *answers, size_t count);

/* ---- limiter.c ---- */

/* A small policy that has each algorithm, each kind of subject, plans and exemptions. */
extern const char fuzz_policy_text[];
/* The same algorithms in outside stores, under one key and under two. */
extern const char fuzz_store_policy_text[];

shmrl_policy *fuzz_policy(const char *text);
shmrl_limiter *fuzz_simulate(const shmrl_policy *policy);

/* Gives every rule a few counters. */
void fuzz_populate(shmrl_limiter *limiter);

/* Makes every kind of call. Any may fail, but must then fail closed and say why. */
void fuzz_exercise(shmrl_limiter *limiter);

#endif
