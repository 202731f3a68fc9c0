/* The start-up check. */
#ifndef SHMRL_SQLITE_PROBE_H
#define SHMRL_SQLITE_PROBE_H

#include "connection.h"

/* Proves, on a record of its own, that the database does what exact limits depend on. */
bool probe_run(struct connection *connection);

#endif
