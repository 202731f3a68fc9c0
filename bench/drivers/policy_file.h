/* A generated policy file, and the segment of its own that it names. */
#ifndef BENCH_POLICY_FILE_H
#define BENCH_POLICY_FILE_H

#include "../driver.h"

/* A policy may take keys from these variables, which hold random ones. */
#define OLD_KEY_VARIABLE "SHMRL_BENCH_OLD_KEY"
#define NEW_KEY_VARIABLE "SHMRL_BENCH_NEW_KEY"
#define OLD_KEY "old: {env: " OLD_KEY_VARIABLE "}"
#define KEYRING(current, keys) "keyrings: {default: {current: " current ", keys: {" keys "}}}"

struct policy_file {
    size_t capacity; /* 0: the default */
    size_t rule_count;
    uint64_t limit;
    uint64_t window_ms;
    const char *rule;     /* more options for every rule, or NULL */
    const char *preamble; /* more top-level YAML, or NULL */

    /* The first write sets these. */
    char *segment;
    char *path;
};

#define FIRST_RULE_ID "rule-0"

/* Writes the policy that a contender's settings describe. */
struct policy_file policy_file_create(const struct setup *setup);
void policy_file_write(struct policy_file *policy);
shmrl_limiter *policy_file_open(const struct policy_file *policy);
shmrl_rule *policy_file_rule(shmrl_limiter *limiter, size_t number);

/* Gives `count` subjects a counter with a use of 1, under the first rule. */
void policy_file_fill(shmrl_limiter *limiter, uint64_t count);

/* The sum of all counters in its segment. */
uint64_t policy_file_charged(const struct policy_file *policy);

/* Removes the segment too. */
void policy_file_remove(struct policy_file *policy);

__attribute__((noreturn)) void fail_in_library(void);

static inline void require_ok(shmrl_status status)
{
    if (status != SHMRL_OK)
        fail_in_library();
}

#endif
