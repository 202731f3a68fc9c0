/* shmrl-watchdog at its defaults, beside consume_driver's calls or alone. */
#include "child.h"
#include "decisions.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { IDLE_TURNS = 2 };

struct watched {
    struct setup setup;
    void *worker;
    char *program;
    struct child watchdog; /* its pid is 0 until it is launched */
};

static void *start(const struct setup *setup)
{
    struct watched *watched = allocate(1, sizeof *watched);
    watched->setup = *setup;
    watched->worker = consume_driver.start(setup);
    watched->program = staged_path("bin/shmrl-watchdog");
    return watched;
}

static void launch(struct watched *watched)
{
    watched->watchdog = child_start_logging(
        (char *[]){watched->program, "--policy", decisions_policy(watched->worker)->path, NULL});
    char line[1024] = "";
    while (!strstr(line, "watching the segment"))
        if (!fgets(line, sizeof line, watched->watchdog.answers))
            fail("the watchdog did not start: %s", line);
}

/* It is stopped between its turns, or the worker that runs alone would pay for it too. */
static void set_turn(void *state, bool has_turn)
{
    struct watched *watched = state;
    child_require_running(&watched->watchdog);
    kill(watched->watchdog.pid, has_turn ? SIGCONT : SIGSTOP);
}

static void launch_stopped(void *state)
{
    launch(state);
    set_turn(state, false);
}

static struct tally run_watched(void *state, size_t first, size_t end)
{
    struct watched *watched = state;
    return consume_driver.run(watched->worker, first, end);
}

static uint64_t charged(void *state)
{
    struct watched *watched = state;
    return consume_driver.charged(watched->worker);
}

/* The time is the watchdog's CPU time for each second, and the counters must outlive its sweep. */
static struct tally run_idle(void *state, size_t first, size_t end)
{
    struct watched *watched = state;
    shmrl_limiter *limiter = policy_file_open(decisions_policy(watched->worker));
    policy_file_fill(limiter, end - first);
    shmrl_close(limiter);
    launch(watched);

    /* Starting between two of its rounds takes in a whole number of them. */
    sleep_ms(watched->setup.effort->long_turn_ms / 2);
    uint64_t start_ns = now_ns();
    uint64_t start_cpu_ns = cpu_ns(watched->watchdog.pid);
    sleep_ms(watched->setup.effort->long_turn_ms * IDLE_TURNS);
    uint64_t used_ns = cpu_ns(watched->watchdog.pid) - start_cpu_ns;
    uint64_t used_ns_a_second = used_ns * 1000000000 / (now_ns() - start_ns);
    child_require_running(&watched->watchdog);
    /* A time of 0 would mean that this driver does not time itself. */
    return (struct tally){charged(watched), or_one(used_ns_a_second)};
}

static void stop(void *state)
{
    struct watched *watched = state;
    if (watched->watchdog.pid)
        child_terminate(&watched->watchdog);
    consume_driver.stop(watched->worker);
    free(watched->program);
    free(watched);
}

const struct driver watched_driver = {.start = start,
                                      .run = run_watched,
                                      .stop = stop,
                                      .after_fill = launch_stopped,
                                      .set_turn = set_turn,
                                      .charged = charged};
const struct driver idle_watchdog_driver = {.start = start, .run = run_idle, .stop = stop};
