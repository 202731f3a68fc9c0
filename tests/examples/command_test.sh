#!/usr/bin/env bash
# The examples of docs/command.md.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=tests/examples/pages.sh
source "$ROOT/tests/examples/pages.sh"

page=$ROOT/docs/command.md
PATH=$BUILD/bin:$PATH

write_rules() {
    SHMRL_SEGMENT=$(segment_name)
    export SHMRL_SEGMENT
    printf 'segment: {name: %s}\nrules: {%s}\n' "$SHMRL_SEGMENT" "$1" >policy.yaml
}

write_log() {
    awk -v seed=7 -v lines="$1" -v clients=20 -v step=0.1 -f "$ROOT/tests/cli/generate_log.awk"
}

test_the_first_four_commands() {
    write_rules 'api: {limit: 10, window: 1h}'
    write_log 50 >access.log
    page_block "$page" sh | sed 's|/var/log/nginx/||' >steps
    assert_status 0 sh -e steps
    assert_matches "$output" 'allowed, 9 remaining.*10 remaining.*requests +50'
}

test_waiting_goes_on_only_when_allowed() {
    write_rules 'mail: {limit: 1, window: 1h}'
    page_block "$page" sh Waiting | sed 's/send-one-message/echo sent/' >steps
    assert_status 2 sh steps
    assert_lacks "$output" sent
    shmrl apply policy.yaml
    assert_status 0 sh steps
    assert_contains "$output" sent
}

test_the_events_print_what_is_shown() {
    write_rules 'api: {limit: 2, window: 1s, plans: {pro: {limit: 20}}}'
    page_block "$page" console Events >session
    sed -n '/^\$ cat/,/^\$ shmrl/{/^\$/!p}' session >events
    assert_status 0 sh -c "$(sed -n 's/^\$ shmrl/shmrl/p' session)"
    assert_equal "$output" "$(sed '1,/^\$ shmrl/d' session)"

    assert_status 0 shmrl replay -p policy.yaml --json events
    assert_equal "$(sed -n 2p <<<"$output" | jq -S 'del(.state)')" \
        "$(page_block "$page" json JSON | jq -S 'del(.state)')"
}

# The figures on the page are of another log, so only the lines' first words are compared.
test_rotated_logs_give_a_report_of_the_form_shown() {
    write_rules 'api: {subject: address, limit: 10, window: 1m}'
    write_log 900 | split --lines 300
    gzip <xaa >access.log.2.gz
    mv xab access.log.1
    mv xac access.log
    page_block "$page" console 'Access logs' >session
    assert_status 0 sh -c "$(sed -n 's/^\$ //p' session)"
    assert_matches "$output" 'requests +900'
    assert_equal "$(grep -o '^[A-Za-z][A-Za-z-]*' <<<"$output")" "$(grep -o '^[A-Za-z][A-Za-z-]*' session)"
}

run_tests
