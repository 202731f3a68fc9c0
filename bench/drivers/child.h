/* A peer that lives in another program. It reads a command a line on its standard input, answers
 * each with a line of numbers, and exits at the end of its input. */
#ifndef BENCH_CHILD_H
#define BENCH_CHILD_H

#include "../driver.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct child {
    const char *program;
    pid_t pid;
    FILE *commands;
    FILE *answers;
};

struct child_end {
    bool succeeded;
    uint64_t cpu_ns;
    uint64_t peak_bytes;
};

struct child child_start(char *const arguments[]);
/* What it writes to standard error comes as answers too. */
struct child child_start_logging(char *const arguments[]);
struct child_end child_stop(struct child *child);

/* Runs a program that must succeed, and keeps what it prints. */
struct child_end child_complete(char *const arguments[], char *output, size_t size);

/* Stops one that reads no commands. */
void child_terminate(struct child *child);
void child_require_running(const struct child *child);

__attribute__((format(printf, 2, 3))) void child_tell(struct child *child, const char *format, ...);

/* The next number of the child's answer. */
uint64_t child_number(struct child *child);
uint64_t child_ask(struct child *child, const char *question);

/* Has the child make and time the calls of a driver's `run`. */
struct tally child_run(struct child *child, size_t first, size_t end);

#endif
