/* What every step towards Redis carries: when to give up, and where to say why. */
#ifndef SHMRL_REDIS_ATTEMPT_H
#define SHMRL_REDIS_ATTEMPT_H

#include "url.h"

#include <pthread.h>
#include <shmrl_provider.h>

struct redis_attempt {
    uint64_t deadline_us; /* on the monotonic clock */
    char *error;          /* SHMRL_STORE_ERROR_SIZE bytes */
};

uint64_t redis_now_us(void);
struct redis_attempt redis_attempt_within(uint64_t timeout_ms, char *error);
uint64_t redis_time_left_us(struct redis_attempt attempt);

/* Half of the time that is left, so that one silent peer leaves some for the next. */
struct redis_attempt redis_attempt_half(struct redis_attempt attempt);

/* Both return false. `address` may be NULL. */
bool redis_fail(char *error, const struct redis_address *address, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool redis_fail_system(char *error, const struct redis_address *address, const char *what,
                       int number);

/* These return false once the deadline has passed. */
bool redis_await_socket(int descriptor, short events, struct redis_attempt attempt);
bool redis_await_signal(pthread_cond_t *signal, pthread_mutex_t *lock,
                        struct redis_attempt attempt);
bool redis_pause(uint64_t duration_us, struct redis_attempt attempt);

void redis_signal_init(pthread_cond_t *signal);

#endif
