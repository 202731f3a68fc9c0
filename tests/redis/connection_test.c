/* Deadlines, the pool and fork(). */
#include "direct.h"
#include "proxy.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static struct test_redis redis;
static struct proxy *proxy;
static atomic_uint slow_look_ups;
static atomic_bool name_server_answers;

/* Stands in for a name server that knows two names, one of them slowly. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                struct addrinfo **found)
{
    __typeof__(getaddrinfo) *real = (__typeof__(getaddrinfo) *)dlsym(RTLD_NEXT, "getaddrinfo");
    if (strcmp(host, "unknown.test") == 0)
        return EAI_NONAME;
    if (strcmp(host, "slow.test") == 0) {
        slow_look_ups++;
        while (!name_server_answers)
            usleep(1000);
    }
    return real("127.0.0.1", port, hints, found);
}

/* Its first connection is open. */
static void *start(uint32_t pool)
{
    test_redis_start(&redis, "");
    proxy = proxy_start(redis.port);
    void *store = open_store(.url = proxy->url, .pool = pool);
    ck_assert_uint_eq(counted(store, "t:n"), 0);
    return store;
}

static const struct {
    enum mishap mishap;
    const char *answer;
    const char *error;
    uint64_t applied;
} unanswered[] = {
    {DROP_REQUEST, "", "timed out", 0},
    {DROP_REPLY, "", "timed out", 1},
    {TRICKLE_REPLY, "", "timed out", 1},
    {CUT_REQUEST, "", "lost", 0},
    {CUT_REPLY, "", "lost", 1},
    {ANSWER, "-ERR upstream timeout for hunter2\r\n", "an unknown error", 0},
    {ANSWER, "HTTP/1.1 400 hunter2\r\n\r\n", "does not speak as Redis does", 0},
    {ANSWER, "*2147483647\r\n", "does not speak as Redis does", 0},
    {ANSWER, "+QUEUED\r\n", "wrong shape", 0},
    {ANSWER, "$2\r\nno\r\n", "wrong shape", 0},
};

START_TEST(a_write_without_a_clear_answer_is_unanswered_and_not_sent_again)
{
    void *store = start(1);
    /* The reply to the next add is then long enough to trickle for seconds. */
    for (int i = 0; i < 8; i++)
        assert_done(run(store, add_of("t:n", 0)));
    memcpy(proxy->answer, unanswered[_i].answer, strlen(unanswered[_i].answer) + 1);
    proxy->next_write = (int)unanswered[_i].mishap;
    bool times_out = strcmp(unanswered[_i].error, "timed out") == 0;
    shmrl_store_call call = (times_out ? run_briefly : run)(store, add_of("t:n", 1));
    assert_unanswered(call, unanswered[_i].error);
    ck_assert_ptr_null(strstr(call.error, "hunter2"));

    uint64_t give_up_ms = now_ms() + PATIENT_MS;
    while (counted(store, "t:n") < unanswered[_i].applied && now_ms() < give_up_ms)
        usleep(1000);
    ck_assert_uint_eq(counted(store, "t:n"), unanswered[_i].applied);
    close_store(store);
}
END_TEST

START_TEST(a_late_reply_is_not_taken_for_the_next_calls)
{
    void *store = start(1);
    assert_done(run(store, write_of("t:other", "", "mine")));
    proxy->next_write = HOLD_REPLY;
    assert_unanswered(run_briefly(store, add_of("t:n", 1)), "timed out");
    proxy_await(&proxy->held, 1);
    ck_assert_str_eq(stored(store, "t:other"), "mine");
    ck_assert_uint_eq(proxy->connections, 2);
    close_store(store);
}
END_TEST

static void ignore_signal(int number)
{
    (void)number;
}

START_TEST(signals_neither_end_a_wait_nor_prolong_it)
{
    void *store = start(1);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    proxy->next_write = DROP_REQUEST;
    uint64_t started_ms = now_ms();
    shmrl_store_call call = run_briefly(store, add_of("t:n", 1));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_unanswered(call, "timed out");
    ck_assert_uint_ge(now_ms() - started_ms, BRIEF_MS);
    close_store(store);
}
END_TEST

START_TEST(logging_in_counts_against_the_timeout_and_no_write_precedes_it)
{
    test_redis_start(&redis, "requirepass secret");
    void *store = open_store(.url = test_format("redis://:secret@127.0.0.1:%d", redis.port),
                             .deadline_ms = BRIEF_MS);
    kill(redis.pid, SIGSTOP);
    assert_failed(run_briefly(store, add_of("t:n", 1)), "timed out");
    uint64_t started_ms = now_ms();
    assert_contains(check_store(store, SHMRL_CHECK_START), "timed out");
    ck_assert_uint_le(now_ms() - started_ms, BRIEF_MS + NOISE_MS);
    kill(redis.pid, SIGCONT);
    ck_assert_uint_eq(counted(store, "t:n"), 0);
    close_store(store);
}
END_TEST

START_TEST(connecting_and_sending_count_against_the_timeout)
{
    static shmrl_store_call calls[4000];
    test_redis_start(&redis, "tcp-backlog 1");
    void *store = open_store(.url = test_format("unix://%s", redis.socket));
    kill(redis.pid, SIGSTOP);
    for (size_t i = 0; i < TEST_COUNT(calls); i++) {
        calls[i] = add_of(test_format("t:%0400zu", i), 1);
        calls[i].timeout_ms = 5 * BRIEF_MS;
    }
    run_all(store, calls, TEST_COUNT(calls));
    assert_unanswered(calls[0], "timed out sending");
    close_store(store);

    /* Each call leaves a connection in the server's backlog, until that is full. */
    const char *urls[] = {redis.url, test_format("unix://%s", redis.socket)};
    for (size_t i = 0; i < TEST_COUNT(urls); i++) {
        store = open_store(.url = urls[i]);
        for (int tries = 0; tries < 10; tries++)
            if ((calls[0] = run_briefly(store, load_of("t:n"))).result == SHMRL_STORE_FAILED)
                break;
        assert_failed(calls[0], "cannot connect: Connection timed out");
        close_store(store);
    }
}
END_TEST

START_TEST(a_server_that_goes_away_during_a_write_raises_no_sigpipe)
{
    static shmrl_store_call calls[100];
    signal(SIGPIPE, SIG_DFL);
    test_redis_start(&redis, "requirepass secret");
    void *store = open_store(.url = test_format("unix://%s", redis.socket));
    /* Redis hangs up on a stranger who sends so long a word. */
    for (size_t i = 0; i < TEST_COUNT(calls); i++)
        calls[i] = add_of(test_format("t:%0*zu", 20000, i), 1);
    run_all(store, calls, TEST_COUNT(calls));
    assert_unanswered(calls[0], "lost");
    close_store(store);
}
END_TEST

START_TEST(a_slow_name_server_costs_one_thread_and_no_overrun)
{
    test_redis_start(&redis, "");
    void *store = open_store(.url = test_format("redis://slow.test:%d", redis.port));
    for (int i = 0; i < 2; i++)
        assert_failed(run_briefly(store, add_of("t:n", 1)), "timed out looking the name up");
    void *closed_early = open_store(.url = test_format("redis://slow.test:%d", redis.port));
    assert_failed(run_briefly(closed_early, add_of("t:n", 1)), "timed out looking the name up");
    close_store(closed_early);
    name_server_answers = true;
    ck_assert_uint_eq(counted(store, "t:n"), 0);
    proxy_await(&slow_look_ups, 2);
    ck_assert_uint_eq(slow_look_ups, 2);
    close_store(store);

    store = open_store(.url = "redis://unknown.test");
    assert_failed(run(store, add_of("t:n", 1)), "unknown.test:6379: cannot look the name up");
    close_store(store);
}
END_TEST

static void *add_many(void *store)
{
    for (int i = 0; i < 100; i++)
        assert_done(run(store, add_of("t:n", 1)));
    return NULL;
}

static void *add_once(void *store)
{
    assert_done(run(store, add_of("t:n", 1)));
    return NULL;
}

START_TEST(threads_share_no_more_connections_than_the_pool)
{
    pthread_t threads[16];
    void *store = start(3);
    add_many(store);
    ck_assert_uint_eq(proxy->connections, 1);
    for (size_t i = 0; i < TEST_COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, add_many, store), 0);
    for (size_t i = 0; i < TEST_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(counted(store, "t:n"), 1700);
    ck_assert_uint_le(proxy->connections, 3);
    close_store(store);
}
END_TEST

static pthread_t occupy_a_connection(void *store)
{
    pthread_t thread;
    proxy->next_write = HOLD_REPLY;
    ck_assert_int_eq(pthread_create(&thread, NULL, add_once, store), 0);
    proxy_await(&proxy->held, 1);
    return thread;
}

START_TEST(waiting_for_the_pool_counts_against_the_timeout)
{
    void *store = start(1);
    pthread_t thread = occupy_a_connection(store);
    assert_failed(run_briefly(store, add_of("t:n", 10)), "pool is 1");
    proxy_release(proxy);
    pthread_join(thread, NULL);
    ck_assert_uint_eq(counted(store, "t:n"), 1);
    close_store(store);
}
END_TEST

/* Returns how many are open, and sets `last` to one. None may survive an exec(). */
static int count_sockets(int *last)
{
    int count = 0;
    struct stat status;
    for (int descriptor = STDERR_FILENO + 1; descriptor < 256; descriptor++) {
        if (fstat(descriptor, &status) != 0 || !S_ISSOCK(status.st_mode))
            continue;
        require((fcntl(descriptor, F_GETFD) & FD_CLOEXEC) != 0, "a socket is not close-on-exec");
        *last = descriptor;
        count++;
    }
    return count;
}

START_TEST(a_child_closes_its_copies_and_the_parent_goes_on)
{
    int descriptor = -1, status;
    void *store = start(2);
    pthread_t thread = occupy_a_connection(store);
    ck_assert_uint_eq(counted(store, "t:n"), 1);
    ck_assert_int_eq(count_sockets(&descriptor), 2);
    unsigned requests = proxy->requests;

    pid_t child = fork();
    if (child == 0) {
        /* As a daemon does, it has put another file under one of the numbers. */
        dup2(STDERR_FILENO, descriptor);
        provider()->close(store, true);
        bool spared = close(descriptor) == 0;
        _exit(spared && count_sockets(&descriptor) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    proxy_release(proxy);
    pthread_join(thread, NULL);
    ck_assert_uint_eq(counted(store, "t:n"), 1);
    ck_assert_uint_eq(proxy->connections, 2);
    close_store(store);
    ck_assert_int_eq(count_sockets(&descriptor), 0);
    ck_assert_uint_eq(proxy->requests, requests + 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = TEST_SUITE("connection", a_late_reply_is_not_taken_for_the_next_calls,
                              signals_neither_end_a_wait_nor_prolong_it,
                              logging_in_counts_against_the_timeout_and_no_write_precedes_it,
                              connecting_and_sending_count_against_the_timeout,
                              a_server_that_goes_away_during_a_write_raises_no_sigpipe,
                              a_slow_name_server_costs_one_thread_and_no_overrun,
                              threads_share_no_more_connections_than_the_pool,
                              waiting_for_the_pool_counts_against_the_timeout,
                              a_child_closes_its_copies_and_the_parent_goes_on);
    test_add_loop(suite, a_write_without_a_clear_answer_is_unanswered_and_not_sent_again,
                  TEST_COUNT(unanswered));
    return suite;
}
