/* Reads one option's text as the type that its description gives. */
#ifndef SHMRL_POLICY_VALUE_H
#define SHMRL_POLICY_VALUE_H

#include "policy/options.h"
#include "policy/tree.h"

/* For a message. It lasts until the end of the enclosing block. */
#define DURATION(duration_ms) shmrl_format_duration(duration_ms, (char[SHMRL_DURATION_SIZE]){0})

struct value {
    const struct entry *given; /* NULL if the option was left out */
    union {
        int64_t number; /* an integer, milliseconds, 0 or 1, or the position of a choice */
        double decimal;
    };
};

bool value_read(const struct option *option, const struct entry *entry, struct value *out);

#endif
