#include "rows.h"

const struct bench_case store_cases[] = {{0}};
