/* Preloaded under qemu-user, which answers MADV_POPULATE_WRITE with success and does nothing. */
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int populate(void *start, size_t length, int advice) __asm__("madvise");

int populate(void *start, size_t length, int advice)
{
    if (advice != MADV_POPULATE_WRITE)
        return (int)syscall(SYS_madvise, start, length, advice);
    /* The page may be in use already, so the write is one that changes nothing. */
    for (size_t at = 0; at < length; at += (size_t)getpagesize())
        __atomic_fetch_or((volatile char *)start + at, 0, __ATOMIC_RELAXED);
    return 0;
}
