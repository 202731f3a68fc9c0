#!/usr/bin/env bash
# Bash completion, with the real bash-completion and the real commands.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

PATH=$BUILD/bin:$PATH

# offers LINE: prints what Tab offers at its end, sorted. Words are split as readline splits them.
offers() {
    # shellcheck disable=SC2016
    bash -c 'source /usr/share/bash-completion/bash_completion && source "$1"
        COMP_LINE=$2 COMP_POINT=${#2}
        read -ra COMP_WORDS <<<"${2//=/ = }"
        [[ $2 != *" " ]] || COMP_WORDS+=("")
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _shmrl "${COMP_WORDS[0]}" 2>/dev/null
        printf "%s\n" "${COMPREPLY[@]}"' - "$ROOT/tools/completion/shmrl.bash" "$1" | LC_ALL=C sort | paste -s -d " "
}

write_rules() {
    segment=$(segment_name)
    printf '%s\n' "segment: {name: $segment, capacity: 100}" 'rules:' \
        '  api: {limit: 1, window: 1m, plans: {pro: {limit: 2}}}' '  login: {limit: 1, window: 1m}' >policy.yaml
}

test_commands_are_those_of_the_help() {
    assert_equal "$(offers 'shmrl ')" "$(shmrl help --json | jq -r '.commands[].command' | LC_ALL=C sort | xargs)"
    assert_equal "$(offers 'shmrl --json -s name sn')" snapshot
    assert_equal "$(offers 'shmrl help rew')" reward
}

test_options_are_the_commands_own() {
    assert_equal "$(offers 'shmrl consume --')" '--cost --help --json --plan --policy --segment --wait'
    assert_equal "$(offers 'shmrl --v')" --version
    assert_equal "$(offers 'shmrl-watchdog --s')" '--snapshot-interval --state-dir'
    assert_equal "$(offers 'shmrl consume -- api -')" ''
}

test_rules_and_plans_come_from_the_segment() {
    write_rules
    assert_equal "$(offers "shmrl consume -s $segment ")" ''
    shmrl apply policy.yaml
    assert_equal "$(offers "shmrl consume -s $segment ")" 'api login'
    assert_equal "$(offers "shmrl consume --cost 2 --segment=$segment l")" login
    assert_equal "$(offers "shmrl consume -s $segment api ")" ''
    assert_equal "$(offers "shmrl consume -s $segment api alice --plan=")" pro
    assert_equal "$(SHMRL_SEGMENT=$segment offers 'shmrl delete alice api l')" login
    assert_equal "$(offers "shmrl stats -s ${segment%?}")" "$segment"
}

test_rules_come_from_a_policy_that_is_not_applied() {
    write_rules
    assert_equal "$(offers 'shmrl replay -p policy.yaml --rule ')" 'api login'
    [[ ! -e /dev/shm/shmrl.$segment ]] || fail 'completing made a segment'
}

test_stores_come_from_the_policy() {
    write_rules
    echo 'stores: {disk: {provider: sqlite, path: state.db}}' >>policy.yaml
    assert_equal "$(offers 'shmrl conform -p policy.yaml ')" disk
}

test_files_and_folders_are_offered_where_they_belong() {
    write_rules
    mkdir past
    assert_equal "$(offers 'shmrl apply p')" 'past policy.yaml'
    assert_equal "$(offers 'shmrl-watchdog -p po')" policy.yaml
    assert_equal "$(offers 'shmrl-watchdog --state-dir p')" past
    assert_equal "$(offers 'shmrl-watchdog p')" ''
    assert_equal "$(offers 'shmrl status p')" ''
}

run_tests
