/* Threads or processes that do the same work at once. */
#ifndef SHMRL_CONFORMANCE_CREW_H
#define SHMRL_CONFORMANCE_CREW_H

#include "run.h"

#define CREW_MAX 8

/* What one member found. */
struct report {
    uint64_t successes;
    char failure[DETAIL_SIZE]; /* or "" */
};

struct crew {
    size_t size;
    bool forks;
    void (*work)(void *context, size_t member, struct report *report);
    void *context;
};

/* Adds up the successes, and fails if any member did. */
bool crew_run(struct run *run, const struct crew *crew, uint64_t *successes);

#endif
