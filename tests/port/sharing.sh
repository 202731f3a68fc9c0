#!/usr/bin/env bash
# One segment, used by this machine's build in $BUILD and by another in $OTHER_BUILD. That one runs
# under $SHMRL_TEST_EMULATOR, if it is set, on a CPU that has $OTHER_FEATURES.

# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/../cli/common.sh"

read -ra emulator <<<"${SHMRL_TEST_EMULATOR:-}"

other() {
    "${emulator[@]}" "$OTHER_BUILD/$1" "${@:2}"
}

if [[ -n ${OTHER_FEATURES:-} ]]; then
    test_the_other_cpu_is_the_one_that_was_meant() {
        assert_equal "$(other tests/port/racer)" "$OTHER_FEATURES"
    }
fi

start_with_each_digest() {
    start 'text: {limit: 3, window: 1h}' \
        'folded: {limit: 3, window: 1h, subject: lowercase, algorithm: token-bucket}' \
        'address: {limit: 3, window: 1h, subject: address, algorithm: sliding-window}' \
        'hmac: {limit: 3, window: 1h, digest: hmac-sha256, algorithm: points}'
}

test_both_charge_the_same_counters() {
    local rule subject=2001:DB8:0:0:1234:5678:9abc:1
    start_with_each_digest
    for rule in text folded address hmac; do
        succeeds consume "$rule" "$subject"
        assert_status 0 other bin/shmrl consume "$rule" "$subject" --cost 2
        is_denied consume "$rule" "$subject"
    done
}

test_both_compile_a_policy_to_the_same_bytes() {
    start_with_each_digest
    succeeds apply policy.yaml
    assert_equal "$(other bin/shmrl apply policy.yaml)" "$output"
}

test_a_snapshot_by_one_is_restored_by_the_other() {
    start_with_each_digest
    succeeds consume text someone --cost 3
    assert_status 0 other bin/shmrl snapshot saved
    succeeds destroy
    assert_status 0 other bin/shmrl apply policy.yaml
    succeeds restore saved
    assert_status 1 other bin/shmrl consume text someone
}

# The counts of calls make both kinds of racer run for about as long.
test_racers_of_both_kinds_admit_exactly_the_limit_while_the_table_grows() {
    local racer racers=() own_calls=200000 other_calls=20000
    local calls=$((2 * (own_calls + other_calls)))
    start 'gate: {limit: 4, window: 1h}' 'tickets: {limit: 1000000, window: 1h}' \
        'spread: {limit: 3, window: 1h}'
    for racer in 1 2; do
        "$BUILD/tests/port/racer" "$SHMRL_SEGMENT" "$own_calls" >"allowed-own-$racer" &
        racers+=($!)
        other tests/port/racer "$SHMRL_SEGMENT" "$other_calls" >"allowed-other-$racer" &
        racers+=($!)
    done
    for racer in "${racers[@]}"; do wait "$racer"; done

    assert_equal "$(awk '{ sum += $1 } END { print sum }' allowed-*)" $((calls * 3 / 4))
    succeeds inspect tickets 0 --json
    assert_json .remaining $((1000000 - calls))
}

run_tests
