/* What every part of the harness needs. Each of these ends the run if it fails. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t or_one(size_t setting)
{
    return setting ? setting : 1;
}

/* A `most` of 0 is no limit. */
static inline size_t at_most(size_t count, size_t most)
{
    return most && most < count ? most : count;
}

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

/* What fail() calls before it exits. */
void on_failure(void (*clean_up)(void));

/* Zeroed. */
void *allocate(size_t count, size_t size);

/* Zeroed, and shared with the processes that are forked later. Release it with munmap(). */
void *allocate_shared(size_t size);

/* The caller frees the result. */
__attribute__((format(printf, 1, 2))) char *format_text(const char *format, ...);

/* A private folder that is removed at exit. */
const char *scratch_folder(void);

/* A file that `make bench-program` installed. The caller frees the result. */
char *staged_path(const char *name);

FILE *file_create(const char *path);
void file_close(FILE *file, const char *path);

uint64_t now_ns(void);
/* The CPU time of a process, in the kernel too. 0 is this one. */
uint64_t cpu_ns(pid_t pid);
void sleep_ms(uint64_t duration_ms);
uint64_t random_seed(void);

/* Turns the usual ending signals into an orderly exit at the next check, so that an interrupted
 * run leaves no segment behind. */
void interrupts_defer(void);
void interrupts_check(void);

/* Interrupts whatever waits, again and again, unless this is called anew within the time. */
void interrupts_after(unsigned seconds);

/* fork(), for a child that must not outlive this process, and whose failure cleans up nothing. */
pid_t fork_worker(void);
void await_worker(pid_t pid);

#endif
