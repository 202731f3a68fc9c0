#include "limits/capped.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef UNDER_ASAN

#include <sanitizer/asan_interface.h>

/* The sanitizer's own needs. It reserves terabytes, so the address space cannot be capped. */
#define SLOWDOWN 5
#define SWELLING 3

const char *__asan_default_options(void)
{
    return "max_allocation_size_mb=1024:quarantine_size_mb=8";
}

static void cap_memory(double most_mb)
{
    const char *given = getenv("ASAN_OPTIONS");
    setenv("ASAN_OPTIONS",
           test_format("%s:%s:hard_rss_limit_mb=%.0f", given != NULL ? given : "",
                       __asan_default_options(), most_mb),
           1);
}

#else

#define SLOWDOWN 1
#define SWELLING 1

/* A segment maps 80 MB of statistics on a host with many CPUs, and touches few of them. */
#define UNTOUCHED_MB 256

static void cap_memory(double most_mb)
{
    const rlim_t bytes = (rlim_t)(most_mb + UNTOUCHED_MB) << 20;
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}), 0);
}

#endif

static double in_seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

struct usage run_capped(struct usage cap, void (*work)(size_t number), size_t number)
{
    const rlim_t most_s = (rlim_t)(cap.cpu_s * SLOWDOWN);
    const double most_mb = cap.peak_mb * SWELLING;
    (void)test_directory();
    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        ck_assert_int_eq(setrlimit(RLIMIT_CPU, &(struct rlimit){most_s, most_s}), 0);
        cap_memory(most_mb);
        work(number);
        exit(EXIT_SUCCESS);
    }
    int status = 0;
    struct rusage used;
    ck_assert_int_eq(wait4(child, &status, 0, &used), child);
    const struct usage usage = {in_seconds(used.ru_utime) + in_seconds(used.ru_stime),
                                (double)used.ru_maxrss / 1024};
    require(status == 0 && usage.peak_mb <= most_mb,
            "ended with status %#x, after %.1f of %ju s and %.0f of %.0f MB", status, usage.cpu_s,
            (uintmax_t)most_s, usage.peak_mb, most_mb);
    return usage;
}

const char *path_of(const char *name)
{
    return test_format("%s/%s", test_directory(), name);
}

FILE *create_file(const char *name)
{
    FILE *file = fopen(path_of(name), "we");
    require(file != NULL, "cannot create %s", name);
    return file;
}

const char *run_command_words(int expected_status, const char *const *words)
{
    const char *build = getenv("BUILD");
    const char *program = test_format("%s/bin/shmrl", build != NULL ? build : "build");
    const int errors = open(path_of("errors"), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    pid_t child = 0;
    int status = 0;
    ck_assert_int_eq(posix_spawn(&child, program, &actions, NULL, (char *const *)words, environ),
                     0);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    posix_spawn_file_actions_destroy(&actions);

    char text[2048] = "";
    ck_assert_int_ge(pread(errors, text, sizeof text - 1, 0), 0);
    close(errors);
    require(status == W_EXITCODE(expected_status, 0), "shmrl %s ended with status %#x: %s",
            words[1], status, text);
    return test_format("%s", text);
}

const char *repeated(const char *text, size_t count)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    require(stream != NULL, "out of memory");
    for (size_t copy = 0; copy < count; copy++) {
        for (const char *at = text; *at != '\0'; at++)
            (void)(*at == '#' ? fprintf(stream, "%zu", copy) : putc_unlocked(*at, stream));
    }
    ck_assert_int_eq(fclose(stream), 0);
    const char *kept = test_format("%s", bytes);
    free(bytes);
    return kept;
}
