/* The commands. To add one, write its function and give it a row in command.c. */
#ifndef SHMRL_CLI_COMMAND_H
#define SHMRL_CLI_COMMAND_H

#include "arguments.h"
#include "output.h"

/* What is opened before a command runs, and closed after it. */
enum command_needs {
    NEEDS_NOTHING,
    NEEDS_SEGMENT,
    NEEDS_COUNTER /* the segment too; the operands start with RULE SUBJECT */
};

struct invocation {
    struct arguments arguments;
    shmrl_limiter *limiter; /* closed at the end, also if the command opened it */
    shmrl_request request;  /* for NEEDS_COUNTER, with --cost and --plan */
};

struct command {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    const char *details; /* whole lines, or NULL */
    size_t least_operands;
    size_t most_operands;
    unsigned options; /* TAKES() of each that belongs to it */
    enum command_needs needs;
    int (*run)(struct invocation *invocation);
};

extern const struct command commands[];
extern const size_t command_count;

/* Reports an unknown name and returns NULL. */
const struct command *command_find(const char *name);

int run_apply(struct invocation *invocation);
int run_block(struct invocation *invocation);
int run_check(struct invocation *invocation);
int run_conform(struct invocation *invocation);
int run_consume(struct invocation *invocation);
int run_delete(struct invocation *invocation);
int run_destroy(struct invocation *invocation);
int run_help(struct invocation *invocation);
int run_identity(struct invocation *invocation);
int run_inspect(struct invocation *invocation);
int run_keygen(struct invocation *invocation);
int run_list(struct invocation *invocation);
int run_metrics(struct invocation *invocation);
int run_penalty(struct invocation *invocation);
int run_replay(struct invocation *invocation);
int run_reset(struct invocation *invocation);
int run_restore(struct invocation *invocation);
int run_reward(struct invocation *invocation);
int run_rules(struct invocation *invocation);
int run_snapshot(struct invocation *invocation);
int run_stats(struct invocation *invocation);
int run_status(struct invocation *invocation);
int run_sweep(struct invocation *invocation);
int run_top(struct invocation *invocation);

/* For one command, or for all if `name` is NULL. */
int show_help(const char *name);
int show_version(void);

#endif
