/* Work beside the decisions. */
#include "rows.h"

/* The watchdog grows a table that is 80% full. */
#define SPARE_PERCENT_UNGROWN 50

/* clang-format off */
const struct bench_case upkeep_cases[] = {
    {"apply", "Applying a policy file", .columns = {OF(1), OF(10000)}, .method = METHOD_JOB,
     .counted = "rule", .contenders = {
        ROW("new", "creating the segment", apply_new_driver),
        ROW("changed", "every rule changed", apply_changed_driver),
        ROW("identical", "nothing changed", apply_identical_driver)}},

    {"upkeep", "Upkeep", .columns = {OF(1000000), OF(10000000)}, .method = METHOD_JOB, .counted = "counter",
     .shows_scaling = true, .rounds_max = 3, .contenders = {
        ROW("sweep-live", "sweeping live counters (CPU)", sweep_live_driver),
        ROW("sweep-expired", "sweeping expired counters (CPU)", sweep_expired_driver),
        ROW("snapshot", "a snapshot, synced to disk", snapshot_driver),
        ROW("restore", "restoring it", restore_driver)}},

    {"watched", "A worker that shares its core with the watchdog", .columns = {OF(1000000)},
     .starts = 3, .rounds_max = 3, .long_turns = true, .contenders = {
        ROW("alone", "alone", consume_driver, .spare_percent = SPARE_PERCENT_UNGROWN),
        ROW("watched", "with `shmrl-watchdog`", watched_driver,
            .spare_percent = SPARE_PERCENT_UNGROWN)}},

    {"idle", "An idle watchdog", .columns = {OF(100000), OF(1000000)}, .method = METHOD_JOB,
     .unit = "ms of CPU a second", .counted = "counter", .rounds_max = 3, .contenders = {
        ROW("watchdog", "`shmrl-watchdog` (10 is 1% of a core)", idle_watchdog_driver,
            .spare_percent = SPARE_PERCENT_UNGROWN)}},

    {0},
};
/* clang-format on */
