/* nginx's shared dictionary, in a real nginx that has no listener. The calls are made and timed by
 * ngx_shared.lua. */
#include "../driver.h"
#include "../support.h"
#include "child.h"
#include "nginx.h"

#include <inttypes.h>
#include <stdlib.h>

#define SCRIPT "bench/drivers/ngx_shared.lua"

/* More than a key needs, so that nothing is evicted. Only the pages in use are touched. */
enum { ZONE_BYTES_A_KEY = 192, ZONE_BYTES_A_BYTE = 3, ZONE_BYTES_MIN = 1 << 20 };

struct peer {
    struct setup setup;
    struct child nginx;
};

static void write_configuration(const char *path, const struct subjects *keys)
{
    FILE *file = file_create(path);
    fprintf(file,
            "load_module " NGINX_MODULES "/ndk_http_module.so;\n"
            "load_module " NGINX_MODULES "/ngx_http_lua_module.so;\n"
            "pid nginx.pid;\n" NGINX_OPENING "    lua_shared_dict counters %zu;\n"
            "    init_worker_by_lua_block {\n"
            "        local ok, problem = pcall(dofile, '" SCRIPT "')\n"
            "        if not ok then io.stderr:write(problem, '\\n') end\n"
            "        os.exit(ok and 0 or 1)\n"
            "    }\n"
            "}\n",
            ZONE_BYTES_MIN + keys->count * (ZONE_BYTES_A_KEY + ZONE_BYTES_A_BYTE * keys->stride));
    file_close(file, path);
}

static void *start(const struct setup *setup)
{
    char *path = format_text("%s/nginx.conf", scratch_folder());
    write_configuration(path, setup->keys);

    struct peer *peer = allocate(1, sizeof *peer);
    peer->setup = *setup;
    peer->nginx = child_start(
        (char *[]){NGINX_PROGRAM, "-p", (char *)scratch_folder(), "-c", "nginx.conf", NULL});
    free(path);

    const struct stream *stream = setup->stream;
    child_tell(&peer->nginx, "attach %d %zu %zu %zu %" PRIu64 " %" PRIu64, stream->descriptor,
               stream->size, stream->bytes_offset, setup->keys->stride,
               contender_limit(setup->contender), contender_window_ms(setup->contender));
    child_number(&peer->nginx);
    if (setup->contender->variant && !setup->contender->only_reads)
        child_ask(&peer->nginx, setup->contender->variant);
    return peer;
}

static struct tally run(void *state, size_t first, size_t end)
{
    struct peer *peer = state;
    return child_run(&peer->nginx, first, end);
}

/* A reader needs its keys to be there, so it fills the dictionary with the plain call. */
static void after_fill(void *state)
{
    struct peer *peer = state;
    if (peer->setup.contender->only_reads)
        child_ask(&peer->nginx, peer->setup.contender->variant);
}

static uint64_t charged(void *state)
{
    struct peer *peer = state;
    return child_ask(&peer->nginx, "charged");
}

static uint64_t table_bytes(void *state)
{
    struct peer *peer = state;
    return child_ask(&peer->nginx, "table_bytes");
}

static void stop(void *state)
{
    struct peer *peer = state;
    child_stop(&peer->nginx);
    free(peer);
}

const struct driver ngx_shared_driver = {.start = start,
                                         .run = run,
                                         .stop = stop,
                                         .after_fill = after_fill,
                                         .charged = charged,
                                         .table_bytes = table_bytes};
