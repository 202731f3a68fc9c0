#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "results.h"

/* The report is complete but for the contenders that it marks as failed. */
#define EXIT_INCOMPLETE 3

struct options {
    struct effort effort;
    const char *cases;      /* names with commas between; NULL: all */
    const char *contenders; /* the same */
    size_t sizes[COLUMNS_MAX + 1];
    size_t column;        /* counted from 1; 0: all */
    bool has_own_columns; /* neither of those two was given */
    const char *chart_path;
    bool is_verbose;
    size_t size_max; /* cuts down the cases' own sizes */
};

struct options options_read(int count, char **arguments);

/* The case with the chosen sizes and contenders, which may be none. */
struct bench_case options_narrow(const struct options *options, const struct bench_case *whole);

#endif
