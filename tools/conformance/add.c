/* Checks the guarded add against the definition in shmrl_provider.h. */
#include "run.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

#define ROUNDS 600
#define WRITES_MAX 8
#define SIMULATED_MS UINT64_C(1700000000000)
#define SPAN_MS 1000
/* Near the largest number that an add may meet. */
#define HUGE (UINT64_C(1) << 52)

enum word { WORD_DEADLINE, WORD_MARKS, WORD_FENCE, WORD_OPERATION, WORD_AT, WORD_COUNT, WORDS_MIN };

#define WRITE_SIZE (3 * sizeof(uint64_t))
#define HEAD_SIZE (WORD_OPERATION * sizeof(uint64_t))

static uint64_t word_of(const shmrl_record *record, size_t word)
{
    uint64_t value = 0;
    memcpy(&value, record->bytes + word * sizeof value, sizeof value);
    return le64toh(value);
}

static void put_word(shmrl_record *record, size_t word, uint64_t value)
{
    value = htole64(value);
    memcpy(record->bytes + word * sizeof value, &value, sizeof value);
}

/* Returns false for a conflict. */
static bool model(const shmrl_record *old, const shmrl_store_call *call, uint64_t now_us,
                  shmrl_record *out)
{
    const shmrl_store_add *add = &call->add;
    const uint64_t now_ms = now_us / 1000;
    const bool exists = old->size > 0;
    *out = *old;
    if (now_ms < add->earliest_ms || now_ms > add->latest_ms)
        return false;
    if (exists &&
        (old->size < HEAD_SIZE + WRITE_SIZE || (old->size - HEAD_SIZE) % WRITE_SIZE != 0 ||
         word_of(old, WORD_FENCE) >= add->latest_ms))
        return false;
    const bool is_live = exists && word_of(old, WORD_DEADLINE) > now_ms;
    if (is_live && (word_of(old, WORD_MARKS) != add->marks ||
                    word_of(old, WORD_DEADLINE) > now_ms + add->lifetime_ms))
        return false;
    const uint64_t count = (is_live ? word_of(old, WORD_COUNT) : 0) + add->amount;
    if (count > add->most)
        return false;
    size_t kept = 0;
    if (exists && word_of(old, WORD_AT) + add->history_ms * 1000 >= now_us)
        kept = (size_t)min_u64(old->size - HEAD_SIZE, (WRITES_MAX - 1) * WRITE_SIZE);
    out->size = HEAD_SIZE + WRITE_SIZE + kept;
    memcpy(out->bytes + HEAD_SIZE + WRITE_SIZE, old->bytes + HEAD_SIZE, kept);
    put_word(out, WORD_DEADLINE, is_live ? word_of(old, WORD_DEADLINE) : now_ms + add->lifetime_ms);
    put_word(out, WORD_MARKS, count == add->most ? add->marks_at_most : add->marks);
    put_word(out, WORD_FENCE, max_u64(exists ? word_of(old, WORD_FENCE) : 0, add->fence_ms));
    put_word(out, WORD_OPERATION, call->operation_id);
    put_word(out, WORD_AT, now_us);
    put_word(out, WORD_COUNT, count);
    return true;
}

/* Mostly the usual value, and otherwise one at or beside the edge. */
static uint64_t near(struct run *run, uint64_t usual, uint64_t edge)
{
    return run_draw(run, 5) > 0 ? usual : edge + run_draw(run, 3) - 1;
}

static shmrl_store_add draw_add(struct run *run, uint64_t now_ms)
{
    return (shmrl_store_add){.amount = run_draw(run, 4),
                             .most = run_draw(run, 2) == 0 ? 3 + run_draw(run, 3) : HUGE + 1,
                             .marks = HUGE + 3,
                             .marks_at_most = HUGE + 5,
                             .lifetime_ms = SPAN_MS,
                             .history_ms = SPAN_MS,
                             .earliest_ms = near(run, now_ms - SPAN_MS, now_ms),
                             .latest_ms = near(run, now_ms + SPAN_MS, now_ms),
                             .fence_ms = run_draw(run, 2) * (now_ms - run_draw(run, 10))};
}

static shmrl_record draw_record(struct run *run, const shmrl_store_add *add, uint64_t now_us)
{
    const uint64_t now_ms = now_us / 1000;
    if (run_draw(run, 8) == 0)
        return no_record;
    const size_t writes = 1 + (size_t)run_draw(run, WRITES_MAX);
    shmrl_record record = record_of(HEAD_SIZE + writes * WRITE_SIZE, run_draw(run, 256));
    put_word(&record, WORD_DEADLINE, near(run, near(run, now_ms + 9, now_ms), now_ms + SPAN_MS));
    put_word(&record, WORD_MARKS, near(run, add->marks, add->marks));
    put_word(&record, WORD_FENCE, near(run, run_draw(run, 2) * (now_ms - 5), add->latest_ms));
    /* The millisecond in which history runs out may count either way. */
    put_word(&record, WORD_AT, now_us - 1000 * (SPAN_MS - 2 + 4 * run_draw(run, 2)));
    put_word(&record, WORD_COUNT, add->most - run_draw(run, 4));
    if (run_draw(run, 16) == 0)
        record.size -= 8 * (1 + (size_t)run_draw(run, 3));
    return record;
}

static bool replace(struct run *run, const shmrl_record *held, const shmrl_record *record)
{
    struct request removal;
    if (record->size > 0)
        return store_write(run, "record", held, record);
    request_init(run, &removal, SHMRL_STORE_DELETE, "record", held, &no_record);
    return held->size == 0 || request_gives(run, &removal, SHMRL_STORE_DONE, NULL, "a delete");
}

/* Updates `held`. */
static bool add_agrees(struct run *run, const shmrl_store_add *add, uint64_t simulated_us,
                       shmrl_record *held, const char *what)
{
    char afterwards[80];
    struct request request;
    request_init(run, &request, SHMRL_STORE_ADD, "record", &no_record, &no_record);
    request.call.add = *add;
    request.call.simulated_us = simulated_us;
    request_send(run, &request);
    shmrl_record before = *held;
    const bool is_done =
        model(&before, &request.call, simulated_us != 0 ? simulated_us : request.call.now_us, held);
    if (is_done && before.size > 0 && request.call.found.size == HEAD_SIZE + WRITE_SIZE)
        before.size = HEAD_SIZE + WRITE_SIZE;
    (void)snprintf(afterwards, sizeof afterwards, "a load after %s", what);
    return request_ended(run, &request, is_done ? SHMRL_STORE_DONE : SHMRL_STORE_CONFLICT, &before,
                         what) &&
           store_holds(run, "record", held, afterwards);
}

bool check_add(struct run *run)
{
    shmrl_record held = no_record;
    shmrl_store_add add = {1, WRITES_MAX + 2, 1, 2, HOUR_MS, HOUR_MS, 0, SHMRL_CLOCK_MAX_MS, 0};
    for (uint64_t round = 0; round <= add.most; round++) {
        if (!add_agrees(run, &add, 0, &held, "an add on the store's own clock"))
            return false;
    }
    for (int round = 0; round < ROUNDS; round++) {
        char what[40];
        const uint64_t now_us = SIMULATED_MS * 1000 + run_draw(run, 1000000);
        add = draw_add(run, now_us / 1000);
        const shmrl_record record = draw_record(run, &add, now_us);
        (void)snprintf(what, sizeof what, "seeded add %d", round);
        if (!replace(run, &held, &record))
            return false;
        held = record;
        if (!add_agrees(run, &add, now_us, &held, what))
            return false;
    }
    return true;
}
