#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NS_PER_MS 1000000
#define NS_PER_SECOND 1000000000
#define UNIX_OFFSET_LIFE_MS 1000

static uint64_t unix_offset_ms;
static uint64_t unix_offset_expires_ms;

static int64_t read_ns(clockid_t which)
{
    struct timespec now;
    (void)clock_gettime(which, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* The file is missing on a kernel that has no time namespaces. */
static int64_t read_namespace_offset_ns(void)
{
    FILE *file = fopen("/proc/self/timens_offsets", "re");
    if (file == NULL)
        return 0;
    int64_t offset_ns = 0;
    char line[128];
    while (fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, "monotonic", strlen("monotonic")) != 0)
            continue;
        char *rest = NULL;
        offset_ns = strtoll(line + strlen("monotonic"), &rest, 10) * NS_PER_SECOND;
        offset_ns += strtoll(rest, NULL, 10);
    }
    (void)fclose(file);
    return offset_ns;
}

void clock_init(struct clock *clock, const uint64_t *manual_ms)
{
    clock->manual_ms = manual_ms;
    clock->namespace_offset_ns = manual_ms == NULL ? read_namespace_offset_ns() : 0;
}

struct instant clock_now(const struct clock *clock)
{
    if (UNLIKELY(clock->manual_ms != NULL))
        return (struct instant){__atomic_load_n(clock->manual_ms, __ATOMIC_ACQUIRE), 0};
    uint64_t now_ns = (uint64_t)(read_ns(CLOCK_MONOTONIC) - clock->namespace_offset_ns);
    const uint64_t now_ms = now_ns / NS_PER_MS;
    return (struct instant){now_ms, (uint32_t)(now_ns / 1000 - now_ms * 1000)};
}

uint64_t clock_coarse_ms(const struct clock *clock)
{
    if (UNLIKELY(clock->manual_ms != NULL))
        return clock_now(clock).ms;
    return (uint64_t)(read_ns(CLOCK_MONOTONIC_COARSE) - clock->namespace_offset_ns) / NS_PER_MS;
}

uint64_t clock_tick_ms(void)
{
    struct timespec tick;
    (void)clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return round_up((uint64_t)tick.tv_nsec, NS_PER_MS) / NS_PER_MS;
}

/* Rounded up, so that a deadline in Unix time is never early. */
uint64_t clock_unix_offset_ms(const struct clock *clock)
{
    if (clock->manual_ms != NULL)
        return 0;
    int64_t monotonic_ns = 0;
    int64_t wall_ns = 0;
    /* The coarse pair differs by exactly the offset, unless a tick falls between the readings. */
    do {
        monotonic_ns = read_ns(CLOCK_MONOTONIC_COARSE);
        wall_ns = read_ns(CLOCK_REALTIME_COARSE);
    } while (monotonic_ns != read_ns(CLOCK_MONOTONIC_COARSE));
    int64_t offset_ns = wall_ns - (monotonic_ns - clock->namespace_offset_ns);
    return (uint64_t)((offset_ns + NS_PER_MS - 1) / NS_PER_MS);
}

static COLD void refresh_unix_offset(const struct clock *clock, uint64_t now_ms)
{
    __atomic_store_n(&unix_offset_ms, clock_unix_offset_ms(clock), __ATOMIC_RELAXED);
    __atomic_store_n(&unix_offset_expires_ms, now_ms + UNIX_OFFSET_LIFE_MS, __ATOMIC_RELEASE);
}

uint64_t clock_unix_ms(const struct clock *clock, uint64_t now_ms)
{
    if (UNLIKELY(clock->manual_ms != NULL))
        return now_ms;
    if (UNLIKELY(now_ms >= __atomic_load_n(&unix_offset_expires_ms, __ATOMIC_ACQUIRE)))
        refresh_unix_offset(clock, now_ms);
    return now_ms + __atomic_load_n(&unix_offset_ms, __ATOMIC_RELAXED);
}
