/* Writers take turns in the order of their arrival. SQLite's own lock can only be polled, and under
 * load the writer that has just let it go wins it again while others starve.
 *
 * The queue is advice: only SQLite's lock keeps writers apart. A writer keeps its seat by renewing
 * it, so one that is dead or stopped is passed over, and no content of the file holds anyone up. */
#ifndef SHMRL_SQLITE_QUEUE_H
#define SHMRL_SQLITE_QUEUE_H

#include "files.h"

#define QUEUE_SEATS 1024

struct seat {
    uint64_t arrived_us; /* 0: free */
    uint64_t renewed_us;
    uint32_t bell; /* a futex */
    uint32_t unused;
};

/* The -queue file. */
struct queue {
    /* The identities of the database and the -wal file that were last used together. */
    uint64_t database;
    uint64_t wal;
    struct seat seats[QUEUE_SEATS];
};

struct turn {
    struct seat *seat; /* NULL if it has none */
    uint64_t arrived_us;
};

struct queue *queue_open(const struct task *task, const struct place *place);
void queue_close(struct queue *queue);

/* Returns when nobody is ahead, or at the deadline. Call queue_leave() either way. */
void queue_wait(struct queue *queue, const struct task *task, struct turn *turn);
void queue_renew(const struct turn *turn);
void queue_leave(struct queue *queue, struct turn *turn);

#endif
