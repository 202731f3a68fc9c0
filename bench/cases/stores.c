/* Rules on outside stores. */
#include "rows.h"

#define REMOTE .calls_divisor = 200
#define PIPELINED .calls_divisor = 50
#define SYNCED .calls_divisor = 4000

/* clang-format off */
#define SCRIPT(...) PEER("script", "a bare script", redis_script_driver, __VA_ARGS__)
#define FLEXIBLE(...) PEER("flexible", "`rate-limiter-flexible`", flexible_driver, __VA_ARGS__)
#define ALGORITHM(name, options, ...) \
    ROW(name, "`" name "`", on_redis_driver, .caller = &consume_driver, REMOTE, .rule = (options), \
        __VA_ARGS__)

const struct bench_case store_cases[] = {
    {"redis", "An allowed call on Redis", .unit = "µs", .unit_ns = 1e3, .shows_trips = true,
     .starts = 2, .columns = {OF(1000)}, .contenders = {
        SCRIPT(REMOTE),
        PEER("count-only", "the same without `PTTL`", redis_script_driver, REMOTE,
             .variant = "count-only"),
        ALGORITHM("fixed-window", NULL),
        ALGORITHM("points", "algorithm: points"),
        ALGORITHM("sliding-window", "algorithm: sliding-window"),
        ALGORITHM("failure-lockout", LOCKOUT_RULE, .limit = 1000000),
        ALGORITHM("token-bucket", "algorithm: token-bucket, burst: 500000", .limit = 6,
                  .forgets = true),
        FLEXIBLE(REMOTE)}},

    {"redis-flood", "A blocked subject's flood, on Redis", .denied = true, .shows_trips = true,
     .columns = {OF(1)}, .contenders = {
        ROW("shmrl", "`shmrl_consume`", on_redis_driver, .caller = &consume_driver, .limit = 1,
            .calls_divisor = 10),
        SCRIPT(REMOTE, .limit = 1),
        PEER("flexible", "`rate-limiter-flexible`, blocking in memory", flexible_driver, .limit = 1,
             .calls_divisor = 50, .variant = "blocking")}},

    {"redis-batch", "Batches of 1,000 on Redis, per entry", .unit = "µs", .unit_ns = 1e3,
     .shows_trips = true, .rounds_max = 5, .columns = {OF(20000)}, .contenders = {
        SCRIPT(PIPELINED, .variant = "pipelined"),
        ROW("fixed-window", "`fixed-window`", on_redis_driver, .caller = &batch_driver, PIPELINED),
        ROW("sliding-window", "`sliding-window`", on_redis_driver, .caller = &batch_driver,
            PIPELINED, .rule = "algorithm: sliding-window"),
        FLEXIBLE(PIPELINED, .variant = "pipelined")}},

    {"sqlite", "An allowed call on SQLite, synced to disk", .unit = "µs", .unit_ns = 1e3,
     .rounds_max = 5, .columns = {OF(200)}, .contenders = {
        PEER("upsert", "a bare upsert", sqlite_upsert_driver, SYNCED),
        ROW("shmrl", "`shmrl_consume`", on_sqlite_driver, .caller = &consume_driver, SYNCED),
        PEER("upserts", "upserts in one transaction, each", sqlite_upsert_driver, SYNCED,
             .variant = "together", .starts_group = true),
        ROW("batch", "`shmrl_consume_batch` of as many, each", on_sqlite_driver, .caller = &batch_driver,
            SYNCED)}},

    {0},
};
/* clang-format on */
