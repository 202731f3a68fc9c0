#include "workload.h"

#include "support.h"

#include <arpa/inet.h>
#include <shmrl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { TEXT_BYTES = 16, IPV6_BYTES = 40, API_KEY_BYTES = 40, UUID_BYTES = 36, MAIL_BYTES_MAX = 64 };
enum { CHECKSUM_COUNT = 1 << 28 };

/* SplitMix64's finaliser. It is a bijection, so distinct numbers give distinct subjects. */
static uint64_t scramble(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

uint64_t random_next(uint64_t *state)
{
    *state += UINT64_C(0x9e3779b97f4a7c15);
    return scramble(*state);
}

static struct sockaddr_in ipv4_address(uint64_t number)
{
    /* Multiplying by an odd number is a bijection on 32 bits. */
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_addr.s_addr = (uint32_t)number * UINT32_C(2654435761)};
}

/* Each is in a /64 of its own. */
static struct sockaddr_in6 ipv6_address(uint64_t number)
{
    struct sockaddr_in6 address = {.sin6_family = AF_INET6};
    uint64_t halves[] = {scramble(number), scramble(~number)};
    memcpy(&address.sin6_addr, halves, sizeof halves);
    return address;
}

/* The first 16 digits differ for each number. */
static size_t write_digits(uint64_t number, char *out, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i % TEXT_BYTES == 0)
            number = scramble(number + i);
        out[i] = "0123456789abcdef"[number >> i % TEXT_BYTES * 4 & 15];
    }
    return count;
}

static size_t write_text(uint64_t number, char *out)
{
    return write_digits(number, out, TEXT_BYTES);
}

static size_t write_api_key(uint64_t number, char *out)
{
    return write_digits(number, out, API_KEY_BYTES);
}

static size_t write_longest(uint64_t number, char *out)
{
    return write_digits(number, out, SHMRL_SUBJECT_MAX);
}

static size_t write_mail(uint64_t number, char *out)
{
    size_t length = TEXT_BYTES + scramble(~number) % (MAIL_BYTES_MAX - TEXT_BYTES + 1);
    write_digits(number, out, length);
    if (length > TEXT_BYTES)
        out[TEXT_BYTES] = '@';
    return length;
}

static size_t write_uuid(uint64_t number, char *out)
{
    char digits[2 * TEXT_BYTES];
    write_digits(number, digits, sizeof digits);
    return (size_t)snprintf(out, UUID_BYTES + 1, "%.8s-%.4s-%.4s-%.4s-%.12s", digits, digits + 8,
                            digits + 12, digits + 16, digits + 20);
}

static size_t write_ipv4_text(uint64_t number, char *out)
{
    struct sockaddr_in address = ipv4_address(number);
    return strlen(inet_ntop(AF_INET, &address.sin_addr, out, INET_ADDRSTRLEN));
}

static size_t write_ipv6_text(uint64_t number, char *out)
{
    struct sockaddr_in6 address = ipv6_address(number);
    return strlen(inet_ntop(AF_INET6, &address.sin6_addr, out, IPV6_BYTES));
}

static size_t write_ipv4_sockaddr(uint64_t number, char *out)
{
    struct sockaddr_in address = ipv4_address(number);
    memcpy(out, &address, sizeof address);
    return sizeof address;
}

static size_t write_ipv6_sockaddr(uint64_t number, char *out)
{
    struct sockaddr_in6 address = ipv6_address(number);
    memcpy(out, &address, sizeof address);
    return sizeof address;
}

static const struct {
    size_t stride;
    size_t (*write)(uint64_t number, char *out);
} shapes[] = {
    [SHAPE_TEXT] = {TEXT_BYTES, write_text},
    [SHAPE_IPV4_TEXT] = {16, write_ipv4_text},
    [SHAPE_IPV6_TEXT] = {IPV6_BYTES, write_ipv6_text},
    [SHAPE_IPV4_SOCKADDR] = {sizeof(struct sockaddr_in), write_ipv4_sockaddr},
    [SHAPE_IPV6_SOCKADDR] = {sizeof(struct sockaddr_in6), write_ipv6_sockaddr},
    [SHAPE_API_KEY] = {API_KEY_BYTES, write_api_key},
    [SHAPE_LONGEST] = {SHMRL_SUBJECT_MAX, write_longest},
    [SHAPE_MAIL] = {MAIL_BYTES_MAX, write_mail},
    [SHAPE_UUID] = {UUID_BYTES, write_uuid},
};

size_t shape_stride(enum shape shape)
{
    return shapes[shape].stride;
}

size_t shape_write(enum shape shape, uint64_t number, char *out)
{
    return shapes[shape].write(number, out);
}

/* When `incr` inserts a key whose CRC-32 another key has, ngx.shared can lose its counter, and the
 * totals could not be checked. So no two keys share one. */
static bool claim_checksum(uint8_t *taken, const char *subject, size_t length)
{
    uint32_t checksum = (uint32_t)crc32_z(0, (const Bytef *)subject, length) % CHECKSUM_COUNT;
    uint8_t bit = (uint8_t)(1 << checksum % 8);
    bool is_free = !(taken[checksum / 8] & bit);
    taken[checksum / 8] |= bit;
    return is_free;
}

struct subjects keys_create(enum shape shape, size_t count, uint64_t seed)
{
    struct subjects keys = {.count = count, .stride = shapes[shape].stride};
    keys.lengths = allocate(count, sizeof *keys.lengths);
    keys.bytes = allocate(count, keys.stride);
    uint8_t *taken = allocate(CHECKSUM_COUNT / 8, 1);
    for (size_t made = 0; made < count; seed++) {
        char subject[SHMRL_SUBJECT_MAX + 1];
        size_t length = shape_write(shape, seed, subject);
        if (!claim_checksum(taken, subject, length))
            continue;
        keys.lengths[made] = (uint32_t)length;
        memcpy(keys.bytes + made++ * keys.stride, subject, length);
    }
    free(taken);
    return keys;
}
