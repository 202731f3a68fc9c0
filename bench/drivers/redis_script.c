/* The least that a limiter on Redis can do: one cached script that counts and sets an expiry, sent
 * through hiredis. */
#include "../driver.h"
#include "redis_server.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PIPELINE_CALLS = 1000 };

#define COUNT                                   \
    "local used = redis.call('INCR', KEYS[1]) " \
    "if used == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end "

/* Without the time left, a caller cannot say when to retry. */
static const char with_time_left[] = COUNT "return {used, redis.call('PTTL', KEYS[1])}";
static const char count_only[] = COUNT "return used";

struct peer {
    struct setup setup;
    redisContext *connection;
    redisReply *digest;
    char *window_ms;
    bool is_count_only;
    const char *prefix; /* two of these may share a server */
};

static bool is_variant(const struct setup *setup, const char *name)
{
    return setup->contender->variant && strcmp(setup->contender->variant, name) == 0;
}

static void *start(const struct setup *setup)
{
    struct peer *peer = allocate(1, sizeof *peer);
    peer->setup = *setup;
    peer->connection = redis_server_connect();
    peer->is_count_only = is_variant(setup, "count-only");
    peer->prefix = peer->is_count_only ? "c" : "t";
    const char *script = peer->is_count_only ? count_only : with_time_left;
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
    size_t depth = is_variant(&peer->setup, "pipelined") ? PIPELINE_CALLS : 1;
    struct tally tally = {0};
    for (; first < end; first += depth) {
        size_t count = at_most(end - first, depth);
        for (size_t i = first; i < first + count; i++)
            redisAppendCommand(peer->connection, "EVALSHA %s 1 %s%b %s", peer->digest->str,
                               peer->prefix, subject_at(subjects, i), (size_t)subjects->lengths[i],
                               peer->window_ms);
        for (size_t i = 0; i < count; i++) {
            redisReply *reply = redis_require(
                next_reply(peer), peer->is_count_only ? REDIS_REPLY_INTEGER : REDIS_REPLY_ARRAY);
            const redisReply *used = peer->is_count_only ? reply : reply->element[0];
            tally.allowed += (uint64_t)used->integer <= limit;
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
        redisAppendCommand(peer->connection, "GETDEL %s%b", peer->prefix, subject_at(keys, i),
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
