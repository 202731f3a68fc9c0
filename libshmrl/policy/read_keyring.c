/* Validates the keyrings and reads their keys. */
#include "base/quote.h"
#include "base/secret.h"
#include "policy/draft.h"
#include "policy/key_text.h"
#include "policy/suggest.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_KEYRING "default"

struct key_reading {
    uint8_t *secret;
    size_t length;
};

static bool decode(void *context, const char *text, size_t length)
{
    struct key_reading *reading = context;
    return key_decode(text, length, reading->secret, &reading->length);
}

static bool read_key(struct draft *draft, const struct entry *entry, struct key_definition *key)
{
    struct key_reading reading = {.secret = draft->secrets + draft->secret_bytes};
    draft->secret_bytes += KEY_BUFFER_SIZE;
    const char *what = arena_print(&draft->arena, "key \"%s\"", entry->key);
    if (what == NULL || !secret_read(draft, entry, SECTION_KEY, what, decode, &reading))
        return false;
    *key = (struct key_definition){entry->key, reading.secret, reading.length};
    return true;
}

static bool refuse_unknown(struct place place, const char *what, const char *id,
                           struct suggestion *suggestion)
{
    return refuse(place, "there is no %s %s; %s", what, QUOTE(id), suggestion_text(suggestion));
}

static bool put_current_first(const struct values *values, struct keyring_definition *keyring)
{
    struct key_definition *keys = keyring->keys;
    const char *id = values_text(values, OPTION_CURRENT, keyring->key_count == 1 ? keys->id : NULL);
    if (id == NULL)
        return refuse(values->place, "keyring \"%s\" has several keys, so current must name one",
                      keyring->id);
    for (size_t i = 0; i < keyring->key_count; i++) {
        if (strcmp(keys[i].id, id) == 0) {
            struct key_definition current = keys[i];
            keys[i] = keys[0];
            keys[0] = current;
            qsort(keys + 1, keyring->key_count - 1, sizeof *keys, compare_ids);
            return true;
        }
    }
    struct suggestion suggestion = {.word = id};
    for (size_t i = 0; i < keyring->key_count; i++)
        suggestion_consider(&suggestion, keys[i].id);
    return refuse_unknown(values_place(values, OPTION_CURRENT), "key", id, &suggestion);
}

static bool read_keyring(struct draft *draft, const struct entry *entry,
                         struct keyring_definition *keyring)
{
    keyring->id = entry->key;
    struct values values;
    if (!section_read(entry, SECTION_KEYRING, &values))
        return false;
    const struct entry *keys = values.of[OPTION_KEYS].given;
    if (!section_check_names(keys, "key", SECTION_KEY))
        return false;
    if (section_count(keys) == 0 || section_count(keys) > KEYRING_KEYS_MAX)
        return refuse(entry->place, "keyring \"%s\" has %zu keys; it must have 1 to %d",
                      keyring->id, section_count(keys), KEYRING_KEYS_MAX);
    for (const struct entry *key = section_first(keys); key != NULL; key = key->next) {
        if (!read_key(draft, key, &keyring->keys[keyring->key_count++]))
            return false;
    }
    return put_current_first(&values, keyring);
}

bool keyrings_read(struct draft *draft, const struct entry *entry)
{
    if (!section_check_names(entry, "keyring", SECTION_KEYRING))
        return false;
    size_t count = section_count(entry);
    if (count == 0)
        return true;
    draft->keyrings = arena_alloc(&draft->arena, count * sizeof *draft->keyrings);
    draft->secrets = secret_alloc(count * KEYRING_KEYS_MAX * KEY_BUFFER_SIZE);
    if (draft->keyrings == NULL || draft->secrets == NULL)
        return arena_exhaust(&draft->arena);
    for (const struct entry *named = section_first(entry); named != NULL; named = named->next) {
        if (!read_keyring(draft, named, &draft->keyrings[draft->keyring_count++]))
            return false;
    }
    qsort(draft->keyrings, count, sizeof *draft->keyrings, compare_ids);
    return true;
}

bool keyrings_choose(const struct draft *draft, const struct values *rule,
                     const struct keyring_definition **out)
{
    const char *id = values_text(rule, OPTION_KEYRING, DEFAULT_KEYRING);
    struct place place = values_place(rule, OPTION_KEYRING);
    *out = NULL;
    if (draft->keyring_count == 0)
        return strcmp(id, DEFAULT_KEYRING) == 0 ||
               refuse(place, "there is no keyring %s; the policy has no keyrings", QUOTE(id));
    *out = bsearch(&id, draft->keyrings, draft->keyring_count, sizeof **out, compare_ids);
    if (*out != NULL)
        return true;
    struct suggestion suggestion = {.word = id};
    for (size_t i = 0; i < draft->keyring_count; i++)
        suggestion_consider(&suggestion, draft->keyrings[i].id);
    if (rule->of[OPTION_KEYRING].given == NULL)
        return refuse(place, "this rule names no keyring, and none is called \"default\"; %s",
                      suggestion_text(&suggestion));
    return refuse_unknown(place, "keyring", id, &suggestion);
}
