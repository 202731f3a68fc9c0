/* Hosts may disagree on the current key during a rotation, and no write covers two records. So a
 * new counter first has a record, then looks under the other keys, and rewrites what it finds there
 * so that no write which rests on that can land. Of two rivals, at least one sees the other. */
#include "store/errand.h"

static void recheck(struct errand *errand)
{
    errand->stage = STAGE_RECHECKING;
    for (uint32_t key = 1; key < errand->place_count; key++)
        place_load(&errand->places[key]);
}

void creation_start(struct errand *errand)
{
    struct place *own = errand->places;
    if (own->seen.size != 0) {
        recheck(errand);
        return;
    }
    errand->stage = STAGE_RESERVING;
    place_write(own, (struct counter){0}, own->seen_us, 0);
}

static void commit(struct errand *errand)
{
    uint64_t now_us = 0;
    for (uint32_t key = 0; key < errand->place_count; key++)
        now_us = max_u64(now_us, errand->places[key].seen_us);
    (void)errand_decide_at(errand, errand->places, now_us);
    errand_write(errand);
}

static void displace(struct errand *errand)
{
    for (uint32_t key = 1; key < errand->place_count; key++) {
        struct place *place = &errand->places[key];
        if (place->seen.size != 0) {
            errand->stage = STAGE_DISPLACING;
            place_write(place, (struct counter){0}, place->seen_us, 0);
        }
    }
    if (errand->stage != STAGE_DISPLACING)
        commit(errand);
}

void creation_advance(struct errand *errand)
{
    bool unreadable = false;
    if (errand_count_live(errand, &unreadable) > 0 || unreadable)
        errand_load(errand);
    else if (errand->stage == STAGE_RESERVING)
        creation_start(errand);
    else if (errand->stage == STAGE_RECHECKING)
        displace(errand);
    else
        commit(errand);
}
