#include "child.h"

#include "../support.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static struct child spawn(char *const arguments[], bool takes_errors)
{
    int commands[2];
    int answers[2];
    if (pipe2(commands, O_CLOEXEC) != 0 || pipe2(answers, O_CLOEXEC) != 0)
        fail("cannot create a pipe: %m");

    struct child child = {.program = arguments[0]};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, commands[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, answers[1], STDOUT_FILENO);
    if (takes_errors)
        posix_spawn_file_actions_adddup2(&actions, answers[1], STDERR_FILENO);
    int error = posix_spawnp(&child.pid, child.program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        fail("cannot start %s: %s", child.program, strerror(error));

    close(commands[0]);
    close(answers[1]);
    child.commands = fdopen(commands[1], "w");
    child.answers = fdopen(answers[0], "r");
    if (!child.commands || !child.answers)
        fail("cannot open the pipes to %s: %m", child.program);
    return child;
}

struct child child_start(char *const arguments[])
{
    return spawn(arguments, false);
}

struct child child_start_logging(char *const arguments[])
{
    return spawn(arguments, true);
}

struct child_end child_stop(struct child *child)
{
    struct rusage usage = {0};
    int status = -1;
    fclose(child->commands);
    /* Only the alarm of a step that takes too long interrupts this. */
    while (wait4(child->pid, &status, 0, &usage) < 0 && errno == EINTR)
        kill(child->pid, SIGKILL);
    fclose(child->answers);
    struct timeval cpu;
    timeradd(&usage.ru_utime, &usage.ru_stime, &cpu);
    return (struct child_end){.succeeded = status == 0,
                              .cpu_ns = (uint64_t)(cpu.tv_sec * 1000000 + cpu.tv_usec) * 1000,
                              .peak_bytes = (uint64_t)usage.ru_maxrss * 1024};
}

struct child_end child_complete(char *const arguments[], char *output, size_t size)
{
    struct child child = child_start(arguments);
    output[fread(output, 1, size - 1, child.answers)] = '\0';
    struct child_end end = child_stop(&child);
    if (!end.succeeded)
        fail("%s failed", arguments[0]);
    return end;
}

void child_terminate(struct child *child)
{
    kill(child->pid, SIGTERM);
    kill(child->pid, SIGCONT);
    child_stop(child);
}

void child_require_running(const struct child *child)
{
    siginfo_t ending = {0};
    if (waitid(P_PID, (id_t)child->pid, &ending, WEXITED | WNOHANG | WNOWAIT) != 0 || ending.si_pid)
        fail("%s has ended", child->program);
}

struct tally child_run(struct child *child, size_t first, size_t end)
{
    struct tally tally;
    child_tell(child, "run %zu %zu", first, end);
    tally.allowed = child_number(child);
    tally.elapsed_ns = child_number(child);
    return tally;
}

uint64_t child_ask(struct child *child, const char *question)
{
    child_tell(child, "%s", question);
    return child_number(child);
}

void child_tell(struct child *child, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(child->commands, format, arguments);
    va_end(arguments);
    fputc('\n', child->commands);
    fflush(child->commands);
}

uint64_t child_number(struct child *child)
{
    char word[32];
    int count = fscanf(child->answers, "%31s", word);
    if (count != 1 && ferror(child->answers))
        fail("%s took too long to answer", child->program);
    if (count != 1)
        fail("%s ended without an answer", child->program);
    char *end;
    uint64_t number = strtoull(word, &end, 10);
    if (*end)
        fail("%s answered \"%s\" in place of a number", child->program, word);
    return number;
}
