/* The outside stores of a running policy, as commands show them. */
#ifndef SHMRL_CLI_STORES_H
#define SHMRL_CLI_STORES_H

#include <shmrl.h>

struct store_summary {
    char id[SHMRL_IDENTIFIER_MAX + 1];
    char provider[SHMRL_IDENTIFIER_MAX + 1];
    bool degraded;
    uint64_t retry_in_ms;
    size_t rule_count;
};

/* Start from zero, and free the items. */
struct stores {
    struct store_summary *items; /* in the order of their ids */
    size_t count;
    size_t capacity;
};

/* Replaces what it held. It asks the stores nothing. */
shmrl_status stores_read(shmrl_limiter *limiter, struct stores *stores);

/* NULL if there is none of that id, or `id` is NULL. */
struct store_summary *stores_find(const struct stores *stores, const char *id);

size_t stores_count_degraded(shmrl_limiter *limiter);

/* "distributed" or "degraded". */
const char *store_state(const struct store_summary *store);

/* Warns of each rule that has insurance and whose store is degraded. Call it once, after the
 * operation. It sorts `rules`. */
void stores_warn_of_insurance(shmrl_limiter *limiter, const char **rules, size_t count);

#endif
