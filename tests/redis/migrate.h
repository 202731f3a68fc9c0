/* Moves a slot between two nodes, in the steps that Redis prescribes. */
#ifndef SHMRL_TESTS_REDIS_MIGRATE_H
#define SHMRL_TESTS_REDIS_MIGRATE_H

#include "support/redis.h"

struct migration {
    long slot;
    const struct test_redis *from;
    const struct test_redis *to;
};

long slot_of(const struct test_redis *node, const char *name);

void migration_begin(struct migration migration);
void migration_move_keys(struct migration migration);
void migration_end(struct migration migration);

#endif
