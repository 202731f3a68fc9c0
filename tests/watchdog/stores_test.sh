#!/bin/bash
# What the watchdog does for outside stores.
# shellcheck disable=SC2119

# shellcheck source=tests/watchdog/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tests/support/store_policy.sh
source "$ROOT/tests/support/store_policy.sh"

readonly UNIT=$ROOT/tools/watchdog/shmrl-watchdog.service.in

test_it_starts_without_redis_and_notices_its_return_on_an_idle_host() {
    SEGMENT_OPTIONS="group: $WORKER_GROUP" FLEET_OPTIONS='breaker: 50ms' \
        store_policy 'api: {limit: 5, window: 1h, store: fleet, on_store_error: insurance}'
    watchdog_start --interval 20ms --metrics-file out.prom
    grep -q '^shmrl_store_degraded{.*"fleet"} 1' out.prom
    fleet_start
    wait_until grep -q '^shmrl_store_degraded{.*"fleet"} 0' out.prom
    watchdog_stop
    assert_contains "$(<"$LOG")" 'store "fleet" answers again'
    assert_lacks "$(<"$LOG")" "$REDIS_PASSWORD"
}

test_a_database_made_under_the_units_limits_serves_the_workers() {
    local capabilities
    is_root || skip 'needs root'
    capabilities=$(sed -n '/^CapabilityBoundingSet=/{s/.*=//; s/ \?CAP_/,+/g; p}' "$UNIT")
    WATCHDOG_HOST=(setpriv --no-new-privs --clear-groups "--bounding-set=-all${capabilities,,}")
    SEGMENT_OPTIONS="group: $WORKER_GROUP" store_policy 'api: {limit: 5, window: 1h, store: disk}'
    mkdir copy && cp -r "$BUILD/bin" "$BUILD/lib" copy
    umask "$(sed -n 's/^UMask=//p' "$UNIT")"
    watchdog_start
    assert_status 0 setpriv --reuid "$WORKER_USER" --regid "$WORKER_GROUP" --clear-groups \
        copy/bin/shmrl consume -s "$SEGMENT" api alice
    assert_equal "$(ask .remaining inspect -p policy.yaml api alice)" 4
    watchdog_stop
}

run_tests
