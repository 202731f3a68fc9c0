/* The checker, on histories that are written out. The rule is `points`, 2 in 10 ms. */
#include "history/history.h"

#define LIMIT 2
#define WINDOW_MS 10

/* The clock shows `from_ms` at `start` and `to_ms` at `end`. The call goes by `at_ms`, and is
 * answered as if `used` had been charged to a window that ends at `ends_ms`. */
struct line {
    unsigned lane;
    enum reference_call call;
    uint64_t start, end;
    uint64_t used, ends_ms;
    uint64_t from_ms, at_ms, to_ms;
    bool killed;
};

#define CONSUME(lane, ...)                   \
    {                                        \
        lane, REFERENCE_CONSUME, __VA_ARGS__ \
    }
#define INSPECT(lane, ...)                   \
    {                                        \
        lane, REFERENCE_INSPECT, __VA_ARGS__ \
    }
#define REWARD(lane, ...)                   \
    {                                       \
        lane, REFERENCE_REWARD, __VA_ARGS__ \
    }
#define RESET(lane, ...)                   \
    {                                      \
        lane, REFERENCE_RESET, __VA_ARGS__ \
    }
#define FRESH .used = 0
#define AFTER(count, end_ms) .used = (count), .ends_ms = (end_ms)
#define AT(from, at, to) .from_ms = (from), .at_ms = (at), .to_ms = (to)
#define KILLED .killed = true

static const struct {
    const char *name;
    bool is_linearizable;
    struct line lines[5];
} examples[] = {
    {"overlapping calls in either order",
     true,
     {CONSUME(0, 1, 4, AFTER(1, 10)), CONSUME(1, 2, 3, FRESH), CONSUME(0, 5, 6, AFTER(2, 10))}},
    {"a lost update", false, {CONSUME(0, 1, 4, FRESH), CONSUME(1, 2, 3, FRESH)}},
    {"a double charge", false, {CONSUME(0, 1, 2, FRESH), INSPECT(1, 3, 4, AFTER(2, 10))}},
    {"an answer from the future", false, {CONSUME(0, 1, 2, AFTER(1, 10)), CONSUME(1, 3, 4, FRESH)}},
    {"a stale inspection", false, {CONSUME(0, 1, 2, FRESH), INSPECT(1, 3, 4, FRESH)}},
    {"a charge that is seen and then unseen",
     false,
     {CONSUME(0, 1, 6, FRESH), INSPECT(1, 2, 3, AFTER(1, 10)), INSPECT(2, 4, 5, FRESH)}},
    {"a killed call that counted",
     true,
     {CONSUME(0, 1, 2, KILLED), INSPECT(1, 3, 4, AFTER(1, 10))}},
    {"a killed call that did not", true, {CONSUME(0, 1, 2, KILLED), INSPECT(1, 3, 4, FRESH)}},
    {"a killed call that counted twice",
     false,
     {CONSUME(0, 1, 2, KILLED), INSPECT(1, 3, 4, AFTER(2, 10))}},
    {"a killed call that counted after its death",
     false,
     {CONSUME(0, 1, 2, KILLED), INSPECT(1, 3, 4, FRESH), INSPECT(1, 5, 6, AFTER(1, 10))}},
    {"a reset",
     true,
     {CONSUME(0, 1, 2, FRESH), RESET(1, 3, 4, AFTER(1, 10)), INSPECT(0, 5, 6, FRESH)}},
    {"a reset that left the counter",
     false,
     {CONSUME(0, 1, 2, FRESH), RESET(1, 3, 4, AFTER(1, 10)), INSPECT(0, 5, 6, AFTER(1, 10))}},
    {"a reset that missed the counter", false, {CONSUME(0, 1, 2, FRESH), RESET(1, 3, 4, FRESH)}},
    {"expiry", true, {CONSUME(0, 1, 2, FRESH), CONSUME(1, 3, 4, FRESH, AT(10, 10, 10))}},
    {"early expiry", false, {CONSUME(0, 1, 2, FRESH), CONSUME(1, 3, 4, FRESH, AT(9, 9, 10))}},
    {"a time from before the call", false, {CONSUME(0, 1, 2, FRESH, AT(5, 4, 6))}},
    {"a time from after the call", false, {CONSUME(0, 1, 2, FRESH, AT(5, 7, 6))}},
    {"a stalled charge after a later inspection",
     true,
     {CONSUME(0, 1, 4, FRESH, AT(0, 0, 5)), INSPECT(1, 2, 3, FRESH, AT(5, 5, 5))}},
    {"a stalled charge after a later charge",
     false,
     {CONSUME(0, 1, 4, AFTER(1, 15), AT(0, 0, 5)), CONSUME(1, 2, 3, FRESH, AT(5, 5, 5))}},
    {"a stalled charge after a later charge that was given back",
     true,
     {CONSUME(0, 1, 2, FRESH), CONSUME(0, 3, 8, AFTER(1, 10), AT(0, 0, 5)),
      CONSUME(1, 4, 5, AFTER(1, 10), AT(5, 5, 5)), REWARD(1, 6, 7, AFTER(2, 10), AT(5, 5, 5))}},
};

static struct recorded_call call_of(const struct reference_rule *rule, const struct line *line)
{
    struct reference_counter counter = {.used = line->used, .window_end_ms = line->ends_ms};
    return (struct recorded_call){
        .call = line->call,
        .amount = 1,
        .start = {line->start, line->from_ms},
        .end = {line->end, line->to_ms},
        .pending = line->killed,
        .decision = reference_apply(rule, &counter, line->at_ms, line->call, 1),
        .reset = line->used > 0 ? SHMRL_RESET_DONE : SHMRL_RESET_NOT_FOUND};
}

START_TEST(the_checker_accepts_good_histories_and_rejects_bad_ones)
{
    static struct history history;
    history.rule = reference_rule_new(REFERENCE_POINTS,
                                      (shmrl_numbers){.limit = LIMIT, .window_ms = WINDOW_MS});
    for (const struct line *line = examples[_i].lines; line->end != 0; line++) {
        struct lane *lane = &history.lanes[line->lane];
        lane->calls[lane->count++] = call_of(&history.rule, line);
    }
    const char *fault = history_fault(&history);
    ck_assert_msg((fault == NULL) == examples[_i].is_linearizable, "%s: %s", examples[_i].name,
                  fault != NULL ? fault : "accepted");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("checker");
    test_add_loop(suite, the_checker_accepts_good_histories_and_rejects_bad_ones,
                  TEST_COUNT(examples));
    return suite;
}
