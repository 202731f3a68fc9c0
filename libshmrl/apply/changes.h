/* What a policy would change: whether that is allowed, and how to say it. */
#ifndef SHMRL_APPLY_CHANGES_H
#define SHMRL_APPLY_CHANGES_H

#include "policy/compile.h"
#include "policy/labels.h"

struct change {
    const struct definition *definition;
    struct registry *running; /* NULL if there is none, or it is damaged */
    struct registry *next;
    bool was_damaged;
    bool created;
    bool reaches_stores;
    enum key_step key_step;
    bool kept_a_key; /* one that was to go came into use between the two */
};

/* If both leave the segment unnamed but come from different files: where the registry came from. */
const char *registry_other_source(const struct registry *registry,
                                  const struct definition *definition);

/* The running rule that has the id of one of the next policy's, or NULL. */
const struct rule_record *running_rule(const struct change *change,
                                       const struct rule_record *after);

bool change_is_nothing(const struct change *change);

/* Whether judging it needs the table to be counted. */
bool change_touches_keys(const struct change *change);

bool change_drops_a_current_key(const struct change *change);

/* Whether a rule in an outside store goes on with a current key that it did not have. */
bool rule_rushes_a_key(const struct change *change, const struct rule_record *after);
bool change_rushes_a_key(const struct change *change);

/* The longest deadline among the running stores whose rules get other keys, or 0. */
uint64_t change_rekeyed_deadline_ms(const struct change *change);

/* `census` is read only if the change touches keys. */
shmrl_status change_check(const struct change *change, const struct labels *census, bool force);

void change_report(const struct change *change, struct segment *segment,
                   const shmrl_apply_options *options);

#endif
