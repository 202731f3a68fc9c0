/* Each function that takes only the errand leaves it ended, or with calls for the next round. */
#include "store/errand.h"

#define ADDS_MAX 4

static void end(struct errand *errand, shmrl_status status, const char *cause)
{
    errand->stage = STAGE_ENDED;
    errand->status = status;
    errand->cause = cause;
}

void errand_fail(struct errand *errand, const char *cause)
{
    errand->store_has_failed = true;
    end(errand,
        errand->doubt_count > 0 ? SHMRL_RATE_LIMIT_OPERATION_AMBIGUOUS
                                : SHMRL_RATE_LIMIT_UNAVAILABLE,
        cause);
}

bool errand_decide(const struct errand *errand, struct counter counter, uint64_t version,
                   uint64_t now_us, struct finding *out)
{
    const struct instant now = instant_of_us(now_us);
    const bool is_live = counter_is_live(counter, now.ms);
    const struct counter before = is_live ? counter : (struct counter){0};
    out->counter = counter_as_stored(errand->decide(errand->context, before, now, &out->verdict));
    out->version = is_live ? version : 0;
    out->at_us = now_us;
    if (errand->read_only)
        out->counter = before;
    return !counter_equal(before, out->counter);
}

bool errand_decide_at(struct errand *errand, const struct place *place, uint64_t now_us)
{
    const bool changes = errand_decide(errand, place_counter(place), stored_version(&place->seen),
                                       now_us, &errand->finding);
    /* Its end would go on receding unless it is written down. */
    return changes || (!errand->read_only && stored_setback_ms(&place->seen, place->seen_us) > 0);
}

void errand_load(struct errand *errand)
{
    errand->stage = STAGE_LOADING;
    for (uint32_t key = 0; key < errand->place_count; key++)
        place_load(&errand->places[key]);
}

void errand_add(struct errand *errand, const shmrl_store_add *add)
{
    errand->stage = STAGE_ADDING;
    errand->adds++;
    place_add(errand->places, add);
}

bool errand_may_add(const struct errand *errand, shmrl_store_add *add)
{
    return errand->is_consume && errand->doubt_count == 0 && errand->adds < ADDS_MAX &&
           errand_plan_add(errand, add);
}

void errand_write(struct errand *errand)
{
    struct place *place = &errand->places[errand->key];
    struct finding *finding = &errand->finding;
    errand->stage = STAGE_WRITING;
    place_write(place, finding->counter, finding->at_us, doubts_fence_ms(errand));
    finding->version = finding->counter.phase != PHASE_EMPTY ? place->call.operation_id : 0;
}

static void take_found(struct place *place)
{
    place->seen = place->call.found;
    place->seen_us = place->call.simulated_us != 0 ? place->call.simulated_us : place->call.now_us;
}

static bool revise(shmrl_store_call *call)
{
    struct place *place = (struct place *)call;
    struct errand *errand = place->errand;
    if (errand->stage != STAGE_WRITING || errand->place_count > 1 || errand->doubt_count > 0 ||
        !stored_is_readable(&call->found))
        return false;
    take_found(place);
    if (!errand_decide_at(errand, place, place->seen_us))
        return false;
    errand_write(errand);
    return true;
}

uint32_t errand_count_live(struct errand *errand, bool *unreadable)
{
    uint32_t live = 0;
    errand->key = 0;
    for (uint32_t key = 0; key < errand->place_count; key++) {
        *unreadable |= !stored_is_readable(&errand->places[key].seen);
        if (place_is_live(&errand->places[key])) {
            errand->key = key;
            live++;
        }
    }
    return live;
}

static void change(struct errand *errand)
{
    bool unreadable = false;
    const uint32_t live = errand_count_live(errand, &unreadable);
    const struct place *place = &errand->places[errand->key];
    if (live > 1 && !errand->has_seen_twins) {
        /* They were read at different moments, and need not have overlapped. */
        errand->has_seen_twins = true;
        errand_load(errand);
    } else if (unreadable || live > 1) {
        end(errand,
            errand->doubt_count > 0 ? SHMRL_RATE_LIMIT_OPERATION_AMBIGUOUS
                                    : SHMRL_RATE_LIMIT_UNAVAILABLE,
            unreadable ? "this subject's record is damaged, or from a later shmrl; reset it"
                       : "this subject has live counters under two keys; reset it");
    } else if (!errand_decide_at(errand, place, place->seen_us) && errand->doubt_count == 0) {
        end(errand, SHMRL_OK, NULL);
    } else if (!rivals_add_again(errand) && rivals_allow_write(errand)) {
        if (live == 0 && errand->place_count > 1)
            creation_start(errand);
        else
            errand_write(errand);
    }
}

/* Under every key, which is also the way out for a subject with two counters or a damaged one. */
static void clear(struct errand *errand)
{
    for (uint32_t key = 0; key < errand->place_count; key++) {
        struct place *place = &errand->places[key];
        const bool is_live = place_is_live(place);
        if (errand->state == NULL ? is_live || !stored_is_readable(&place->seen)
                                  : is_live && stored_version(&place->seen) == *errand->state) {
            if (rivals_allow_write(errand)) {
                errand->stage = STAGE_DELETING;
                place_delete(place);
            }
            return;
        }
        if (is_live && errand->cleared != SHMRL_RESET_DONE)
            errand->cleared = SHMRL_RESET_PRESERVED_NEWER_STATE;
    }
    end(errand, SHMRL_OK, NULL);
}

static void consider(struct errand *errand)
{
    const enum proof proof = doubts_examine(errand);
    if (proof == PROOF_IMPOSSIBLE) {
        errand_fail(errand, "a write went unanswered, and too many have followed to tell whether "
                            "it was carried out");
    } else if (proof == PROOF_ONE_LANDED) {
        errand->cleared = SHMRL_RESET_DONE;
        end(errand, SHMRL_OK, NULL);
    } else if (errand->decide != NULL) {
        change(errand);
    } else {
        clear(errand);
    }
}

void errand_start(struct errand *errand)
{
    errand->cleared = SHMRL_RESET_NOT_FOUND;
    for (uint32_t key = 0; key < errand->place_count; key++) {
        errand->places[key].errand = errand;
        errand->places[key].call.revise = revise;
    }
    shmrl_store_add add;
    if (errand_may_add(errand, &add))
        errand_add(errand, &add);
    else
        errand_load(errand);
}

/* Returns the place whose call fared worst. */
static struct place *take_answers(struct errand *errand)
{
    static const int gravity[] = {[SHMRL_STORE_DONE] = 0,
                                  [SHMRL_STORE_CONFLICT] = 1,
                                  [SHMRL_STORE_UNANSWERED] = 2,
                                  [SHMRL_STORE_FAILED] = 3};
    struct place *worst = errand->places;
    for (struct place *place = errand->places; place < errand->places + errand->place_count;
         place++) {
        const shmrl_store_call *call = &place->call;
        if (!place->is_asked)
            continue;
        if (!worst->is_asked || gravity[call->result] > gravity[worst->call.result])
            worst = place;
        if (call->result == SHMRL_STORE_DONE && call->action == SHMRL_STORE_WRITE)
            place->seen = place->next;
        else if (call->result == SHMRL_STORE_DONE && call->action == SHMRL_STORE_DELETE)
            place->seen.size = 0;
        else if (call->result == SHMRL_STORE_DONE || call->result == SHMRL_STORE_CONFLICT)
            take_found(place);
    }
    for (uint32_t key = 0; key < errand->place_count; key++)
        errand->places[key].is_asked = false;
    return worst;
}

static void bear_silence(struct errand *errand, struct place *place)
{
    if (errand->stage == STAGE_ADDING || errand->stage == STAGE_WRITING ||
        errand->stage == STAGE_DELETING)
        doubt_add(errand, place);
    if (++errand->silences == SILENCES_MAX || errand->trip->now_us + 1000 >= errand->trip->due_us)
        errand_fail(errand, place->call.error);
    else
        rivals_give_way(errand);
}

void errand_advance(struct errand *errand)
{
    struct place *place = take_answers(errand);
    const shmrl_store_result result = place->call.result;
    const bool is_done = result == SHMRL_STORE_DONE;
    if (result == SHMRL_STORE_FAILED) {
        errand_fail(errand, place->call.error);
    } else if (result == SHMRL_STORE_UNANSWERED) {
        bear_silence(errand, place);
    } else if (errand->stage == STAGE_ADDING && is_done) {
        place->seen.size = stored_is_readable(&place->seen) ? place->seen.size : 0;
        (void)errand_decide_at(errand, place, place->seen_us);
        errand->finding.version = place->call.operation_id;
        end(errand, SHMRL_OK, NULL);
    } else if (errand->stage == STAGE_WRITING && is_done) {
        end(errand, SHMRL_OK, NULL);
    } else if (errand->stage == STAGE_DELETING && is_done) {
        errand->cleared = SHMRL_RESET_DONE;
        errand->doubt_count = 0;
        clear(errand);
    } else if (errand->stage == STAGE_FENCING) {
        errand_load(errand);
    } else if (errand->stage >= STAGE_RESERVING && errand->stage <= STAGE_DISPLACING) {
        creation_advance(errand);
    } else {
        errand->has_just_lost = errand->stage == STAGE_WRITING || errand->stage == STAGE_DELETING;
        consider(errand);
    }
}
