#include "direct.h"

#include <endian.h>
#include <search.h>
#include <stdlib.h>
#include <time.h>

const shmrl_provider *provider(void)
{
    const shmrl_provider *found = NULL;
    require(shmrl_provider_find("redis", &found) == SHMRL_OK, "%s", shmrl_last_error());
    return found;
}

void *try_open(shmrl_store_settings settings, char error[SHMRL_STORE_ERROR_SIZE])
{
    settings.name = "fleet";
    settings.path = "";
    settings.url = settings.url != NULL ? settings.url : "";
    settings.name_prefix = settings.name_prefix != NULL ? settings.name_prefix : "t:";
    settings.pool = settings.pool != 0 ? settings.pool : 10;
    settings.deadline_ms = settings.deadline_ms != 0 ? settings.deadline_ms : PATIENT_MS;
    settings.command_timeout_ms = settings.deadline_ms;
    settings.group = SHMRL_NO_GROUP;
    return provider()->open(provider()->context, &settings, error);
}

void *open_with(shmrl_store_settings settings)
{
    char error[SHMRL_STORE_ERROR_SIZE];
    void *store = try_open(settings, error);
    require(store != NULL, "cannot open the store: %s", error);
    return store;
}

void close_store(void *store)
{
    provider()->close(store, false);
}

const char *check_store(void *store, shmrl_store_check check)
{
    char error[SHMRL_STORE_ERROR_SIZE] = "";
    if (provider()->check(store, check, error))
        return "";
    require(error[0] != '\0', "a check failed without a reason");
    return test_format("%s", error);
}

static const shmrl_record *record_of(const char *text)
{
    /* Memory that lasts, and is not reported as a leak. */
    shmrl_record *record = (void *)test_format("%*s", (int)sizeof *record, "");
    record->size = strlen(text);
    memcpy(record->bytes, text, record->size);
    return record;
}

shmrl_store_call load_of(const char *name)
{
    return (shmrl_store_call){.name = name,
                              .name_length = strlen(name),
                              .timeout_ms = PATIENT_MS,
                              .not_after_ms = UINT64_MAX,
                              .keep_ms = 600000};
}

shmrl_store_call delete_of(const char *name, const char *expected)
{
    shmrl_store_call call = load_of(name);
    call.action = SHMRL_STORE_DELETE;
    call.expected = record_of(expected);
    return call;
}

shmrl_store_call write_of(const char *name, const char *expected, const char *record)
{
    shmrl_store_call call = delete_of(name, expected);
    call.action = SHMRL_STORE_WRITE;
    call.record = record_of(record);
    return call;
}

shmrl_store_call add_of(const char *name, uint64_t amount)
{
    shmrl_store_call call = load_of(name);
    call.action = SHMRL_STORE_ADD;
    call.add = (shmrl_store_add){.amount = amount,
                                 .most = UINT32_MAX,
                                 .lifetime_ms = 600000,
                                 .history_ms = 1000,
                                 .latest_ms = UINT64_C(1) << 52};
    return call;
}

void run_all(void *store, shmrl_store_call *calls, size_t count)
{
    shmrl_store_call *each[count];
    for (size_t i = 0; i < count; i++)
        each[i] = &calls[i];
    provider()->pipeline(store, each, count);
}

shmrl_store_call run(void *store, shmrl_store_call call)
{
    run_all(store, &call, 1);
    return call;
}

uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

shmrl_store_call run_briefly(void *store, shmrl_store_call call)
{
    uint64_t started_ms = now_ms();
    call.timeout_ms = BRIEF_MS;
    call = run(store, call);
    ck_assert_uint_le(now_ms() - started_ms, BRIEF_MS + NOISE_MS);
    return call;
}

void check_result(const char *file, int line, shmrl_store_call call, shmrl_store_result result,
                  const char *text)
{
    static const char *const names[] = {"done", "conflict", "failed", "unanswered"};
    require(call.result == result && strstr(call.error, text) != NULL,
            "%s:%d: %s \"%s\", not %s \"%s\"", file, line, names[call.result], call.error,
            names[result], text);
}

const char *stored(void *store, const char *name)
{
    shmrl_store_call call = run(store, load_of(name));
    assert_done(call);
    return test_format("%.*s", (int)call.found.size, (const char *)call.found.bytes);
}

uint64_t word_of(const shmrl_record *record, size_t index)
{
    uint64_t word;
    require((index + 1) * sizeof word <= record->size, "the record has no word %zu", index);
    memcpy(&word, record->bytes + index * sizeof word, sizeof word);
    return le64toh(word);
}

uint64_t counted(void *store, const char *name)
{
    shmrl_store_call call = run(store, load_of(name));
    assert_done(call);
    return call.found.size > 0 ? word_of(&call.found, 5) : 0;
}

struct visits {
    void *names;
    size_t count;
};

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

static bool note_visit(void *context, const char *name, const shmrl_record *record, uint64_t now_us)
{
    struct visits *visits = context;
    require(record->size > 0 && now_us > 0, "%s came without its record or the time", name);
    require(tfind(name, &visits->names, compare_names) == NULL, "%s was visited twice", name);
    tsearch(strdup(name), &visits->names, compare_names);
    visits->count++;
    return true;
}

size_t scanned(void *store, const char *prefix)
{
    char error[SHMRL_STORE_ERROR_SIZE];
    struct visits visits = {0};
    require(provider()->scan(store, prefix, note_visit, &visits, error), "%s", error);
    tdestroy(visits.names, free);
    return visits.count;
}

uint64_t info_number(const struct test_redis *redis, const char *field)
{
    const char *found = strstr(test_redis_cli(redis, "info everything"), field);
    return found != NULL ? strtoull(found + strlen(field), NULL, 10) : 0;
}
