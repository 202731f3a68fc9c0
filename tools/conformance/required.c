/* Checks of load, write and remove, one call at a time. */
#include "run.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define DAY_US (24 * HOUR_MS * 1000)
#define BRIEF_KEEP_MS 150
#define LONGEST_KEEP_MS (HOUR_MS * 24 * 365 * 10)

static uint64_t host_us(clockid_t clock)
{
    struct timespec now;
    (void)clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

bool check_clock(struct run *run)
{
    struct request first;
    struct request second;
    if (!store_load(run, "none", &first) ||
        !request_ended(run, &first, SHMRL_STORE_DONE, &no_record, "the load of an unknown name"))
        return false;
    (void)usleep(20000);
    if (!store_load(run, "none", &second))
        return false;
    const uint64_t then_us = first.call.now_us;
    const uint64_t now_us = second.call.now_us;
    return run_require(run, now_us - (host_us(CLOCK_REALTIME) - DAY_US) < 2 * DAY_US,
                       "now_us is %" PRIu64 ", which is not Unix time in microseconds", now_us) &&
           run_require(run, now_us >= then_us + 15000,
                       "the store's clock moved by %" PRId64 " microseconds in 20 ms",
                       (int64_t)(now_us - then_us));
}

bool check_bytes(struct run *run)
{
    static const size_t sizes[] = {SHMRL_RECORD_MAX, 1, 48, SHMRL_RECORD_MAX, 72};
    shmrl_record held = no_record;
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        const shmrl_record record = record_of(sizes[index], index * 64);
        if (!store_write(run, "record", &held, &record) ||
            !store_holds(run, "record", &record, "a load after a write"))
            return false;
        held = record;
    }
    return true;
}

/* Names that a careless store would take for one another, or for something else. */
bool check_names(struct run *run)
{
    char printable[128] = "";
    char longest[2][SHMRL_RECORD_NAME_MAX + 1] = {""};
    for (int character = ' '; character <= '~'; character++)
        printable[character - ' '] = (char)character;
    const size_t room = SHMRL_RECORD_NAME_MAX - strlen(run->name_prefix) - strlen(run->variant) - 1;
    memset(longest[0], 'n', room);
    memset(longest[1], 'n', room);
    longest[1][room - 1] = 'm';
    const char *const keys[] = {"a", "A", "ab", "a ", "a/../a", printable, longest[0], longest[1]};
    for (size_t index = 0; index < 2 * COUNT_OF(keys); index++) {
        const char *key = keys[index % COUNT_OF(keys)];
        const shmrl_record record = record_of(48, index % COUNT_OF(keys));
        if (index < COUNT_OF(keys)
                ? !store_holds(run, key, &no_record, "the load of a name that is like another") ||
                      !store_write(run, key, &no_record, &record)
                : !store_holds(run, key, &record, "the load of a name that is like another"))
            return false;
    }
    return true;
}

/* Neither a write nor a delete that expects this may change what is held. */
static bool both_conflict(struct run *run, const shmrl_record *held, const shmrl_record *expected,
                          uint64_t not_after_ms, uint64_t simulated_us, const char *which)
{
    const shmrl_record intruder = record_of(48, 200);
    for (int round = 0; round < 2; round++) {
        struct request request;
        char what[120];
        (void)snprintf(what, sizeof what, "a %s that %s", round == 0 ? "write" : "delete", which);
        request_init(run, &request, round == 0 ? SHMRL_STORE_WRITE : SHMRL_STORE_DELETE, "record",
                     expected, &intruder);
        request.call.not_after_ms = not_after_ms;
        request.call.simulated_us = simulated_us;
        if (!request_gives(run, &request, SHMRL_STORE_CONFLICT, held, what) ||
            !store_holds(run, "record", held, "a load after a conflict"))
            return false;
    }
    return true;
}

bool check_conflicts(struct run *run)
{
    const uint64_t never = SHMRL_CLOCK_MAX_MS;
    const shmrl_record older = record_of(SHMRL_RECORD_MAX, 1);
    const shmrl_record held = record_of(SHMRL_RECORD_MAX, 0);
    const shmrl_record start = record_of(48, 0);
    shmrl_record almost = held;
    almost.bytes[SHMRL_RECORD_MAX - 1]++;
    struct request removal;
    request_init(run, &removal, SHMRL_STORE_DELETE, "record", &held, &no_record);
    return both_conflict(run, &no_record, &held, never, 0, "expected a missing record") &&
           store_write(run, "record", &no_record, &older) &&
           store_write(run, "record", &older, &held) &&
           both_conflict(run, &held, &no_record, never, 0, "expected no record") &&
           both_conflict(run, &held, &older, never, 0, "expected an earlier record") &&
           both_conflict(run, &held, &almost, never, 0, "expected another last byte") &&
           both_conflict(run, &held, &start, never, 0, "expected only the record's start") &&
           request_gives(run, &removal, SHMRL_STORE_DONE, NULL, "a delete") &&
           store_holds(run, "record", &no_record, "a load after a delete") &&
           store_write(run, "record", &no_record, &start);
}

bool check_lateness(struct run *run)
{
    const uint64_t simulated_ms = DAY_US / 1000;
    const shmrl_record held = record_of(48, 0);
    struct request load;
    struct request just_in_time;
    request_init(run, &just_in_time, SHMRL_STORE_WRITE, "record", &no_record, &held);
    just_in_time.call.not_after_ms = simulated_ms;
    just_in_time.call.simulated_us = simulated_ms * 1000 + 999;
    return request_gives(run, &just_in_time, SHMRL_STORE_DONE, NULL,
                         "a write within the millisecond not_after_ms of a simulation") &&
           both_conflict(run, &held, &held, simulated_ms, (simulated_ms + 1) * 1000,
                         "came after not_after_ms in a simulation") &&
           store_load(run, "record", &load) &&
           both_conflict(run, &held, &held, load.call.now_us / 1000 - 1, 0,
                         "came after not_after_ms");
}

struct revision {
    struct request request; /* first, as its call is */
    bool accepts;
    bool was_asked;
    shmrl_record seen;
};

static bool revise(shmrl_store_call *call)
{
    struct revision *revision = (struct revision *)call;
    revision->was_asked = true;
    revision->seen = call->now_us != 0 ? call->found : no_record;
    if (revision->accepts) {
        revision->request.expected = call->found;
        revision->request.record = record_of(72, 9);
    }
    return revision->accepts;
}

bool check_revise(struct run *run)
{
    const shmrl_record held = record_of(48, 0);
    const shmrl_record stale = record_of(48, 1);
    if (!store_write(run, "record", &no_record, &held))
        return false;
    for (int accepts = 0; accepts < 2; accepts++) {
        struct revision revision = {.accepts = accepts};
        request_init(run, &revision.request, SHMRL_STORE_WRITE, "record", &no_record, &stale);
        revision.request.call.revise = revise;
        request_send(run, &revision.request);
        const bool was_revised = revision.was_asked && accepts;
        if (!run_require(run, !revision.was_asked || records_equal(&revision.seen, &held),
                         "revise was called without found and now_us") ||
            !request_ended(run, &revision.request,
                           was_revised ? SHMRL_STORE_DONE : SHMRL_STORE_CONFLICT, NULL,
                           was_revised ? "a revised write" : "a stale write") ||
            !store_holds(run, "record", was_revised ? &revision.request.record : &held,
                         "a load after a write that could be revised"))
            return false;
    }
    return true;
}

/* A brief record may have ended before it is replaced. */
static bool write_kept(struct run *run, const char *key, uint64_t keep_ms, uint64_t *written_us)
{
    const shmrl_record record = record_of(48, keep_ms);
    struct request write;
    for (int tries = 0; tries < 2; tries++) {
        struct request load;
        if (!store_load(run, key, &load))
            return false;
        *written_us = load.call.now_us;
        request_init(run, &write, SHMRL_STORE_WRITE, key, &load.call.found, &record);
        write.call.keep_ms = keep_ms;
        request_send(run, &write);
        if (write.call.result != SHMRL_STORE_CONFLICT)
            break;
    }
    return request_ended(run, &write, SHMRL_STORE_DONE, NULL, "a write");
}

static bool await_end(struct run *run, const char *key, uint64_t written_us)
{
    const uint64_t patience_ms = BRIEF_KEEP_MS + run->settings.deadline_ms;
    const uint64_t due_us = host_us(CLOCK_MONOTONIC) + patience_ms * 1000;
    for (bool is_overdue = false; !is_overdue; (void)usleep(20000)) {
        char error[SHMRL_STORE_ERROR_SIZE + 1] = "";
        uint64_t dropped = 0;
        struct request load;
        is_overdue = host_us(CLOCK_MONOTONIC) > due_us;
        if (run->provider->clean != NULL && !run->provider->clean(run->store, &dropped, error))
            return run_fail(run, "cleaning failed: %s", error);
        if (!store_load(run, key, &load))
            return false;
        if (load.call.found.size == 0)
            return run_require(run, load.call.now_us / 1000 >= written_us / 1000 + BRIEF_KEEP_MS,
                               "a record with a keep_ms of %d was dropped within %" PRIu64 " ms",
                               BRIEF_KEEP_MS, (load.call.now_us - written_us) / 1000);
    }
    return run_fail(run, "a record with a keep_ms of %d was still there after %" PRIu64 " ms",
                    BRIEF_KEEP_MS, patience_ms);
}

bool check_keeping(struct run *run)
{
    const shmrl_record renewed = record_of(48, HOUR_MS);
    const shmrl_record lasting = record_of(48, LONGEST_KEEP_MS);
    uint64_t written_us = 0;
    return write_kept(run, "lasting", LONGEST_KEEP_MS, &written_us) &&
           write_kept(run, "renewed", BRIEF_KEEP_MS, &written_us) &&
           write_kept(run, "renewed", HOUR_MS, &written_us) &&
           write_kept(run, "brief", BRIEF_KEEP_MS, &written_us) &&
           await_end(run, "brief", written_us) &&
           store_holds(run, "renewed", &renewed, "the load of a record whose keep_ms was raised") &&
           store_holds(run, "lasting", &lasting, "the load of a record that is kept for years");
}
