#include "crew.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* In memory that children share. */
struct member {
    const struct crew *crew;
    size_t index;
    int gate; /* they start when its other end is closed */
    pthread_t thread;
    pid_t pid;
    bool has_finished;
    struct report report;
};

static void *serve(void *context)
{
    struct member *member = context;
    char nothing = 0;
    while (read(member->gate, &nothing, 1) < 0 && errno == EINTR)
        continue;
    member->crew->work(member->crew->context, member->index, &member->report);
    member->has_finished = true;
    return NULL;
}

static bool launch(struct member *member, int gate_latch)
{
    if (!member->crew->forks)
        return (errno = pthread_create(&member->thread, NULL, serve, member)) == 0;
    const pid_t pid = fork();
    if (pid == 0) {
        (void)close(gate_latch);
        (void)serve(member);
        _exit(0);
    }
    member->pid = pid;
    return pid > 0;
}

static bool await(struct run *run, const struct member *member)
{
    if (!member->crew->forks)
        (void)pthread_join(member->thread, NULL);
    while (member->crew->forks && waitpid(member->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    return run_require(run, member->has_finished, "a child process died") &&
           run_require(run, member->report.failure[0] == '\0', "%s", member->report.failure);
}

bool crew_run(struct run *run, const struct crew *crew, uint64_t *successes)
{
    const size_t size = crew->size * sizeof(struct member);
    int gate[2];
    struct member *members =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (members == MAP_FAILED)
        return run_fail(run, "out of memory");
    bool well = run_require(run, pipe2(gate, O_CLOEXEC) == 0, "cannot make a pipe: %m");
    if (well) {
        size_t launched = 0;
        while (well && launched < crew->size) {
            members[launched] = (struct member){.crew = crew, .index = launched, .gate = gate[0]};
            well =
                run_require(run, launch(&members[launched], gate[1]), "cannot start a racer: %m");
            launched += well;
        }
        (void)close(gate[1]);
        *successes = 0;
        for (size_t index = 0; index < launched; index++) {
            well &= await(run, &members[index]);
            *successes += members[index].report.successes;
        }
        (void)close(gate[0]);
    }
    (void)munmap(members, size);
    return well;
}
