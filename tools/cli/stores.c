#include "stores.h"

#include "memory.h"
#include "output.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool keep_store(void *context, const shmrl_store_info *info)
{
    struct stores *stores = context;

    stores->items =
        reserve(stores->items, &stores->capacity, stores->count + 1, sizeof *stores->items);

    struct store_summary *store = &stores->items[stores->count++];
    *store = (struct store_summary){.degraded = info->degraded, .retry_in_ms = info->retry_in_ms};
    snprintf(store->id, sizeof store->id, "%s", info->id);
    snprintf(store->provider, sizeof store->provider, "%s", info->provider);
    return true;
}

struct store_summary *stores_find(const struct stores *stores, const char *id)
{
    for (size_t i = 0; id && i < stores->count; i++) {
        if (strcmp(stores->items[i].id, id) == 0)
            return &stores->items[i];
    }
    return NULL;
}

static bool count_rule(void *stores, const shmrl_rule_info *rule)
{
    struct store_summary *store = stores_find(stores, rule->store);

    if (store)
        store->rule_count++;
    return true;
}

shmrl_status stores_read(shmrl_limiter *limiter, struct stores *stores)
{
    stores->count = 0;

    shmrl_status status = shmrl_stores(limiter, keep_store, stores);
    return status == SHMRL_OK && stores->count > 0 ? shmrl_rules(limiter, count_rule, stores)
                                                   : status;
}

static bool count_if_degraded(void *count, const shmrl_store_info *info)
{
    *(size_t *)count += info->degraded;
    return true;
}

size_t stores_count_degraded(shmrl_limiter *limiter)
{
    size_t count = 0;

    shmrl_stores(limiter, count_if_degraded, &count);
    return count;
}

const char *store_state(const struct store_summary *store)
{
    return store->degraded ? "degraded" : "distributed";
}

struct insurance_search {
    struct stores stores;
    const char **rules; /* sorted */
    size_t count;
};

static int compare_ids(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool warn_if_insured(void *context, const shmrl_rule_info *rule)
{
    const struct insurance_search *search = context;
    const struct store_summary *store = stores_find(&search->stores, rule->store);

    if (store && store->degraded && strcmp(rule->on_store_error, "insurance") == 0 &&
        bsearch(&rule->id, search->rules, search->count, sizeof *search->rules, compare_ids))
        warn("warning: store \"%s\" is degraded, so rule \"%s\" used this host's own counter, not "
             "the store's",
             store->id, rule->id);
    return true;
}

void stores_warn_of_insurance(shmrl_limiter *limiter, const char **rules, size_t count)
{
    struct insurance_search search = {.rules = rules, .count = count};

    qsort(rules, count, sizeof *rules, compare_ids);
    if (shmrl_stores(limiter, keep_store, &search.stores) == SHMRL_OK && search.stores.count > 0)
        shmrl_rules(limiter, warn_if_insured, &search);
    free(search.stores.items);
}
