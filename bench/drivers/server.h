/* A web server in one process, and one kept-alive connection to it on loopback. Each subject is an
 * address, sent as X-Forwarded-For. The time is the server's own CPU time. */
#ifndef BENCH_SERVER_H
#define BENCH_SERVER_H

#include "child.h"
#include "policy_file.h"

enum { PIPELINE_MAX = 100 };

struct server {
    struct setup setup;
    struct policy_file policy; /* used only by a server that loads the module */
    size_t pipeline;           /* requests sent before any answer is read */
    uint16_t port;
    char *configuration_path;
    struct child process;
    int connection; /* -1 until the first request */
};

uint16_t loopback_free_port(void);
/* Waits until the process listens. */
int loopback_connect(uint16_t port, const struct child *listener);

/* The caller writes the configuration and starts the process. */
struct server *server_create(const struct setup *setup, size_t pipeline);

/* Returns how many of the requests were answered with `status`. */
size_t server_request(struct server *server, const char *path, int status,
                      const struct subjects *clients, size_t first, size_t end);

/* A driver's calls. They ask for SERVER_PAGE. */
#define SERVER_PAGE "/page"
struct tally server_run(void *state, size_t first, size_t end);
uint64_t server_charged(void *state);
void server_stop(void *state);

#endif
