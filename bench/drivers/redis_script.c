/* The least that a limiter on Redis can do: one cached script that counts and sets an expiry, sent
 * through hiredis. */
#include "../driver.h"
#include "redis_server.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PIPELINE_CALLS = 1000 };

static const char script[] = "local used = redis.call('INCR', KEYS[1]) "
                             "if used == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end "
                             "return used";

struct peer {
    struct setup setup;
    redisContext *connection;
    redisReply *digest;
    char *window_ms;
};

static void *start(const struct setup *setup)
{
    struct peer *peer = allocate(1, sizeof *peer);
    peer->setup = *setup;
    peer->connection = redis_server_connect();
    peer->digest =
        redis_require(redisCommand(peer->connection, "SCRIPT LOAD %s", script), REDIS_REPLY_STRING);
    peer->window_ms = format_text("%" PRIu64, contender_window_ms(setup->contender));
    return peer;
}

static void *next_reply(const struct peer *peer)
{
    void *reply = NULL;
    redisGetReply(peer->connection, &reply);
    return reply;
}

static struct tally run(void *state, size_t first, size_t end)
{
    const struct peer *peer = state;
    const struct subjects *subjects = &peer->setup.stream->subjects;
    uint64_t limit = contender_limit(peer->setup.contender);
    size_t depth = peer->setup.contender->variant ? PIPELINE_CALLS : 1;
    struct tally tally = {0};
    for (; first < end; first += depth) {
        size_t count = at_most(end - first, depth);
        for (size_t i = first; i < first + count; i++)
            redisAppendCommand(peer->connection, "EVALSHA %s 1 %b %s", peer->digest->str,
                               subject_at(subjects, i), (size_t)subjects->lengths[i],
                               peer->window_ms);
        for (size_t i = 0; i < count; i++) {
            redisReply *reply = redis_require(next_reply(peer), REDIS_REPLY_INTEGER);
            tally.allowed += (uint64_t)reply->integer <= limit;
            freeReplyObject(reply);
        }
    }
    return tally;
}

/* It leaves nothing for the next start. */
static uint64_t charged(void *state)
{
    const struct peer *peer = state;
    const struct subjects *keys = peer->setup.keys;
    uint64_t total = 0;
    for (size_t i = 0; i < keys->count; i++)
        redisAppendCommand(peer->connection, "GETDEL %b", subject_at(keys, i),
                           (size_t)keys->lengths[i]);
    for (size_t i = 0; i < keys->count; i++) {
        redisReply *reply = redis_require(next_reply(peer), REDIS_REPLY_STRING);
        total += at_most(strtoull(reply->str, NULL, 10), contender_limit(peer->setup.contender));
        freeReplyObject(reply);
    }
    return total;
}

static void stop(void *state)
{
    struct peer *peer = state;
    redisFree(peer->connection);
    freeReplyObject(peer->digest);
    free(peer->window_ms);
    free(peer);
}

const struct driver redis_script_driver = {.start = start,
                                           .run = run,
                                           .stop = stop,
                                           .charged = charged,
                                           .round_trips = redis_server_reads};
