/* Takes errands to their store and back, a round at a time, within one deadline. */
#include "store/errand.h"

#include <stdlib.h>
#include <unistd.h>

/* Both clocks are read in whole milliseconds. */
#define CLOCK_SLACK_MS 3
#define CALLS_ON_STACK 16

static uint64_t host_unix_ms(const struct trip *trip, uint64_t host_us)
{
    return clock_unix_ms(&trip->clock, host_us / 1000);
}

uint64_t trip_store_ms(const struct trip *trip)
{
    return trip->simulated_us != 0
               ? trip->simulated_us / 1000
               : host_unix_ms(trip, trip->now_us) + load_acquire(&trip->health->clock_offset_ms);
}

/* The offset is shared by the host, so it is written only when an answer proves it wrong. */
static void learn_clock(const struct trip *trip, const shmrl_store_call *call, uint64_t sent_us)
{
    const bool has_time = call->result == SHMRL_STORE_CONFLICT ||
                          (call->result == SHMRL_STORE_DONE &&
                           (call->action == SHMRL_STORE_LOAD || call->action == SHMRL_STORE_ADD));
    if (!has_time || trip->simulated_us != 0)
        return;
    const uint64_t lag_ms = trip_store_ms(trip) + CLOCK_SLACK_MS - call->now_us / 1000;
    if (lag_ms > (trip->now_us - sent_us) / 1000 + UINT64_C(2) * CLOCK_SLACK_MS)
        store_release(&trip->health->clock_offset_ms,
                      call->now_us / 1000 - host_unix_ms(trip, trip->now_us));
}

static bool is_ready(const struct errand *errand, uint64_t now_us)
{
    return errand->stage != STAGE_ENDED && errand->resume_us <= now_us;
}

static void make_round(struct trip *trip, struct errand *const *errands, size_t count,
                       shmrl_store_call **calls)
{
    const uint64_t sent_us = trip->now_us;
    const uint64_t timeout_ms =
        min_u64(trip->store->settings.command_timeout_ms, (trip->due_us - sent_us + 999) / 1000);
    size_t call_count = 0;
    for (size_t index = 0; index < count; index++) {
        struct errand *errand = errands[index];
        for (uint32_t key = 0; is_ready(errand, sent_us) && key < errand->place_count; key++) {
            errand->sent_us = sent_us;
            errand->places[key].call.timeout_ms = timeout_ms;
            if (errand->places[key].is_asked)
                calls[call_count++] = &errand->places[key].call;
        }
    }
    if (call_count == 0)
        return;
    const uint64_t round_trips = store_ask(trip->store, calls, call_count);
    trip->now_us = instant_us(clock_now(&trip->clock));
    __atomic_fetch_add(&trip->health->round_trips, round_trips, __ATOMIC_RELAXED);
    __atomic_fetch_add(&trip->health->waited_us, trip->now_us - sent_us, __ATOMIC_RELAXED);
    learn_clock(trip, calls[0], sent_us);
    for (size_t index = 0; index < count; index++) {
        if (is_ready(errands[index], sent_us))
            errand_advance(errands[index]);
    }
}

/* When the first errand goes on, or UINT64_MAX if all have ended. */
static uint64_t next_resume_us(struct errand *const *errands, size_t count)
{
    uint64_t resume_us = UINT64_MAX;
    for (size_t index = 0; index < count; index++) {
        if (errands[index]->stage != STAGE_ENDED)
            resume_us = min_u64(resume_us, errands[index]->resume_us);
    }
    return resume_us;
}

static void fail_the_rest(struct errand *const *errands, size_t count, const char *cause)
{
    for (size_t index = 0; index < count; index++) {
        if (errands[index]->stage != STAGE_ENDED)
            errand_fail(errands[index], cause);
    }
}

void trip_make(struct trip *trip, struct errand *const *errands, size_t count)
{
    trip->due_us = trip->now_us + trip->store->settings.deadline_ms * 1000;
    size_t most_calls = 0;
    for (size_t index = 0; index < count; index++) {
        errands[index]->trip = trip;
        errand_start(errands[index]);
        most_calls += errands[index]->place_count;
    }
    shmrl_store_call *few[CALLS_ON_STACK];
    shmrl_store_call **calls =
        most_calls <= CALLS_ON_STACK ? few : calloc(most_calls, sizeof(shmrl_store_call *));
    for (uint64_t resume_us = 0; calls != NULL && max_u64(resume_us, trip->now_us) < trip->due_us;
         resume_us = next_resume_us(errands, count)) {
        turn_take(trip, errands, count);
        if (trip->now_us >= trip->due_us)
            break;
        if (resume_us > trip->now_us) {
            (void)usleep((useconds_t)(resume_us - trip->now_us));
            trip->now_us = instant_us(clock_now(&trip->clock));
        } else {
            make_round(trip, errands, count, calls);
        }
    }
    turn_give_up(trip);
    fail_the_rest(errands, count, calls != NULL ? "the deadline has passed" : "out of memory");
    if (calls != few)
        free(calls);
}
