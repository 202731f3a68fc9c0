/* Each job at a usual size and at ten times that. Memory may grow no faster than the job. Time is
 * only capped, and printed: run this program by itself to see it. */
#include "limits/capped.h"

#include <stdlib.h>

#define SCALE_CAP ((struct usage){.cpu_s = 10, .peak_mb = 400})
#define NUMBERS "limit: 5, window: 1h"

static shmrl_limiter *limiter;

static void consume(const shmrl_request *request)
{
    shmrl_decision decision;
    require(shmrl_consume_request(request, &decision) == SHMRL_OK, "%s", shmrl_last_error());
}

static bool count_counter(void *count, const shmrl_counter_info *counter)
{
    (void)counter;
    ++*(size_t *)count;
    return true;
}

static void list_sweep_and_snapshot(size_t count)
{
    size_t listed = 0;
    shmrl_upkeep upkeep = {0};
    assert_ok(shmrl_list(limiter, NULL, count_counter, &listed));
    ck_assert_uint_eq(listed, count);
    assert_ok(shmrl_sweep(limiter, NULL));
    assert_ok(shmrl_snapshot(limiter, path_of("snapshot"), NULL));
    assert_ok(shmrl_restore(limiter, path_of("snapshot"), &upkeep));
    ck_assert_uint_eq(upkeep.counters, count);
}

static bool consume_under_rule(void *context, const shmrl_rule_info *info)
{
    shmrl_request request = {.subject = "a", .length = 1};
    require(shmrl_rule_get(context, info->id, &request.rule) == SHMRL_OK, "%s", info->id);
    consume(&request);
    for (size_t plan = 0; plan < info->plan_count; plan++) {
        request.plan = info->plans[plan].id;
        consume(&request);
    }
    return true;
}

static void rules(size_t count)
{
    limiter = test_simulate("rules:\n%s", repeated(" r#: {" NUMBERS "}\n", count));
    assert_ok(shmrl_rules(limiter, consume_under_rule, limiter));
    assert_ok(test_update(limiter, "rules:\n%s", repeated(" r#: {limit: 6, window: 2h}\n", count)));
    list_sweep_and_snapshot(count);
}

static void rules_in_the_command(size_t count)
{
    const char *segment = test_segment_name();
    const char *path = test_write_policy("segment: {name: %s}\nrules:\n%s", segment,
                                         repeated(" r#: {" NUMBERS "}\n", count));
    run_command(0, "check", path);
    run_command(0, "apply", path);
    run_command(0, "status", "a", "-s", segment);
    run_command(0, "stats", "-s", segment);
    run_command(0, "metrics", "-s", segment);
    run_command(0, "delete", "a", "-s", segment);
}

static void plans(size_t count)
{
    const char *list = repeated("p#: {limit: 9}, ", count);
    limiter = test_simulate("rules: {r: {" NUMBERS ", plans: {%s}}}", list);
    assert_ok(shmrl_rules(limiter, consume_under_rule, limiter));
    assert_ok(test_update(limiter, "rules: {r: {limit: 6, window: 2h, plans: {%s}}}", list));
}

static void exemptions(size_t count)
{
    FILE *file = create_file("policy.yaml");
    fprintf(file, "rules:\n t: {" NUMBERS ", exempt: [%s]}\n", repeated("u#,", count / 2));
    fprintf(file, " a: {" NUMBERS ", subject: address, exempt: [");
    for (size_t index = 0; index < count; index += 2)
        fprintf(file, "10.%zu.%zu.%zu,", index % 256, index / 256 % 256, index / 65536);
    fprintf(file, "]}");
    ck_assert_int_eq(fclose(file), 0);
    limiter = test_simulate_file(path_of("policy.yaml"));
    assert_ok(test_update_file(limiter, path_of("policy.yaml"), NULL));
    shmrl_request request = {test_rule(limiter, "t"), .length = sizeof count};
    for (size_t subject = 0; subject < count; subject++) {
        request.subject = &subject;
        consume(&request);
    }
}

static void anchors(size_t count)
{
    limiter = test_simulate("rules:\n%s%s", repeated(" a#: &n# {" NUMBERS "}\n", count / 2),
                            repeated(" b#: {<<: *n#}\n", count / 2));
}

static void batch_entries(size_t count)
{
    limiter = test_simulate("limits: {max_batch_entries: %zu}\nrules: {r: {" NUMBERS "}}", count);
    shmrl_batch_entry *entries = calloc(count, sizeof *entries);
    shmrl_batch_result *results = calloc(count, sizeof *results);
    size_t *numbers = calloc(count, sizeof *numbers);
    require(entries != NULL && results != NULL && numbers != NULL, "out of memory");
    for (size_t index = 0; index < count; index++) {
        numbers[index] = index;
        entries[index] =
            (shmrl_batch_entry){{.subject = &numbers[index / 2], .length = sizeof index},
                                &numbers[index],
                                sizeof index};
    }
    assert_ok(shmrl_consume_batch(test_rule(limiter, "r"), entries, count, results));
    ck_assert_uint_eq(results[count - 1].decision.remaining, 3);
    free(entries);
    free(results);
    free(numbers);
}

static void counters(size_t count)
{
    limiter = test_simulate("segment: {capacity: 1000}\nrules: {r: {" NUMBERS "}}");
    size_t subject = 0;
    const shmrl_request request = {test_rule(limiter, "r"), &subject, .length = sizeof subject};
    for (; subject < count; subject++)
        consume(&request);
    list_sweep_and_snapshot(count);
}

static void revisions(size_t count)
{
    limiter = test_simulate("rules: {r: {" NUMBERS "}}");
    char revision[32];
    const shmrl_request request = {test_rule(limiter, "r"), "a", 1,
                                   .numbers = &(shmrl_numbers){.limit = 9}, .revision = revision};
    for (size_t index = 0; index < count; index++) {
        snprintf(revision, sizeof revision, "customer-%zu", index);
        consume(&request);
    }
    shmrl_close(limiter);
}

static void events(size_t count)
{
    FILE *file = create_file("events");
    for (size_t index = 0; index < count; index++)
        fprintf(file, "%zu consume r u%zu\n", index, index / 10);
    ck_assert_int_eq(fclose(file), 0);
    run_command(0, "replay", "-p", test_write_policy("rules: {r: {" NUMBERS "}}"),
                path_of("events"));
}

/* Ten lines a client, up to five minutes out of order. */
static void log_lines(size_t count)
{
    FILE *file = create_file("log");
    for (size_t index = 0; index < count; index++) {
        const size_t client = index * 7919 % (count / 10);
        const size_t time_s = index / 20 + index % 300;
        fprintf(file, "10.%zu.%zu.1 - - [01/Feb/2026:%02zu:%02zu:%02zu +0000] \"GET /\" 200 1\n",
                client / 256, client % 256, time_s / 3600, time_s / 60 % 60, time_s % 60);
    }
    ck_assert_int_eq(fclose(file), 0);
    const char *policy = test_write_policy("rules: {r: {subject: address, " NUMBERS "}}");
    ck_assert_str_eq(run_command(0, "replay", "-p", policy, "--rule", "r", "--log", path_of("log")),
                     "");
}

#define JOB(name, usual)   \
    {                      \
#name, name, usual \
    }
static const struct {
    const char *name;
    void (*run)(size_t count);
    size_t usual;
} jobs[] = {
    JOB(rules, 1000),      JOB(rules_in_the_command, 1000), JOB(plans, 999),
    JOB(anchors, 1000),    JOB(exemptions, 20000),          JOB(batch_entries, 20000),
    JOB(counters, 50000),  JOB(revisions, 20000),           JOB(events, 30000),
    JOB(log_lines, 50000),
};

START_TEST(ten_times_the_job_takes_no_more_than_ten_times_the_memory)
{
    const struct usage usual = run_capped(SCALE_CAP, jobs[_i].run, jobs[_i].usual);
    const struct usage large = run_capped(SCALE_CAP, jobs[_i].run, 10 * jobs[_i].usual);
    printf("%-22s %6zu: %5.2f s %4.0f MB   ten times: %5.2f s %4.0f MB\n", jobs[_i].name,
           jobs[_i].usual, usual.cpu_s, usual.peak_mb, large.cpu_s, large.peak_mb);
    ck_assert_double_le(large.peak_mb, 10 * usual.peak_mb);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("scale");
    test_add_loop(suite, ten_times_the_job_takes_no_more_than_ten_times_the_memory,
                  TEST_COUNT(jobs));
    return suite;
}
