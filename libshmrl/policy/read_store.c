/* Validates the outside stores, and a rule's use of one. */
#include "base/quote.h"
#include "base/secret.h"
#include "policy/draft.h"
#include "policy/file.h"
#include "policy/suggest.h"

#include <stdlib.h>

/* Each write waits for the disk, and for the writers before it. */
#define SQLITE_DEADLINE_MS 5000

/* The text is known to fit, and the array is zeroed. */
static void set_text(char *array, const char *text)
{
    memcpy(array, text, strlen(text) + 1);
}

static enum section section_of(const struct entry *store)
{
    const struct entry *provider = node_find(store->value, policy_options[OPTION_PROVIDER].name);
    const char *name = provider != NULL ? provider->value->text : "";
    return strcmp(name, "redis") == 0    ? SECTION_REDIS
           : strcmp(name, "sqlite") == 0 ? SECTION_SQLITE
                                         : SECTION_CUSTOM;
}

/* Before the options are read, since a message about an unknown one would quote a password. */
static bool check_shape(const struct entry *store)
{
    if (store->value->kind != NODE_MAP)
        return refuse(
            store->place,
            "store \"%s\" takes a mapping of options, such as {provider: redis, url: URL}",
            store->key);
    for (const struct entry *option = section_first(store); option != NULL; option = option->next) {
        if (strchr(option->key, '@') != NULL)
            return refuse(option->place, "this looks like part of a url; write url: \"URL\", with "
                                         "a space after the colon and the url in quotes");
    }
    return true;
}

/* By default a command takes at most two thirds of the deadline, which leaves time to find out what
 * became of a write that was not answered. */
static bool read_times(const struct values *values, enum section section,
                       struct store_settings *store)
{
    const struct value *timeout = &values->of[OPTION_COMMAND_TIMEOUT];
    const struct value *deadline = &values->of[OPTION_DEADLINE];
    store->command_timeout_ms = (uint64_t)timeout->number;
    store->deadline_ms = (uint64_t)deadline->number;
    store->breaker_ms = (uint64_t)values->of[OPTION_BREAKER].number;
    if (section == SECTION_SQLITE) {
        if (deadline->given == NULL)
            store->deadline_ms = SQLITE_DEADLINE_MS;
        store->command_timeout_ms = store->deadline_ms;
    } else if (timeout->given == NULL) {
        store->command_timeout_ms =
            min_u64(store->command_timeout_ms, (2 * store->deadline_ms + 2) / 3);
    } else if (deadline->given == NULL) {
        store->deadline_ms = min_u64(max_u64(store->deadline_ms, store->command_timeout_ms * 3 / 2),
                                     STORE_WAIT_MAX_MS);
    }
    return store->command_timeout_ms <= store->deadline_ms ||
           refuse(values_place(values, OPTION_COMMAND_TIMEOUT),
                  "command_timeout %s is longer than the deadline of %s, which bounds the whole "
                  "operation",
                  DURATION(store->command_timeout_ms), DURATION(store->deadline_ms));
}

static bool read_connection(struct draft *draft, const struct values *values, enum section section,
                            struct store_settings *store)
{
    const struct entry *url = values->of[OPTION_URL].given;
    store->cluster = (uint32_t)values->of[OPTION_CLUSTER].number;
    store->own_connection = (uint32_t)values->of[OPTION_OWN_CONNECTION].number;
    if (store->own_connection && (url != NULL || store->cluster))
        return refuse(values_place(values, OPTION_OWN_CONNECTION),
                      "store \"%s\" cannot have both own_connection and %s", store->id,
                      url != NULL ? "a url" : "cluster, which takes a connection to each node");
    if (section == SECTION_REDIS && url == NULL && !store->own_connection)
        return refuse(values->place,
                      "store \"%s\" needs a url, or own_connection: true if the program brings its "
                      "connection",
                      store->id);
    return url == NULL || url_read(draft, url, store);
}

static bool read_path(struct draft *draft, const struct values *values, enum section section,
                      struct store_settings *store)
{
    const char *given = values_text(values, OPTION_PATH, NULL);
    const struct place place = values_place(values, OPTION_PATH);
    if (given == NULL)
        return section != SECTION_SQLITE ||
               refuse(place, "store \"%s\" needs a path, such as /var/lib/shmrl/state.db",
                      store->id);
    if (strstr(given, "://") != NULL || strncmp(given, "file:", strlen("file:")) == 0 ||
        strcmp(given, ":memory:") == 0 || given[0] == '~' || given[strlen(given) - 1] == '/')
        return refuse(place,
                      "path takes the plain name of a file, such as /var/lib/shmrl/state.db");
    const char *path = path_beside_policy(draft, given);
    if (path == NULL || (path = file_absolute_path(&draft->arena, path)) == NULL)
        return false;
    if (strlen(path) > STORE_TEXT_MAX)
        return refuse(place, "path is longer than %d bytes", STORE_TEXT_MAX);
    set_text(store->path, path);
    return true;
}

static bool read_store(struct draft *draft, const struct entry *entry, struct store_definition *out)
{
    const enum section section = section_of(entry);
    struct values values;
    if (!check_shape(entry) || !section_read(entry, section, &values))
        return false;
    if (values.of[OPTION_PROVIDER].given == NULL)
        return refuse(entry->place, "store \"%s\" needs a provider, such as redis or sqlite",
                      entry->key);
    const char *key_prefix = values_text(&values, OPTION_KEY_PREFIX, "");
    if (!key_prefix_is_valid(key_prefix))
        return refuse(values_place(&values, OPTION_KEY_PREFIX),
                      "key_prefix must be at most %d characters of printable ASCII",
                      KEY_PREFIX_MAX);
    struct store_settings *store = &out->settings;
    set_text(store->id, entry->key);
    set_text(store->provider, values_text(&values, OPTION_PROVIDER, ""));
    set_text(store->namespace, values_text(&values, OPTION_NAMESPACE, draft->definition.namespace));
    set_text(store->key_prefix, key_prefix);
    store->max_retries = (uint32_t)values.of[OPTION_MAX_RETRIES].number;
    store->pool = (uint32_t)values.of[OPTION_POOL].number;
    out->where = place_keep(&draft->arena, entry->place);
    return out->where != NULL && read_times(&values, section, store) &&
           read_connection(draft, &values, section, store) &&
           read_path(draft, &values, section, store);
}

bool stores_read(struct draft *draft, const struct entry *entry)
{
    if (!section_check_names(entry, "store", SECTION_CUSTOM))
        return false;
    const size_t count = section_count(entry);
    if (count == 0)
        return true;
    if (count > STORES_MAX)
        return refuse(entry->place, "the policy has %zu stores; it may have %d", count, STORES_MAX);
    struct definition *definition = &draft->definition;
    definition->stores = secret_alloc(count * sizeof *definition->stores);
    if (definition->stores == NULL)
        return arena_exhaust(&draft->arena);
    definition->store_count = count;
    /* Each is read into its place, since sorting would leave copies of the urls behind. */
    for (const struct entry *store = section_first(entry); store != NULL; store = store->next) {
        size_t place = 0;
        for (const struct entry *other = section_first(entry); other != NULL; other = other->next)
            place += strcmp(other->key, store->key) < 0;
        if (!read_store(draft, store, &definition->stores[place]))
            return false;
    }
    return true;
}

static bool find_store(const struct definition *definition, const struct node *name,
                       const struct store_definition **out)
{
    struct suggestion suggestion = {.word = name->text};
    for (size_t index = 0; index < definition->store_count; index++) {
        *out = &definition->stores[index];
        if (strcmp((*out)->settings.id, name->text) == 0)
            return true;
        suggestion_consider(&suggestion, (*out)->settings.id);
    }
    return refuse(name->place, "there is no store %s; %s", QUOTE(name->text),
                  definition->store_count > 0 ? suggestion_text(&suggestion)
                                              : "the policy has no stores");
}

bool stores_choose(const struct draft *draft, const struct values *values,
                   struct rule_definition *rule)
{
    const struct entry *name = values->of[OPTION_STORE].given;
    if (name == NULL && rule->settings.on_store_error == ON_STORE_ERROR_INSURANCE)
        return refuse(values_place(values, OPTION_ON_STORE_ERROR),
                      "on_store_error: insurance applies only with a store, since it falls back "
                      "on the segment");
    if (name == NULL)
        return rule->settings.state_ttl_ms == 0 || refuse(values->of[OPTION_STATE_TTL].given->place,
                                                          "state_ttl applies only with a store");
    if (!find_store(&draft->definition, name->value, &rule->store))
        return false;
    const struct store_settings *store = &rule->store->settings;
    if (rule->keyring == NULL)
        return refuse(
            name->place,
            "rule \"%s\" needs a keyring to use store \"%s\", since the segment's own key "
            "ends with the segment; add one under keyrings, with a key from \"shmrl "
            "keygen\"",
            rule->id, store->id);
    return store->namespace[0] != '\0' ||
           refuse(name->place,
                  "rule \"%s\" needs a namespace to use store \"%s\", to keep its counters apart "
                  "from other programs'; give the policy or the store one",
                  rule->id, store->id);
}
