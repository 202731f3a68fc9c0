/* A connection that the program lends. */
#include "direct.h"
#include "proxy.h"

#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

static struct test_redis redis;
static struct proxy *proxy;
static redisContext *own;

/* The reply as text, or "failed". */
static const char *say(const char *command)
{
    redisReply *reply = redisCommand(own, command);
    const char *text = reply != NULL ? test_format("%s", reply->str) : "failed";
    freeReplyObject(reply);
    return text;
}

static void *start(void)
{
    test_redis_start(&redis, "");
    proxy = proxy_start(redis.port);
    own = redisConnect("127.0.0.1", proxy->port);
    ck_assert_str_eq(say("SELECT 5"), "OK");
    return open_store(.connection = own);
}

static void finish(void *store)
{
    close_store(store);
    ck_assert_str_eq(say("ECHO mine"), "mine");
    redisFree(own);
}

static const char *describe_connection(void)
{
    struct timeval timeout;
    int keepalive;
    getsockopt(own->fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){sizeof timeout});
    getsockopt(own->fd, SOL_SOCKET, SO_KEEPALIVE, &keepalive, &(socklen_t){sizeof keepalive});
    return test_format("%d %d %d %d %lld %d %p", own->fd, own->flags, fcntl(own->fd, F_GETFL),
                       fcntl(own->fd, F_GETFD), (long long)timeout.tv_sec, keepalive,
                       (void *)own->reader->fn);
}

START_TEST(it_is_used_as_it_is_and_left_as_it_was)
{
    void *store = start();
    redisSetTimeout(own, (struct timeval){.tv_sec = 77});
    const char *before = describe_connection();
    ck_assert_str_eq(check_store(store, SHMRL_CHECK_START), "");
    assert_done(run(store, add_of("t:n", 1)));
    ck_assert_uint_eq(scanned(store, "t:"), 1);
    ck_assert_str_eq(describe_connection(), before);
    ck_assert_str_eq(test_redis_cli(&redis, "-n 5 dbsize"), "1");
    ck_assert_uint_eq(proxy->connections, 1);
    finish(store);
}
END_TEST

START_TEST(it_goes_with_neither_a_url_nor_a_cluster)
{
    char error[SHMRL_STORE_ERROR_SIZE];
    void *store = start();
    ck_assert_ptr_null(
        try_open((shmrl_store_settings){.connection = own, .url = redis.url}, error));
    assert_contains(error, "both");
    ck_assert_ptr_null(try_open((shmrl_store_settings){.connection = own, .cluster = true}, error));
    assert_contains(error, "a cluster needs a url");
    finish(store);
}
END_TEST

static void *add_many(void *store)
{
    for (int i = 0; i < 100; i++)
        assert_done(run(store, add_of("t:n", 1)));
    return NULL;
}

START_TEST(threads_of_two_stores_take_turns)
{
    pthread_t threads[6];
    void *stores[] = {start(), NULL};
    stores[1] = open_store(.connection = own);
    for (size_t i = 0; i < TEST_COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, add_many, stores[i % 2]), 0);
    for (size_t i = 0; i < TEST_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(counted(stores[0], "t:n"), 600);
    close_store(stores[1]);
    finish(stores[0]);
}
END_TEST

static void time_out(void *store)
{
    assert_done(run(store, write_of("t:other", "", "other")));
    proxy->next_write = HOLD_REPLY;
    assert_unanswered(run_briefly(store, add_of("t:n", 1)), "timed out");
}

START_TEST(the_next_call_discards_a_late_reply_and_mends_the_connection)
{
    void *store = start();
    time_out(store);
    assert_failed(run_briefly(store, add_of("t:n", 10)), "timed out");
    proxy_release(proxy);
    ck_assert_str_eq(stored(store, "t:other"), "other");
    ck_assert_uint_eq(counted(store, "t:n"), 1);
    ck_assert_uint_eq(proxy->connections, 1);
    finish(store);
}
END_TEST

START_TEST(the_program_never_receives_a_late_reply)
{
    void *store = start();
    time_out(store);
    proxy_release(proxy);
    ck_assert_str_eq(say("SET failed 1"), "failed");
    assert_contains(own->errstr, "shmrl");
    assert_failed(run(store, load_of("t:n")), "reconnect it");

    ck_assert_int_eq(redisReconnect(own), REDIS_OK);
    ck_assert_str_eq(say("SELECT 5"), "OK");
    ck_assert_str_eq(stored(store, "t:other"), "other");
    ck_assert_str_eq(test_redis_cli(&redis, "-n 5 exists failed"), "0");
    finish(store);
}
END_TEST

START_TEST(a_store_waits_only_for_the_reply_that_it_is_owed)
{
    void *store = start(), *other = open_store(.connection = own);
    proxy->next_write = DROP_REQUEST;
    assert_unanswered(run_briefly(store, add_of("t:n", 1)), "timed out");
    proxy_await(&proxy->mishaps, 1);
    ck_assert_int_eq(redisReconnect(own), REDIS_OK);
    time_out(other);
    proxy_release(proxy);
    assert_failed(run(store, load_of("t:n")), "reconnect it");
    ck_assert_str_eq(stored(other, "t:other"), "other");
    ck_assert_uint_eq(counted(store, "t:n"), 1);
    close_store(other);
    finish(store);
}
END_TEST

START_TEST(the_programs_own_pipeline_is_not_disturbed)
{
    void *store = start(), *reply;
    redisAppendCommand(own, "ECHO queued");
    assert_failed(run(store, add_of("t:n", 1)), "in flight");
    redisBufferWrite(own, NULL);
    ck_assert_int_eq(poll(&(struct pollfd){own->fd, POLLIN, 0}, 1, PATIENT_MS), 1);
    assert_failed(run(store, add_of("t:n", 1)), "unread reply");
    ck_assert_int_eq(redisGetReply(own, &reply), REDIS_OK);
    ck_assert_str_eq(((redisReply *)reply)->str, "queued");
    freeReplyObject(reply);
    ck_assert_uint_eq(counted(store, "t:n"), 0);
    finish(store);
}
END_TEST

START_TEST(one_that_was_lost_is_for_the_program_to_reconnect)
{
    void *store = start();
    proxy->next_write = CUT_REQUEST;
    assert_unanswered(run(store, add_of("t:n", 1)), "lost");
    assert_failed(run(store, add_of("t:n", 1)), "reconnect it");
    ck_assert_uint_eq(proxy->connections, 1);
    ck_assert_int_eq(redisReconnect(own), REDIS_OK);
    assert_done(run(store, add_of("t:n", 1)));
    finish(store);
}
END_TEST

Suite *test_suite(void)
{
    return TEST_SUITE("own connection", it_is_used_as_it_is_and_left_as_it_was,
                      it_goes_with_neither_a_url_nor_a_cluster, threads_of_two_stores_take_turns,
                      the_next_call_discards_a_late_reply_and_mends_the_connection,
                      the_program_never_receives_a_late_reply,
                      a_store_waits_only_for_the_reply_that_it_is_owed,
                      the_programs_own_pipeline_is_not_disturbed,
                      one_that_was_lost_is_for_the_program_to_reconnect);
}
