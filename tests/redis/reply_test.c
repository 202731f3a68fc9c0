/* Replies that the machine's own Redis does not give. */
#include "support/support.h"

#include "store/redis/reply.h"

static redisReply *parse(const char *text)
{
    void *reply = NULL;
    redisReader *reader = redisReaderCreate();
    redisReaderFeed(reader, text, strlen(text));
    ck_assert_int_eq(redisReaderGetReply(reader, &reply), REDIS_OK);
    ck_assert_ptr_nonnull(reply);
    redisReaderFree(reader);
    return reply;
}

#define IN_REDIS_6 "ERR Error running script (call to f_1): @user_script:9: "

static const struct {
    const char *error;
    enum redis_refusal_kind kind;
    const char *text;
    const char *target;
} errors[] = {
    {"MOVED 1 10.0.0.1:7000", REDIS_MOVED, "MOVED", "10.0.0.1 7000"},
    {"MOVED 1 2001:db8::1:7000", REDIS_MOVED, "MOVED", "2001:db8::1 7000"},
    {"ASK 1 node-1.example:7000", REDIS_ASK, "ASK", "node-1.example 7000"},
    {"ASK 1 :7000", REDIS_ASK, "ASK", " 7000"},
    {"MOVED 1 ?:7000", REDIS_REFUSED, "no address", NULL},
    {"MOVED 1 10.0.0.1:0", REDIS_REFUSED, "no address", NULL},
    {"MOVED ", REDIS_REFUSED, "no address", NULL},
    {IN_REDIS_6 "@user_script: 9: -OOM command not allowed", REDIS_REFUSED, "OOM", NULL},
    {IN_REDIS_6 "@user_script: 9: -READONLY You", REDIS_REFUSED_CONNECTION, "READONLY", NULL},
    {IN_REDIS_6 "WRONGTYPE Operation against a key", REDIS_REFUSED, "WRONGTYPE", NULL},
    {"ERR ACL failure in script: User app", REDIS_REFUSED, "NOPERM", NULL},
    {"upstream failure", REDIS_UNKNOWN_ERROR, "unknown", NULL},
    {"", REDIS_UNKNOWN_ERROR, "unknown", NULL},
};

START_TEST(an_error_says_what_to_do_next)
{
    struct redis_refusal refusal;
    redisReply *reply = parse(test_format("-%s\r\n", errors[_i].error));
    redis_read_refusal(reply, &refusal);
    ck_assert_int_eq(refusal.kind, errors[_i].kind);
    assert_contains(refusal.text, errors[_i].text);
    if (errors[_i].target != NULL)
        ck_assert_str_eq(test_format("%s %u", refusal.target.host, refusal.target.port),
                         errors[_i].target);
    freeReplyObject(reply);
}
END_TEST

static const struct {
    const char *range;
    const char *node;
    const char *host; /* NULL if it is refused */
} ranges[] = {
    {":0\r\n:16383", "*2\r\n$3\r\n::1\r\n:7000", "::1"},
    {":0\r\n:0", "*2\r\n$-1\r\n:7000", ""},
    {":0\r\n:0", "*2\r\n$0\r\n\r\n:7000", ""},
    {":0\r\n:16384", "*2\r\n$1\r\na\r\n:7000", NULL},
    {":-1\r\n:5", "*2\r\n$1\r\na\r\n:7000", NULL},
    {":6\r\n:5", "*2\r\n$1\r\na\r\n:7000", NULL},
    {":0\r\n:5", "*2\r\n$1\r\na\r\n:65536", NULL},
    {":0\r\n:5", "*2\r\n$2\r\n/a\r\n:7000", NULL},
    {":0\r\n:5", "*1\r\n$1\r\na", NULL},
};

START_TEST(a_range_of_slots_is_checked_before_it_is_believed)
{
    struct redis_slot_range range;
    struct redis_address address;
    redisReply *reply = parse(test_format("*3\r\n%s\r\n%s\r\n", ranges[_i].range, ranges[_i].node));
    bool sound = redis_read_slot_range(reply, &range) && redis_read_slot_node(reply, 0, &address);
    ck_assert_pstr_eq(sound ? address.host : NULL, ranges[_i].host);
    freeReplyObject(reply);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("reply");
    test_add_loop(suite, an_error_says_what_to_do_next, TEST_COUNT(errors));
    test_add_loop(suite, a_range_of_slots_is_checked_before_it_is_believed, TEST_COUNT(ranges));
    return suite;
}
