/* What the fuzzers of `shmrl replay` share. */
#ifndef SHMRL_TESTS_FUZZ_REPLAY_H
#define SHMRL_TESTS_FUZZ_REPLAY_H

#include "cli/output.h"
#include "cli/replay/replay.h"
#include "fuzz/fuzz.h"

static inline void fuzz_replay(const uint8_t *bytes, size_t size,
                               int (*replay)(shmrl_limiter *simulation, struct lines *lines))
{
    static shmrl_policy *policy;
    if (policy == NULL) {
        policy = fuzz_policy(fuzz_policy_text);
        output_start("shmrl");
    }
    shmrl_limiter *simulation = fuzz_simulate(policy);
    struct lines lines;
    expect(lines_open(&lines, fuzz_write("lines", bytes, size), false) == EXIT_DONE);
    const int status = replay(simulation, &lines);
    expect(status == EXIT_DONE || status == EXIT_ERROR);
    lines_close(&lines);
    shmrl_close(simulation);
}

#endif
