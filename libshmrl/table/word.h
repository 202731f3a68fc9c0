/* The 128-bit atomics. Swaps and loads are sequentially consistent, so of two processes that each
 * swap one word and then load the other's, at least one sees the other. */
#ifndef SHMRL_TABLE_WORD_H
#define SHMRL_TABLE_WORD_H

#include "base/compiler.h"

struct word {
    _Alignas(16) uint64_t low;
    uint64_t high;
};

/* For ARMv8.3 a compiler makes a merely acquiring load an LDAPR, which may pass an earlier release.
 * This is LDAR there, and a plain load on x86-64. */
INLINE uint64_t load_acquire(const uint64_t *half)
{
    return __atomic_load_n(half, __ATOMIC_SEQ_CST);
}

INLINE void store_release(uint64_t *target, uint64_t value)
{
    __atomic_store_n(target, value, __ATOMIC_RELEASE);
}

INLINE bool swap_if(uint64_t *target, uint64_t expected, uint64_t desired)
{
    return __atomic_compare_exchange_n(target, &expected, desired, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

/* Returns the value that is there afterwards. */
INLINE uint64_t raise_to(uint64_t *target, uint64_t least)
{
    uint64_t seen = load_acquire(target);
    while (seen < least && !swap_if(target, seen, least))
        seen = load_acquire(target);
    return max_u64(seen, least);
}

#if defined(__x86_64__) && !defined(UNDER_TSAN)

#include <ck_pr.h>

INLINE bool word_swap(struct word *word, struct word expected, struct word desired)
{
    uint64_t found[2];
    return ck_pr_cas_64_2_value((uint64_t *)word, (uint64_t[2]){expected.low, expected.high},
                                (uint64_t[2]){desired.low, desired.high}, found);
}

/* Both vendors guarantee an aligned vector load to be atomic on CPUs with AVX. On others it takes a
 * locked instruction, which writes. */
INLINE struct word word_load(struct word *word)
{
    if (UNLIKELY(!__builtin_cpu_supports("avx"))) {
        uint64_t halves[2];
        ck_pr_load_64_2((uint64_t *)word, halves);
        return (struct word){halves[0], halves[1]};
    }
    uint64_t vector __attribute__((vector_size(16)));
    __asm__ volatile("movdqa %1, %0" : "=x"(vector) : "m"(*word) : "memory");
    return (struct word){vector[0], vector[1]};
}

#else

/* libck's pair swap is unordered on aarch64, and ThreadSanitizer cannot see its assembly. */
INLINE uint128 word_exchange_if(struct word *word, uint128 expected, uint128 desired)
{
    return __sync_val_compare_and_swap((uint128 *)(void *)word, expected, desired);
}

INLINE bool word_swap(struct word *word, struct word expected, struct word desired)
{
    uint128 old = (uint128)expected.high << 64 | expected.low;
    return word_exchange_if(word, old, (uint128)desired.high << 64 | desired.low) == old;
}

/* A failed exclusive pair load may be torn, so only a swap that succeeds proves the value. */
INLINE struct word word_load(struct word *word)
{
    struct word seen;
    do
        seen = (struct word){load_acquire(&word->low), load_acquire(&word->high)};
    while (!word_swap(word, seen, seen));
    return seen;
}

#endif

#endif
