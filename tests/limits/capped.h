/* Runs work in a process whose memory and CPU time are capped. CPU time, unlike the time of day,
 * hardly depends on what else the machine is doing. */
#ifndef SHMRL_TESTS_LIMITS_CAPPED_H
#define SHMRL_TESTS_LIMITS_CAPPED_H

#include "base/compiler.h"
#include "support/support.h"

#include <stdio.h>

struct usage {
    double cpu_s;
    double peak_mb;
};

/* A refusal takes milliseconds and a few MB, but the policy at a limit may take more. */
#define REFUSAL_CAP ((struct usage){.cpu_s = 5, .peak_mb = 256})

/* Fails the test unless `work` returns within the cap. */
struct usage run_capped(struct usage cap, void (*work)(size_t number), size_t number);

/* Within capped work: runs `shmrl` with these words and returns the start of its standard error. */
#define run_command(status, ...) \
    run_command_words(status, (const char *[]){"shmrl", __VA_ARGS__, NULL})
const char *run_command_words(int expected_status, const char *const *words);

/* Opens a file in the test's directory for writing. */
FILE *create_file(const char *name);
const char *path_of(const char *name);

/* `count` copies of a text, in which each # stands for the copy's number. */
const char *repeated(const char *text, size_t count);

#endif
