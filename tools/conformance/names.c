/* Removing what a run has stored. */
#include "run.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define AT_ONCE 64

struct removal {
    struct run *run;
    bool failed;
    size_t count;
    struct request requests[AT_ONCE];
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Without memory the record is left to end by itself. */
void names_note(struct run *run, const char *name)
{
    char *copy = strdup(name);
    char **noted = copy != NULL ? tsearch(copy, &run->names, compare_names) : NULL;
    if (noted == NULL || *noted != copy)
        free(copy);
} /* NOLINT(clang-analyzer-unix.Malloc): the tree has the copy */

/* A faulty scan must not lead to the removal of a real counter. */
static bool note_sighting(void *context, const char *name, const shmrl_record *record,
                          uint64_t now_us)
{
    struct run *run = context;
    (void)record;
    (void)now_us;
    if (strncmp(name, run->name_prefix, strlen(run->name_prefix)) == 0 &&
        strlen(name) <= SHMRL_RECORD_NAME_MAX)
        names_note(run, name);
    return true;
}

static void remove_batch(struct removal *removal)
{
    struct run *run = removal->run;
    shmrl_store_call *calls[AT_ONCE];
    size_t deletes = 0;
    for (size_t index = 0; index < removal->count; index++)
        calls[index] = &removal->requests[index].call;
    requests_send(run, calls, removal->count);
    for (size_t index = 0; index < removal->count; index++) {
        struct request *request = &removal->requests[index];
        if (!request_ended(run, request, SHMRL_STORE_DONE, NULL, "a load")) {
            removal->failed = true;
        } else if (request->call.found.size > 0) {
            request->expected = request->call.found;
            request->call.action = SHMRL_STORE_DELETE;
            calls[deletes++] = &request->call;
        }
    }
    if (deletes > 0)
        requests_send(run, calls, deletes);
    for (size_t index = 0; index < deletes; index++) {
        /* It may have ended since it was loaded. */
        if (calls[index]->result != SHMRL_STORE_CONFLICT || calls[index]->found.size > 0)
            removal->failed |= !request_ended(run, (struct request *)calls[index], SHMRL_STORE_DONE,
                                              NULL, "a delete");
    }
    removal->count = 0;
}

static void remove_name(const void *node, VISIT order, void *context)
{
    struct removal *removal = context;
    if ((order != postorder && order != leaf) || removal->failed)
        return;
    const char *name = *(const char *const *)node;
    struct request *request = &removal->requests[removal->count++];
    request_init(removal->run, request, SHMRL_STORE_LOAD, "", &no_record, &no_record);
    request->call.name = name;
    request->call.name_length = strlen(name);
    if (removal->count == AT_ONCE)
        remove_batch(removal);
}

bool names_remove_all(struct run *run)
{
    char error[SHMRL_STORE_ERROR_SIZE + 1] = "";
    bool removed =
        run_require(run,
                    run->provider->scan == NULL || run->provider->scan(run->store, run->name_prefix,
                                                                       note_sighting, run, error),
                    "a scan failed: %s", error);
    struct removal *removal = calloc(1, sizeof *removal);
    if (removal != NULL) {
        removal->run = run;
        twalk_r(run->names, remove_name, removal);
        if (removal->count > 0)
            remove_batch(removal);
    }
    removed &= run_require(run, removal != NULL, "out of memory") && !removal->failed;
    free(removal);
    tdestroy(run->names, free);
    run->names = NULL;
    return removed;
}
