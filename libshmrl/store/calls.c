/* The calls that an errand makes on one of its places. */
#include "store/errand.h"

/* Doubles hold twice this exactly. */
#define ADD_COUNT_MAX (UINT64_C(1) << (STORED_COUNT_BITS - 1))
/* A manual clock may stand still while the store's own runs. */
#define SIMULATED_LINGER_MS (UINT64_C(10) * 60 * 1000)

static uint64_t history_ms(const struct errand *errand)
{
    return 2 * errand->trip->store->settings.deadline_ms;
}

static uint64_t keep_ms(const struct errand *errand, uint64_t life_ms)
{
    const uint64_t linger_ms = errand->trip->simulated_us != 0 ? SIMULATED_LINGER_MS : 0;
    return max_u64(life_ms + history_ms(errand), errand->state_ttl_ms) + linger_ms;
}

static shmrl_store_call *ask(struct place *place, shmrl_store_action action)
{
    const struct trip *trip = place->errand->trip;
    shmrl_store_call *call = &place->call;
    place->is_asked = true;
    call->action = action;
    call->simulated_us = trip->simulated_us;
    call->expected = &place->seen;
    call->not_after_ms = place->seen_us / 1000 + trip->store->settings.deadline_ms;
    call->operation_id = action != SHMRL_STORE_LOAD ? store_draw_id(trip->store) : 0;
    call->result = SHMRL_STORE_UNANSWERED;
    call->error[0] = '\0';
    return call;
}

void place_load(struct place *place)
{
    (void)ask(place, SHMRL_STORE_LOAD);
}

void place_write(struct place *place, struct counter counter, uint64_t now_us, uint64_t fence_ms)
{
    shmrl_store_call *call = ask(place, SHMRL_STORE_WRITE);
    const struct stored_change change = {counter, call->operation_id, now_us, fence_ms,
                                         history_ms(place->errand)};
    stored_change(&place->seen, &change, &place->next);
    call->record = &place->next;
    call->keep_ms = keep_ms(place->errand, subtract_to_zero(counter.deadline_ms, now_us / 1000));
}

void place_delete(struct place *place)
{
    (void)ask(place, SHMRL_STORE_DELETE);
}

/* The algorithm itself says what reaching the top does. If that is more than a change of marks, the
 * last call goes the long way. */
bool errand_plan_add(const struct errand *errand, shmrl_store_add *out)
{
    const struct numbers *numbers = errand->numbers;
    if (numbers == NULL || !errand->trip->store->provider->can_add || errand->place_count > 1)
        return false;
    const uint64_t amount = errand->is_consume ? errand->cost : 0;
    const uint64_t top = min_u64(numbers->counts_up_to, ADD_COUNT_MAX);
    if (top == 0 || amount > top)
        return false;
    const uint64_t marks = stored_marks((struct counter){.phase = PHASE_COUNTING});
    *out = (shmrl_store_add){amount, top, marks, marks, .lifetime_ms = numbers->are.window_ms};
    if (amount == 0)
        return true;
    struct finding last;
    (void)errand_decide(errand, (struct counter){PHASE_COUNTING, out->lifetime_ms, top - amount}, 0,
                        0, &last);
    if (last.counter.deadline_ms == out->lifetime_ms)
        out->marks_at_most = stored_marks(last.counter);
    else
        out->most--;
    return amount <= out->most;
}

void place_add(struct place *place, const shmrl_store_add *add)
{
    const struct errand *errand = place->errand;
    const uint64_t deadline_ms = errand->trip->store->settings.deadline_ms;
    const uint64_t now_ms = trip_store_ms(errand->trip);
    shmrl_store_call *call = ask(place, SHMRL_STORE_ADD);
    call->add = *add;
    call->add.history_ms = history_ms(errand);
    call->add.earliest_ms = subtract_to_zero(now_ms, deadline_ms);
    call->add.latest_ms = now_ms + deadline_ms;
    call->keep_ms = keep_ms(errand, add->lifetime_ms);
}
