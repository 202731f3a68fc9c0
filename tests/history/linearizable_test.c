/* Histories of real processes. */
#include "history/history.h"

#define RECORDINGS 3

struct variety {
    unsigned overlaps, denials, windows;
};

static bool lanes_overlap(const struct recorded_call *call, const struct lane *other)
{
    for (size_t i = 0; i < other->count; i++) {
        if (other->calls[i].start.order < call->end.order &&
            call->start.order < other->calls[i].end.order)
            return true;
    }
    return false;
}

static void add_variety(struct variety *variety, const struct history *history)
{
    const struct lane *lane = &history->lanes[0];
    for (const struct recorded_call *call = lane->calls; call < lane->calls + lane->count; call++) {
        variety->overlaps += lanes_overlap(call, &history->lanes[1]);
        variety->denials +=
            call->call == REFERENCE_CONSUME && !call->pending && !call->decision.allowed;
    }
    variety->windows +=
        (unsigned)(lane->calls[lane->count - 1].end.clock_ms / history->rule.numbers.window_ms);
}

START_TEST(racing_processes_are_told_what_one_process_would_be)
{
    struct variety variety = {0};
    for (uint64_t round = 0; round < RECORDINGS; round++) {
        struct recording *recording = recording_make(
            (enum reference_algorithm)_i, round * REFERENCE_ALGORITHM_COUNT + (uint64_t)_i);
        recording_assert_linearizable(recording);
        ck_assert(recording->kills > 0 && recording->rotations > 0 && recording->levels > 1);
        add_variety(&variety, &recording->histories[0]);
        recording_free(recording);
    }
    ck_assert_msg(variety.overlaps > 0 && variety.denials > 0 && variety.windows > RECORDINGS,
                  "the histories prove little: %u overlaps, %u denials, %u windows",
                  variety.overlaps, variety.denials, variety.windows);
}
END_TEST

static struct recorded_call *answered_call(struct lane *lane, size_t from)
{
    for (size_t i = from; i < lane->count; i++) {
        if (!lane->calls[i].pending && lane->calls[i].call != REFERENCE_RESET)
            return &lane->calls[i];
    }
    ck_abort_msg("no call was answered");
}

START_TEST(one_impossible_answer_in_a_real_history_is_found)
{
    struct recording *recording = recording_make((enum reference_algorithm)_i, (uint64_t)_i);
    struct history *history = &recording->histories[0];
    struct lane *lane = &history->lanes[1];
    answered_call(lane, lane->count / 2)->decision.remaining = reference_whole(&history->rule) + 1;
    ck_assert_ptr_nonnull(history_fault(history));
    recording_free(recording);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("histories");
    test_add_loop(suite, racing_processes_are_told_what_one_process_would_be,
                  REFERENCE_ALGORITHM_COUNT);
    test_add_loop(suite, one_impossible_answer_in_a_real_history_is_found, 1);
    return suite;
}
