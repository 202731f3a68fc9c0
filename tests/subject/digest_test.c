/* Every way of computing a digest, against OpenSSL's EVP_MAC. */
#include "subject/digest.h"
#include "support/support.h"

#include <openssl/evp.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static const enum digest_method methods[] = {METHOD_CMAC_HARDWARE, METHOD_CMAC_PORTABLE,
                                             METHOD_HMAC};

struct keyed {
    enum digest_method method;
    uint8_t secret[RULE_KEY_SIZE];
    struct digest_key key;
};

static void draw_key(struct test_random *random, enum digest_method method, struct keyed *out)
{
    /* The portable path is the only one that some processors have. */
    out->method = method == METHOD_CMAC_HARDWARE ? digest_method_for(DIGEST_AES_CMAC) : method;
    test_random_fill(random, out->secret, sizeof out->secret);
    digest_key_init(&out->key, out->method, out->secret);
}

static bool matches_openssl(const struct keyed *keyed, const void *bytes, size_t length,
                            block actual)
{
    bool hmac = keyed->method == METHOD_HMAC;
    uint8_t expected[EVP_MAX_MD_SIZE];
    require(EVP_Q_mac(NULL, hmac ? "HMAC" : "CMAC", NULL, hmac ? "SHA256" : "AES-128-CBC", NULL,
                      keyed->secret, hmac ? RULE_KEY_SIZE : 16, bytes, length, expected,
                      sizeof expected, NULL) != NULL,
            "OpenSSL computed no MAC");
    return memcmp((const uint8_t *)&actual, expected, sizeof actual) == 0;
}

struct fenced {
    uint8_t *start;
    uint8_t *end;
};

/* Room for the longest subject, between two pages that cannot be read. */
static struct fenced map_fenced(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = roundup(SHMRL_SUBJECT_MAX, page);
    uint8_t *mapping = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(mapping != MAP_FAILED);
    ck_assert_int_eq(mprotect(mapping + page, size, PROT_READ | PROT_WRITE), 0);
    return (struct fenced){mapping + page, mapping + page + size};
}

static void check_subject(const struct keyed *keyed, const uint8_t *subject, size_t length)
{
    require(
        matches_openssl(keyed, subject, length, digest_bytes(&keyed->key, subject, length, false)),
        "method %d differs at length %zu", keyed->method, length);
    uint8_t folded[SHMRL_SUBJECT_MAX];
    for (size_t i = 0; i < length; i++)
        folded[i] = subject[i] >= 'A' && subject[i] <= 'Z' ? subject[i] + ('a' - 'A') : subject[i];
    require(
        matches_openssl(keyed, folded, length, digest_bytes(&keyed->key, subject, length, true)),
        "method %d folds case wrongly at length %zu", keyed->method, length);
}

/* Beyond a few blocks, a stride of 17 still meets every length of the last one. */
static size_t next_length(size_t length)
{
    return length + (length > 256 && length < SHMRL_SUBJECT_MAX - 64 ? 17 : 1);
}

START_TEST(any_length_matches_openssl_and_reads_only_the_subject)
{
    struct test_random random = test_random_new(0);
    struct fenced room = map_fenced();
    for (size_t length = 1; length <= SHMRL_SUBJECT_MAX; length = next_length(length)) {
        struct keyed keyed;
        draw_key(&random, methods[_i], &keyed);
        test_random_fill(&random, room.start, length);
        check_subject(&keyed, room.start, length);
        test_random_fill(&random, room.end - length, length);
        check_subject(&keyed, room.end - length, length);
    }
}
END_TEST

START_TEST(only_ascii_capitals_are_folded_at_every_position)
{
    struct test_random random = test_random_new(1);
    struct keyed keyed;
    draw_key(&random, methods[_i], &keyed);
    uint8_t subject[35];
    for (size_t length = 1; length <= sizeof subject; length++) {
        for (size_t first = 0; first <= UINT8_MAX; first++) {
            for (size_t i = 0; i < length; i++)
                subject[i] = (uint8_t)(first + i);
            check_subject(&keyed, subject, length);
        }
    }
}
END_TEST

START_TEST(one_block_matches_openssl)
{
    struct test_random random = test_random_new(2);
    for (unsigned i = 0; i < 1000; i++) {
        struct keyed keyed;
        draw_key(&random, methods[_i], &keyed);
        block bytes = {test_random_next(&random), test_random_next(&random)};
        require(matches_openssl(&keyed, &bytes, sizeof bytes, digest_block(&keyed.key, bytes)),
                "method %d differs", keyed.method);
    }
}
END_TEST

START_TEST(the_fastest_method_is_chosen)
{
    enum digest_method fastest = METHOD_CMAC_PORTABLE;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("aes"))
        fastest = METHOD_CMAC_HARDWARE;
#elif defined(__aarch64__)
    if ((getauxval(AT_HWCAP) & HWCAP_AES) != 0)
        fastest = METHOD_CMAC_HARDWARE;
#endif
    ck_assert_int_eq(digest_method_for(DIGEST_AES_CMAC), fastest);
    ck_assert_int_eq(digest_method_for(DIGEST_HMAC_SHA256), METHOD_HMAC);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = TEST_SUITE("digest", the_fastest_method_is_chosen);
    test_add_loop(suite, any_length_matches_openssl_and_reads_only_the_subject,
                  TEST_COUNT(methods));
    test_add_loop(suite, only_ascii_capitals_are_folded_at_every_position, TEST_COUNT(methods));
    test_add_loop(suite, one_block_matches_openssl, TEST_COUNT(methods));
    return suite;
}
