/* Making a definition the running policy of a segment. */
#ifndef SHMRL_APPLY_APPLY_H
#define SHMRL_APPLY_APPLY_H

#include "policy/definition.h"
#include "segment/segment.h"

struct trust definition_trust(const struct definition *definition);

shmrl_status apply_to_segment(const struct definition *definition, struct segment *segment,
                              const shmrl_apply_options *options);

/* Attaches and applies, or creates the segment if there is none. */
shmrl_status apply_by_name(const struct definition *definition, const shmrl_apply_options *options,
                           struct segment **out);

shmrl_status apply_to_simulation(const struct definition *definition,
                                 const shmrl_apply_options *options, struct segment **out);

#endif
