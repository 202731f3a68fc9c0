#include "clients.h"

#include "../memory.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define IPV4_IN_IPV6_OFFSET 12

/* A rule on text writes the address out at every call. Preparing saves that but costs cache misses,
 * so it is kept for clients that have come this often. */
#define REQUESTS_BEFORE_PREPARING 64

struct subject {
    struct tally tally;
    uint32_t first_spelling;
};

void clients_start(struct clients *clients, shmrl_rule *rule, const shmrl_rule_info *info)
{
    *clients = (struct clients){
        .rule = rule,
        .cost = info->cost,
        .addresses_only = strcmp(info->subject, "address") == 0,
        .ipv4_prefix = info->ipv4_prefix,
        .ipv6_prefix = info->ipv6_prefix,
    };
    name_set_start(&clients->spellings);
}

void clients_free(struct clients *clients)
{
    for (uint32_t i = 0; i < clients->spellings.count; i++)
        shmrl_prepared_free(clients->items[i].prepared);
    free(clients->items);
    name_set_free(&clients->spellings);
}

static bool parse_peer(const char *spelling, union peer *out)
{
    char without_zone[INET6_ADDRSTRLEN] = "";
    size_t length = strcspn(spelling, "%");

    *out = (union peer){.ipv6 = {0}};
    if (length < sizeof without_zone)
        memcpy(without_zone, spelling, length);
    if (inet_pton(AF_INET, spelling, &out->ipv4.sin_addr) == 1)
        out->any.sa_family = AF_INET;
    else if (inet_pton(AF_INET6, without_zone, &out->ipv6.sin6_addr) == 1)
        out->any.sa_family = AF_INET6;
    else if (strcmp(spelling, "unix:") == 0)
        out->any.sa_family = AF_UNIX;
    return out->any.sa_family != AF_UNSPEC;
}

/* It needs a letter, so that a damaged address does not pass for one. */
static bool is_host_name(const char *spelling)
{
    bool has_letter = false;

    for (const char *at = spelling; *at; at++) {
        has_letter |= isalpha((unsigned char)*at) != 0;
        if (!isalnum((unsigned char)*at) && !strchr("-._", *at))
            return false;
    }
    return has_letter;
}

static shmrl_request request_of(const struct clients *clients, uint32_t number)
{
    const struct sockaddr *address = &clients->items[number].peer.any;

    if (address->sa_family != AF_UNSPEC)
        return (shmrl_request){.rule = clients->rule, .address = address};

    const char *name = name_set_text(&clients->spellings, number);
    return (shmrl_request){.rule = clients->rule, .subject = name, .length = strlen(name)};
}

static const char *add_client(struct clients *clients, const struct name *name, uint32_t *out)
{
    static const char *const not_a_client = "its client is neither an address nor a host name";
    char spelling[CLIENT_NAME_SIZE];
    union peer peer;

    if (name->length >= sizeof spelling || memchr(name->text, '\0', name->length))
        return not_a_client;
    memcpy(spelling, name->text, name->length);
    spelling[name->length] = '\0';

    bool is_address = parse_peer(spelling, &peer);
    if (!is_address && !is_host_name(spelling))
        return not_a_client;
    if (!is_address && clients->addresses_only)
        return "its client is a host name, and the rule wants an address";

    *out = name_set_add(&clients->spellings, name);
    clients->items = reserve(clients->items, &clients->capacity, *out + 1, sizeof *clients->items);
    clients->items[*out] = (struct client){.peer = peer};
    return NULL;
}

const char *clients_find(struct clients *clients, const struct name *spelling, uint32_t *out)
{
    *out = name_set_find(&clients->spellings, spelling);
    return *out == NAME_ABSENT ? add_client(clients, spelling, out) : NULL;
}

shmrl_status clients_consume(struct clients *clients, uint32_t number, shmrl_decision *out)
{
    struct client *client = &clients->items[number];

    if (client->prepared)
        return shmrl_consume_prepared(client->prepared, clients->cost, out);

    shmrl_request request = request_of(clients, number);
    /* If this fails, the client only stays unprepared. */
    if (!clients->addresses_only && client->tally.requests == REQUESTS_BEFORE_PREPARING)
        (void)shmrl_prepare(&request, &client->prepared);
    return shmrl_consume_request(&request, out);
}

static void name_network(int family, uint8_t *bytes, uint32_t prefix, char out[CLIENT_NAME_SIZE])
{
    uint32_t bits = family == AF_INET ? 32 : 128;

    for (uint32_t bit = prefix; bit < bits; bit++)
        bytes[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
    inet_ntop(family, bytes, out, CLIENT_NAME_SIZE);
    if (prefix < bits)
        snprintf(out + strlen(out), CLIENT_NAME_SIZE - strlen(out), "/%u", prefix);
}

static void name_subject(const struct clients *clients, uint32_t number, char out[CLIENT_NAME_SIZE])
{
    union peer peer = clients->items[number].peer;
    uint8_t *ipv6 = peer.ipv6.sin6_addr.s6_addr;

    if (peer.any.sa_family == AF_UNSPEC || peer.any.sa_family == AF_UNIX)
        snprintf(out, CLIENT_NAME_SIZE, "%s", name_set_text(&clients->spellings, number));
    else if (peer.any.sa_family == AF_INET)
        name_network(AF_INET, (uint8_t *)&peer.ipv4.sin_addr, clients->ipv4_prefix, out);
    else if (IN6_IS_ADDR_V4MAPPED(&peer.ipv6.sin6_addr))
        name_network(AF_INET, ipv6 + IPV4_IN_IPV6_OFFSET, clients->ipv4_prefix, out);
    else
        name_network(AF_INET6, ipv6, clients->ipv6_prefix, out);
}

/* Of equals, the one seen first stays ahead. */
static void rank_subject(const struct clients *clients, const struct subject *subject,
                         struct subject_summary *summary)
{
    size_t place = summary->most_denied_count;

    while (place > 0 && summary->most_denied[place - 1].tally.denied < subject->tally.denied)
        place--;
    if (place == MOST_DENIED_MAX)
        return;
    if (summary->most_denied_count < MOST_DENIED_MAX)
        summary->most_denied_count++;
    for (size_t i = summary->most_denied_count - 1; i > place; i--)
        summary->most_denied[i] = summary->most_denied[i - 1];
    summary->most_denied[place].tally = subject->tally;
    name_subject(clients, subject->first_spelling, summary->most_denied[place].name);
}

static shmrl_status sum_group(const struct clients *clients, uint32_t first,
                              struct name_set *identities, struct subject *subjects)
{
    char texts[NAME_GROUP_SIZE][SHMRL_IDENTITY_SIZE];
    struct name names[NAME_GROUP_SIZE];
    uint32_t count = MIN(NAME_GROUP_SIZE, clients->spellings.count - first);

    for (uint32_t i = 0; i < count; i++) {
        shmrl_request request = request_of(clients, first + i);
        shmrl_status status = shmrl_identity_request(&request, texts[i]);

        if (status != SHMRL_OK)
            return status;
        names[i] = name_set_hash(identities, texts[i], SHMRL_IDENTITY_SIZE - 1);
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t number = name_set_find(identities, &names[i]);

        if (number == NAME_ABSENT) {
            number = name_set_add(identities, &names[i]);
            subjects[number].first_spelling = first + i;
        }
        tally_add(&subjects[number].tally, clients->items[first + i].tally);
    }
    return SHMRL_OK;
}

shmrl_status clients_summarise(const struct clients *clients, struct subject_summary *out)
{
    struct subject *subjects = allocate(clients->spellings.count, sizeof *subjects);
    struct name_set identities;
    shmrl_status status = SHMRL_OK;

    name_set_start(&identities);
    for (uint32_t i = 0; status == SHMRL_OK && i < clients->spellings.count; i += NAME_GROUP_SIZE)
        status = sum_group(clients, i, &identities, subjects);

    *out = (struct subject_summary){.count = identities.count};
    for (uint32_t i = 0; i < identities.count; i++) {
        if (subjects[i].tally.denied > 0) {
            out->denied_count++;
            rank_subject(clients, &subjects[i], out);
        }
    }
    name_set_free(&identities);
    free(subjects);
    return status;
}
