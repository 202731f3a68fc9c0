/* Hexadecimal digits, for names that are made on every call to an outside store. */
#ifndef SHMRL_BASE_HEX_H
#define SHMRL_BASE_HEX_H

#include "base/compiler.h"

/* Writes the low `digits` digits and no terminator, and returns the place after them. */
static inline char *hex_put(char *next, uint64_t value, unsigned digits)
{
    while (digits-- > 0)
        *next++ = "0123456789abcdef"[value >> 4 * digits & 15];
    return next;
}

#endif
