/* npm's rate-limiter-flexible, on ioredis. The calls are made and timed by node/peer.js. */
#include "child.h"
#include "redis_server.h"

#include <inttypes.h>
#include <stdlib.h>

/* Enough calls for V8 to compile its hot paths, as a share of a turn's on the segment. */
enum { WARM_UP_DIVISOR = 20 };

static void *start(const struct setup *setup)
{
    const struct contender *contender = setup->contender;
    struct child *node = allocate(1, sizeof *node);
    char *script = staged_path("node/peer.js");
    char *settings = format_text(
        "{\"port\": %d, \"variant\": \"%s\", \"descriptor\": %d, \"offset\": %zu, \"stride\": %zu, "
        "\"limit\": %" PRIu64 ", \"windowMs\": %" PRIu64 ", \"warmUpCalls\": %zu}",
        redis_server_port(), contender->variant ? contender->variant : "",
        setup->stream->descriptor, setup->stream->bytes_offset, setup->keys->stride,
        contender_limit(contender), contender_window_ms(contender),
        setup->effort->calls / WARM_UP_DIVISOR);
    *node = child_start((char *[]){"node", script, settings, NULL});
    free(script);
    free(settings);
    return node;
}

static struct tally run(void *node, size_t first, size_t end)
{
    return child_run(node, first, end);
}

static uint64_t charged(void *node)
{
    return child_ask(node, "charged");
}

static void stop(void *node)
{
    child_stop(node);
    free(node);
}

const struct driver flexible_driver = {.start = start,
                                       .run = run,
                                       .stop = stop,
                                       .charged = charged,
                                       .round_trips = redis_server_reads};
