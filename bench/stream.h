/* The subjects of the coming calls, laid out in call order so that fetching one costs next to
 * nothing. */
#ifndef BENCH_STREAM_H
#define BENCH_STREAM_H

#include "workload.h"

/* The memory is a file that a peer in another process maps too: the lengths at its start, the bytes
 * at `bytes_offset`. */
struct stream {
    struct subjects subjects;
    const uint32_t *order; /* which key each subject is */
    int descriptor;
    size_t bytes_offset;
    size_t size;
};

struct stream stream_create(size_t calls_max, size_t stride_max);
void stream_load(struct stream *stream, const struct subjects *keys, const uint32_t *order,
                 size_t count);
/* With subjects that no other value of `random_state` is likely to give. */
void stream_load_fresh(struct stream *stream, enum shape shape, uint64_t random_state,
                       size_t count);

/* The first field of each line of an access log. */
struct traffic {
    const char *path;
    struct subjects clients;
    uint32_t *order; /* the client of each line */
    size_t line_count;
};

struct traffic traffic_read(const char *path);

void order_each_once(uint32_t *order, size_t key_count);
void order_draw(const struct input *input, const struct traffic *traffic, uint32_t *order,
                size_t count, uint64_t *random_state);

#endif
