#include "stream.h"

#include "support.h"

#include <math.h>
#include <search.h>
#include <shmrl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE_BYTES = 64, CLIENT_BYTES_MAX = 64 };

struct stream stream_create(size_t calls_max, size_t stride_max)
{
    struct stream stream = {.descriptor = memfd_create("stream", 0)};
    stream.bytes_offset = (calls_max * sizeof(uint32_t) / CACHE_LINE_BYTES + 1) * CACHE_LINE_BYTES;
    stream.size = stream.bytes_offset + calls_max * stride_max;
    if (stream.descriptor < 0 || ftruncate(stream.descriptor, (off_t)stream.size) != 0)
        fail("cannot create a stream of %zu subjects: %m", calls_max);
    void *memory = mmap(NULL, stream.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                        stream.descriptor, 0);
    if (memory == MAP_FAILED)
        fail("cannot map a stream of %zu subjects: %m", calls_max);
    stream.subjects.lengths = memory;
    stream.subjects.bytes = (unsigned char *)memory + stream.bytes_offset;
    return stream;
}

void stream_load(struct stream *stream, const struct subjects *keys, const uint32_t *order,
                 size_t count)
{
    stream->order = order;
    stream->subjects.count = count;
    stream->subjects.stride = keys->stride;
    for (size_t i = 0; i < count; i++) {
        stream->subjects.lengths[i] = keys->lengths[order[i]];
        memcpy(stream->subjects.bytes + i * keys->stride, subject_at(keys, order[i]), keys->stride);
    }
}

void order_each_once(uint32_t *order, size_t key_count)
{
    for (size_t i = 0; i < key_count; i++)
        order[i] = (uint32_t)i;
}

void stream_load_fresh(struct stream *stream, enum shape shape, uint64_t random_state, size_t count)
{
    size_t stride = shape_stride(shape);
    uint64_t first = random_next(&random_state);
    stream->subjects.count = count;
    stream->subjects.stride = stride;
    for (size_t i = 0; i < count; i++) {
        char subject[SHMRL_SUBJECT_MAX + 1];
        stream->subjects.lengths[i] = (uint32_t)shape_write(shape, first + i, subject);
        memcpy(stream->subjects.bytes + i * stride, subject, stream->subjects.lengths[i]);
    }
}

/* The key of rank k comes about 1/k as often as the first. Multiplying by a prime scatters the
 * ranks, so that the busiest keys are not also the oldest. */
static uint32_t draw_zipf(size_t key_count, uint64_t random)
{
    double share = (double)(random >> 11) / (double)(UINT64_C(1) << 53);
    uint64_t rank = (uint64_t)pow((double)key_count + 1, share);
    return (uint32_t)(rank * UINT64_C(2654435761) % key_count);
}

void order_draw(const struct input *input, const struct traffic *traffic, uint32_t *order,
                size_t count, uint64_t *random_state)
{
    uint64_t first_line = random_next(random_state) >> 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t random = random_next(random_state);
        if (input->order == ORDER_LOG)
            order[i] = traffic->order[(first_line + i) % traffic->line_count];
        else if (input->order == ORDER_ZIPF)
            order[i] = draw_zipf(input->size, random);
        else
            order[i] = (uint32_t)((random >> 32) * input->size >> 32);
    }
}

static bool read_client(FILE *file, char client[CLIENT_BYTES_MAX])
{
    return fscanf(file, "%63s%*[^\n]", client) == 1;
}

static uint32_t client_number(struct subjects *clients, const char *client)
{
    char *next = (char *)clients->bytes + clients->count * clients->stride;
    size_t length = strlen(client);
    memcpy(next, client, length + 1);
    const char *found = hsearch((ENTRY){.key = next}, ENTER)->key;
    if (found == next)
        clients->lengths[clients->count++] = (uint32_t)length;
    return (uint32_t)((size_t)(found - (char *)clients->bytes) / clients->stride);
}

struct traffic traffic_read(const char *path)
{
    struct traffic traffic = {.path = path, .clients.stride = CLIENT_BYTES_MAX};
    char client[CLIENT_BYTES_MAX];
    FILE *file = fopen(path, "re");
    if (!file)
        fail("cannot open %s: %m", path);
    while (read_client(file, client))
        traffic.line_count++;
    if (traffic.line_count == 0 || fseek(file, 0, SEEK_SET) != 0)
        fail("%s is empty, or is not a plain file", path);

    traffic.order = allocate(traffic.line_count, sizeof *traffic.order);
    traffic.clients.lengths = allocate(traffic.line_count, sizeof *traffic.clients.lengths);
    traffic.clients.bytes = allocate(traffic.line_count, CLIENT_BYTES_MAX);
    if (!hcreate(2 * traffic.line_count))
        fail("no memory for the clients of %s", path);
    for (size_t i = 0; i < traffic.line_count && read_client(file, client); i++)
        traffic.order[i] = client_number(&traffic.clients, client);
    hdestroy();
    fclose(file);
    return traffic;
}
