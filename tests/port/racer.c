/* racer SEGMENT CALLS: waits for the other racers, makes that many pairs of calls, and prints how
 * many were allowed under the rule "spread".
 * racer: prints which of the optional instructions that the library uses this CPU has. */
#include <inttypes.h>
#include <shmrl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#define TICKETS_A_SUBJECT 4
/* A racer whose fellow has failed must not wait for ever. */
#define PATIENCE_S 120

typedef shmrl_status operation(shmrl_rule *rule, const void *subject, size_t length, uint64_t cost,
                               shmrl_decision *out);

static void print_features(void)
{
#if defined(__x86_64__)
    printf("aes=%d avx=%d\n", __builtin_cpu_supports("aes") != 0,
           __builtin_cpu_supports("avx") != 0);
#elif defined(__aarch64__)
    printf("aes=%d lse=%d\n", (getauxval(AT_HWCAP) & HWCAP_AES) != 0,
           (getauxval(AT_HWCAP) & HWCAP_ATOMICS) != 0);
#endif
}

static void check(shmrl_status status)
{
    if (status == SHMRL_OK)
        return;
    (void)fprintf(stderr, "racer: %s\n", shmrl_last_error());
    exit(EXIT_FAILURE);
}

/* Subjects are 1 to 40 bytes long, which is up to three AES blocks. */
static shmrl_decision call(shmrl_limiter *limiter, operation *run, const char *id, uint64_t number)
{
    char subject[64];
    shmrl_rule *rule = NULL;
    shmrl_decision decision;
    int length = snprintf(subject, sizeof subject, "%0*" PRIu64, (int)(number % 41), number);
    check(shmrl_rule_get(limiter, id, &rule));
    check(run(rule, subject, (size_t)length, 1, &decision));
    return decision;
}

int main(int count, char **words)
{
    if (count != 3) {
        print_features();
        return EXIT_SUCCESS;
    }
    shmrl_limiter *limiter = NULL;
    check(shmrl_open(words[1], &limiter));
    (void)call(limiter, shmrl_consume, "gate", 0);
    (void)alarm(PATIENCE_S);
    while (call(limiter, shmrl_inspect, "gate", 0).allowed)
        (void)usleep(100);

    /* Tickets come from one counter, so racers meet on it, and again on each new subject. */
    uint64_t allowed = 0;
    for (uint64_t left = strtoull(words[2], NULL, 10); left > 0; left--) {
        const shmrl_decision drawn = call(limiter, shmrl_consume, "tickets", 0);
        const uint64_t ticket = drawn.limit - drawn.remaining - 1;
        allowed += call(limiter, shmrl_consume, "spread", ticket / TICKETS_A_SUBJECT).allowed;
    }
    printf("%" PRIu64 "\n", allowed);
    shmrl_close(limiter);
    return EXIT_SUCCESS;
}
