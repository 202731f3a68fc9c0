#include "support/race/strike.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#define NS_PER_S 1000000000

static struct strike *armed;
static unsigned steps_counted;

static void count_step(enum step step)
{
    if (steps_counted == 0 && armed->from != ANY_STEP && step != armed->from)
        return;
    armed->steps_taken |= STEP_BIT(step);
    if (++steps_counted == armed->count) {
        armed->struck_at = step;
        raise(armed->signal);
    }
}

void strike_at_step(struct strike *strike)
{
    armed = strike;
    steps_counted = 0;
    step_hook = count_step;
}

void strike_after(int signal, uint64_t delay_ns)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal};
    const struct itimerspec delay = {
        .it_value = {(time_t)(delay_ns / NS_PER_S), (long)(delay_ns % NS_PER_S)}};
    require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
                timer_settime(timer, 0, &delay, NULL) == 0,
            "no timer");
}

bool strike_landed(pid_t victim)
{
    const int status = child_wait(victim);
    require(status == 0 || status == SIGKILL || WIFSTOPPED(status),
            "the victim ended with wait status %#x", (unsigned)status);
    return status != 0;
}

void strike_release(pid_t victim, int signal)
{
    if (signal != SIGSTOP)
        return;
    kill(victim, SIGCONT);
    child_join(victim);
}
