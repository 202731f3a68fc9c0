#include "server.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REQUEST_BYTES_MAX = 128, ANSWER_BYTES_MAX = 1024, PATIENCE_SECONDS = 30, RETRY_MS = 5 };

#define STATUS_PREFIX "HTTP/1.1 "
#define LENGTH_PREFIX "\r\nContent-Length: "
#define HEADERS_END "\r\n\r\n"

static int open_socket(void)
{
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    if (descriptor < 0 ||
        setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0)
        fail("cannot open a socket: %m");
    return descriptor;
}

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

uint16_t loopback_free_port(void)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int descriptor = open_socket();
    if (bind(descriptor, (struct sockaddr *)&address, size) != 0 ||
        getsockname(descriptor, (struct sockaddr *)&address, &size) != 0)
        fail("cannot find a free port: %m");
    close(descriptor);
    return ntohs(address.sin_port);
}

struct server *server_create(const struct setup *setup, size_t pipeline)
{
    struct server *server = allocate(1, sizeof *server);
    *server = (struct server){.setup = *setup,
                              .policy = policy_file_create(setup),
                              .pipeline = pipeline,
                              .port = loopback_free_port(),
                              .connection = -1};
    server->configuration_path = format_text("%s/%d.conf", scratch_folder(), server->port);
    /* Then the server has no change to announce. */
    shmrl_close(policy_file_open(&server->policy));
    return server;
}

int loopback_connect(uint16_t port, const struct child *listener)
{
    struct sockaddr_in address = loopback(port);
    for (int waited_ms = 0; waited_ms < PATIENCE_SECONDS * 1000; waited_ms += RETRY_MS) {
        sleep_ms(RETRY_MS);
        child_require_running(listener);
        int descriptor = open_socket();
        if (connect(descriptor, (struct sockaddr *)&address, sizeof address) == 0)
            return descriptor;
        close(descriptor);
    }
    fail("%s did not start listening", listener->program);
}

static void send_requests(const struct server *server, const char *path,
                          const struct subjects *clients, size_t first, size_t end)
{
    static char text[PIPELINE_MAX * REQUEST_BYTES_MAX];
    char *next = text;
    for (size_t i = first; i < end; i++)
        next += snprintf(next, REQUEST_BYTES_MAX,
                         "GET %s HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-For: %.*s" HEADERS_END,
                         path, (int)clients->lengths[i], (const char *)subject_at(clients, i));
    if (send(server->connection, text, (size_t)(next - text), MSG_NOSIGNAL) != next - text)
        fail("cannot send to %s: %m", server->process.program);
}

/* Returns 0 if the answer has not all arrived. */
static size_t answer_size(const char *text, size_t size)
{
    const char *end = memmem(text, size, HEADERS_END, strlen(HEADERS_END));
    if (!end)
        return 0;
    size_t head_size = (size_t)(end - text) + strlen(HEADERS_END);
    const char *length = memmem(text, head_size, LENGTH_PREFIX, strlen(LENGTH_PREFIX));
    if (!length || strncmp(text, STATUS_PREFIX, strlen(STATUS_PREFIX)) != 0)
        fail("an answer has no status or no Content-Length");
    size_t whole = head_size + strtoul(length + strlen(LENGTH_PREFIX), NULL, 10);
    return whole <= size ? whole : 0;
}

static size_t read_answers(const struct server *server, size_t count, int status)
{
    static char text[PIPELINE_MAX * ANSWER_BYTES_MAX];
    size_t received = 0;
    size_t parsed = 0;
    size_t matching = 0;
    while (count > 0) {
        size_t size = answer_size(text + parsed, received - parsed);
        if (size) {
            matching += strtol(text + parsed + strlen(STATUS_PREFIX), NULL, 10) == status;
            parsed += size;
            count--;
            continue;
        }
        ssize_t more = recv(server->connection, text + received, sizeof text - received, 0);
        interrupts_check();
        if (more <= 0)
            fail("%s stopped answering", server->process.program);
        received += (size_t)more;
    }
    return matching;
}

size_t server_request(struct server *server, const char *path, int status,
                      const struct subjects *clients, size_t first, size_t end)
{
    if (server->connection < 0)
        server->connection = loopback_connect(server->port, &server->process);
    size_t matching = 0;
    for (; first < end; first += server->pipeline) {
        size_t count = end - first < server->pipeline ? end - first : server->pipeline;
        send_requests(server, path, clients, first, first + count);
        matching += read_answers(server, count, status);
    }
    return matching;
}

struct tally server_run(void *state, size_t first, size_t end)
{
    struct server *server = state;
    uint64_t start_ns = cpu_ns(server->process.pid);
    size_t allowed =
        server_request(server, SERVER_PAGE, 200, &server->setup.stream->subjects, first, end);
    return (struct tally){allowed, cpu_ns(server->process.pid) - start_ns};
}

uint64_t server_charged(void *state)
{
    struct server *server = state;
    return policy_file_charged(&server->policy);
}

void server_stop(void *state)
{
    struct server *server = state;
    if (server->connection >= 0)
        close(server->connection);
    child_terminate(&server->process);
    policy_file_remove(&server->policy);
    free(server->configuration_path);
    free(server);
}
