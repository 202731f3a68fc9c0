/* Calls the provider by itself, as the library would. */
#ifndef SHMRL_TESTS_REDIS_DIRECT_H
#define SHMRL_TESTS_REDIS_DIRECT_H

#include "support/redis.h"

#include <shmrl_provider.h>

enum {
    PATIENT_MS = 20000, /* for a call that should succeed, however busy the machine is */
    BRIEF_MS = 100,     /* for one that should time out */
    NOISE_MS = 1500     /* by which a busy machine may overrun a timeout */
};

const shmrl_provider *provider(void);

/* What is left zero gets a default. The prefix is "t:". */
void *try_open(shmrl_store_settings settings, char error[SHMRL_STORE_ERROR_SIZE]);
void *open_with(shmrl_store_settings settings);
#define open_store(...) open_with((shmrl_store_settings){__VA_ARGS__})
void close_store(void *store);

/* The error of a check, or "". */
const char *check_store(void *store, shmrl_store_check check);

/* Calls that are ready to run. Records are text here, and "" is none. */
shmrl_store_call load_of(const char *name);
shmrl_store_call write_of(const char *name, const char *expected, const char *record);
shmrl_store_call delete_of(const char *name, const char *expected);
shmrl_store_call add_of(const char *name, uint64_t amount);

shmrl_store_call run(void *store, shmrl_store_call call);
void run_all(void *store, shmrl_store_call *calls, size_t count);

/* Runs it with BRIEF_MS, which it must not outlast. */
shmrl_store_call run_briefly(void *store, shmrl_store_call call);

/* The record as text; the count that adds have reached; how many records a scan visits, each of
 * which it must visit once. */
const char *stored(void *store, const char *name);
uint64_t counted(void *store, const char *name);
size_t scanned(void *store, const char *prefix);

uint64_t word_of(const shmrl_record *record, size_t index);
uint64_t now_ms(void);

/* The number after `field` in the server's INFO, or 0. */
uint64_t info_number(const struct test_redis *redis, const char *field);

#define assert_done(call) assert_result(call, SHMRL_STORE_DONE, "")
#define assert_conflict(call) assert_result(call, SHMRL_STORE_CONFLICT, "")
#define assert_failed(call, text) assert_result(call, SHMRL_STORE_FAILED, text)
#define assert_unanswered(call, text) assert_result(call, SHMRL_STORE_UNANSWERED, text)
#define assert_result(call, result, text) check_result(__FILE__, __LINE__, call, result, text)
void check_result(const char *file, int line, shmrl_store_call call, shmrl_store_result result,
                  const char *text);

/* The server must say OK. */
#define configure(redis, ...) ck_assert_str_eq(test_redis_cli(redis, __VA_ARGS__), "OK")

#endif
