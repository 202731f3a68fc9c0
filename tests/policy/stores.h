/* Policies with outside stores, as text. */
#ifndef SHMRL_TESTS_POLICY_STORES_H
#define SHMRL_TESTS_POLICY_STORES_H

#include "reading.h"

#include <stdlib.h>

#define PASSWORD "hunter2"
#define URL "redis://:" PASSWORD "@127.0.0.1:1"
#define KEYRINGS "keyrings: {default: {keys: {k: {env: STORE_TEST_KEY}}}}\n"
/* The stores are on line 1, and the rule on line 2. */
#define POLICY(stores, rule) "stores: {" stores "}\n" RULE_WITH(rule) "namespace: shop\n" KEYRINGS
#define STORE(options) POLICY("s: {" options "}", "store: s")
#define REDIS(options) STORE("provider: redis, url: '" URL "', " options)
#define SQLITE(options) STORE("provider: sqlite, path: state.db, " options)
#define OUTSIDE_RULE(options) POLICY("s: {provider: redis, url: '" URL "'}", "store: s, " options)

static inline void set_key(void)
{
    ck_assert_int_eq(setenv("STORE_TEST_KEY", "MTExMTExMTExMTExMTExMTExMTExMTExMTExMTExMTE=", 1),
                     0);
}

#endif
