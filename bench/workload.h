/* The subjects that a contender is given, and their order. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <stddef.h>
#include <stdint.h>

enum shape {
    SHAPE_TEXT = 0, /* 16 hexadecimal digits */
    SHAPE_IPV4_TEXT,
    SHAPE_IPV6_TEXT,
    SHAPE_IPV4_SOCKADDR,
    SHAPE_IPV6_SOCKADDR,
    SHAPE_API_KEY, /* 40 bytes */
    SHAPE_LONGEST, /* 4,096 bytes */
    SHAPE_MAIL,    /* 16 to 64 bytes, so that no branch can learn the length */
    SHAPE_UUID
};

enum order {
    ORDER_UNIFORM = 0,
    ORDER_ZIPF,
    ORDER_LOG,  /* the clients of the given access log, as they came */
    ORDER_FRESH /* no subject comes twice */
};

/* What the contenders of one column are given. */
struct input {
    size_t size;       /* keys, or what else the case counts */
    const char *label; /* NULL: the size */
    enum shape shape;  /* unless the contender has its own */
    enum order order;
    size_t calls_divisor; /* 1: so many times fewer calls are made */
    size_t lines_factor;  /* 1: a generated log is so many times longer */
};

/* Subjects one after another, `stride` bytes apart. */
struct subjects {
    size_t count;
    size_t stride;
    uint32_t *lengths;
    unsigned char *bytes;
};

static inline const void *subject_at(const struct subjects *subjects, size_t position)
{
    return subjects->bytes + position * subjects->stride;
}

size_t shape_stride(enum shape shape);

/* Distinct numbers give distinct subjects. `out` has room for the stride and a terminator. */
size_t shape_write(enum shape shape, uint64_t number, char *out);

/* Every key once. A seed always gives the same ones. */
struct subjects keys_create(enum shape shape, size_t count, uint64_t seed);

uint64_t random_next(uint64_t *state);

#endif
