/* Reads a mapping of options, or a mapping of named things such as rules. */
#ifndef SHMRL_POLICY_SECTION_H
#define SHMRL_POLICY_SECTION_H

#include "policy/value.h"

struct values {
    struct place place; /* of the mapping's own key */
    struct value of[OPTION_COUNT];
};

/* Reads the options under `entry`, and gives the rest their defaults. NULL is an empty mapping. */
bool section_read(const struct entry *entry, enum section section, struct values *out);

/* Checks that `entry`, unless NULL or empty, maps valid names to things called `noun`, and that no
 * option of their `section` has strayed among the names. */
bool section_check_names(const struct entry *entry, const char *noun, enum section section);

/* NULL and 0 if `entry` is NULL. */
const struct entry *section_first(const struct entry *entry);
size_t section_count(const struct entry *entry);

const char *values_text(const struct values *values, enum option_id id, const char *fallback);

/* Where the option's value is; or where the mapping is, if it has no such option. */
struct place values_place(const struct values *values, enum option_id id);

/* The `where` of a definition. NULL if memory runs out. */
const char *place_keep(struct arena *arena, struct place place);

/* For qsort() and bsearch() over structures whose first member is their id. */
int compare_ids(const void *a, const void *b);

#endif
