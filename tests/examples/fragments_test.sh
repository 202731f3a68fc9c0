#!/usr/bin/env bash
# Pieces of C in the manual, each inside the least program that can run it.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=tests/examples/pages.sh
source "$ROOT/tests/examples/pages.sh"

test_rules_in_c_and_their_http_response() {
    local segment
    segment=$(segment_name)
    page_block "$ROOT/docs/policy.md" c 'Rules in C' | sed "s/\"shop\"/\"$segment\"/" >open_limiter.inc
    page_block "$ROOT/docs/http.md" c >respond.inc
    cat >program.c <<'PROGRAM'
#include "open_limiter.inc"
#include <stdio.h>
#include <string.h>

static int respond(shmrl_rule *rule, const char *key, size_t key_length)
{
#include "respond.inc"
    return 200;
}

int main(int count, char **words)
{
    shmrl_limiter *limiter;
    shmrl_rule *rule;
    if (open_limiter(1, &limiter) != SHMRL_OK || shmrl_rule_get(limiter, "api", &rule) != SHMRL_OK)
        return 1;
    for (int i = 1; i < count; i++)
        printf("status %d\n", respond(rule, words[i], strlen(words[i])));
    shmrl_close(limiter);
    return 0;
}
PROGRAM
    compile_example program program.c
    assert_status 0 ./program alice alice monitor monitor ''
    assert_equal "$(sed -n 's/^status //p' <<<"$output" | xargs)" '200 429 200 200 500'
    assert_contains "$output" $'RateLimit-Policy: "api";q=1;w=60\r'
    assert_contains "$output" 'Retry-After: '
}

run_tests
