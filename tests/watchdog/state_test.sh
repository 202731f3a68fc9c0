#!/bin/bash
# The state directory: counters that outlive their segment.
# shellcheck disable=SC2119

# shellcheck source=tests/watchdog/common.sh
source "$(dirname "$0")/common.sh"

# Runs the watchdog just long enough to save these subjects' lockouts.
save_lockouts() {
    local subject
    watchdog_start --state-dir state
    for subject; do lock_out "$subject"; done
    watchdog_stop
}

test_a_lockout_outlives_the_segment_with_the_right_time_left() {
    local before moved_ms
    usual_policy
    save_lockouts mallory
    before=$(ask .blocked_until_ms inspect login mallory)
    "$SHMRL" destroy
    sleep 1
    watchdog_start --state-dir state
    assert_locked_out mallory
    moved_ms=$(($(ask .blocked_until_ms inspect login mallory) - before))
    ((${moved_ms#-} < 100)) || fail "its end moved by $moved_ms ms"
    assert_equal "$(ask .reason inspect login alice)" ok
}

test_the_files_are_private_and_hold_no_subject() {
    usual_policy
    umask 0
    save_lockouts mallory
    save_lockouts trudy
    assert_equal "$(cd state && stat -c '%n %a' -- *)" \
        "$(printf "$SEGMENT.snapshot%s 600\n" '' .key .previous)"
    assert_status 1 grep -r -e mallory -e trudy state
}

test_snapshots_are_taken_by_the_clock() {
    usual_policy
    watchdog_start --state-dir state --interval 1h --snapshot-interval 20ms
    lock_out mallory
    wait_for_a_snapshot
    watchdog_stop KILL 137
    lose_shared_memory
    watchdog_start --state-dir state
    assert_locked_out mallory
}

test_a_damaged_snapshot_is_left_in_place_and_the_one_before_is_used() {
    usual_policy
    save_lockouts mallory
    save_lockouts trudy
    lose_shared_memory
    printf 'harm' | dd of="$(snapshot)" bs=1 seek=$(($(stat -c %s "$(snapshot)") / 2)) conv=notrunc
    cp "$(snapshot)" damaged
    watchdog_start --state-dir state
    assert_matches "$(<"$LOG")" "$SEGMENT.snapshot[^."$'\n'"]*damaged"
    cmp "$(snapshot)" damaged
    assert_locked_out mallory
    assert_equal "$(ask .reason inspect login trudy)" ok
}

test_a_snapshot_without_its_key_file_is_kept_until_that_is_found() {
    local kept
    usual_policy
    save_lockouts mallory
    lose_shared_memory
    mv "$(snapshot).key" mislaid.key
    watchdog_start --state-dir state --snapshot-interval 20ms
    kept=$(echo "$(snapshot)".unrestored-*)
    assert_contains "$(<"$LOG")" "kept it as $kept,"
    wait_for_a_snapshot
    assert_equal "$(ask .reason inspect login mallory)" ok
    mv mislaid.key "$kept.key"
    "$SHMRL" restore "$kept"
    assert_locked_out mallory
}

test_a_segment_that_a_server_made_first_is_merged_with() {
    usual_policy
    watchdog_start --state-dir state
    lock_out mallory
    "$SHMRL" consume api alice --cost 3
    "$SHMRL" consume api bob
    watchdog_stop
    lose_shared_memory

    "$SHMRL" apply policy.yaml
    "$SHMRL" consume api alice
    "$SHMRL" consume api bob --cost 4
    lock_out trudy
    watchdog_start --state-dir state
    assert_locked_out mallory
    assert_locked_out trudy
    assert_equal "$(ask .remaining consume api alice) $(ask .remaining consume api bob)" '1 0'
}

test_a_restart_does_not_undo_a_reset() {
    usual_policy
    save_lockouts mallory
    "$SHMRL" reset login mallory
    watchdog_start --state-dir state
    assert_equal "$(ask .reason inspect login mallory)" ok
}

test_a_last_snapshot_that_fails_is_an_error() {
    usual_policy
    watchdog_start --state-dir state
    rm -r state
    touch state
    watchdog_stop TERM 2
    assert_contains "$(<"$LOG")" 'stopped without a last snapshot: '
}

test_an_unusable_state_directory_fails_the_start() {
    usual_policy
    touch state
    is_refused state -p policy.yaml --state-dir state
}

test_the_snapshot_before_can_be_restored_by_hand() {
    usual_policy
    save_lockouts mallory
    save_lockouts trudy
    lose_shared_memory
    "$SHMRL" apply policy.yaml
    "$SHMRL" restore "$(snapshot).previous"
    assert_locked_out mallory
}

test_snapshots_that_never_worked_show_in_the_metrics() {
    local series
    usual_policy
    series="^shmrl_watchdog_failures{segment=\"$SEGMENT\",task=\"snapshot\"}"
    mkdir -p "$(snapshot)"
    watchdog_start --state-dir state --snapshot-interval 20ms --interval 20ms --metrics-file out.prom
    wait_until grep -q "$series [1-9]" out.prom
    rmdir "$(snapshot)"
    wait_until grep -q "$series 0" out.prom
}

test_unfinished_snapshots_are_removed_from_its_own_directory_only() {
    local name
    usual_policy
    name=$SEGMENT.snapshot.unfinished-abcdef
    mkdir 'state[1]' state1
    touch "state[1]/$name" "state1/$name"
    watchdog_start --state-dir 'state[1]'
    assert_status 1 test -e "state[1]/$name"
    test -e "state1/$name"
}

run_tests
