/* data/format-1.db stands for the databases on users' disks, and is never written again. At
 * WRITTEN_MS of a simulation, "ada" was charged 3 under each of these rules and "bob" was blocked
 * for ten minutes under the first. Its records are kept for ever. */
#include "site.h"

#define WRITTEN_MS UINT64_C(1800000000000)

static const char *const rules[] = {"fixed-window", "points", "token-bucket", "sliding-window",
                                    "failure-lockout"};

START_TEST(the_first_format_stays_readable)
{
    struct site site = {.path = test_format("%s/state.db", test_directory()), .rules = ""};
    shmrl_decision decision;
    shell("cp tests/sqlite/data/format-1.db '%s'", site.path);
    for (size_t index = 0; index < TEST_COUNT(rules); index++)
        site.rules =
            test_format("%s%s: {algorithm: %s, limit: 10, window: 1h, block: 1h, store: disk}, ",
                        site.rules, rules[index], rules[index]);
    shmrl_policy *policy = test_load(site_write(&site));
    assert_ok(shmrl_simulate(policy, &(shmrl_apply_options){.with_stores = true}, &site.limiter));
    assert_ok(shmrl_clock_set(site.limiter, WRITTEN_MS + 1000));
    for (size_t index = 0; index < TEST_COUNT(rules); index++) {
        site.rule = test_rule(site.limiter, rules[index]);
        site_charge(&site, "ada", 1);
        ck_assert_uint_eq(site_used(&site, "ada"), 4);
    }
    assert_ok(shmrl_consume(test_rule(site.limiter, rules[0]), "bob", 3, 1, &decision));
    ck_assert_uint_eq(decision.retry_after_ms, 599000);
    shmrl_policy_free(policy);
    shmrl_close(site.limiter);
}
END_TEST

Suite *test_suite(void)
{
    return TEST_SUITE("format", the_first_format_stays_readable);
}
