#include "reorder.h"

#include "../memory.h"

#include <stdlib.h>

/* Else, over a long log, every queue would grow to the size of the busiest second. */
#define KEPT_CAPACITY_MAX 1024

static struct reorder_queue *queue_of(struct reorder *reorder, uint64_t time_s)
{
    return &reorder->queues[time_s % COUNT_OF(reorder->queues)];
}

static void release_before(struct reorder *reorder, uint64_t end_s)
{
    for (uint64_t time_s = reorder->oldest_s; time_s < end_s && reorder->held > 0; time_s++) {
        struct reorder_queue *queue = queue_of(reorder, time_s);

        if (queue->count > 0)
            reorder->sink(reorder->context, time_s, queue->clients, queue->count);
        reorder->held -= queue->count;
        queue->count = 0;
        if (queue->capacity > KEPT_CAPACITY_MAX) {
            free(queue->clients);
            *queue = (struct reorder_queue){0};
        }
    }
    reorder->oldest_s = end_s;
}

void reorder_add(struct reorder *reorder, uint64_t time_s, uint32_t client)
{
    if (time_s < reorder->oldest_s) {
        reorder->sink(reorder->context, time_s, &client, 1);
        return;
    }
    if (time_s > reorder->oldest_s + LOOK_AHEAD_S)
        release_before(reorder, time_s - LOOK_AHEAD_S);

    struct reorder_queue *queue = queue_of(reorder, time_s);
    queue->clients =
        reserve(queue->clients, &queue->capacity, queue->count + 1, sizeof *queue->clients);
    queue->clients[queue->count++] = client;
    reorder->held++;
}

void reorder_finish(struct reorder *reorder)
{
    release_before(reorder, UINT64_MAX);
    for (size_t i = 0; i < COUNT_OF(reorder->queues); i++)
        free(reorder->queues[i].clients);
}
