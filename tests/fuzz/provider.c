/* A provider that reaches nothing. It stands in for redis and sqlite too, and answers from a
 * script. */
#include "fuzz/fuzz.h"

#include <stdio.h>

/* Where a record holds the id of its newest write, and how far apart its writes are. */
#define FIRST_ID_OFFSET 24
#define WRITE_BYTES 24

static const struct fuzz_answer blank = {.now_us = FUZZ_START_MS * 1000};
static const struct fuzz_answer *script = &blank;
static size_t script_length = 1;
static size_t answers_given;
static uint64_t last_operation_id;

void fuzz_script(const struct fuzz_answer *answers, size_t count)
{
    script = count > 0 ? answers : &blank;
    script_length = max_u64(count, 1);
    answers_given = last_operation_id = 0;
}

static void *open_store(void *context, const shmrl_store_settings *settings, char *error)
{
    (void)context;
    if (strlen(settings->name) + strlen(settings->url) + strlen(settings->path) +
            strlen(settings->name_prefix) >
        0)
        return &script;
    (void)snprintf(error, SHMRL_STORE_ERROR_SIZE, "it has no settings");
    return NULL;
}

static void close_store(void *store, bool inherited)
{
    (void)store, (void)inherited;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the interface fixes it. */
static bool check_store(void *store, shmrl_store_check check, char *error)
{
    (void)store, (void)check, (void)error;
    return true;
}

static void copy_record(const struct fuzz_answer *answer, shmrl_record *out)
{
    /* A faulty provider may claim more than a record holds. */
    out->size = answer->size;
    memcpy(out->bytes, answer->words, sizeof out->bytes);
    /* No fuzzer would guess an operation's id. */
    const size_t offset =
        FIRST_ID_OFFSET + (size_t)(uint8_t)(answer->echoed_write - 1) * WRITE_BYTES;
    if (offset + sizeof last_operation_id <= sizeof out->bytes)
        memcpy(out->bytes + offset, &last_operation_id, sizeof last_operation_id);
}

/* Each answer takes time, so that a call that is never satisfied reaches its deadline. */
static void answer_calls(void *store, shmrl_store_call *const *calls, size_t count)
{
    (void)store;
    fuzz_pass_time(count > 0 ? calls[0]->timeout_ms / 4 + 1 : 0);
    for (size_t index = 0; index < count; index++) {
        shmrl_store_call *call = calls[index];
        const struct fuzz_answer *answer = &script[answers_given++ % script_length];
        expect(call->name_length == strlen(call->name));
        expect(call->name_length <= SHMRL_RECORD_NAME_MAX);
        expect(call->action != SHMRL_STORE_WRITE || call->record->size <= SHMRL_RECORD_MAX);
        call->result = (shmrl_store_result)(answer->result % (SHMRL_STORE_UNANSWERED + 1));
        call->now_us = answer->now_us;
        copy_record(answer, &call->found);
        (void)snprintf(call->error, sizeof call->error, "so the script says");
        if (call->action != SHMRL_STORE_LOAD)
            last_operation_id = call->operation_id;
        if (call->result == SHMRL_STORE_CONFLICT && answer->revises && call->revise != NULL &&
            call->action == SHMRL_STORE_WRITE && call->revise(call))
            call->result = SHMRL_STORE_DONE;
    }
}

static bool scan_store(void *store, const char *prefix,
                       bool (*visit)(void *context, const char *name, const shmrl_record *record,
                                     uint64_t now_us),
                       /* NOLINTNEXTLINE(readability-non-const-parameter): as above. */
                       void *context, char *error)
{
    (void)store, (void)error;
    bool goes_on = true;
    for (const struct fuzz_answer *answer = script; goes_on && answer < script + script_length;
         answer++) {
        char *name = NULL;
        shmrl_record record;
        copy_record(answer, &record);
        expect(asprintf(&name, "%s%.*s", prefix, (int)sizeof answer->name, answer->name) >= 0);
        goes_on = visit(context, name, &record, answer->now_us);
        free(name);
    }
    return true;
}

void fuzz_register_providers(void)
{
    static const char *const names[] = {"redis", "sqlite", "scripted"};
    static shmrl_provider providers[COUNT_OF(names)];
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        providers[index] =
            (shmrl_provider){SHMRL_PROVIDER_VERSION, names[index],         .open = open_store,
                             .close = close_store,   .check = check_store, .pipeline = answer_calls,
                             .can_add = index == 0,  .scan = scan_store};
        expect(shmrl_provider_register(&providers[index]) == SHMRL_OK);
    }
}
