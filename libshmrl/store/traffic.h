/* The host's calls that are on their way to outside stores. No write there can exclude one that
 * goes by other keys, so an apply lets them end before it changes a rule's keys. Only the apply
 * waits, and for a process that was killed or stopped only until its writes can no longer land. */
#ifndef SHMRL_STORE_TRAFFIC_H
#define SHMRL_STORE_TRAFFIC_H

#include "segment/segment.h"

/* Check afterwards that the call has the running keys. Pass the result to traffic_leave(). */
uint64_t *traffic_enter(struct segment_header *header);
void traffic_leave(uint64_t *calls);

/* Under the writers' lock, before the keys change again. */
void traffic_drain(struct segment *segment, uint64_t deadline_ms);

#endif
