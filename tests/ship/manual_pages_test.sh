#!/usr/bin/env bash
# The man pages, as `make install` leaves them.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

make -s -C "$ROOT" BUILD="$BUILD" PREFIX="$scratch" install-man || exit
export MANPATH=$scratch/share/man MANWIDTH=1000 LC_ALL=C.UTF-8

# text_of PAGE: on one line, with single spaces.
text_of() {
    man "$@" | tr -s ' \n' ' '
}

test_every_call_has_a_page_that_declares_it() {
    local calls call page
    declare -A texts=()
    calls=$(cat "$ROOT"/include/*.h "$ROOT"/tools/*/shmrl_*.h |
        "${CC:-cc}" -E -P -I"$ROOT/include" - | grep -v '^typedef' | grep -oE 'shmrl_[a-z0-9_]+\(' | tr -d '(')
    assert_contains "$calls" shmrl_provider_register
    for call in $calls; do
        page=$(man --where 3 "$call") || fail "$call has no page"
        [[ -v texts[$page] ]] || texts[$page]=$(text_of -l "$page")
        assert_matches "${texts[$page]}" "NAME .*${call}[, ].*DESCRIPTION.*[ *]$call\("
    done
}

test_a_calls_comment_follows_its_declaration() {
    assert_matches "$(text_of 3 shmrl_close)" 'void shmrl_close\([^;]*\); Detaches[,.] '
    assert_contains "$(text_of 3 shmrl_consume)" 'retry_after_ms of a cost'
}

test_a_commands_synopsis_is_its_usage() {
    local command usage
    for command in 1/shmrl 8/shmrl-watchdog; do
        usage=$("$BUILD/bin/${command#*/}" --help | sed -n 's/^Usage: //p')
        assert_contains "$(text_of "${command%/*}" "${command#*/}")" "SYNOPSIS $usage DESCRIPTION"
    done
}

test_tables_and_links_become_text() {
    assert_matches "$(text_of 5 shmrl-policy)" ' segment.name counters live .* Default: default '
    assert_contains "$(text_of 5 shmrl-policy)" ' boolean Examples: true, false, yes, no, on, off Refused: 1, 0 '
    assert_contains "$(text_of 1 shmrl)" 'Validates the policy (policy.md), '
    assert_contains "$(text_of 8 shmrl-watchdog)" ' --state-dir DIR '
    assert_lacks "$(text_of 8 shmrl-watchdog)" Kubernetes
}

test_pages_format_without_warnings_and_can_be_indexed() {
    local page
    while read -r page; do
        MANWIDTH=80 assert_status 0 man --warnings -l "$page"
        assert_equal "$errors" ''
        assert_lacks "$output" '```'
        assert_lacks "$output" '|--'
        lexgrog "$page"
    done < <(find "$MANPATH" -type f)
}

run_tests
