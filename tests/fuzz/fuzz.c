/* libFuzzer's entry points, and the walls that keep an input away from the machine. */
#include "fuzz/fuzz.h"

#include "policy/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* The linker sends the library's calls of these to the second name. */
#define WRAPS(name) __asm__("__wrap_" #name)
int still_clock(clockid_t which, struct timespec *out) WRAPS(clock_gettime);
ssize_t same_random(void *bytes, size_t size, unsigned flags) WRAPS(getrandom);
int skip_sleep(useconds_t duration_us) WRAPS(usleep);
int same_entropy(void *bytes, size_t size) WRAPS(getentropy);
void *no_library(const char *path, int flags) WRAPS(dlopen);
char *own_variable(const char *name) WRAPS(getenv);
bool own_file_read(const char *path, size_t bytes_max, struct file *out) WRAPS(file_read);
bool real_file_read(const char *path, size_t bytes_max,
                    struct file *out) __asm__("__real_file_read");

int LLVMFuzzerInitialize(const int *count, char **const *words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const char *directory;
static uint64_t now_ms = FUZZ_START_MS;
static uint64_t entropy;

int still_clock(clockid_t which, struct timespec *out)
{
    (void)which;
    *out = (struct timespec){(time_t)(now_ms / 1000), (long)(now_ms % 1000) * 1000000};
    return 0;
}

void fuzz_pass_time(uint64_t duration_ms)
{
    now_ms += duration_ms;
}

int skip_sleep(useconds_t duration_us)
{
    fuzz_pass_time(duration_us / 1000 + 1);
    return 0;
}

int same_entropy(void *bytes, size_t size)
{
    for (size_t index = 0; index < size; index++)
        ((uint8_t *)bytes)[index] = (uint8_t)hash_mix(1, entropy++);
    return 0;
}

ssize_t same_random(void *bytes, size_t size, unsigned flags)
{
    (void)flags;
    return same_entropy(bytes, size) + (ssize_t)size;
}

/* With no provider to load, no input can name a server or a database that is then opened. */
void *no_library(const char *path, int flags)
{
    (void)path, (void)flags;
    return NULL;
}

char *own_variable(const char *name)
{
    static char key[] = "ZnV6eiBmdXp6IGZ1enogZnV6eiBmdXp6IGZ1enogMDE=";
    static char other[] = "b3RoZXIgb3RoZXIgb3RoZXIgb3RoZXIgb3RoZXIgMDI=";
    return strcmp(name, "KEY") == 0 ? key : strcmp(name, "OTHER") == 0 ? other : NULL;
}

static const char *path_of(const char *name, char out[PATH_MAX])
{
    expect(snprintf(out, PATH_MAX, "%s/%.200s", directory, name) < PATH_MAX);
    return out;
}

/* Whatever folder a policy names, the file is looked for in the fuzzer's. */
bool own_file_read(const char *path, size_t bytes_max, struct file *out)
{
    char own[PATH_MAX];
    return real_file_read(path_of(basename(path), own), bytes_max, out);
}

const char *fuzz_write(const char *name, const void *bytes, size_t size)
{
    static char path[PATH_MAX];
    int descriptor = open(path_of(name, path), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    expect(descriptor >= 0 && write(descriptor, bytes, size) == (ssize_t)size &&
           ftruncate(descriptor, (off_t)size) == 0 && close(descriptor) == 0);
    return path;
}

void fuzz_seed(const void *bytes, size_t size)
{
    static unsigned count;
    char name[32];
    (void)snprintf(name, sizeof name, "corpus/seed-%u", count++);
    (void)fuzz_write(name, bytes, size);
}

void fuzz_seed_list(const char *const *texts)
{
    for (; *texts != NULL; texts++)
        fuzz_seed(*texts, strlen(*texts));
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    char report[2048];
    (void)snprintf(report, sizeof report, "%s:%d: expected %s; the last error: %s", file, line,
                   condition, shmrl_last_error());
    (void)fuzz_write("failure", report, strlen(report));
    abort();
}

bool fuzz_succeeded(shmrl_status status)
{
    const char *cause = shmrl_last_error();
    expect(status == SHMRL_OK || (cause[0] != '\0' && strpbrk(cause, "\r\n\033") == NULL));
    return status == SHMRL_OK;
}

char *fuzz_text(const uint8_t *bytes, size_t size)
{
    char *text = strndup((const char *)bytes, size);
    expect(text != NULL);
    return text;
}

int LLVMFuzzerInitialize(const int *count, char **const *words)
{
    (void)count;
    directory = secure_getenv("SHMRL_FUZZ_DIRECTORY");
    if (directory == NULL) {
        (void)fprintf(stderr, "%s: start it with tests/fuzz/run.sh\n", (*words)[0]);
        exit(EXIT_FAILURE);
    }
    fuzz_register_providers();
    fuzz_start();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    now_ms = FUZZ_START_MS;
    entropy = 0;
    fuzz_one(bytes, size);
    return 0;
}
