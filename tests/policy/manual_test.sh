#!/usr/bin/env bash
# The policy reference stays true to the reader.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

MANUAL=$ROOT/docs/policy.md

# Writes each of the manual's examples in this language to a file of its own.
extract_examples() {
    awk -v language="$1" '
        /^```/ { file = substr($0, 4) == language ? "line-" NR "." language : ""; next }
        file != "" { print > file }' "$MANUAL"
}

test_every_example_policy_is_valid() {
    "$SHMRL" keygen >old.key
    extract_examples yaml
    for example in line-*.yaml; do
        SHMRL_KEY=$("$SHMRL" keygen) assert_status 0 "$SHMRL" check "$example"
    done
}

test_the_example_in_c_compiles() {
    extract_examples c
    assert_status 0 "${CC:-cc}" -Wall -Wextra -Werror -fsyntax-only -I"$ROOT/include" line-*.c
}

test_every_option_is_described() {
    local names
    names=$(sed -n 's/.*\[OPTION_.*\] = {"\([a-z0-9_]*\)".*/\1/p' "$ROOT/libshmrl/policy/options.c")
    assert_contains "$names" backoff_reset_after
    for name in $names; do
        grep -Eq "[\`.]${name}[\`.]" "$MANUAL" "$ROOT/docs/stores.md" || fail "the manual does not describe $name"
    done
}

run_tests
