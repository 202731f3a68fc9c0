/* Runs the conformance suite, and keeps what it reported. */
#ifndef SHMRL_TESTS_CONFORMANCE_TRIAL_H
#define SHMRL_TESTS_CONFORMANCE_TRIAL_H

#include "../../tools/conformance/shmrl_conformance.h"
#include "support/support.h"

/* docs/examples/flatfile.c */
extern const shmrl_provider flatfile_provider;

/* Returns a line for each check that failed, with its detail. */
const char *trial_run(shmrl_conformance *suite);

#endif
