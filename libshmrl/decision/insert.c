/* Gives a new subject a slot: reserve, recheck, settle. The ledger then commits it.
 *
 * Whoever finds a reservation for its own subject carries it on, and anyone may retire one, so a
 * process that stops here holds nobody up. tests/model/ checks this protocol with spin. */
#include "decision/job.h"

#include <inttypes.h>

/* Of the inserts that find both buckets crowded, one in this many measures the level. */
#define SAMPLE_ONE_IN 16
/* Both of a newcomer's buckets begin to be full at 550. */
#define FULL_PER_MILLE 530

/* Grows a step at a time, starting early enough that no insert has to wait for a whole level. */
static OUT_OF_LINE void grow_ahead(const struct job *job, bool under_way, uint64_t now_ms)
{
    const struct binding *binding = job->binding;
    const struct table *table = &binding->table;
    uint64_t lines = growth_next_lines(table, binding->policy.max_capacity);
    if (lines > 0 && (under_way || level_sample_fill(table_newest(table), job->digest.low, now_ms) >
                                       FULL_PER_MILLE))
        (void)growth_advance(binding->segment, table, lines, false);
}

static COLD enum room make_room(const struct job *job)
{
    const struct binding *binding = job->binding;
    const struct table *table = &binding->table;
    uint64_t lines = growth_next_lines(table, binding->policy.max_capacity);
    if ((lines > 0 && growth_advance(binding->segment, table, lines, true) == SHMRL_OK) ||
        !binding_is_current(binding))
        return ROOM_LOOK_AGAIN;
    enum clearing cleared =
        table_clear_place(table, job->digest, binding->policy.when_full == WHEN_FULL_EVICT);
    if (cleared == CLEARED_BY_EVICTION)
        __atomic_fetch_add(&binding->segment->header->evictions, 1, __ATOMIC_RELAXED);
    if (cleared != CLEARED_NOTHING)
        return ROOM_LOOK_AGAIN;
    if (lines == 0)
        error_set("segment \"%s\" is full at its max_capacity of %" PRIu64 " counters, so rule "
                  "\"%s\" cannot take a new subject; raise max_capacity",
                  binding->segment->name, binding->policy.max_capacity, binding->id);
    return ROOM_NONE;
}

enum room job_reserve(const struct job *job, struct cursor *out)
{
    const struct binding *binding = job->binding;
    const uint32_t label = job_has_subject(job) ? binding->keys[0].label : job->entry->label;
    const uint64_t now_ms = clock_coarse_ms(&binding->clock);
    for (uint32_t index = binding->table.level_count; index-- > 0;) {
        bool crowded = false;
        enum placement placement =
            level_reserve(&binding->table.levels[index], job->digest, label, now_ms, out, &crowded);
        if (index + 1 == binding->table.level_count) {
            const bool under_way = growth_is_under_way(binding->segment, &binding->table);
            if (under_way || (crowded && job->digest.high % SAMPLE_ONE_IN == 0))
                grow_ahead(job, under_way, now_ms);
        }
        if (placement != PLACEMENT_FULL)
            return placement == PLACEMENT_RESERVED ? ROOM_RESERVED : ROOM_LOOK_AGAIN;
    }
    return make_room(job);
}

/* Growth and rotation give a subject new places. The generation is read after the reservation, so
 * either this process learns of them, or whoever uses them sees the reservation. */
bool job_settle(const struct job *job, struct location *location)
{
    const struct binding *binding = job->binding;
    STEP(STEP_RESERVED);
    bool alone = binding_is_current(binding);
    STEP(STEP_RECHECKED);
    for (uint32_t key = 0; alone && key < location->key_count; key++)
        alone = table_settle(&binding->table, location->digests[key],
                             key == 0 ? location->cursor.slot : NULL);
    if (!alone)
        (void)cursor_retire(&location->cursor);
    else
        STEP(STEP_SETTLED);
    return alone;
}
