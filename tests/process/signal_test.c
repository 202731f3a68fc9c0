/* A victim is killed or stopped at a random instruction. Survivors must finish the same work
 * while it stays that way, and afterwards every count must add up. */
#include "support/race/live.h"
#include "support/race/strike.h"

#include <signal.h>

enum {
    SUBJECTS = 600,
    HOT_SUBJECT = SUBJECTS, /* updated between the inserts */
    NO_SUBJECT,
    LIMIT = 1,
    APPLY_EVERY = 100,
    RANDOM_ROUNDS = 1000
};

/* The signal comes `delay_ns` after the victim reaches `step` for the `visit`th time. */
struct timed_strike {
    int signal;
    enum step step;
    unsigned visit;
    uint64_t delay_ns;
};

struct round {
    struct timed_strike strike;
    const char *segment;
    const char *policies[2];
    atomic_uint visits;
    atomic_uint survivors_may_start;
    atomic_uint victim_subject; /* of the call that it is in */
    atomic_uint charged[SUBJECTS + 1];
    atomic_uint admitted[SUBJECTS + 1];
};

static struct round *this_round;

static void strike_when_due(enum step step)
{
    const struct timed_strike *strike = &this_round->strike;
    if (step == strike->step && ++this_round->visits == strike->visit)
        strike_after(strike->signal, strike->delay_ns);
}

static void charge(shmrl_rule *rule, unsigned subject)
{
    bool allowed = live_consume(rule, subject).allowed;
    this_round->charged[subject]++;
    this_round->admitted[subject] += allowed;
}

static void charge_as_victim(shmrl_rule *rule, unsigned subject)
{
    this_round->victim_subject = subject;
    charge(rule, subject);
    this_round->victim_subject = NO_SUBJECT;
}

/* The second limiter has to follow the applies of the first, as another process would. */
static void be_the_victim(void *context, unsigned worker)
{
    (void)context, (void)worker;
    step_hook = strike_when_due;

    shmrl_limiter *writer = live_open(this_round->policies[0]);
    shmrl_limiter *reader = NULL;
    assert_ok(shmrl_open(this_round->segment, &reader));
    shmrl_rule *rule = test_rule(reader, "r");
    shmrl_rule *other = test_rule(reader, "other");
    this_round->survivors_may_start = 1;
    for (unsigned subject = 0; subject < SUBJECTS; subject++) {
        charge_as_victim(rule, subject);
        charge_as_victim(rule, HOT_SUBJECT);
        if (subject % APPLY_EVERY != APPLY_EVERY / 2)
            continue;
        assert_ok(
            test_update_file(writer, this_round->policies[1 - subject / APPLY_EVERY % 2], NULL));
        live_consume(other, 0);
        assert_ok(shmrl_reset(other, &(uint64_t){0}, sizeof(uint64_t), NULL, NULL));
    }
}

/* If the victim never published the segment, a survivor makes it. */
static shmrl_limiter *attach(void)
{
    shmrl_limiter *limiter = NULL;
    return shmrl_open(this_round->segment, &limiter) == SHMRL_OK
               ? limiter
               : live_open(this_round->policies[0]);
}

static void survive(void *context, unsigned worker)
{
    (void)context, (void)worker;
    shmrl_limiter *limiter = attach();
    shmrl_rule *rule = test_rule(limiter, "r");
    for (unsigned subject = 0; subject < SUBJECTS; subject++) {
        charge(rule, subject);
        charge(rule, HOT_SUBJECT);
    }
    shmrl_close(limiter);
}

/* The one call that the victim is in may or may not have been charged. */
static void assert_counts_add_up(shmrl_limiter *limiter)
{
    struct census census = census_take(limiter, "r");
    require(census.count == SUBJECTS + 1, "there are %zu counters", census.count);
    for (unsigned subject = 0; subject <= SUBJECTS; subject++) {
        unsigned doubt = subject == this_round->victim_subject;
        uint64_t used = census_used(&census, subject);
        unsigned charged = this_round->charged[subject];
        unsigned admitted = this_round->admitted[subject];
        require(used >= charged && used <= charged + doubt && admitted <= LIMIT &&
                    admitted + doubt >= LIMIT,
                "signal %d at step %d: subject %u was charged %u times, admitted %u, and holds "
                "%" PRIu64,
                this_round->strike.signal, this_round->strike.step, subject, charged, admitted,
                used);
    }
    census_free(&census);
}

static void prepare_round(struct timed_strike strike)
{
    static const char *segment;
    static const char *policies[2];
    if (this_round == NULL) {
        this_round = shared_memory(sizeof *this_round);
        segment = test_segment_name();
        for (unsigned i = 0; i < 2; i++)
            policies[i] =
                live_policy(segment, "capacity: 16",
                            test_format("rules: {r: {algorithm: points, limit: %d, window: 1h},"
                                        " other: {limit: %u, window: 1h}}",
                                        LIMIT, 10 + i));
    }
    *this_round = (struct round){.strike = strike,
                                 .segment = segment,
                                 .policies = {policies[0], policies[1]},
                                 .victim_subject = NO_SUBJECT};
}

static void rival(void *context, unsigned worker)
{
    wait_until_reaches(&this_round->survivors_may_start, 1);
    survive(context, worker);
}

/* Returns false if the victim finished before the signal came. */
static bool play_round(struct timed_strike strike, bool with_rival)
{
    prepare_round(strike);
    pid_t racing = with_rival ? child_start(rival, NULL, 0) : 0;
    pid_t victim = child_start(be_the_victim, NULL, 0);
    const bool landed = strike_landed(victim);

    /* A survivor that waited for the victim would never return, and the test would time out. */
    this_round->survivors_may_start = 1;
    survive(NULL, 0);
    if (with_rival)
        child_join(racing);
    shmrl_limiter *limiter = attach();
    assert_counts_add_up(limiter);

    if (landed) {
        strike_release(victim, strike.signal);
        assert_counts_add_up(limiter);
    }
    /* One of the two differs from the running policy, and needs the writers' lock. */
    assert_ok(test_update_file(limiter, this_round->policies[0], NULL));
    assert_ok(test_update_file(limiter, this_round->policies[1], NULL));
    shmrl_close(limiter);
    assert_ok(shmrl_destroy(this_round->segment));
    return landed;
}

/* Where the timer starts, for an update, an insert, growth and an apply. */
static const struct {
    enum step step;
    unsigned most_visits;
    uint64_t most_delay_ns;
} activities[] = {{STEP_DECIDED, 100, 20000},
                  {STEP_PLACE_CHOSEN, 50, 20000},
                  {STEP_LEVEL_PLANNED, 2, 40000},
                  {STEP_APPLY_LOCKED, 5, 100000}};

START_TEST(a_thousand_kills_and_stops_at_random_moments_corrupt_nothing)
{
    for (unsigned struck = 0; struck < RANDOM_ROUNDS;) {
        size_t activity = struck / 2 % TEST_COUNT(activities);
        struct timed_strike strike = {struck % 2 == 0 ? SIGKILL : SIGSTOP,
                                      activities[activity].step,
                                      (unsigned)worker_random(1, activities[activity].most_visits),
                                      worker_random(1, activities[activity].most_delay_ns)};
        struck += play_round(strike, worker_random(0, 1) == 1);
    }
}
END_TEST

Suite *test_suite(void)
{
    return TEST_SUITE("signals", a_thousand_kills_and_stops_at_random_moments_corrupt_nothing);
}
