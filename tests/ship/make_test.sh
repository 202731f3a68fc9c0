#!/usr/bin/env bash
# The targets and variables that the manual gives for make.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

test_help_lists_every_target_that_the_manual_names() {
    local targets target
    targets=$(grep -ohP '(`|^|sudo )make \K[a-z][a-z0-9 -]*' "$ROOT"/README.md "$ROOT"/docs/*.md |
        tr -s ' ' '\n' | sort -u)
    assert_contains "$targets" check-aarch64
    assert_status 0 make -s -C "$ROOT" BUILD="$BUILD" help
    for target in $targets; do
        grep -q "^$target " <<<"$output" || fail "make help lacks $target"
    done
}

test_all_data_goes_under_datadir() {
    assert_status 0 make --dry-run -C "$ROOT" BUILD="$BUILD" PREFIX=/opt/limits DATADIR=/opt/data \
        install install-php
    assert_contains "$output" /opt/data/shmrl/fail2ban.conf
    assert_lacks "$output" /opt/limits/share
}

run_tests
