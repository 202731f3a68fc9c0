#include "crash/walk.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static struct strike *strike;

/* Check's message says what went wrong, and this says where the walk was. */
static void report_position(void)
{
    if (strike->count != 0)
        printf("%s: signal %d at step %d of base/step.h, number %u on the way\n", tcase_name(),
               strike->signal, strike->struck_at, strike->count);
}

void assert_has_steps(uint64_t steps, uint64_t wanted)
{
    require((wanted & ~steps) == 0, "step %d of base/step.h is never reached",
            __builtin_ctzll(wanted & ~steps));
}

void walk_through_steps(walk_round *play, const void *scenario, enum step from, uint64_t wanted)
{
    static const int signals[] = {SIGKILL, SIGSTOP};
    strike = shared_memory(sizeof *strike);
    atexit(report_position);
    for (size_t i = 0; i < TEST_COUNT(signals); i++) {
        uint64_t struck = 0;
        for (unsigned count = 1;; count++) {
            *strike = (struct strike){.signal = signals[i], .from = from, .count = count};
            if (!play(scenario, strike))
                break;
            struck |= STEP_BIT(strike->struck_at);
        }
        strike->count = 0;
        assert_has_steps(struck, wanted);
    }
}
