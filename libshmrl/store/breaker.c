#include "store/breaker.h"

#include "base/error.h"

/* One lost packet is no reason to turn calls away. */
#define SILENCES_BEFORE_TAKING_TURNS 2

/* A turn that is further off than any call would set it is damage, or from an earlier policy. */
static bool take_turn(uint64_t *until_ms, uint64_t seen_ms, uint64_t now_ms, uint64_t length_ms)
{
    return (seen_ms <= now_ms || seen_ms > now_ms + 2 * length_ms + 1000) &&
           swap_if(until_ms, seen_ms, now_ms + length_ms);
}

bool breaker_admits(struct passage *passage, bool can_fall_back, uint64_t now_ms)
{
    struct store_health *health = passage->health;
    const struct store_settings *settings = passage->settings;
    const uint64_t open_until_ms = load_acquire(&health->open_until_ms);
    passage->found_it_open = open_until_ms != 0;
    if (!passage->found_it_open)
        return true;
    if (can_fall_back)
        return take_turn(&health->open_until_ms, open_until_ms, now_ms,
                         max_u64(settings->breaker_ms, settings->deadline_ms));
    return load_acquire(&health->silences) < SILENCES_BEFORE_TAKING_TURNS ||
           take_turn(&health->probe_until_ms, load_acquire(&health->probe_until_ms), now_ms,
                     settings->deadline_ms);
}

void breaker_note_answer(const struct passage *passage)
{
    struct store_health *health = passage->health;
    if (!passage->found_it_open)
        return;
    store_release(&health->silences, 0);
    store_release(&health->probe_until_ms, 0);
    if (__atomic_exchange_n(&health->open_until_ms, 0, __ATOMIC_ACQ_REL) != 0)
        log_event("store \"%s\" answers again", passage->settings->id);
}

void breaker_note_failure(const struct passage *passage, bool waited_in_vain, uint64_t now_ms)
{
    struct store_health *health = passage->health;
    __atomic_fetch_add(&health->failures, 1, __ATOMIC_RELAXED);
    if (waited_in_vain)
        __atomic_fetch_add(&health->silences, 1, __ATOMIC_RELAXED);
    if (passage->found_it_open)
        store_release(&health->probe_until_ms, 0);
    if (__atomic_exchange_n(&health->open_until_ms, now_ms + passage->settings->breaker_ms,
                            __ATOMIC_ACQ_REL) == 0)
        log_event("%s; it is degraded until it answers again", shmrl_last_error());
}
