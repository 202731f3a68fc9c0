#include "store/traffic.h"

#include "store/store.h"

#include <unistd.h>

#define DRAIN_PAUSE_US 500

uint64_t *traffic_enter(struct segment_header *header)
{
    uint64_t *calls = &header->traffic[load_acquire(&header->traffic_era) % 2];
    __atomic_fetch_add(calls, 1, __ATOMIC_SEQ_CST);
    return calls;
}

/* An apply that gave up on this call has cleared the count. */
void traffic_leave(uint64_t *calls)
{
    for (uint64_t seen; (seen = load_acquire(calls)) > 0 && !swap_if(calls, seen, seen - 1);)
        continue;
}

/* Each count in turn, while new calls raise the other, so that both reach zero under any load. */
void traffic_drain(struct segment *segment, uint64_t deadline_ms)
{
    struct segment_header *header = segment->header;
    const struct clock clock = clock_for_waiting(&segment->clock);
    for (size_t turn = 0; turn < COUNT_OF(header->traffic); turn++) {
        const uint64_t era = __atomic_fetch_add(&header->traffic_era, 1, __ATOMIC_SEQ_CST);
        uint64_t *calls = &header->traffic[era % 2];
        const uint64_t until_ms = clock_now(&clock).ms + 2 * deadline_ms;
        uint64_t left = 0;
        while ((left = load_acquire(calls)) > 0 && clock_now(&clock).ms < until_ms)
            (void)usleep(DRAIN_PAUSE_US);
        if (left > 0)
            store_release(calls, 0);
    }
}
