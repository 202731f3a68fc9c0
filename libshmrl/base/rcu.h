/* Read sections and deferred freeing within one process. The "bulletproof" flavour of liburcu needs
 * no thread registration, which a host such as Apache could not do. */
#ifndef SHMRL_BASE_RCU_H
#define SHMRL_BASE_RCU_H

#include "base/compiler.h"

/* Inlines the read side. Sanitizers get the calls instead: one must be told what they mean, and
 * another rejects the alignment of liburcu's own records. */
#if defined(UNDER_TSAN)
#include <sanitizer/tsan_interface.h>
#elif !defined(UNDER_ASAN) && !defined(__clang_analyzer__)
#define _LGPL_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif
#include <sys/single_threaded.h>
#include <urcu/urcu-bp.h>

/* The first member of anything published: memory from secret_alloc(). */
struct rcu_link {
    struct rcu_link *next;
    void (*release)(struct rcu_link *link); /* if not NULL, called before it is freed */
};

/* Unpublished, and waiting for its readers to leave. */
extern struct rcu_link *rcu_retired;

/* Frees it now. It may be NULL. */
void rcu_free(struct rcu_link *link);

/* Call before the first read section. */
void rcu_start(void);

/* Frees what is retired, or has it freed; never waits for a reader. */
OUT_OF_LINE void rcu_reclaim(void);

/* Replaces `*pointer` if it is still `old`, and retires `old`. Otherwise frees the replacement. */
bool rcu_replace(struct rcu_link **pointer, struct rcu_link *old, struct rcu_link *replacement);

INLINE void *rcu_current(struct rcu_link *const *pointer)
{
    return __atomic_load_n(pointer, __ATOMIC_ACQUIRE);
}

/* A process with one thread frees nothing until it leaves, so it need not tell liburcu. */
INLINE bool rcu_needs_lock(void)
{
    return UNLIKELY(!__libc_single_threaded);
}

/* Pass the result to rcu_leave(). */
INLINE bool rcu_enter(void)
{
    if (!rcu_needs_lock())
        return false;
    urcu_bp_read_lock();
    return true;
}

INLINE void rcu_leave(bool locked)
{
#ifdef UNDER_TSAN
    __tsan_release(&rcu_retired);
#endif
    if (UNLIKELY(locked))
        urcu_bp_read_unlock();
    if (UNLIKELY(__atomic_load_n(&rcu_retired, __ATOMIC_RELAXED) != NULL))
        rcu_reclaim();
}

#endif
