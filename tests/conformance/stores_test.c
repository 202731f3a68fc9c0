/* Every store conforms, and so the same seeded events get the same decisions on each. */
#include "support/redis.h"
#include "trial.h"

#include <unistd.h>

static void assert_conforms(shmrl_conformance suite, uint32_t passed, uint32_t skipped)
{
    const char *failures = trial_run(&suite);
    ck_assert_msg(*failures == '\0', "%s", failures);
    ck_assert_uint_eq(suite.passed, passed);
    ck_assert_uint_eq(suite.skipped, skipped);
}

START_TEST(the_segment_conforms)
{
    assert_conforms((shmrl_conformance){.events = 2000}, 16, 0);
}
END_TEST

START_TEST(redis_conforms_and_is_left_empty)
{
    struct test_redis redis;
    test_redis_start(&redis, "");
    assert_conforms((shmrl_conformance){.provider = "redis", .url = redis.url, .events = 500}, 34,
                    0);
    ck_assert_str_eq(test_redis_cli(&redis, "dbsize"), "0");
    test_redis_stop(&redis);
}
END_TEST

START_TEST(a_redis_cluster_conforms)
{
    struct test_redis nodes[TEST_REDIS_PRIMARIES];
    test_redis_start_cluster(nodes, "");
    assert_conforms((shmrl_conformance){.provider = "redis", .url = nodes->url, .cluster = true},
                    34, 0);
    for (size_t node = 0; node < TEST_REDIS_PRIMARIES; node++) {
        ck_assert_str_eq(test_redis_cli(&nodes[node], "dbsize"), "0");
        test_redis_stop(&nodes[node]);
    }
}
END_TEST

/* In memory, where a thousand syncs take no time. */
START_TEST(sqlite_conforms)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-queue"};
    const char *path = test_format("/dev/shm/shmrl.%s.db", test_segment_name());
    assert_conforms((shmrl_conformance){.provider = "sqlite", .path = path, .events = 500}, 33, 1);
    for (size_t index = 0; index < TEST_COUNT(suffixes); index++)
        ck_assert_int_eq(unlink(test_format("%s%s", path, suffixes[index])), 0);
}
END_TEST

START_TEST(the_example_conforms_with_only_the_required_calls)
{
    const char *path = test_format("%s/records", test_directory());
    assert_ok(shmrl_provider_register(&flatfile_provider));
    assert_conforms((shmrl_conformance){.provider = "flatfile", .path = path}, 31, 3);
    assert_conforms(
        (shmrl_conformance){
            .provider = "flatfile", .path = path, .one_process = true, .only = "processes"},
        2, 5);
}
END_TEST

START_TEST(what_cannot_be_checked_does_not_pass)
{
    assert_contains(trial_run(&(shmrl_conformance){.provider = "nothing"}),
                    "start: there is no provider \"nothing\"");
    assert_contains(trial_run(&(shmrl_conformance){.provider = "sqlite"}), "needs a path");
    assert_contains(trial_run(&(shmrl_conformance){.only = "typo"}), "no check has a name");
    ck_assert(!shmrl_conform(NULL));
}
END_TEST

Suite *test_suite(void)
{
    return TEST_SUITE("stores", the_segment_conforms, redis_conforms_and_is_left_empty,
                      a_redis_cluster_conforms, sqlite_conforms,
                      the_example_conforms_with_only_the_required_calls,
                      what_cannot_be_checked_does_not_pass);
}
