/* The clients of an access log. Each spelling is parsed once, and goes to the rule as a server
 * would give it; at the end, those that share a counter are summed into one subject. */
#ifndef SHMRL_CLI_CLIENTS_H
#define SHMRL_CLI_CLIENTS_H

#include "name_set.h"
#include "timeline.h"

#include <netinet/in.h>
#include <shmrl.h>

#define MOST_DENIED_MAX 10
#define CLIENT_NAME_SIZE 256

union peer {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

struct client {
    union peer peer;          /* AF_UNSPEC for a host name */
    shmrl_prepared *prepared; /* NULL unless that pays */
    struct tally tally;
};

struct clients {
    shmrl_rule *rule;
    uint64_t cost;
    bool addresses_only;
    uint32_t ipv4_prefix;
    uint32_t ipv6_prefix;
    struct name_set spellings;
    struct client *items; /* numbered as `spellings` is */
    size_t capacity;
};

struct subject_summary {
    uint64_t count;
    uint64_t denied_count;
    size_t most_denied_count;
    struct {
        char name[CLIENT_NAME_SIZE];
        struct tally tally;
    } most_denied[MOST_DENIED_MAX];
};

void clients_start(struct clients *clients, shmrl_rule *rule, const shmrl_rule_info *info);
void clients_free(struct clients *clients);

/* Finds a client's number, adding it if it is new. Returns NULL, or why it cannot be a client. */
const char *clients_find(struct clients *clients, const struct name *spelling, uint32_t *out);

shmrl_status clients_consume(struct clients *clients, uint32_t number, shmrl_decision *out);

shmrl_status clients_summarise(const struct clients *clients, struct subject_summary *out);

#endif
