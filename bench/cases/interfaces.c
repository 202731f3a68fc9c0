/* The other ways in: servers, PHP, a new process and the command. */
#include "rows.h"

#define SERVER_ROW(divisor, name, label, driver, ...) \
    ROW(name, label, driver, .shape = SHAPE_IPV4_TEXT, .calls_divisor = (divisor), __VA_ARGS__)
#define NGINX(...) SERVER_ROW(4, __VA_ARGS__)
#define APACHE(...) SERVER_ROW(25, __VA_ARGS__)
#define PHP(name, label, ...) ROW(name, label, php_driver, .variant = (name), __VA_ARGS__)

/* clang-format off */
const struct bench_case interface_cases[] = {
    {"nginx", "A request to nginx", .columns = {OF(100000)}, .unit = "ns of CPU", .counted = "client",
     .shows_added = true, .starts = 4, .rounds_max = 1, .splits = 50, .contenders = {
        NGINX("none", "no limiter", nginx_driver, .role = ROLE_FLOOR),
        NGINX("limit_req", "`limit_req`", nginx_limit_req_driver, .is_yardstick = true,
            .role = ROLE_PEER),
        NGINX("shmrl", "shmrl, headers off", nginx_shmrl_driver, .rule = ADDRESS_RULE,
            .variant = "shmrl_headers off;"),
        NGINX("token-bucket", "the same with a `token-bucket`", nginx_shmrl_driver, .limit = 1,
            .rule = ADDRESS_RULE ", algorithm: token-bucket, burst: 80000",
            .variant = "shmrl_headers off;"),
        NGINX("headers", "shmrl, default headers", nginx_shmrl_driver, .rule = ADDRESS_RULE),
        NGINX("control", "no limiter again, to show the error", nginx_driver, .role = ROLE_FLOOR)}},

    {"apache", "A request to Apache", .columns = {OF(10000)}, .unit = "ns of CPU", .counted = "client",
     .shows_added = true, .starts = 6, .rounds_max = 1, .splits = 30, .contenders = {
        APACHE("none", "no limiter", apache_driver, .role = ROLE_FLOOR),
        APACHE("shmrl", "shmrl, headers off", apache_shmrl_driver, .rule = ADDRESS_RULE,
            .variant = "ShmrlHeaders off"),
        APACHE("headers", "shmrl, default headers", apache_shmrl_driver, .rule = ADDRESS_RULE),
        APACHE("control", "no limiter again, to show the error", apache_driver, .role = ROLE_FLOOR)}},

    {"php", "A call from PHP", .columns = {OF(1000), OF(100000)}, .contenders = {
        PHP("shmrl", "`Shmrl\\Limiter::consume`"),
        PHP("apcu", "`apcu_inc`", .role = ROLE_PEER),
        PHP("symfony", "Symfony RateLimiter, with its lock", .calls_divisor = 100, .role = ROLE_PEER)}},

    {"attach", "A new process", .unit = "µs", .unit_ns = 1e3, .columns = {OF(1000), OF(1000000)},
     .contenders = {
        ROW("inherit", "a forked child's first decision", inherit_driver, .calls_divisor = 20000),
        ROW("attach", "attaching, and the first decision", attach_driver, .calls_divisor = 20000),
        ROW("true", "running `true`", true_driver, .calls_divisor = 20000, .role = ROLE_FLOOR,
            .starts_group = true),
        ROW("command", "running `shmrl consume`", command_driver, .calls_divisor = 20000)}},

    {"replay", "Replaying an access log", .method = METHOD_PROGRAM, .shows_memory = true,
     .unit = "million lines a second of CPU, peak memory", .rounds_max = 5, .columns = {
        INPUT("10,000 clients, Zipf", 10000, .shape = SHAPE_IPV4_TEXT, .order = ORDER_ZIPF),
        INPUT("the same, 4 times as long", 10000, .shape = SHAPE_IPV4_TEXT, .order = ORDER_ZIPF,
              .lines_factor = 4),
        INPUT("200,000 clients", 200000, .shape = SHAPE_IPV4_TEXT),
        INPUT("10,000 on IPv6", 10000, .shape = SHAPE_IPV6_TEXT),
        REAL_LOG},
     .contenders = {
        ROW("shmrl", "`shmrl replay`", replay_driver, .limit = 20, .window_ms = 60000,
            .rule = ADDRESS_RULE),
        PEER("mawk", "`mawk '{c[$1]++}'`", mawk_driver)}},

    {0},
};
/* clang-format on */
