/* A write that went unanswered is never sent again. The errand loads the record instead, and looks
 * for the operation id among the last writes. If it is not there the errand may try afresh, but
 * must then leave the record so that the first write can no longer land. */
#include "store/errand.h"

void doubt_add(struct errand *errand, struct place *place)
{
    const shmrl_store_call *call = &place->call;
    errand->doubts[errand->doubt_count++] = (struct doubt){
        .place = place,
        .action = call->action,
        .operation_id = call->operation_id,
        .expected_version = stored_is_readable(&place->seen) ? stored_version(&place->seen) : 0,
        .sent_us = errand->sent_us,
        .latest_ms = call->action == SHMRL_STORE_ADD ? call->add.latest_ms : 0,
        .finding = errand->finding,
    };
}

enum fate { WRITE_LANDED, WRITE_MAY_YET_LAND, WRITE_CANNOT_LAND, WRITE_UNKNOWABLE };

static enum fate fate_of_delete(const struct doubt *doubt)
{
    const shmrl_record *seen = &doubt->place->seen;
    struct stored_write write;
    if (!stored_is_readable(seen) ||
        (seen->size != 0 && stored_version(seen) == doubt->expected_version))
        return WRITE_MAY_YET_LAND;
    if (stored_find_write(seen, doubt->expected_version, &write))
        return WRITE_CANNOT_LAND;
    return seen->size < SHMRL_RECORD_MAX ? WRITE_LANDED : WRITE_UNKNOWABLE;
}

static enum fate fate_of(const struct errand *errand, const struct doubt *doubt,
                         struct stored_write *write)
{
    const struct place *place = doubt->place;
    if (doubt->action == SHMRL_STORE_DELETE)
        return fate_of_delete(doubt);
    if (!stored_is_readable(&place->seen))
        return WRITE_UNKNOWABLE;
    if (stored_find_write(&place->seen, doubt->operation_id, write))
        return WRITE_LANDED;
    const bool is_add = doubt->action == SHMRL_STORE_ADD;
    /* By the store's clock, no later than the moment when it was sent. */
    const uint64_t sent_us =
        subtract_to_zero(place->seen_us, errand->trip->now_us - doubt->sent_us);
    if (!stored_reaches_back(&place->seen, sent_us) &&
        (is_add || !stored_find_write(&place->seen, doubt->expected_version, write)))
        return WRITE_UNKNOWABLE;
    const bool is_dead = is_add ? stored_fence_ms(&place->seen) >= doubt->latest_ms
                                : stored_version(&place->seen) != doubt->expected_version;
    return is_dead ? WRITE_CANNOT_LAND : WRITE_MAY_YET_LAND;
}

/* An add's verdict follows from the count that it left. */
static void find_as_added(struct errand *errand, const struct place *place,
                          const struct stored_write *write)
{
    const uint64_t end_ms = max_u64(place_counter(place).deadline_ms, write->at_us / 1000 + 1);
    const struct counter before = {PHASE_COUNTING, end_ms,
                                   subtract_to_zero(write->count, errand->cost)};
    (void)errand_decide(errand, before, 0, write->at_us, &errand->finding);
    errand->finding.version = write->operation_id;
}

enum proof doubts_examine(struct errand *errand)
{
    enum proof proof = PROOF_NONE_LANDED;
    for (uint32_t index = errand->doubt_count; index-- > 0;) {
        struct doubt *doubt = &errand->doubts[index];
        struct stored_write write = {0};
        const enum fate fate = fate_of(errand, doubt, &write);
        if (fate == WRITE_LANDED) {
            errand->finding = doubt->finding;
            if (doubt->action == SHMRL_STORE_ADD)
                find_as_added(errand, doubt->place, &write);
            return PROOF_ONE_LANDED;
        }
        if (fate == WRITE_UNKNOWABLE)
            proof = PROOF_IMPOSSIBLE;
        if (fate == WRITE_CANNOT_LAND)
            *doubt = errand->doubts[--errand->doubt_count];
    }
    return proof;
}

uint64_t doubts_fence_ms(const struct errand *errand)
{
    uint64_t fence_ms = 0;
    for (uint32_t index = 0; index < errand->doubt_count; index++)
        fence_ms = max_u64(fence_ms, errand->doubts[index].latest_ms);
    return fence_ms;
}
