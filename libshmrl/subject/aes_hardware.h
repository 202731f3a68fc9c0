/* AES-128 on the CPU's own instructions. They are assembly, not intrinsics, so that they inline
 * into code that must also run on a CPU without them. */
#ifndef SHMRL_SUBJECT_AES_HARDWARE_H
#define SHMRL_SUBJECT_AES_HARDWARE_H

#include "subject/digest.h"

#if defined(__x86_64__)

INLINE bool aes_hardware_is_available(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("aes");
}

INLINE block aes_hardware_last_round(block state)
{
    __asm__ volatile("aesenclast %1, %0" : "+x"(state) : "x"((block){0}));
    return state;
}

INLINE block aes_hardware_encrypt(const block (*round_keys)[AES_ROUNDS + 1], block state)
{
    __asm__ volatile("pxor (%1), %0\n"
                     ".irp round, 1, 2, 3, 4, 5, 6, 7, 8, 9\n"
                     "aesenc 16 * \\round(%1), %0\n"
                     ".endr\n"
                     "aesenclast 160(%1), %0"
                     : "+x"(state)
                     : "r"(round_keys), "m"(*round_keys));
    return state;
}

#elif defined(__aarch64__)

#include <sys/auxv.h>

INLINE bool aes_hardware_is_available(void)
{
    return (getauxval(AT_HWCAP) & HWCAP_AES) != 0;
}

/* ARM adds the round's key first, where x86 adds it last. */
INLINE block aes_hardware_substitute(block state, block key)
{
    __asm__ volatile(".arch_extension aes\n"
                     "aese %0.16b, %1.16b"
                     : "+w"(state)
                     : "w"(key));
    return state;
}

INLINE block aes_hardware_last_round(block state)
{
    return aes_hardware_substitute(state, (block){0});
}

INLINE block aes_hardware_encrypt(const block (*round_keys)[AES_ROUNDS + 1], block state)
{
#pragma GCC unroll 9
    for (int round = 0; round < AES_ROUNDS - 1; round++) {
        /* One statement keeps the two together, which lets a CPU fuse them. */
        __asm__ volatile(".arch_extension aes\n"
                         "aese %0.16b, %1.16b\n"
                         "aesmc %0.16b, %0.16b"
                         : "+w"(state)
                         : "w"((*round_keys)[round]));
    }
    return aes_hardware_substitute(state, (*round_keys)[AES_ROUNDS - 1]) ^
           (*round_keys)[AES_ROUNDS];
}

#else

#define aes_hardware_is_available() false
#define aes_hardware_last_round(state) (__builtin_unreachable(), (state))
#define aes_hardware_encrypt(round_keys, state) (__builtin_unreachable(), (state))

#endif

/* The key schedule of FIPS 197. When all four columns are equal a last round only substitutes
 * bytes, which gives SubWord without a table. */
static inline void aes_hardware_expand(block round_keys[AES_ROUNDS + 1], block key)
{
    typedef uint32_t words __attribute__((vector_size(16)));
    uint32_t constant = 1;
    round_keys[0] = key;
    for (int round = 1; round <= AES_ROUNDS; round++) {
        words next = (words)round_keys[round - 1];
        uint32_t rotated = next[3] >> 8 | next[3] << 24;
        words substituted =
            (words)aes_hardware_last_round((block)(words){rotated, rotated, rotated, rotated});
        next[0] ^= substituted[0] ^ constant;
        for (int column = 1; column < 4; column++)
            next[column] ^= next[column - 1];
        round_keys[round] = (block)next;
        constant = constant << 1 ^ (constant >> 7) * 0x11b;
    }
}

#endif
