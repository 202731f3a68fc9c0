#!/usr/bin/env bash
# run.sh TEST...: runs test programs and scripts, and adds up the counts on their last lines.
# Each gets SHMRL_TEST_TIMEOUT seconds. With CI=true a skipped test is a failed one.
# SHMRL_TEST_VERBOSE=1 shows what a test printed even if it passes.
# Programs run under the command in SHMRL_TEST_EMULATOR, if it is set.
set -uo pipefail

timeout_s=${SHMRL_TEST_TIMEOUT:-600}
passed=0 failed=0 skipped=0 running=

# Everything that the tests leave has these two prefixes, so one that is killed leaves nothing.
TMPDIR=$(mktemp -d -t shmrl-run.XXXXXX) || exit
chmod 755 "$TMPDIR"
export TMPDIR SHMRL_TEST_PREFIX=test-${TMPDIR##*.}
trap '[[ -z $running ]] || kill "$running"; rm -rf "$TMPDIR" /dev/shm/{,.}"shmrl.$SHMRL_TEST_PREFIX-"*' EXIT
log=$TMPDIR/log

# A test that calls make is no part of the make that runs the tests.
unset MAKEFLAGS MAKELEVEL MFLAGS TESTS

# In the background, so that Ctrl-C reaches this script at once.
execute() {
    local command status=0
    read -ra command <<<"${SHMRL_TEST_EMULATOR:-}"
    if [[ $1 == *.sh ]]; then command=(bash "$1"); else command+=("$1"); fi
    timeout --kill-after=10 "$timeout_s" "${command[@]}" >"$log" 2>&1 </dev/null &
    running=$!
    wait "$running" || status=$?
    running=
    return "$status"
}

run_test() {
    local name=${1##*tests/} started=$SECONDS status=0 verdict=ok
    local good=0 bad=0 left_out=0 counts='^([0-9]+) passed, ([0-9]+) failed, ([0-9]+) skipped$'
    execute "$1" || status=$?
    if [[ $(tail -n 1 "$log") =~ $counts ]]; then
        read -r good bad left_out <<<"${BASH_REMATCH[*]:1}"
        sed -i '$d' "$log"
    fi
    if ((status == 124)); then
        echo "timed out after $timeout_s seconds" >>"$log"
        bad=$((bad + 1))
    elif ((bad == 0 && (status != 0 || good + left_out == 0))); then
        echo "ended with status $status after $good tests" >>"$log"
        bad=1
    fi
    [[ ${CI:-} != true ]] || bad=$((bad + left_out)) left_out=0
    ((bad == 0)) || verdict=FAIL
    printf '%-4s %-40s %4d tests %4d s\n' "$verdict" "$name" $((good + bad + left_out)) \
        $((SECONDS - started))
    [[ $((bad + left_out)) == 0 && -z ${SHMRL_TEST_VERBOSE:-} ]] || sed 's/^/     /' "$log"
    passed=$((passed + good)) failed=$((failed + bad)) skipped=$((skipped + left_out))
}

for test in "$@"; do
    run_test "$test"
done

summary="$passed passed, $failed failed"
((skipped == 0)) || summary+=", $skipped skipped"
echo "$summary"
((failed == 0 && passed > 0))
