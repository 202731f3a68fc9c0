/* rediss://, which works or is refused according to the hiredis that the provider was built on. */
#include "direct.h"

#ifdef SHMRL_REDIS_TLS

#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <hiredis/hiredis_ssl.h>
#include <signal.h>
#include <stdlib.h>

static struct test_redis redis;
static int port;

static const char *path_of(const char *name, const char *ending)
{
    return test_format("%s/%s.%s", test_directory(), name, ending);
}

/* Each is its own authority. */
static void make_certificate(const char *name, const char *valid_for)
{
    /* NOLINTNEXTLINE(cert-env33-c): the test wrote the command */
    int status = system(test_format(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=%s "
        "-addext subjectAltName=%s -keyout '%s' -out '%s' 2>/dev/null",
        name, valid_for, path_of(name, "key"), path_of(name, "crt")));
    ck_assert_int_eq(status, 0);
}

static const char *server_files(void)
{
    return test_format("tls-cert-file %s\ntls-key-file %s\n", path_of("server", "crt"),
                       path_of("server", "key"));
}

static void start(const char *valid_for, const char *client_certificates)
{
    signal(SIGPIPE, SIG_DFL);
    make_certificate("server", valid_for);
    make_certificate("client", "DNS:client");
    port = test_free_port();
    test_redis_start(&redis,
                     test_format("tls-port %d\n%stls-ca-cert-file %s\ntls-auth-clients %s", port,
                                 server_files(), path_of("client", "crt"), client_certificates));
}

static const char *url_of(const char *host, const char *more)
{
    return test_format("rediss://%s:%d?cacert=%s%s", host, port, path_of("server", "crt"), more);
}

static const char *check_url(const char *url)
{
    void *store = open_store(.url = url);
    const char *error = check_store(store, SHMRL_CHECK_START);
    close_store(store);
    return error;
}

START_TEST(the_server_must_prove_its_name)
{
    start("DNS:localhost", "no");
    const char *without_authority = test_format("rediss://localhost:%d", port);
    ck_assert_str_eq(check_url(url_of("localhost", "")), "");
    assert_contains(check_url(url_of("127.0.0.1", "")), "IP address mismatch");
    assert_contains(check_url(without_authority), "signed certificate");
    setenv("SSL_CERT_FILE", path_of("server", "crt"), 1);
    ck_assert_str_eq(check_url(without_authority), "");

    start("IP:127.0.0.1", "no");
    ck_assert_str_eq(check_url(url_of("127.0.0.1", "")), "");
    assert_contains(check_url(url_of("localhost", "")), "ostname mismatch");
}
END_TEST

START_TEST(a_client_shows_its_certificate)
{
    char error[SHMRL_STORE_ERROR_SIZE];
    start("IP:127.0.0.1", "yes");
    void *store = open_store(.url = url_of("127.0.0.1", ""));
    assert_failed(run(store, add_of("t:n", 1)), "");
    close_store(store);
    const char *files =
        test_format("&cert=%s&key=%s", path_of("client", "crt"), path_of("client", "key"));
    ck_assert_str_eq(check_url(url_of("127.0.0.1", files)), "");
    ck_assert_ptr_null(try_open(
        (shmrl_store_settings){.url = url_of("127.0.0.1", "&cert=/none&key=/none")}, error));
    assert_contains(error, "cannot load the url's cert");
}
END_TEST

START_TEST(long_pipelines_restarts_and_hangs_go_as_without_it)
{
    static shmrl_store_call calls[3000];
    start("IP:127.0.0.1", "no");
    void *store = open_store(.url = url_of("127.0.0.1", ""));
    for (size_t i = 0; i < TEST_COUNT(calls); i++)
        calls[i] = add_of(test_format("t:%0400zu", i), 1);
    run_all(store, calls, TEST_COUNT(calls));
    ck_assert_uint_eq(scanned(store, "t:"), TEST_COUNT(calls));
    test_redis_restart(&redis);
    assert_done(run(store, add_of("t:n", 1)));
    kill(redis.pid, SIGSTOP);
    assert_unanswered(run_briefly(store, add_of("t:n", 1)), "timed out");
    assert_failed(run_briefly(store, add_of("t:n", 1)), "timed out in the TLS handshake");
    kill(redis.pid, SIGCONT);

    /* Redis hangs up in the middle of the pipeline. */
    configure(&redis, "config set proto-max-bulk-len 1mb");
    for (size_t i = 0; i < 8; i++)
        calls[i] = add_of(test_format("t:%02000000zu", i), 1);
    run_all(store, calls, 8);
    assert_unanswered(calls[7], "lost");
    close_store(store);
}
END_TEST

START_TEST(a_cluster_is_known_by_the_name_in_the_url)
{
    struct test_redis nodes[TEST_REDIS_PRIMARIES];
    make_certificate("server", "DNS:localhost");
    test_redis_start_cluster(nodes, test_format("%stls-ca-cert-file %s\ntls-auth-clients no",
                                                server_files(), path_of("server", "crt")));
    for (size_t i = 0; i < TEST_REDIS_PRIMARIES; i++) {
        port = test_free_port();
        configure(&nodes[i], "config set tls-port %d cluster-announce-port %d", port, port);
        for (size_t other = 0; other < TEST_REDIS_PRIMARIES; other++)
            test_redis_await(&nodes[other], "cluster nodes", test_format(":%d@", port));
    }
    void *store = open_store(.url = url_of("localhost", ""), .cluster = true);
    ck_assert_str_eq(check_store(store, SHMRL_CHECK_START), "");
    close_store(store);
}
END_TEST

START_TEST(the_programs_own_encrypted_connection_keeps_the_deadline)
{
    start("IP:127.0.0.1", "no");
    redisSSLContext *tls =
        redisCreateSSLContext(path_of("server", "crt"), NULL, NULL, NULL, NULL, NULL);
    redisContext *own = redisConnect("127.0.0.1", port);
    ck_assert_int_eq(redisInitiateSSLWithContext(own, tls), REDIS_OK);
    void *store = open_store(.connection = own);
    assert_done(run(store, add_of("t:n", 1)));
    kill(redis.pid, SIGSTOP);
    assert_unanswered(run_briefly(store, add_of("t:n", 1)), "timed out");
    kill(redis.pid, SIGCONT);
    ck_assert_uint_eq(counted(store, "t:n"), 2);
    close_store(store);

    ck_assert_int_eq(fcntl(own->fd, F_GETFL) & O_NONBLOCK, 0);
    redisReply *reply = redisCommand(own, "ECHO mine");
    ck_assert_str_eq(reply->str, "mine");
    freeReplyObject(reply);
    redisFree(own);
    redisFreeSSLContext(tls);
}
END_TEST

Suite *test_suite(void)
{
    return TEST_SUITE("tls", the_server_must_prove_its_name, a_client_shows_its_certificate,
                      long_pipelines_restarts_and_hangs_go_as_without_it,
                      a_cluster_is_known_by_the_name_in_the_url,
                      the_programs_own_encrypted_connection_keeps_the_deadline);
}

#else

START_TEST(it_is_refused_by_name_rather_than_sent_in_the_clear)
{
    char error[SHMRL_STORE_ERROR_SIZE];
    ck_assert_ptr_null(try_open((shmrl_store_settings){.url = "rediss://:hunter2@cache"}, error));
    assert_contains(error, "rediss:// needs TLS");
    assert_contains(error, "local TLS proxy");
}
END_TEST

Suite *test_suite(void)
{
    return TEST_SUITE("tls", it_is_refused_by_name_rather_than_sent_in_the_clear);
}

#endif
