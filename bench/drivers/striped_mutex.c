/* The baseline: the plainest counter table that processes can share. Its hash has no key and stands
 * for the subject, nothing expires, and a process that dies inside a lock hangs the others. */
#include "../driver.h"
#include "../support.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { STRIPE_BITS = 10, STRIPE_COUNT = 1 << STRIPE_BITS, STRIPE_SLOTS_MIN = 32 };

struct stripe {
    _Alignas(64) pthread_mutex_t mutex;
};

struct slot {
    uint64_t hash;
    uint64_t used; /* 0: free */
};

struct table {
    struct setup setup;
    struct stripe *stripes;
    struct slot *slots;
    size_t stripe_slots; /* a power of two */
    size_t size;
};

static void *start(const struct setup *setup)
{
    struct table *table = allocate(1, sizeof *table);
    table->setup = *setup;
    table->stripe_slots = STRIPE_SLOTS_MIN;
    while (table->stripe_slots * STRIPE_COUNT < 2 * setup->keys->count)
        table->stripe_slots *= 2;
    table->size =
        STRIPE_COUNT * (sizeof(struct stripe) + table->stripe_slots * sizeof(struct slot));
    table->stripes = allocate_shared(table->size);
    table->slots = (struct slot *)(table->stripes + STRIPE_COUNT);

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        pthread_mutex_init(&table->stripes[i].mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return table;
}

static uint64_t absorb(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

static uint64_t hash_subject(const unsigned char *subject, size_t length)
{
    uint64_t hash = length;
    uint64_t word;
    for (; length >= sizeof word; subject += sizeof word, length -= sizeof word) {
        memcpy(&word, subject, sizeof word);
        hash = absorb(hash, word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | *subject++;
    return absorb(hash, word);
}

static struct slot *find_slot(const struct table *table, size_t stripe, uint64_t hash)
{
    struct slot *slots = table->slots + stripe * table->stripe_slots;
    for (size_t step = 0; step < table->stripe_slots; step++) {
        struct slot *slot = &slots[(hash + step) & (table->stripe_slots - 1)];
        if (slot->hash == hash || slot->used == 0)
            return slot;
    }
    fail("a stripe of the baseline is full");
}

static bool consume(const struct table *table, const void *subject, size_t length, uint64_t limit)
{
    uint64_t hash = hash_subject(subject, length);
    size_t stripe = hash >> (64 - STRIPE_BITS);
    pthread_mutex_lock(&table->stripes[stripe].mutex);
    struct slot *slot = find_slot(table, stripe, hash);
    bool allowed = slot->used < limit;
    if (allowed)
        *slot = (struct slot){.hash = hash, .used = slot->used + 1};
    pthread_mutex_unlock(&table->stripes[stripe].mutex);
    return allowed;
}

static struct tally run(void *state, size_t first, size_t end)
{
    const struct table *table = state;
    const struct subjects subjects = table->setup.stream->subjects;
    uint64_t limit = contender_limit(table->setup.contender);
    struct tally tally = {0};
    for (size_t i = first; i < end; i++)
        tally.allowed += consume(table, subject_at(&subjects, i), subjects.lengths[i], limit);
    return tally;
}

static uint64_t charged(void *state)
{
    const struct table *table = state;
    uint64_t total = 0;
    for (size_t i = 0; i < STRIPE_COUNT * table->stripe_slots; i++)
        total += table->slots[i].used;
    return total;
}

static uint64_t table_bytes(void *state)
{
    const struct table *table = state;
    return table->size;
}

static void stop(void *state)
{
    struct table *table = state;
    munmap(table->stripes, table->size);
    free(table);
}

const struct driver striped_mutex_driver = {
    .start = start, .run = run, .stop = stop, .charged = charged, .table_bytes = table_bytes};
