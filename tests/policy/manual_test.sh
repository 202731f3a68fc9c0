#!/usr/bin/env bash
# The policy reference stays true to the reader.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

MANUAL=$ROOT/docs/policy.md

test_every_option_is_described() {
    local names
    names=$(sed -n 's/.*\[OPTION_.*\] = {"\([a-z0-9_]*\)".*/\1/p' "$ROOT/libshmrl/policy/options.c")
    assert_contains "$names" backoff_reset_after
    for name in $names; do
        grep -Eq "[\`.]${name}[\`.]" "$MANUAL" "$ROOT/docs/stores.md" || fail "the manual does not describe $name"
    done
}

run_tests
