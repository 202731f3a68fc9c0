/* What a process pays for its first decision: as a forked child, or as the command. */
#include "child.h"
#include "policy_file.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct parent {
    struct setup setup;
    struct policy_file policy;
    shmrl_limiter *limiter; /* NULL unless children inherit it */
    shmrl_rule *rule;
    struct tally *tally; /* shared with the children */
};

static void *start(const struct setup *setup)
{
    struct parent *parent = allocate(1, sizeof *parent);
    parent->setup = *setup;
    parent->policy = policy_file_create(setup);
    parent->tally = allocate_shared(sizeof *parent->tally);
    return parent;
}

static void fill_and_keep(void *state)
{
    struct parent *parent = state;
    const struct subjects *keys = parent->setup.keys;
    parent->limiter = policy_file_open(&parent->policy);
    parent->rule = policy_file_rule(parent->limiter, 0);
    for (size_t i = 0; i < keys->count; i++)
        require_ok(shmrl_consume(parent->rule, subject_at(keys, i), keys->lengths[i], 1,
                                 &(shmrl_decision){0}));
}

static void fill_and_close(void *state)
{
    struct parent *parent = state;
    fill_and_keep(parent);
    shmrl_close(parent->limiter);
    parent->limiter = NULL;
}

static void decide_once(struct parent *parent, size_t position)
{
    const struct subjects *subjects = &parent->setup.stream->subjects;
    const void *subject = subject_at(subjects, position);
    size_t length = subjects->lengths[position];
    shmrl_decision decision;
    /* The stream is the harness's, so the faults that map it are not timed. */
    (void)*(const volatile char *)subject;
    uint64_t start_ns = now_ns();
    if (!parent->limiter) {
        require_ok(shmrl_open(parent->policy.segment, &parent->limiter));
        require_ok(shmrl_rule_get(parent->limiter, FIRST_RULE_ID, &parent->rule));
    }
    require_ok(shmrl_consume(parent->rule, subject, length, 1, &decision));
    uint64_t elapsed_ns = now_ns() - start_ns;
    parent->tally->elapsed_ns += elapsed_ns;
    parent->tally->allowed += decision.allowed;
}

static struct tally run_children(void *state, size_t first, size_t end)
{
    struct parent *parent = state;
    *parent->tally = (struct tally){0};
    for (size_t i = first; i < end; i++) {
        pid_t pid = fork_worker();
        if (pid == 0) {
            decide_once(parent, i);
            _exit(EXIT_SUCCESS);
        }
        await_worker(pid);
    }
    return *parent->tally;
}

static struct tally run_program(struct parent *parent, char *program, size_t first, size_t end)
{
    const struct subjects *subjects = &parent->setup.stream->subjects;
    for (size_t i = first; i < end; i++) {
        char output[1024];
        char *subject =
            format_text("%.*s", (int)subjects->lengths[i], (const char *)subject_at(subjects, i));
        child_complete((char *[]){program, "consume", "-s", parent->policy.segment, FIRST_RULE_ID,
                                  subject, NULL},
                       output, sizeof output);
        free(subject);
    }
    return (struct tally){.allowed = end - first};
}

static struct tally run_command(void *state, size_t first, size_t end)
{
    char *program = staged_path("bin/shmrl");
    struct tally tally = run_program(state, program, first, end);
    free(program);
    return tally;
}

static struct tally run_true(void *state, size_t first, size_t end)
{
    return run_program(state, "/bin/true", first, end);
}

static void fill_nothing(void *state)
{
    (void)state;
}

static uint64_t charged(void *state)
{
    struct parent *parent = state;
    return policy_file_charged(&parent->policy);
}

static void stop(void *state)
{
    struct parent *parent = state;
    shmrl_close(parent->limiter);
    policy_file_remove(&parent->policy);
    munmap(parent->tally, sizeof *parent->tally);
    free(parent);
}

#define SHARED_CALLS .start = start, .stop = stop

const struct driver inherit_driver = {
    .fill = fill_and_keep, .run = run_children, .charged = charged, SHARED_CALLS};
const struct driver attach_driver = {
    .fill = fill_and_close, .run = run_children, .charged = charged, SHARED_CALLS};
const struct driver command_driver = {
    .fill = fill_and_close, .run = run_command, .charged = charged, SHARED_CALLS};
const struct driver true_driver = {.fill = fill_nothing, .run = run_true, SHARED_CALLS};
