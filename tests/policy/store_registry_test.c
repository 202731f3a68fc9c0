/* Stores in the registry: their places, the identity of their rules, and what an apply says. */
#include "apply/changes.h"
#include "base/secret.h"
#include "policy/compile.h"
#include "stores.h"

#define NAMED(id) #id ": {provider: p}, "
#define FOUR(a, b, c, d) NAMED(a) NAMED(b) NAMED(c) NAMED(d)

static const char *notes;

static void keep_note(void *context, const shmrl_note *note)
{
    (void)context;
    if (note->kind != SHMRL_NOTE_WARNING)
        notes = test_format("%s%s\n", notes, note->text);
}

/* Frees `running`, and leaves in `notes` what an apply would say. */
static struct registry *compile(struct registry *running, const char *text)
{
    set_key();
    struct reading reading = accept_text(text);
    struct segment *segment = NULL;
    assert_ok(segment_create("unlinked", true, 1, NULL, &segment));
    struct change change = {.definition = reading.definition, .running = running};
    assert_ok(registry_compile(&(struct compilation){.definition = reading.definition,
                                                     .segment_key = segment->header->key,
                                                     .running = running},
                               &change.next));
    ck_assert(registry_is_sound(change.next, change.next->size));
    notes = "";
    change_report(&change, segment, &(shmrl_apply_options){.on_note = keep_note});
    segment_detach(segment);
    reading_free(reading);
    secret_free(running);
    return change.next;
}

#define SAME_STORE "s: {provider: redis, url: '" URL "'}"
#define AFRESH "rule \"a\" starts afresh: its "

static const char *const edits[][2] = {
    {REDIS(""), ""},
    {REDIS("namespace: shop"), ""},
    {REDIS("pool: 2"), "changed store \"s\"\n"},
    {STORE("provider: redis, url: 'redis://:new@127.0.0.1:1'"),
     "changed store \"s\"; its counters carry over if the new url leads to the same data\n"},
    {OUTSIDE_RULE("state_ttl: 1h"), "changed rule \"a\"; its counters carry over\n"},
    {POLICY(NAMED(first) SAME_STORE, "store: s"), "added store \"first\"\n"},
    {REDIS("key_prefix: p"), "changed store \"s\"\n" AFRESH "store's key_prefix changed\n"},
    {REDIS("namespace: other"),
     "changed store \"s\"\n" AFRESH "namespace, scope, subject_type or bucket changed\n"},
    {SQLITE(""), "changed store \"s\"\n" AFRESH "store changed\n"},
    {POLICY("t: {provider: redis, url: '" URL "'}", "store: t"),
     "added store \"t\"\nremoved store \"s\"\n" AFRESH "store changed\n"},
    {POLICY(SAME_STORE, "digest: hmac-sha256"), AFRESH "store changed\n"},
    {"stores: {s: {provider: redis, url: '" URL "', namespace: shop}}\n"
     "namespace: other\n" KEYRINGS RULE_WITH("store: s"),
     ""},
};

START_TEST(an_apply_says_what_became_of_stores_and_their_rules)
{
    struct registry *registry = compile(NULL, REDIS(""));
    ck_assert_str_eq(notes, "added store \"s\"\nadded rule \"a\"\n");
    registry = compile(registry, edits[_i][0]);
    ck_assert_str_eq(notes, edits[_i][1]);
    secret_free(registry);
}
END_TEST

static uint32_t healths(const struct registry *registry)
{
    uint32_t taken = 0;
    for (uint32_t index = 0; index < registry->store_count; index++)
        taken |= 1U << registry_store(registry, index)->health_index;
    return taken;
}

START_TEST(a_store_keeps_its_health_and_a_new_one_takes_nobodys)
{
    struct registry *registry = compile(NULL, POLICY(FOUR(a, b, c, d) FOUR(e, f, g, h), ""));
    ck_assert_uint_eq(healths(registry), 0x00ff);
    registry = compile(registry, POLICY(FOUR(i, j, k, l) FOUR(m, n, o, p), ""));
    ck_assert_uint_eq(healths(registry), 0xff00);
    const uint64_t kept = registry_find_store(registry, "p")->health_index;
    registry = compile(registry, POLICY(NAMED(a) NAMED(p), "store: p"));
    ck_assert_uint_eq(record_store(registry, registry_rule(registry, 0))->health_index, kept);
    ck_assert_uint_eq(registry_find_store(registry, "a")->health_index, 0);
    secret_free(registry);
}
END_TEST

/* Makes the change to a sound registry, and then takes it back. */
#define assert_unsound(change)                                      \
    do {                                                            \
        change;                                                     \
        registry->checksum = registry_checksum(registry);           \
        ck_assert_msg(!registry_is_sound(registry, size), #change); \
        memcpy(registry, sound, size);                              \
    } while (0)
#define FILL(array) memset(array, 'a', sizeof(array))

START_TEST(a_damaged_store_is_not_sound)
{
    struct registry *sound = compile(NULL, POLICY(NAMED(a) NAMED(b), "store: b"));
    struct registry *registry = compile(NULL, POLICY(NAMED(a) NAMED(b), "store: b"));
    const size_t size = registry->size;
    struct store_record *record = (void *)((char *)registry + registry->stores + sizeof *record);
    struct store_settings *store = &record->settings;
    struct rule_record *rule = (void *)((char *)registry + registry->rule_offsets[0]);
    assert_unsound(registry->store_count = 1);
    assert_unsound(registry->store_count = UINT32_MAX);
    assert_unsound(registry->stores = UINT32_MAX - 7);
    assert_unsound(registry->stores = 0);
    assert_unsound(record->health_index = (uint64_t)STORE_HEALTHS_MAX);
    assert_unsound(record->health_index = record[-1].health_index);
    assert_unsound(FILL(store->url));
    assert_unsound(FILL(store->path); store->path[0] = '/');
    assert_unsound(FILL(store->key_prefix));
    assert_unsound(store->path[0] = 'a');
    assert_unsound(store->id[0] = 'a');
    assert_unsound(store->provider[1] = '/');
    assert_unsound(store->namespace[0] = '\0');
    assert_unsound(store->namespace[0] = '\n');
    assert_unsound(store->key_prefix[0] = '\n');
    assert_unsound(store->pool = 0);
    assert_unsound(store->deadline_ms = UINT64_MAX);
    assert_unsound(store->breaker_ms = 0);
    assert_unsound(store->command_timeout_ms = store->deadline_ms + 1);
    assert_unsound(rule->store = 3);
    assert_unsound(rule->settings.state_ttl_ms = UINT64_MAX);
    assert_unsound(rule->store = 0; rule->settings.on_store_error = ON_STORE_ERROR_INSURANCE);
    ck_assert(registry_is_sound(registry, size));
    secret_free(registry);
    secret_free(sound);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite =
        TEST_SUITE("store_registry", a_store_keeps_its_health_and_a_new_one_takes_nobodys,
                   a_damaged_store_is_not_sound);
    test_add_loop(suite, an_apply_says_what_became_of_stores_and_their_rules, TEST_COUNT(edits));
    return suite;
}
