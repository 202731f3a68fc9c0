/* How an errand gets its turn on a record that others are writing. */
#include "store/errand.h"

#define PAUSE_FIRST_US 200
#define PAUSE_MOST_US 20000
/* Adds never lose a race, so a stream of them would starve any other write. After this many lost
 * races it shuts them out for a moment. */
#define RACES_BEFORE_FENCE 3
#define FENCE_MS 10

/* Longer after each setback, so that rivals thin out; but shorter as the deadline nears, so that
 * those who have waited longest try most often. */
void rivals_give_way(struct errand *errand)
{
    const struct trip *trip = errand->trip;
    const uint64_t setbacks = min_u64(errand->lost_races + errand->silences, 16);
    const uint64_t left_us = subtract_to_zero(trip->due_us, trip->now_us);
    const uint64_t most_us =
        min_u64(min_u64((uint64_t)PAUSE_FIRST_US << setbacks, PAUSE_MOST_US), left_us / 32);
    errand->resume_us = trip->now_us + store_draw_id(trip->store) % (most_us + 1);
    errand_load(errand);
}

/* An add that was refused only for its time or by a fence is better sent again than made a write,
 * which would race with everyone else's adds. */
bool rivals_add_again(struct errand *errand)
{
    const struct place *place = errand->places;
    const struct counter after = errand->finding.counter;
    const struct counter before = place_is_live(place)
                                      ? place_counter(place)
                                      : (struct counter){.deadline_ms = after.deadline_ms};
    shmrl_store_add add;
    if (!errand_may_add(errand, &add) || stored_marks(before) != add.marks ||
        before.payload + add.amount > add.most || before.deadline_ms != after.deadline_ms ||
        stored_setback_ms(&place->seen, place->seen_us) > 0)
        return false;
    errand_add(errand, &add);
    uint64_t *latest_ms = &errand->places->call.add.latest_ms;
    const uint64_t wait_ms =
        min_u64(subtract_to_zero(stored_fence_ms(&place->seen) + 1, *latest_ms), FENCE_MS + 1);
    errand->resume_us = errand->trip->now_us + wait_ms * 1000;
    *latest_ms += wait_ms;
    return true;
}

static bool raises_fence(struct errand *errand)
{
    const struct place *place = errand->places;
    shmrl_store_add add;
    if (errand->lost_races % RACES_BEFORE_FENCE != 0 || errand->doubt_count > 0 ||
        errand->state != NULL || !place_is_live(place) || !errand_plan_add(errand, &add))
        return false;
    const struct trip *trip = errand->trip;
    errand->stage = STAGE_FENCING;
    place_add(errand->places,
              &(shmrl_store_add){
                  .most = low_bits(STORED_COUNT_BITS),
                  .marks = add.marks,
                  .marks_at_most = add.marks,
                  .lifetime_ms = place_counter(place).deadline_ms - place->seen_us / 1000,
                  .fence_ms = trip_store_ms(trip) + trip->store->settings.deadline_ms + FENCE_MS,
              });
    return true;
}

/* Whether to write now, on what a lost race has shown. Every other time it gives way instead. */
bool rivals_allow_write(struct errand *errand)
{
    if (!errand->has_just_lost)
        return true;
    errand->has_just_lost = false;
    if (++errand->lost_races > errand->trip->store->settings.max_retries)
        errand_fail(errand, "a write lost more races than max_retries allows");
    else if (raises_fence(errand))
        return false;
    else if (errand->lost_races % 2 == 0 || errand->place_count > 1)
        rivals_give_way(errand);
    else
        return true;
    return false;
}
