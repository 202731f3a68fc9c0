/* What other public calls do to all of a limiter's outside stores. */
#ifndef SHMRL_UPKEEP_STORES_H
#define SHMRL_UPKEEP_STORES_H

#include "shmrl.h"

/* Adds the records that were dropped. */
shmrl_status stores_clean(shmrl_limiter *limiter, uint64_t *dropped);

/* Lets a group use the stores that are files. */
shmrl_status stores_share_files(shmrl_limiter *limiter, uint32_t group);

#endif
