#!/usr/bin/env bash
# The system calls show that a charge is on the disk before anyone hears of it.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# Prints what happens to the log, and the answer, in order.
trace() {
    ASAN_OPTIONS=detect_leaks=0 strace -y -o trace -e trace=write,pwrite64,fsync,fdatasync \
        "$SHMRL" "$@" -p policy.yaml >/dev/null
    awk '/^pwrite.*state.db-wal>/ { print "write" }
        /^f(data)?sync.*state.db-wal>\) += 0/ { print "sync" }
        /^write\(1</ { print "answer" }' trace | uniq | paste -s -d ' '
}

test_the_log_is_synced_between_the_last_write_and_the_answer() {
    command -v strace >/dev/null || skip 'needs strace'
    SHMRL_KEY=$("$SHMRL" keygen)
    export SHMRL_KEY
    cat >policy.yaml <<POLICY
segment: {name: $(segment_name), capacity: 100}
namespace: test
keyrings: {default: {keys: {one: {env: SHMRL_KEY}}}}
stores: {disk: {provider: sqlite, path: state.db}}
rules: {r: {limit: 5, window: 1h, store: disk}}
POLICY
    assert_status 0 "$SHMRL" apply policy.yaml

    # While another connection is open, no checkpoint on closing adds a sync of its own.
    coproc sqlite3 state.db
    echo 'SELECT count(*) FROM records;' >&"${COPROC[1]}"
    read -r _ <&"${COPROC[0]}"
    assert_status 0 "$SHMRL" consume r ada -p policy.yaml
    assert_equal "$(trace consume r ada)" 'write sync answer'
    assert_equal "$(trace inspect r ada)" answer
    echo .quit >&"${COPROC[1]}"
    wait
}

run_tests
