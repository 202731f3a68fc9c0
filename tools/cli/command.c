#include "command.h"

#include "memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define COMMON (TAKES(OPTION_JSON) | TAKES(OPTION_HELP))
#define ON_SEGMENT (COMMON | TAKES(OPTION_SEGMENT) | TAKES(OPTION_POLICY))
#define WITH_PLAN (ON_SEGMENT | TAKES(OPTION_PLAN))

#define TYPO_LENGTH_MAX 32
#define TYPO_DISTANCE_MAX 2

const struct command commands[] = {
    {"check", "FILE", "validate a policy and say each rule in plain words", "Touches no segment.\n",
     0, 1, ON_SEGMENT, NEEDS_NOTHING, run_check},
    {"apply", "FILE", "create the policy's segment, or update it",
     "Running workers follow at once, and their counters carry over.\n", 0, 1,
     ON_SEGMENT | TAKES(OPTION_FORCE), NEEDS_NOTHING, run_apply},
    {"consume", "RULE SUBJECT", "charge a subject and decide",
     "Exits with 0 if allowed and 1 if denied. With --wait it is denied only if the\n"
     "cost can never fit, and it also sleeps for a token bucket's delay.\n",
     2, 2, WITH_PLAN | TAKES(OPTION_COST) | TAKES(OPTION_WAIT), NEEDS_COUNTER, run_consume},
    {"inspect", "RULE SUBJECT", "decide without charging",
     "Exits with 0 if the call would be allowed and 1 if not.\n", 2, 2,
     WITH_PLAN | TAKES(OPTION_COST), NEEDS_COUNTER, run_inspect},
    {"status", "SUBJECT", "show a subject under every rule",
     "Leaves out address rules if the subject is not an address.\n", 1, 1, ON_SEGMENT,
     NEEDS_SEGMENT, run_status},
    {"reset", "RULE SUBJECT", "clear a counter and its block",
     "Answers reset, not-found or preserved-newer-state.\n", 2, 2, ON_SEGMENT | TAKES(OPTION_STATE),
     NEEDS_COUNTER, run_reset},
    {"delete", "SUBJECT [RULE...]", "clear a subject under these rules, or under all",
     "With no RULE, leaves out address rules if the subject is not an address.\n", 1, SIZE_MAX,
     ON_SEGMENT, NEEDS_SEGMENT, run_delete},
    {"block", "RULE SUBJECT --for DURATION", "deny a subject for a time",
     "Never shortens a running block. To lift one, use reset.\n", 2, 2,
     WITH_PLAN | TAKES(OPTION_FOR), NEEDS_COUNTER, run_block},
    {"penalty", "RULE SUBJECT N", "add N units to a subject's use", NULL, 3, 3, WITH_PLAN,
     NEEDS_COUNTER, run_penalty},
    {"reward", "RULE SUBJECT N", "give N units back", "Lifts no block.\n", 3, 3, WITH_PLAN,
     NEEDS_COUNTER, run_reward},
    {"identity", "RULE SUBJECT", "print a counter's id, as list shows it", NULL, 2, 2, ON_SEGMENT,
     NEEDS_COUNTER, run_identity},
    {"rules", "", "show the running rules", NULL, 0, 0, ON_SEGMENT, NEEDS_SEGMENT, run_rules},
    {"list", "[RULE]", "list the live counters",
     "Subjects are never stored, so counters go by their identity.\n", 0, 1,
     ON_SEGMENT | TAKES(OPTION_BLOCKED), NEEDS_SEGMENT, run_list},
    {"stats", "", "show figures for the segment, its rules and keys", NULL, 0, 0, ON_SEGMENT,
     NEEDS_SEGMENT, run_stats},
    {"top", "[RULE]", "watch rates, the table's fill, and who is busy or blocked",
     "q quits. With --json, or off a terminal, it prints one frame after one interval.\n", 0, 1,
     ON_SEGMENT | TAKES(OPTION_INTERVAL), NEEDS_SEGMENT, run_top},
    {"metrics", "", "print the figures as Prometheus text", NULL, 0, 0, ON_SEGMENT, NEEDS_SEGMENT,
     run_metrics},
    {"keygen", "", "print a fresh key for a keyring", NULL, 0, 0, COMMON, NEEDS_NOTHING,
     run_keygen},
    {"sweep", "", "free the slots of expired counters", "Never clears a live counter.\n", 0, 0,
     ON_SEGMENT, NEEDS_SEGMENT, run_sweep},
    {"snapshot", "FILE", "save the live counters",
     "If a rule has no keyring, the segment's own key goes into FILE.key.\n", 1, 1, ON_SEGMENT,
     NEEDS_SEGMENT, run_snapshot},
    {"restore", "FILE", "merge a snapshot into the segment",
     "Apply the policy first. The stricter state wins, and the time since counts.\n", 1, 1,
     ON_SEGMENT, NEEDS_SEGMENT, run_restore},
    {"destroy", "", "remove the segment and all its counters", NULL, 0, 0, ON_SEGMENT,
     NEEDS_NOTHING, run_destroy},
    {"replay", "-p FILE [EVENTS]", "try a policy on events or on an access log",
     "  shmrl replay -p FILE EVENTS\n"
     "  shmrl replay -p FILE --rule RULE --log ACCESS_LOG\n"
     "\n"
     "Touches no segment, and reads - as standard input. An event is a line\n"
     "\n"
     "  TIME_MS OP RULE[:PLAN] SUBJECT [N]\n"
     "\n"
     "where OP is consume, inspect, reset, penalty, reward or block (N in ms).\n",
     0, 1, COMMON | TAKES(OPTION_POLICY) | TAKES(OPTION_RULE) | TAKES(OPTION_LOG), NEEDS_NOTHING,
     run_replay},
    {"conform", "[-p FILE STORE]", "check that a store decides as the segment does",
     "With no STORE, checks the segment. It uses names and a segment of its own, and\n"
     "removes them. Exits with 1 if a check fails.\n",
     0, 1, COMMON | TAKES(OPTION_POLICY), NEEDS_NOTHING, run_conform},
    {"help", "[COMMAND]", "show help", NULL, 0, 1, COMMON, NEEDS_NOTHING, run_help},
};

const size_t command_count = COUNT_OF(commands);

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's distance, ignoring the case of what was typed. */
static size_t typo_distance(const char *typed, const char *name)
{
    size_t length = strnlen(typed, TYPO_LENGTH_MAX);
    size_t row[TYPO_LENGTH_MAX + 1];

    for (size_t i = 0; i <= TYPO_LENGTH_MAX; i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;

        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed[i - 1]) != *name);

            diagonal = row[i];
            row[i] = least(replaced, least(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

static void report_unknown(const char *name)
{
    const char *nearest = NULL;
    size_t nearest_distance = TYPO_DISTANCE_MAX + 1;
    char names[512] = "";

    for (size_t i = 0; i < command_count; i++) {
        size_t distance = typo_distance(name, commands[i].name);
        size_t used = strlen(names);

        if (distance < nearest_distance) {
            nearest = commands[i].name;
            nearest_distance = distance;
        }
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", commands[i].name);
    }
    if (nearest)
        fail("unknown command \"%.80s\"; did you mean \"%s\"?", name, nearest);
    else
        fail("unknown command \"%.80s\"; the commands are %s", name, names);
}

const struct command *command_find(const char *name)
{
    for (size_t i = 0; i < command_count; i++) {
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    }
    report_unknown(name);
    return NULL;
}
