/* The one redis-server, on loopback, that the contenders of a measurement share. It starts when it
 * is first needed, and ends with this process. */
#ifndef BENCH_REDIS_SERVER_H
#define BENCH_REDIS_SERVER_H

#include <hiredis/hiredis.h>
#include <stdint.h>

uint16_t redis_server_port(void);
redisContext *redis_server_connect(void);

/* Ends the run unless there is a reply of this type. */
redisReply *redis_require(void *reply, int type);

/* A driver's `round_trips`: how often the server has read from a client. */
uint64_t redis_server_reads(void *state);

#endif
