#include "redis_server.h"

#include "server.h"

#include <stdlib.h>
#include <string.h>

#define READS_FIELD "total_reads_processed:"

static struct child process;
static uint16_t port;

static void stop(void)
{
    child_terminate(&process);
}

uint16_t redis_server_port(void)
{
    if (port)
        return port;
    port = loopback_free_port();
    char *port_text = format_text("%d", port);
    process = child_start((char *[]){"redis-server", "--bind", "127.0.0.1", "--port", port_text,
                                     "--save", "", "--dir", (char *)scratch_folder(), "--logfile",
                                     "redis.log", NULL});
    free(port_text);
    atexit(stop);
    redisFree(redis_server_connect());
    return port;
}

redisContext *redis_server_connect(void)
{
    redisContext *connection = redisConnectFd(loopback_connect(redis_server_port(), &process));
    if (!connection)
        fail("no memory for a connection");
    return connection;
}

redisReply *redis_require(void *reply, int type)
{
    redisReply *typed = reply;
    if (!typed || typed->type != type)
        fail("Redis answered %s", typed && typed->str ? typed->str : "amiss, or not at all");
    return typed;
}

uint64_t redis_server_reads(void *state)
{
    static redisContext *observer;
    static uint64_t own_reads;
    (void)state;
    if (!observer)
        observer = redis_server_connect();
    redisReply *reply = redis_require(redisCommand(observer, "INFO stats"), REDIS_REPLY_STRING);
    const char *field = strstr(reply->str, READS_FIELD);
    if (!field)
        fail("this Redis does not count its reads");
    uint64_t reads = strtoull(field + strlen(READS_FIELD), NULL, 10);
    freeReplyObject(reply);
    return reads - ++own_reads;
}
