#include "rules.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* They guard only the suite's own subjects. */
static const char *const key_texts[KEY_COUNT] = {"AAAAAAAAAAAAAAAAAAECAwQFBgcICQoLDA0ODxAREhM=",
                                                 "FBUWFxgZGhscHR4fICEiIyQlJicoKSorLC0uLzAxMjM="};
static const char *const key_ids[KEY_COUNT] = {"first", "second"};

/* After a failure, further options are ignored. */
struct draft {
    shmrl_policy *policy;
    shmrl_status status;
    char section[RULE_ID_SIZE + 32];
};

/* A policy takes keys only from files and the environment. */
bool keys_create(struct run *run)
{
    for (size_t index = 0; index < KEY_COUNT; index++) {
        run->keys[index] = memfd_create("shmrl-conformance", MFD_CLOEXEC);
        if (run->keys[index] < 0 || fchmod(run->keys[index], 0600) != 0 ||
            dprintf(run->keys[index], "%s\n", key_texts[index]) < 0)
            return run_fail(run, "cannot make a key: %m");
    }
    return true;
}

void keys_close(struct run *run)
{
    for (size_t index = 0; index < KEY_COUNT; index++) {
        if (run->keys[index] >= 0)
            (void)close(run->keys[index]);
    }
}

static void set(struct draft *draft, const char *option, const char *value)
{
    char path[sizeof draft->section + 32];
    (void)snprintf(path, sizeof path, "%s%s", draft->section, option);
    if (draft->status == SHMRL_OK && value != NULL && *value != '\0')
        draft->status = shmrl_policy_set(draft->policy, path, value);
}

static void set_number(struct draft *draft, const char *option, uint64_t value, const char *unit)
{
    char text[32];
    (void)snprintf(text, sizeof text, "%" PRIu64 "%s", value, unit);
    set(draft, option, text);
}

static void write_keys(struct draft *draft, const struct run *run, enum keys keys)
{
    set(draft, "keyrings/default/current", key_ids[keys != KEYS_FIRST]);
    for (size_t index = keys == KEYS_SECOND; index <= (keys != KEYS_FIRST); index++) {
        char file[32];
        (void)snprintf(file, sizeof file, "/proc/self/fd/%d", run->keys[index]);
        (void)snprintf(draft->section, sizeof draft->section, "keyrings/default/keys/%s/",
                       key_ids[index]);
        set(draft, "file", file);
    }
}

static void write_store(struct draft *draft, const struct run *run)
{
    const shmrl_conformance *suite = run->suite;
    (void)snprintf(draft->section, sizeof draft->section, "stores/" RULES_STORE "/");
    set(draft, "provider", suite->provider);
    set(draft, "url", suite->url);
    set(draft, "path", run->path);
    set(draft, "key_prefix", suite->key_prefix);
    set(draft, "cluster", suite->cluster ? "true" : NULL);
    if (suite->pool != 0)
        set_number(draft, "pool", suite->pool, "");
    set_number(draft, "deadline", run->settings.deadline_ms, "ms");
    if (strcmp(suite->provider, "sqlite") != 0)
        set_number(draft, "command_timeout", run->settings.command_timeout_ms, "ms");
}

static const char *rule_id(const struct rules *rules, size_t index, char out[RULE_ID_SIZE])
{
    (void)snprintf(out, RULE_ID_SIZE, "%s.%s.%zu", rules->label, rules->algorithm, index + 1);
    return out;
}

/* The second rule goes first, and has the options that the first leaves out. */
static void write_rule(struct draft *draft, const struct run *run, const struct rules *rules,
                       size_t index)
{
    char id[RULE_ID_SIZE];
    const bool is_lockout = strcmp(rules->algorithm, "failure-lockout") == 0;
    (void)snprintf(draft->section, sizeof draft->section, "rules/%s/", rule_id(rules, index, id));
    set(draft, "algorithm", rules->algorithm);
    set(draft, "store", run->provider != NULL ? RULES_STORE : NULL);
    set_number(draft, "limit", index == 0 ? RULES_LIMIT : 7, "");
    set_number(draft, "window", 10 * rules->unit_ms, "ms");
    set(draft, "plans/large/limit", "19");
    set(draft, "plans/small/limit", "3");
    set_number(draft, "plans/small/window", 6 * rules->unit_ms, "ms");
    set(draft, "plans/free", "unlimited");
    if (index > 0 || is_lockout)
        set_number(draft, "block", 4 * rules->unit_ms, "ms");
    if (index == 0)
        return;
    set(draft, "phase", "early");
    set(draft, "short_circuit", "true");
    if (is_lockout) {
        set(draft, "strategy", "exponential");
        set_number(draft, "max_block", 12 * rules->unit_ms, "ms");
        set_number(draft, "backoff_reset_after", 20 * rules->unit_ms, "ms");
    } else if (strcmp(rules->algorithm, "token-bucket") == 0) {
        set(draft, "burst", "5");
        set(draft, "delay", "true");
    }
}

static struct draft write_policy(const struct run *run, const struct rules *rules)
{
    struct draft draft = {0};
    draft.status = shmrl_policy_new(&draft.policy);
    set(&draft, "segment/name", run->name);
    set(&draft, "segment/capacity", "1000");
    if (run->suite->has_group)
        set_number(&draft, "segment/group", run->suite->group, "");
    set(&draft, "namespace", run->name);
    write_keys(&draft, run, rules->keys);
    if (run->provider != NULL)
        write_store(&draft, run);
    for (size_t index = 0; index < RULE_COUNT; index++)
        write_rule(&draft, run, rules, index);
    return draft;
}

static bool finish(struct run *run, struct draft *draft)
{
    const bool succeeded = run_ok(run, draft->status);
    shmrl_policy_free(draft->policy);
    return succeeded;
}

bool rules_apply(struct run *run, const struct rules *rules, shmrl_limiter **out)
{
    struct draft draft = write_policy(run, rules);
    *out = NULL;
    if (draft.status == SHMRL_OK)
        draft.status = shmrl_apply(draft.policy, NULL, out);
    return finish(run, &draft);
}

void rules_close(struct run *run, shmrl_limiter *limiter)
{
    shmrl_close(limiter);
    if (limiter != NULL)
        (void)shmrl_destroy(run->name);
}

bool rules_simulate(struct run *run, const struct rules *rules, bool with_stores,
                    shmrl_limiter **out)
{
    struct draft draft = write_policy(run, rules);
    if (draft.status == SHMRL_OK)
        draft.status =
            shmrl_simulate(draft.policy, &(shmrl_apply_options){.with_stores = with_stores}, out);
    return finish(run, &draft);
}

/* By force, since a provider that cannot scan cannot show that a key is unused. */
bool rules_update(struct run *run, const struct rules *rules, shmrl_limiter *limiter)
{
    struct draft draft = write_policy(run, rules);
    if (draft.status == SHMRL_OK)
        draft.status = shmrl_update(limiter, draft.policy, &(shmrl_apply_options){.force = true});
    return finish(run, &draft);
}

bool rules_get(struct run *run, const struct rules *rules, shmrl_limiter *limiter,
               shmrl_rule *out[RULE_COUNT])
{
    for (size_t index = 0; index < RULE_COUNT; index++) {
        char id[RULE_ID_SIZE];
        if (!run_ok(run, shmrl_rule_get(limiter, rule_id(rules, index, id), &out[index])))
            return false;
    }
    return true;
}
