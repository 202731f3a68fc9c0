/* A provider with only the required calls. It keeps records in one file, as an array that is
 * searched from the start under a lock. That is enough for every algorithm and operation, between
 * any threads and processes; it is neither fast nor durable. */
#include <shmrl_provider.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

struct slot {
    uint64_t keep_until_us; /* once that has passed, the slot is free */
    char name[SHMRL_RECORD_NAME_MAX + 1];
    shmrl_record record;
};

static uint64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* A store here is just its path, since each call opens the file anew. */
static void *flatfile_open(void *context, const shmrl_store_settings *settings, char *error)
{
    (void)context;
    char *path = settings->path[0] != '\0' ? strdup(settings->path) : NULL;
    if (path == NULL)
        snprintf(error, SHMRL_STORE_ERROR_SIZE, "a flatfile store needs a path");
    return path;
}

static void flatfile_close(void *path, bool inherited)
{
    (void)inherited;
    free(path);
}

static bool flatfile_check(void *path, shmrl_store_check check, char *error)
{
    int file = open(
        path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | (check == SHMRL_CHECK_START ? O_CREAT : 0), 0600);
    if (file < 0)
        snprintf(error, SHMRL_STORE_ERROR_SIZE, "cannot open the file: %s", strerror(errno));
    return file >= 0 && close(file) == 0;
}

static bool lock(int file, uint64_t timeout_ms)
{
    const uint64_t due_us = clock_us(CLOCK_MONOTONIC) + timeout_ms * 1000;
    while (flock(file, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || clock_us(CLOCK_MONOTONIC) >= due_us)
            return false;
        usleep(100);
    }
    return true;
}

/* Answers the call with its record, and returns where that is, or else where it can go. */
static off_t search(int file, shmrl_store_call *call, uint64_t now_us)
{
    struct slot slot;
    off_t offset = 0;
    off_t vacant = -1;
    ssize_t size = 0;
    call->found.size = 0;
    call->now_us = call->simulated_us != 0 ? call->simulated_us : now_us;
    for (; (size = pread(file, &slot, sizeof slot, offset)) == sizeof slot; offset += size) {
        if (slot.keep_until_us < now_us) {
            vacant = vacant < 0 ? offset : vacant;
        } else if (strncmp(slot.name, call->name, sizeof slot.name) == 0) {
            call->found = slot.record;
            return slot.record.size <= SHMRL_RECORD_MAX ? offset : -1;
        }
    }
    return size < 0 ? -1 : vacant < 0 ? offset : vacant;
}

static shmrl_store_result perform_locked(int file, shmrl_store_call *call)
{
    const uint64_t now_us = clock_us(CLOCK_REALTIME);
    const off_t offset = search(file, call, now_us);
    if (offset < 0)
        return SHMRL_STORE_FAILED;
    if (call->action == SHMRL_STORE_LOAD)
        return SHMRL_STORE_DONE;
    if (call->found.size != call->expected->size ||
        memcmp(call->found.bytes, call->expected->bytes, call->found.size) != 0 ||
        call->now_us / 1000 > call->not_after_ms)
        return SHMRL_STORE_CONFLICT;

    struct slot slot = {0};
    if (call->action == SHMRL_STORE_WRITE) {
        slot.keep_until_us = now_us + call->keep_ms * 1000;
        memcpy(slot.name, call->name, call->name_length);
        slot.record = *call->record;
    }
    /* Some of it may have been written. */
    return pwrite(file, &slot, sizeof slot, offset) == sizeof slot ? SHMRL_STORE_DONE
                                                                   : SHMRL_STORE_UNANSWERED;
}

static void flatfile_perform(void *path, shmrl_store_call *call)
{
    int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    call->result =
        file >= 0 && lock(file, call->timeout_ms) ? perform_locked(file, call) : SHMRL_STORE_FAILED;
    if (call->result == SHMRL_STORE_FAILED || call->result == SHMRL_STORE_UNANSWERED)
        snprintf(call->error, sizeof call->error, "cannot use the file: %s", strerror(errno));
    if (file >= 0) {
        /* Closing would not unlock it if another thread has forked meanwhile. */
        flock(file, LOCK_UN);
        close(file);
    }
}

const shmrl_provider shmrl_provider_entry = {
    .version = SHMRL_PROVIDER_VERSION,
    .name = "flatfile",
    .open = flatfile_open,
    .close = flatfile_close,
    .check = flatfile_check,
    .load = flatfile_perform,
    .write = flatfile_perform,
    .remove = flatfile_perform,
};
