#include "base/intern.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

/* Follows the bits of the hash to the entry, or else to the empty place where it belongs. */
static struct interned *find(struct interned ***place, uint64_t *path, const void *owner,
                             const char *text)
{
    for (;;) {
        struct interned *entry = __atomic_load_n(*place, __ATOMIC_ACQUIRE);
        if (entry == NULL || (entry->owner == owner && strcmp(entry->text, text) == 0))
            return entry;
        *place = &entry->branches[*path % 2];
        *path /= 2;
    }
}

void *intern(struct intern_set *set, void *owner, const char *text, size_t size)
{
    uint64_t hash = (uintptr_t)owner;
    size_t length = 0;
    for (; text[length] != '\0'; length++)
        hash = hash * 257 + (unsigned char)text[length];
    hash = hash_mix(hash, length);
    struct interned **place = &set->roots[hash % INTERN_ROOTS];
    uint64_t path = hash / INTERN_ROOTS;
    struct interned *found = find(&place, &path, owner, text);
    if (found != NULL)
        return found;

    struct interned *entry = calloc(1, size + length + 1);
    if (entry == NULL)
        return NULL;
    entry->owner = owner;
    entry->text = memcpy((char *)entry + size, text, length + 1);
    while (found == NULL) {
        if (__atomic_compare_exchange_n(place, &found, entry, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return entry;
        found = find(&place, &path, owner, text);
    }
    free(entry);
    return found;
}

/* Turns the trie into a list as it goes, so that it needs no stack. */
static void free_trie(struct interned *entry, void (*release)(void *entry))
{
    while (entry != NULL) {
        struct interned *next = entry->branches[0];
        if (next != NULL) {
            entry->branches[0] = next->branches[1];
            next->branches[1] = entry;
        } else {
            next = entry->branches[1];
            if (release != NULL)
                release(entry);
            free(entry);
        }
        entry = next;
    }
}

void intern_set_free(struct intern_set *set, void (*release)(void *entry))
{
    for (size_t index = 0; index < INTERN_ROOTS; index++)
        free_trie(set->roots[index], release);
}
