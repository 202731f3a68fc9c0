/* One operation on one counter in an outside store: load, run the algorithm, write if nothing has
 * changed. An errand is a state machine, so that many can share each round trip:
 *
 *   trip.c      sends what the errands ask, and waits, until each has ended
 *   errand.c    takes the answers and chooses the next step
 *   calls.c     makes a step into a call for the provider
 *   rivals.c    gives way, or holds others off, after a lost race
 *   turns.c     queues the host's calls on a contended counter
 *   creation.c  makes a new counter for a rule that has several keys
 *   doubts.c    finds out what became of a write that went unanswered
 *
 * A record outlives its counter by two deadlines, and no write lands more than one deadline after
 * the load that it rests on. So a record cannot come and go unseen between the two. */
#ifndef SHMRL_STORE_ERRAND_H
#define SHMRL_STORE_ERRAND_H

#include "algorithm/algorithm.h"
#include "store/store.h"
#include "store/stored.h"

/* Rounds in which the store may fail to answer an errand before it gives up. */
#define SILENCES_MAX 4

/* The errands that go to one store together. */
struct trip {
    struct store *store;
    struct store_health *health;
    struct clock clock;    /* for waiting */
    uint64_t simulated_us; /* or 0 */
    uint64_t now_us;       /* on `clock`, read before and after each round */
    uint64_t due_us;
    struct write_queue *queues; /* the host's */
    struct write_queue *queue;  /* in which it has the turn, or NULL */
    uint32_t ticket;
};

/* The subject's record under one key. */
struct place {
    shmrl_store_call call; /* first, so that it leads back here */
    struct errand *errand;
    bool is_asked; /* the call is in the next round */
    shmrl_record seen;
    uint64_t seen_us; /* on the store's clock */
    shmrl_record next;
    char name[RECORD_NAME_SIZE];
};

struct finding {
    struct verdict verdict;
    struct counter counter; /* as the errand left it */
    uint64_t version;       /* of its record; 0 if no counter is live */
    uint64_t at_us;         /* on the store's clock */
};

/* A write, add or delete that may have been carried out, or may be yet. */
struct doubt {
    struct place *place;
    shmrl_store_action action;
    uint64_t operation_id;
    uint64_t expected_version;
    uint64_t sent_us;       /* on the trip's clock */
    uint64_t latest_ms;     /* of an add */
    struct finding finding; /* of a write */
};

enum stage {
    STAGE_LOADING,
    STAGE_ADDING,
    STAGE_FENCING,
    STAGE_RESERVING, /* these three are in creation.c */
    STAGE_RECHECKING,
    STAGE_DISPLACING,
    STAGE_WRITING,
    STAGE_DELETING,
    STAGE_ENDED
};

struct errand {
    /* What to do. Without `decide`, the counter is cleared: if `state` is set, only that one. */
    struct counter (*decide)(const void *context, struct counter counter, struct instant now,
                             struct verdict *verdict);
    const void *context;
    const uint64_t *state;
    bool read_only;
    bool is_consume;
    const struct numbers *numbers; /* NULL unless `decide` is their algorithm */
    uint64_t cost;
    uint64_t state_ttl_ms;
    struct place *places; /* the current key's first */
    uint32_t place_count;

    /* What came of it. */
    shmrl_status status;
    const char *cause;     /* of a failure */
    bool store_has_failed; /* as opposed to this one counter being unusable */
    struct finding finding;
    uint32_t key; /* that the counter is under */
    shmrl_reset_result cleared;

    struct trip *trip;
    enum stage stage;
    uint64_t resume_us; /* it asks nothing before then */
    uint64_t sent_us;
    uint64_t lost_races;
    uint32_t silences;
    uint32_t adds;
    bool has_just_lost;
    bool has_seen_twins;
    uint32_t doubt_count;
    struct doubt doubts[SILENCES_MAX];
};

INLINE struct counter place_counter(const struct place *place)
{
    return stored_counter(&place->seen, place->seen_us);
}

INLINE bool place_is_live(const struct place *place)
{
    return stored_is_readable(&place->seen) &&
           counter_is_live(place_counter(place), place->seen_us / 1000);
}

/* ---- trip.c ---- */

/* Runs the errands, which are zero but for what to do, until all have ended. */
void trip_make(struct trip *trip, struct errand *const *errands, size_t count);

/* The store's time, as well as this host can tell without asking. */
uint64_t trip_store_ms(const struct trip *trip);

/* ---- errand.c ---- */

void errand_start(struct errand *errand);

/* Every call that it asked has its result. */
void errand_advance(struct errand *errand);

/* Ends it as unavailable, or as ambiguous if a write is in doubt. */
void errand_fail(struct errand *errand, const char *cause);

/* Runs the algorithm on a counter. Returns whether that changes it. */
bool errand_decide(const struct errand *errand, struct counter counter, uint64_t version,
                   uint64_t now_us, struct finding *out);

/* The same for what a place was seen to hold, into the errand's finding. */
bool errand_decide_at(struct errand *errand, const struct place *place, uint64_t now_us);

/* Counts the places with a live counter, and sets the errand's key to one of them, or to 0. */
uint32_t errand_count_live(struct errand *errand, bool *unreadable);

bool errand_may_add(const struct errand *errand, shmrl_store_add *add);

/* Three steps: loading under every key, an add, and writing the finding. */
void errand_load(struct errand *errand);
void errand_add(struct errand *errand, const shmrl_store_add *add);
void errand_write(struct errand *errand);

/* ---- rivals.c ---- */

/* Loads again after a random pause. */
void rivals_give_way(struct errand *errand);

/* Makes the finding's write an add, if it can be one. */
bool rivals_add_again(struct errand *errand);

/* If not, it has ended the errand or chosen another step. */
bool rivals_allow_write(struct errand *errand);

/* ---- turns.c ---- */

/* Waits, if an errand is about to load a contended counter in order to write it. A trip takes at
 * most one turn, and keeps it to its end. */
void turn_take(struct trip *trip, struct errand *const *errands, size_t count);
void turn_give_up(struct trip *trip);

/* ---- creation.c ---- */

void creation_start(struct errand *errand);
void creation_advance(struct errand *errand);

/* ---- calls.c ---- */

void place_load(struct place *place);
void place_write(struct place *place, struct counter counter, uint64_t now_us, uint64_t fence_ms);
void place_delete(struct place *place);

/* Works out the add that does what the errand's consume would, if there is one. */
bool errand_plan_add(const struct errand *errand, shmrl_store_add *out);

void place_add(struct place *place, const shmrl_store_add *add);

/* ---- doubts.c ---- */

void doubt_add(struct errand *errand, struct place *place);

enum proof { PROOF_NONE_LANDED, PROOF_ONE_LANDED, PROOF_IMPOSSIBLE };

/* Judges by what the places have just shown, and forgets the writes that can no longer land. If one
 * has, the errand has its finding. */
enum proof doubts_examine(struct errand *errand);

/* The fence that keeps every doubtful add from landing later. */
uint64_t doubts_fence_ms(const struct errand *errand);

#endif
