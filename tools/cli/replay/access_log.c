/* Runs an access log through one rule: read a line, find its client, reorder, decide, count. */
#include "../output.h"
#include "../text.h"
#include "log_entry.h"
#include "reorder.h"
#include "replay.h"
#include "report.h"

#include <inttypes.h>
#include <string.h>

#define QUOTED_LINE_MAX 120
#define PREFETCH_DISTANCE 4

struct log_replay {
    shmrl_limiter *simulation;
    shmrl_rule *rule;
    bool refuses_on_store_error;
    shmrl_status status; /* the first error that ends the replay */
    struct log_parser parser;
    struct clients clients;
    struct reorder reorder;
    struct report report;
    char first_unreadable[512];
};

static bool adopt_rule(void *context, const shmrl_rule_info *info)
{
    struct log_replay *replay = context;

    if (strcmp(info->id, replay->report.rule) != 0)
        return true;
    replay->report.dry_run = info->dry_run;
    replay->refuses_on_store_error = strcmp(info->on_store_error, "allow") != 0;
    clients_start(&replay->clients, replay->rule, info);
    return false;
}

/* Looks through a dry run, to the verdict that it withholds. */
static bool is_denied(struct log_replay *replay, uint32_t client)
{
    shmrl_decision decision;
    shmrl_status status = clients_consume(&replay->clients, client, &decision);

    if (decision.reason == SHMRL_REASON_STORE_ERROR) {
        replay->report.store_errors++;
        return replay->refuses_on_store_error;
    }
    if (status != SHMRL_OK)
        replay->status = status;
    return !decision.allowed || decision.reason == SHMRL_REASON_DRY_RUN;
}

static void decide_second(void *context, uint64_t time_s, const uint32_t *numbers, size_t count)
{
    struct log_replay *replay = context;
    struct report *report = &replay->report;
    struct tally tally = {.requests = count};

    if (report->total.requests == 0)
        report->first_s = time_s;
    if (time_s < report->last_s)
        report->late += count;
    else
        report->last_s = time_s;
    for (size_t i = 0; i < count && i < PREFETCH_DISTANCE; i++)
        __builtin_prefetch(&replay->clients.items[numbers[i]]);
    if (replay->status == SHMRL_OK)
        replay->status = shmrl_clock_set(replay->simulation, report->last_s * 1000);

    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(&replay->clients.items[numbers[i + PREFETCH_DISTANCE]]);

        bool denied = is_denied(replay, numbers[i]);

        tally_add(&replay->clients.items[numbers[i]].tally, (struct tally){1, denied});
        tally.denied += denied;
    }
    tally_add(&report->total, tally);
    timeline_add(&report->timeline, report->last_s, tally);
}

struct request {
    struct line line;
    uint64_t line_number;
    const char *problem; /* NULL if it is readable so far */
    struct name client;
    uint64_t time_s;
};

/* Returns how many it has read; 0 at the end. */
static size_t read_group(struct log_replay *replay, struct lines *lines, struct request *group)
{
    size_t count = 0;

    for (bool has_line = lines_next(lines, &group->line); has_line;
         has_line = ++count < NAME_GROUP_SIZE && lines_next_buffered(lines, &group[count].line)) {
        struct request *request = &group[count];
        struct log_entry entry;

        request->line_number = lines->number;
        request->problem = log_entry_parse(&replay->parser, &request->line, &entry);
        if (request->problem)
            continue;
        request->client =
            name_set_hash(&replay->clients.spellings, entry.client, entry.client_length);
        request->time_s = entry.time_s;
    }
    return count;
}

static void admit(struct log_replay *replay, const struct request *request)
{
    const char *problem = request->problem;
    uint32_t client = 0;

    if (!problem)
        problem = clients_find(&replay->clients, &request->client, &client);
    if (!problem)
        reorder_add(&replay->reorder, request->time_s, client);
    else if (replay->report.skipped++ == 0)
        snprintf(replay->first_unreadable, sizeof replay->first_unreadable,
                 "line %" PRIu64 " is unreadable, because %s: %.*s%s", request->line_number,
                 problem, QUOTED_LINE_MAX, request->line.text,
                 request->line.length > QUOTED_LINE_MAX ? "..." : "");
}

static void read_requests(struct log_replay *replay, struct lines *lines)
{
    struct request group[NAME_GROUP_SIZE];
    size_t count;

    while (replay->status == SHMRL_OK && (count = read_group(replay, lines, group)) > 0) {
        for (size_t i = 0; i < count; i++) {
            if (!group[i].problem)
                name_set_prefetch(&replay->clients.spellings, &group[i].client);
        }
        for (size_t i = 0; i < count; i++)
            admit(replay, &group[i]);
    }
    reorder_finish(&replay->reorder);
}

static void warn_of_doubts(const struct log_replay *replay, const char *name)
{
    const struct report *report = &replay->report;

    if (report->skipped)
        warn("%s: skipped %" PRIu64 " line%s; %s", name, report->skipped, plural(report->skipped),
             replay->first_unreadable);
    if (report->late)
        warn("%s: %" PRIu64 " late line%s, more than %d minutes out of order, decided at the time "
             "already reached; if logs were joined, put the oldest first",
             name, report->late, plural(report->late), LOOK_AHEAD_S / 60);
    if (report->store_errors)
        warn("%s: %" PRIu64 " request%s found the table full, and counted as %s; see the policy's "
             "max_capacity",
             name, report->store_errors, plural(report->store_errors),
             replay->refuses_on_store_error ? "denied" : "allowed");
}

static int conclude(struct log_replay *replay, const struct lines *lines)
{
    struct report *report = &replay->report;

    if (lines->failed || checked_call(replay->status))
        return EXIT_ERROR;
    if (report->total.requests == 0)
        return fail("%s has no readable line; %s", lines->name,
                    report->skipped ? replay->first_unreadable : "it is empty");
    if (checked_call(clients_summarise(&replay->clients, &report->subjects)))
        return EXIT_ERROR;
    report_print(report);
    warn_of_doubts(replay, lines->name);
    return EXIT_DONE;
}

int replay_log(shmrl_limiter *simulation, const char *rule, struct lines *lines)
{
    struct log_replay replay = {
        .simulation = simulation,
        .reorder = {.sink = decide_second, .context = &replay},
        .report = {.rule = rule},
    };

    if (checked_call(shmrl_rule_get(simulation, rule, &replay.rule)) ||
        checked_call(shmrl_rules(simulation, adopt_rule, &replay)))
        return EXIT_ERROR;
    read_requests(&replay, lines);

    int status = conclude(&replay, lines);
    clients_free(&replay.clients);
    return status;
}
