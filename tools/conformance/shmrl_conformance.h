/* Checks that a provider keeps the promises of shmrl_provider.h, and that rules decide on it as
 * they do in shared memory. Link with `pkg-config --libs shmrl-conformance`.
 *
 * The suite starts threads, and forks. It uses a segment and record names of its own, and removes
 * them, so it may run against a store that is in use. */
#ifndef SHMRL_CONFORMANCE_H
#define SHMRL_CONFORMANCE_H

#include <shmrl_provider.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum shmrl_conformance_outcome {
    SHMRL_CONFORMANCE_PASSED = 0,
    SHMRL_CONFORMANCE_FAILED,
    SHMRL_CONFORMANCE_SKIPPED /* it is about a call that the provider need not have */
} shmrl_conformance_outcome;

/* It lasts only for the call that receives it. */
typedef struct shmrl_conformance_result {
    const char *check; /* such as "calls/conflicts" */
    shmrl_conformance_outcome outcome;
    const char *detail; /* why it failed or was skipped; else "" */
} shmrl_conformance_result;

/* Start from zero and set what you need. */
typedef struct shmrl_conformance {
    const char *provider; /* its name; NULL for the segment */

    /* The store's options, as in a policy. */
    const char *url;
    const char *path;
    const char *key_prefix;
    bool cluster;
    uint32_t pool;
    uint64_t deadline_ms; /* by default 5 s, since speed is not what is checked */
    bool has_group;
    uint32_t group; /* segment.group, as a number */

    bool one_process; /* a forked child does not see the same records */
    const char *only; /* runs the checks whose names start with this, besides the first and last */
    uint64_t seed;
    uint32_t events; /* in each comparison of decisions; by default 200 */

    /* Returns false to stop. The suite still cleans up. */
    bool (*on_result)(void *context, const shmrl_conformance_result *result);
    void *context;

    /* The results. */
    uint32_t passed;
    uint32_t failed;
    uint32_t skipped;
} shmrl_conformance;

/* Returns whether every check was run, and none failed. */
bool shmrl_conform(shmrl_conformance *suite);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
