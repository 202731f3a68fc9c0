/* Uses a limiter as its callers would, to reach the code that trusts what a parser accepted. */
#include "fuzz/fuzz.h"

#define RULES_TRIED 8

const char fuzz_policy_text[] =
    "segment: {name: fuzz, capacity: 32, max_capacity: 200}\n"
    "rules:\n"
    "  a: {limit: 3, window: 1m, subject: address, exempt: [10.0.0.0/8],\n"
    "      plans: {pro: {limit: 9}, all: unlimited}}\n"
    "  b: {algorithm: token-bucket, limit: 2, window: 1s, burst: 4, delay: true, block: 5s}\n"
    "  c: {algorithm: sliding-window, limit: 4, window: 10s, subject: lowercase, exempt: [me]}\n"
    "  d: {algorithm: points, limit: 2, window: 1h, block: 2h, revision: one}\n"
    "  e: {algorithm: failure-lockout, limit: 2, window: 1m, block: 1s, strategy: exponential,\n"
    "      max_block: 1h, digest: hmac-sha256}\n";

const char fuzz_store_policy_text[] =
    "segment: {capacity: 32}\nnamespace: n\n"
    "keyrings:\n  default: {keys: {k: {env: KEY}}}\n"
    "  two: {current: k, keys: {k: {env: KEY}, old: {env: OTHER}}}\n"
    "stores:\n  r: {provider: redis, url: nowhere, key_prefix: p, breaker: 1ms}\n"
    "  s: {provider: sqlite, path: none, max_retries: 3, breaker: 1ms}\n"
    "rules:\n"
    "  a: {store: r, limit: 3, window: 1s, plans: {pro: {limit: 9}}}\n"
    "  b: {store: s, algorithm: token-bucket, limit: 7, window: 1s, block: 5s, state_ttl: 1d}\n"
    "  c: {store: r, algorithm: sliding-window, limit: 4, window: 1s, keyring: two}\n"
    "  d: {store: r, algorithm: points, limit: 2, window: 1h, on_store_error: insurance}\n"
    "  e: {store: s, algorithm: failure-lockout, limit: 2, window: 1m, block: 1s}\n";

static const char *const subjects[] = {"192.0.2.1", "2001:db8::1", "10.0.0.1"};

shmrl_policy *fuzz_policy(const char *text)
{
    shmrl_policy *policy = NULL;
    expect(shmrl_policy_load(fuzz_write("own.yaml", text, strlen(text)), &policy) == SHMRL_OK);
    return policy;
}

shmrl_limiter *fuzz_simulate(const shmrl_policy *policy)
{
    shmrl_limiter *limiter = NULL;
    expect(shmrl_simulate(policy, &(shmrl_apply_options){.with_stores = true}, &limiter) ==
           SHMRL_OK);
    return limiter;
}

static shmrl_request request_for(shmrl_rule *rule, size_t subject)
{
    return (shmrl_request){rule, subjects[subject], .length = strlen(subjects[subject])};
}

static bool populate_rule(void *limiter, const shmrl_rule_info *info)
{
    shmrl_rule *rule = NULL;
    expect(shmrl_rule_get(limiter, info->id, &rule) == SHMRL_OK);
    for (size_t call = 0; call < 6; call++) {
        shmrl_request request = request_for(rule, call == 0);
        shmrl_decision decision;
        expect(shmrl_consume_request(&request, &decision) == SHMRL_OK);
    }
    return true;
}

void fuzz_populate(shmrl_limiter *limiter)
{
    expect(shmrl_rules(limiter, populate_rule, limiter) == SHMRL_OK);
}

static void judge(shmrl_status status, const shmrl_decision *decision)
{
    if (!fuzz_succeeded(status))
        expect(!decision->allowed);
    char buffer[SHMRL_HTTP_BUFFER_SIZE(1)];
    shmrl_http_response response;
    expect(shmrl_http_respond(status, decision, 1, SHMRL_HTTP_DRAFT, buffer, sizeof buffer,
                              &response) == SHMRL_OK);
    expect((response.status == 200) == decision->allowed);
    for (size_t index = 0; index < response.header_count; index++)
        expect(strpbrk(response.headers[index].value, "\r\n") == NULL);
}

static void try_request(const shmrl_request *request)
{
    shmrl_decision decision;
    char identity[SHMRL_IDENTITY_SIZE];
    judge(shmrl_inspect_request(request, &decision), &decision);
    judge(shmrl_consume_request(request, &decision), &decision);
    (void)fuzz_succeeded(shmrl_penalty_request(request, 2, &decision));
    (void)fuzz_succeeded(shmrl_reward_request(request, 1, &decision));
    judge(shmrl_consume_request(request, &decision), &decision);
    (void)fuzz_succeeded(shmrl_identity_request(request, identity));
}

struct tour {
    shmrl_limiter *limiter;
    unsigned rules_tried;
};

static bool try_rule(void *context, const shmrl_rule_info *info)
{
    struct tour *tour = context;
    shmrl_rule *rule = NULL;
    if (!fuzz_succeeded(shmrl_rule_get(tour->limiter, info->id, &rule)))
        return true;
    shmrl_batch_entry entries[COUNT_OF(subjects)] = {0};
    shmrl_batch_result results[COUNT_OF(subjects)];
    for (size_t subject = 0; subject < COUNT_OF(subjects); subject++) {
        entries[subject].request = request_for(rule, subject);
        try_request(&entries[subject].request);
    }
    (void)fuzz_succeeded(shmrl_consume_batch(rule, entries, COUNT_OF(entries), results));

    shmrl_request request = request_for(rule, 1);
    request.plan = info->plan_count > 0 ? info->plans[info->plan_count - 1].id : NULL;
    try_request(&request);
    (void)fuzz_succeeded(shmrl_block_request(&request, 1500, NULL));
    (void)fuzz_succeeded(shmrl_reset_request(&request, NULL, NULL));
    return ++tour->rules_tried < RULES_TRIED;
}

static bool read_counter(void *context, const shmrl_counter_info *counter)
{
    (void)context;
    expect(strlen(counter->rule) <= SHMRL_IDENTIFIER_MAX);
    expect(strlen(counter->key) <= SHMRL_IDENTIFIER_MAX);
    return true;
}

void fuzz_exercise(shmrl_limiter *limiter)
{
    (void)fuzz_succeeded(shmrl_list(limiter, NULL, read_counter, NULL));
    (void)fuzz_succeeded(shmrl_rules(limiter, try_rule, &(struct tour){limiter, 0}));
    char *metrics = NULL;
    size_t length = 0;
    if (fuzz_succeeded(shmrl_metrics(limiter, &metrics, &length))) {
        expect(strlen(metrics) == length);
        free(metrics);
    }
    (void)fuzz_succeeded(shmrl_sweep(limiter, NULL));
}
