/* A lock-free set of names that last until it is freed. Handles and the strings in decisions are
 * kept here, since they must outlive the policy that named them. */
#ifndef SHMRL_BASE_INTERN_H
#define SHMRL_BASE_INTERN_H

#include <stddef.h>

#define INTERN_ROOTS 1024

/* The first member of whatever is kept under the name. */
struct interned {
    struct interned *branches[2]; /* entries form tries on the bits of their hashes */
    void *owner;
    const char *text;
};

struct intern_set {
    struct interned *roots[INTERN_ROOTS];
};

/* Finds the entry for this owner and text, or adds a zeroed one of `size` bytes. NULL if memory has
 * run out. */
void *intern(struct intern_set *set, void *owner, const char *text, size_t size);

/* `release` may be NULL. */
void intern_set_free(struct intern_set *set, void (*release)(void *entry));

#endif
