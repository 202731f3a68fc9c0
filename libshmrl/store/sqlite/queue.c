#include "queue.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RENEW_EVERY_US 25000
#define LAPSE_AFTER_US 150000

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)

struct queue *queue_open(const struct task *task, const struct place *place)
{
    char path[FILE_PATH_SIZE];
    struct sighting file;
    if (!file_inspect(task, place, FILE_QUEUE, &file) ||
        (file.identity == 0 && !file_create(task, place, FILE_QUEUE)))
        return NULL;
    void *memory = MAP_FAILED;
    int descriptor = open(file_path(place, FILE_QUEUE, path), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    /* Allocated first, so that a full disk is an error and not a SIGBUS. */
    if (descriptor >= 0 && (file.size >= sizeof(struct queue) ||
                            (errno = posix_fallocate(descriptor, 0, sizeof(struct queue))) == 0))
        memory =
            mmap(NULL, sizeof(struct queue), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        task_explain(task, "has a -queue file that cannot be used: %m");
    if (descriptor >= 0)
        (void)close(descriptor);
    return memory == MAP_FAILED ? NULL : memory;
}

void queue_close(struct queue *queue)
{
    if (queue != NULL)
        (void)munmap(queue, sizeof *queue);
}

/* The date is the one clock that containers and boots share. Setting it only shuffles the queue. */
static uint64_t now_us(void)
{
    return time_us(CLOCK_REALTIME);
}

static bool is_kept(struct seat *seat, uint64_t at_us)
{
    return LOAD(seat->renewed_us) - (at_us - LAPSE_AFTER_US) < 2 * LAPSE_AFTER_US;
}

static struct seat *first_in_line(struct queue *queue)
{
    struct seat *first = NULL;
    uint64_t earliest_us = UINT64_MAX;
    uint64_t at_us = now_us();
    for (struct seat *seat = queue->seats; seat < queue->seats + QUEUE_SEATS; seat++) {
        uint64_t arrived_us = LOAD(seat->arrived_us);
        if (arrived_us != 0 && arrived_us < earliest_us && is_kept(seat, at_us)) {
            first = seat;
            earliest_us = arrived_us;
        }
    }
    return first;
}

static bool is_seated(const struct turn *turn)
{
    return turn->seat != NULL && LOAD(turn->seat->arrived_us) == turn->arrived_us;
}

/* Whoever renews a vacant seat first has it. */
static void sit_down(struct queue *queue, struct turn *turn)
{
    uint64_t at_us = now_us();
    turn->seat = NULL;
    for (struct seat *seat = queue->seats; seat < queue->seats + QUEUE_SEATS; seat++) {
        uint64_t renewed_us = LOAD(seat->renewed_us);
        if (!is_kept(seat, at_us) &&
            __atomic_compare_exchange_n(&seat->renewed_us, &renewed_us, at_us, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
            __atomic_store_n(&seat->arrived_us, turn->arrived_us, __ATOMIC_SEQ_CST);
            turn->seat = seat;
            return;
        }
    }
}

void queue_renew(const struct turn *turn)
{
    if (is_seated(turn))
        __atomic_store_n(&turn->seat->renewed_us, now_us(), __ATOMIC_SEQ_CST);
}

void queue_wait(struct queue *queue, const struct task *task, struct turn *turn)
{
    *turn = (struct turn){.arrived_us = now_us()};
    for (;;) {
        queue_renew(turn);
        if (!is_seated(turn))
            sit_down(queue, turn);
        if (turn->seat == NULL)
            return;
        uint32_t bell = LOAD(turn->seat->bell);
        struct seat *first = first_in_line(queue);
        uint64_t left_us = task_left_us(task);
        if (first == NULL || first == turn->seat || left_us == 0)
            return;
        struct timespec pause = time_from_us(min_u64(left_us, RENEW_EVERY_US));
        (void)syscall(SYS_futex, &turn->seat->bell, FUTEX_WAIT, bell, &pause, NULL, 0);
    }
}

void queue_leave(struct queue *queue, struct turn *turn)
{
    if (is_seated(turn)) {
        __atomic_store_n(&turn->seat->arrived_us, 0, __ATOMIC_SEQ_CST);
        __atomic_store_n(&turn->seat->renewed_us, 0, __ATOMIC_SEQ_CST);
    }
    turn->seat = NULL;
    struct seat *next = first_in_line(queue);
    if (next != NULL) {
        __atomic_add_fetch(&next->bell, 1, __ATOMIC_SEQ_CST);
        (void)syscall(SYS_futex, &next->bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    }
}
