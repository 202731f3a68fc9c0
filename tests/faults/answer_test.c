/* What one client must be told, whatever the operator does. */
#include "faults/every.h"

static const char *retry_after(const shmrl_decision *decisions, size_t count,
                               shmrl_http_dialect dialect)
{
    char buffer[SHMRL_HTTP_BUFFER_SIZE(2)];
    shmrl_http_response response;
    assert_ok(
        shmrl_http_respond(SHMRL_OK, decisions, count, dialect, buffer, sizeof buffer, &response));
    ck_assert_int_eq(response.status, 429);
    for (size_t i = 0; i < response.header_count; i++) {
        if (strcmp(response.headers[i].name, "Retry-After") == 0)
            return test_format("%s", response.headers[i].value);
    }
    return NULL;
}

START_TEST(no_clean_up_drops_a_block_that_is_longer_than_the_window)
{
#define BLOCKING "{r: {%s, limit: 1, window: 1s, block: 1h}}"
    start(_i, BLOCKING, kind_of(_i));
    block("r", "by hand", HOUR_MS);
    consume("r", "by the rule", 1);
    consume("r", "by the rule", 1);
    set_clock(HOUR_MS - 1);
    assert_ok(shmrl_sweep(limiter, NULL));
    /* A rotation sweeps too. */
    rotate_to(BLOCKING, kind_of(_i));
    assert_decision(inspect("r", "by hand"), BLOCKED, 0);
    /* A fixed window's own block ends with the window. */
    ck_assert(inspect("r", "by the rule").allowed == (ALGORITHM_OF(_i) == ALGORITHM_FIXED_WINDOW));
    set_clock(HOUR_MS);
    assert_decision(inspect("r", "by hand"), OK, 1);
}
END_TEST

START_TEST(a_higher_limit_holds_at_once_however_it_comes_and_lifts_no_block)
{
#define RAISED "{r: {%s, plans: {pro: {limit: 100}}}}"
    const shmrl_reason filled =
        ALGORITHM_OF(_i) == ALGORITHM_FAILURE_LOCKOUT ? SHMRL_REASON_BLOCKED : SHMRL_REASON_OK;
    for (int way = 0; way < 3; way++) {
        start(_i, RAISED, hourly(_i, 10));
        consume("r", "client", 10);
        block("r", "attacker", HOUR_MS);
        ck_assert(!inspect("r", "client").allowed);
        if (way == 0)
            rotate_to(RAISED, hourly(_i, 100));
        shmrl_request request = REQUEST("r", "client", .plan = way == 1 ? "pro" : NULL,
                                        .numbers = way == 2 ? NUMBERS(.limit = 100) : NULL);
        const shmrl_decision decision = consume_request(request);
        ck_assert_int_eq(decision.reason, filled);
        ck_assert_uint_eq(decision.remaining, decision.allowed ? 89 : 0);
        request.subject = "attacker";
        request.length = strlen("attacker");
        assert_decision(consume_request(request), BLOCKED, 0);
    }
}
END_TEST

START_TEST(a_client_with_under_a_second_left_is_told_one_and_then_passes)
{
    static const uint64_t left_ms[] = {300, 1};
    for (size_t i = 0; i < TEST_COUNT(left_ms); i++) {
        start(_i, "{r: {%s}}", hourly(_i, 10));
        consume("r", "client", 10);
        const uint64_t now_ms = consume("r", "client", 1).retry_after_ms - left_ms[i];
        set_clock(now_ms);
        const shmrl_decision denial = consume("r", "client", 1);
        ck_assert_uint_eq(denial.retry_after_ms, left_ms[i]);
        for (shmrl_http_dialect dialect = 0; dialect <= SHMRL_HTTP_OFF; dialect++)
            ck_assert_pstr_eq(retry_after(&denial, 1, dialect), "1");
        set_clock(now_ms + left_ms[i]);
        ck_assert(consume("r", "client", 1).allowed);
    }
}
END_TEST

static void assert_never_fits(const shmrl_decision *decision)
{
    ck_assert_int_eq(decision->reason, SHMRL_REASON_NEVER_FITS);
    for (shmrl_http_dialect dialect = 0; dialect <= SHMRL_HTTP_OFF; dialect++)
        ck_assert_pstr_eq(retry_after(decision, 1, dialect), NULL);
}

START_TEST(a_cost_above_the_limit_is_never_told_to_come_back)
{
    start(_i, "{r: {%s}, other: {limit: 1, window: 1h}}", hourly(_i, 10));
    consume("r", "counted", 1);
    block("r", "blocked", HOUR_MS);
    static const char *const clients[] = {"new", "counted", "blocked"};
    shmrl_decision decision;
    for (size_t i = 0; i < TEST_COUNT(clients); i++) {
        assert_ok(shmrl_inspect(rule("r"), BYTES(clients[i]), 11, &decision));
        assert_never_fits(&decision);
        decision = consume("r", clients[i], 11);
        assert_never_fits(&decision);
    }

    const shmrl_batch_entry parts[] = {{.request = REQUEST("r", "summed", .cost = 5)},
                                       {.request = REQUEST("r", "summed", .cost = 6)}};
    shmrl_batch_result results[2];
    assert_ok(shmrl_consume_batch(rule("r"), parts, 2, results));
    assert_never_fits(&results[0].decision);

    /* The other rule's wait would be no use. */
    consume("other", "in a set", 1);
    const shmrl_request set[] = {REQUEST("other", "in a set"),
                                 REQUEST("r", "in a set", .cost = 11)};
    shmrl_decision decisions[2];
    assert_ok(shmrl_consume_all(set, 2, decisions, &decision));
    assert_never_fits(&decision);
    ck_assert_pstr_eq(retry_after(decisions, 2, SHMRL_HTTP_DRAFT), NULL);
}
END_TEST

START_TEST(a_refund_banks_nothing)
{
    static const uint64_t refunds[] = {6, 50, UINT64_MAX};
    start(_i, "{r: {%s}}", hourly(_i, 10));
    for (size_t i = 0; i < 2 * TEST_COUNT(refunds); i++) {
        const char *client = test_format("%zu", i);
        if (i % 2 == 0)
            consume("r", client, 5);
        shmrl_decision decision;
        assert_ok(shmrl_reward(rule("r"), BYTES(client), refunds[i / 2], &decision));
        assert_decision(decision, OK, 10);
        assert_decision(consume("r", client, 10), OK, 0);
        ck_assert(!consume("r", client, 1).allowed);
    }
}
END_TEST

START_TEST(rules_that_differ_only_by_name_share_nothing)
{
    start(_i, "{a: &same {%s, scope: s, subject_type: t, bucket: b}, b: *same}", hourly(_i, 10));
    assert_decision(consume("a", "client", 10), OK, 0);
    assert_decision(consume("b", "client", 1), OK, 9);
    assert_ok(shmrl_reset(rule("b"), BYTES("client"), NULL, NULL));
    ck_assert(!inspect("a", "client").allowed);
    const shmrl_numbers *numbers = NUMBERS(.limit = 5);
    assert_decision(
        consume_request(REQUEST("a", "client", .cost = 5, .numbers = numbers, .revision = "1")), OK,
        0);
    assert_decision(consume_request(REQUEST("b", "client", .numbers = numbers, .revision = "1")),
                    OK, 4);
}
END_TEST

START_TEST(an_ipv6_network_is_one_subject_at_every_door)
{
    start(_i, "{r: {%s, subject: address}}", hourly(_i, 10));
    shmrl_decision decision;
    assert_decision(consume("r", "2001:db8:0:1::1", 1), OK, 9);
    assert_decision(consume_request((shmrl_request){.rule = rule("r"),
                                                    .address = socket_address("2001:db8:0:1::2")}),
                    OK, 8);
    shmrl_prepared *prepared = NULL;
    assert_ok(shmrl_prepare(&REQUEST("r", "2001:DB8:0:1:ffff:ffff:ffff:ffff"), &prepared));
    assert_ok(shmrl_consume_prepared(prepared, 1, &decision));
    shmrl_prepared_free(prepared);
    assert_decision(decision, OK, 7);
    const shmrl_batch_entry entries[] = {{.request = REQUEST("r", "2001:db8:0:1::3")},
                                         {.request = REQUEST("r", "2001:db8:0:1:8000::")}};
    shmrl_batch_result results[2];
    assert_ok(shmrl_consume_batch(rule("r"), entries, 2, results));
    assert_decision(results[1].decision, OK, 5);
    block("r", "2001:db8:0:1::4", HOUR_MS);
    assert_decision(inspect("r", "2001:db8:0:1::5"), BLOCKED, 0);
    assert_decision(inspect("r", "2001:db8:0:2::5"), OK, 10);
    assert_ok(shmrl_reset(rule("r"), BYTES("2001:db8:0:1::6"), NULL, NULL));
    assert_decision(inspect("r", "2001:db8:0:1::1"), OK, 10);
}
END_TEST

START_TEST(one_reset_frees_one_user_by_the_name_that_they_type)
{
#define ACCOUNTS "{r: {%s, subject: lowercase, plans: {small: {limit: 2}}}}"
    start(_i, ACCOUNTS, hourly(_i, 10));
    consume_request(REQUEST("r", "alice", .cost = 2, .plan = "small"));
    block("r", "alice", HOUR_MS);
    consume("r", "mallory", 10);
    rotate_to(ACCOUNTS, hourly(_i, 10));
    shmrl_reset_result result;
    assert_ok(shmrl_reset(rule("r"), BYTES("Alice"), NULL, &result));
    ck_assert_int_eq(result, SHMRL_RESET_DONE);
    assert_decision(consume("r", "alice", 1), OK, 9);
    ck_assert(!consume("r", "mallory", 1).allowed);
}
END_TEST

Suite *test_suite(void)
{
    return EVERY_PAIR(
        "answers", HOME_COUNT, no_clean_up_drops_a_block_that_is_longer_than_the_window,
        a_higher_limit_holds_at_once_however_it_comes_and_lifts_no_block,
        a_client_with_under_a_second_left_is_told_one_and_then_passes,
        a_cost_above_the_limit_is_never_told_to_come_back, a_refund_banks_nothing,
        rules_that_differ_only_by_name_share_nothing, an_ipv6_network_is_one_subject_at_every_door,
        one_reset_frees_one_user_by_the_name_that_they_type);
}
