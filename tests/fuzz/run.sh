#!/usr/bin/env bash
# run.sh FUZZER [OPTION or INPUT]...: runs one fuzzer, and prints one line unless it finds something.
# With SHMRL_FUZZ_KEEP=1 it goes on from the inputs of earlier runs, which it keeps beside FUZZER.
set -euo pipefail

fuzzer=$(realpath "$1")
shift
SHMRL_FUZZ_DIRECTORY=$(mktemp -d -p /dev/shm shmrl-fuzz.XXXXXX)
export SHMRL_FUZZ_DIRECTORY
trap 'rm -rf "$SHMRL_FUZZ_DIRECTORY"' EXIT
log=$SHMRL_FUZZ_DIRECTORY/log

inputs=("$SHMRL_FUZZ_DIRECTORY/corpus")
[[ -z ${SHMRL_FUZZ_KEEP:-} ]] || inputs=("$fuzzer.corpus" "${inputs[@]}")
mkdir -p "${inputs[@]}"
for argument; do
    [[ $argument == -* ]] || inputs=()
done

# The parsers' own output is dropped. A sanitizer's report is not.
status=0
UBSAN_OPTIONS=print_stacktrace=1 "$fuzzer" -close_fd_mask=3 -timeout=20 -max_len=16384 -reload=0 \
    -print_funcs=0 -artifact_prefix="$fuzzer." "$@" "${inputs[@]}" >"$log" 2>&1 || status=$?

if ((status == 0)); then
    printf 'ok   %-16s %s\n' "${fuzzer##*/}" \
        "$(sed -En 's/^#([0-9]+).DONE +cov: ([0-9]+).*/\1 inputs, \2 edges/p' "$log")"
    exit 0
fi
echo "FAIL ${fuzzer##*/}"
grep -v '^#[0-9]' "$log" || true
[[ ! -e $SHMRL_FUZZ_DIRECTORY/failure ]] || printf '%s\n' "$(<"$SHMRL_FUZZ_DIRECTORY/failure")"
sed -n "s|.*Test unit written to |To run that input again: $0 $fuzzer |p" "$log"
exit 1
