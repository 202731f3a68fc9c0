#include "support.h"

#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void (*failure_clean_up)(void);
static char *scratch_path;
static volatile sig_atomic_t interrupted;

void on_failure(void (*clean_up)(void))
{
    failure_clean_up = clean_up;
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("shmrl-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    if (failure_clean_up)
        failure_clean_up();
    exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        fail("no memory for %zu items of %zu bytes", count, size);
    return memory;
}

void *allocate_shared(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED)
        fail("cannot map %zu bytes: %m", size);
    return memory;
}

char *format_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        fail("out of memory");
    return text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static void scratch_remove(void)
{
    nftw(scratch_path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void)
{
    if (scratch_path)
        return scratch_path;
    const char *parent = getenv("TMPDIR");
    scratch_path = format_text("%s/shmrl-bench.XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(scratch_path))
        fail("cannot create %s: %m", scratch_path);
    atexit(scratch_remove);
    return scratch_path;
}

char *staged_path(const char *name)
{
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        fail("cannot find this program: %m");
    return format_text("%s/stage/%s", dirname(dirname(program)), name);
}

FILE *file_create(const char *path)
{
    FILE *file = fopen(path, "we");
    if (!file)
        fail("cannot create %s: %m", path);
    return file;
}

void file_close(FILE *file, const char *path)
{
    if (ferror(file) || fclose(file) != 0)
        fail("cannot write %s: %m", path);
}

static uint64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        fail("cannot read a clock: %m");
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t now_ns(void)
{
    return read_clock_ns(CLOCK_MONOTONIC);
}

uint64_t cpu_ns(pid_t pid)
{
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock) != 0)
        fail("cannot read the CPU time of process %d", pid);
    return read_clock_ns(clock);
}

void sleep_ms(uint64_t duration_ms)
{
    nanosleep(
        &(struct timespec){(time_t)(duration_ms / 1000), (long)(duration_ms % 1000) * 1000000},
        NULL);
    interrupts_check();
}

uint64_t random_seed(void)
{
    uint64_t seed;
    if (getentropy(&seed, sizeof seed) != 0)
        fail("cannot draw a seed: %m");
    return seed;
}

static void note_interrupt(int number)
{
    interrupted = number;
}

void interrupts_defer(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        signal(numbers[i], note_interrupt);
}

void interrupts_check(void)
{
    if (interrupted)
        fail("%s", interrupted == SIGALRM ? "a step took too long" : "interrupted");
}

void interrupts_after(unsigned seconds)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = note_interrupt}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = seconds, .it_interval.tv_sec = 2},
              NULL);
}

static void leave_at_once(void)
{
    _exit(EXIT_FAILURE);
}

pid_t fork_worker(void)
{
    pid_t pid = fork();
    if (pid < 0)
        fail("cannot fork: %m");
    if (pid == 0) {
        on_failure(leave_at_once);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    return pid;
}

void await_worker(pid_t pid)
{
    int status;
    if (waitpid(pid, &status, 0) != pid || status != 0)
        fail("a worker failed");
}
