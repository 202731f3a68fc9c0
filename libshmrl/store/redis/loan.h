/* The program's own connection. Its socket is used through a second context, so that its buffers,
 * options and timeouts stay as they are.
 *
 * If a reply is still owed when it is given back, its `err` is set, as hiredis does after a timeout
 * of its own: the program's next command fails instead of taking that reply. The next loan reads
 * the reply and clears the error, unless the program has queued a command or reconnected. */
#ifndef SHMRL_REDIS_LOAN_H
#define SHMRL_REDIS_LOAN_H

#include "connection.h"

struct redis_loan {
    redisContext *lent;
    struct redis_connection connection;
    int socket_flags; /* to put back */
    /* The error that it set, which no other store's equals. */
    char mark[sizeof((redisContext){0}.errstr)];
    struct redis_loan *next_running;
};

bool redis_loan_begin(struct redis_loan *loan, struct redis_attempt attempt);
void redis_loan_end(struct redis_loan *loan);

/* Leaves the program's connection alone, which may be gone by now. */
void redis_loan_free(struct redis_loan *loan, bool inherited);

#endif
