#include "loan.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

/* Of the whole process, since a program may lend one connection to several stores. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended;
static struct redis_loan *running;

static void forget_loans(void)
{
    pthread_mutex_init(&lock, NULL);
    redis_signal_init(&ended);
    running = NULL;
}

__attribute__((constructor)) static void prepare_loans(void)
{
    redis_signal_init(&ended);
    pthread_atfork(NULL, NULL, forget_loans);
}

static bool is_in_use(const redisContext *lent)
{
    const struct redis_loan *loan = running;
    while (loan != NULL && loan->lent != lent)
        loan = loan->next_running;
    return loan != NULL;
}

static bool await_turn(struct redis_loan *loan, struct redis_attempt attempt)
{
    bool in_time = true;
    pthread_mutex_lock(&lock);
    while (in_time && is_in_use(loan->lent))
        in_time = redis_await_signal(&ended, &lock, attempt);
    if (in_time) {
        loan->next_running = running;
        running = loan;
        loan->connection.taken = true;
    }
    pthread_mutex_unlock(&lock);
    return in_time || redis_fail(attempt.error, NULL, "timed out waiting for the own connection");
}

static void end_turn(struct redis_loan *loan)
{
    pthread_mutex_lock(&lock);
    struct redis_loan **link = &running;
    while (*link != loan)
        link = &(*link)->next_running;
    *link = loan->next_running;
    loan->connection.taken = false;
    pthread_cond_broadcast(&ended);
    pthread_mutex_unlock(&lock);
}

static void drop_context(struct redis_connection *connection)
{
    if (connection->context != NULL)
        redisFreeKeepFd(connection->context);
    connection->context = NULL;
}

/* TLS cannot be told not to wait, so its socket does not block for as long as the loan lasts. */
static void share_socket(struct redis_loan *loan)
{
    redisContext *context = loan->connection.context;
    context->fd = loan->lent->fd;
#if HIREDIS_MAJOR >= 1
    context->funcs = loan->lent->funcs;
    context->privctx = loan->lent->privctx;
    loan->connection.encrypted = context->privctx != NULL;
#endif
    if (loan->connection.encrypted) {
        loan->socket_flags = fcntl(context->fd, F_GETFL);
        fcntl(context->fd, F_SETFL, loan->socket_flags | O_NONBLOCK);
    }
}

static void return_socket(struct redis_loan *loan)
{
    if (loan->connection.encrypted)
        fcntl(loan->lent->fd, F_SETFL, loan->socket_flags);
#if HIREDIS_MAJOR >= 1
    loan->connection.context->privctx = NULL;
#endif
}

static bool is_waiting_for_us(const struct redis_loan *loan)
{
    return loan->connection.context != NULL && loan->connection.owed > 0 && loan->lent->err != 0 &&
           strcmp(loan->lent->errstr, loan->mark) == 0;
}

/* Returns what keeps the program's connection from being used, or NULL. */
static const char *find_obstacle(const struct redis_loan *loan)
{
    const redisContext *lent = loan->lent;
    bool queued = sdslen(lent->obuf) > 0;
    if (lent->err != 0 && (queued || !is_waiting_for_us(loan)))
        return "the own connection has failed; reconnect it";
    if (queued || lent->reader->pos < lent->reader->len || lent->reader->ridx != -1)
        return "the own connection has commands or replies of the program's in flight";
    return NULL;
}

static bool catch_up(struct redis_loan *loan, struct redis_attempt attempt)
{
    while (loan->connection.owed > 0) {
        redisReply *late = redis_receive(&loan->connection, attempt);
        if (late == NULL)
            return false;
        freeReplyObject(late);
    }
    if (loan->lent->err != 0) {
        loan->lent->err = 0;
        loan->lent->errstr[0] = '\0';
    }
    return redis_connection_is_quiet(&loan->connection) ||
           redis_fail(attempt.error, NULL, "the own connection is closed, or has an unread reply");
}

bool redis_loan_begin(struct redis_loan *loan, struct redis_attempt attempt)
{
    struct redis_connection *connection = &loan->connection;
    if (!await_turn(loan, attempt))
        return false;
    if (connection->owed > 0 && !is_waiting_for_us(loan))
        drop_context(connection);
    const char *obstacle = find_obstacle(loan);
    if (obstacle != NULL)
        redis_fail(attempt.error, NULL, "%s", obstacle);
    if (obstacle != NULL || (connection->context == NULL &&
                             !redis_connection_wrap(connection, loan->lent->fd, attempt.error))) {
        end_turn(loan);
        return false;
    }
    share_socket(loan);
    if (catch_up(loan, attempt))
        return true;
    redis_loan_end(loan);
    return false;
}

void redis_loan_end(struct redis_loan *loan)
{
    struct redis_connection *connection = &loan->connection;
    const redisReader *reader = connection->context->reader;
    return_socket(loan);
    if (connection->owed > 0 || connection->broken) {
        loan->lent->err = REDIS_ERR_IO;
        static unsigned marks;
        snprintf(loan->mark, sizeof loan->mark, "shmrl %s (#%u)",
                 connection->broken ? "lost the connection" : "is still owed a reply",
                 __atomic_add_fetch(&marks, 1, __ATOMIC_RELAXED));
        memcpy(loan->lent->errstr, loan->mark, sizeof loan->mark);
        if (connection->broken)
            drop_context(connection);
    } else if (reader->pos < reader->len || connection->context->err != 0) {
        /* What was read beyond our own replies is the program's. */
        redisReaderFeed(loan->lent->reader, reader->buf + reader->pos, reader->len - reader->pos);
        drop_context(connection);
    }
    end_turn(loan);
}

void redis_loan_free(struct redis_loan *loan, bool inherited)
{
    if (!inherited || !loan->connection.taken)
        drop_context(&loan->connection);
}
