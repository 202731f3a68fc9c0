/* Carries calls out in rounds. A round sends to every node before it reads from any. A call goes
 * into another round only if Redis has said that it did not run it, or if it was never sent. */
#include "store.h"

#include <stdlib.h>
#include <string.h>

enum { ERRANDS_ON_STACK = 8, FREE_RETRIES = 3, RETRY_PAUSE_US = 2000 };

struct errand {
    shmrl_store_call *call;
    size_t position;
    bool follows; /* the errand before it has the same name, and goes first */
    bool finished;
    bool reconnected;
    unsigned retries;
    struct redis_node *node;        /* in this round; NULL if it sits the round out */
    struct redis_node *importer;    /* ASK pointed there */
    struct redis_node *unreachable; /* it is worth another round only if its slot has moved */
};

/* The errands of one round for one node. */
struct delivery {
    struct redis_node *node;
    struct redis_connection *connection;
};

struct run {
    struct redis_store *store;
    struct errand *errands;
    size_t count;
    struct delivery *deliveries;
    size_t delivery_count;
    struct redis_attempt attempt;
    bool should_pause;
};

static void finish(struct errand *errand, shmrl_store_result result, const char *error)
{
    errand->call->result = result;
    errand->finished = true;
    errand->node = NULL;
    if (error != NULL)
        redis_fail(errand->call->error, NULL, "%s", error);
}

static void finish_all(struct run *run, const struct redis_node *node, shmrl_store_result result)
{
    for (size_t i = 0; i < run->count; i++)
        if (!run->errands[i].finished && (node == NULL || run->errands[i].node == node))
            finish(&run->errands[i], result, run->attempt.error);
}

static void add_delivery(struct run *run, struct redis_node *node)
{
    size_t at = 0;
    while (at < run->delivery_count && (uintptr_t)run->deliveries[at].node < (uintptr_t)node)
        at++;
    if (at < run->delivery_count && run->deliveries[at].node == node)
        return;
    memmove(&run->deliveries[at + 1], &run->deliveries[at],
            (run->delivery_count++ - at) * sizeof run->deliveries[0]);
    run->deliveries[at] = (struct delivery){.node = node};
}

static void route(struct run *run, struct errand *errand)
{
    const shmrl_store_call *call = errand->call;
    if (errand->follows && errand[-1].call->result > SHMRL_STORE_CONFLICT) {
        finish(errand, SHMRL_STORE_FAILED, errand[-1].call->error);
        return;
    }
    struct redis_node *node = errand->importer;
    if (node == NULL)
        node = redis_owner_of(run->store, call->name, call->name_length);
    if (node == NULL) {
        redis_map_doubt(run->store);
        finish(errand, SHMRL_STORE_FAILED, "no node of the cluster serves the slot");
    } else if (node == errand->unreachable) {
        finish(errand, SHMRL_STORE_FAILED, NULL);
    } else {
        errand->node = node;
        add_delivery(run, node);
    }
}

static void send_delivery(struct run *run, struct delivery *delivery)
{
    struct redis_node *node = delivery->node;
    struct redis_connection *connection = redis_node_take(node, run->attempt);
    /* A write that leaves with no time to be answered could only end in doubt. */
    if (connection != NULL && redis_time_left_us(run->attempt) == 0) {
        redis_node_give_back(node, connection);
        return;
    }
    for (struct errand *errand = run->errands; errand < run->errands + run->count; errand++) {
        if (errand->node != node)
            continue;
        if (connection == NULL) {
            redis_fail(errand->call->error, NULL, "%s", run->attempt.error);
            errand->unreachable = node;
            errand->node = NULL;
            continue;
        }
        if (errand->importer != NULL)
            redis_queue(connection, 1, (const char *[]){"ASKING"}, NULL);
        redis_queue_call(connection, errand->call);
    }
    enum redis_sent sent = connection ? redis_send(connection, run->attempt) : REDIS_SENT_NONE;
    if (sent == REDIS_SENT_ALL) {
        delivery->connection = connection;
        return;
    }
    redis_map_doubt(run->store);
    finish_all(run, node, sent == REDIS_SENT_NONE ? SHMRL_STORE_FAILED : SHMRL_STORE_UNANSWERED);
    if (connection != NULL)
        redis_node_give_back(node, connection);
}

static void redirect(struct run *run, struct errand *errand, struct redis_node *node,
                     const struct redis_refusal *refusal)
{
    if (run->store->owners == NULL) {
        redis_fail(errand->call->error, redis_node_address(node), REDIS_IS_A_CLUSTER);
        finish(errand, SHMRL_STORE_FAILED, NULL);
        return;
    }
    struct redis_node *target = redis_node_at(run->store, refusal->target, node);
    errand->importer = refusal->kind == REDIS_ASK ? target : NULL;
    if (target == NULL)
        finish(errand, SHMRL_STORE_FAILED, "out of memory");
    else if (refusal->kind == REDIS_MOVED)
        redis_map_correct(run->store, errand->call, target);
}

/* Returns whether the connection should be replaced. */
static bool take_refusal(struct run *run, struct errand *errand, const struct delivery *delivery,
                         const redisReply *reply)
{
    struct redis_refusal refusal;
    redis_read_refusal(reply, &refusal);
    redis_fail(errand->call->error, redis_node_address(delivery->node), "%s", refusal.text);
    errand->node = NULL;
    run->should_pause |= ++errand->retries > FREE_RETRIES;
    switch (refusal.kind) {
    case REDIS_NO_SCRIPT:
        delivery->connection->knows_script = false;
        break;
    case REDIS_MOVED:
    case REDIS_ASK:
        redirect(run, errand, delivery->node, &refusal);
        break;
    case REDIS_TRY_AGAIN:
        errand->importer = NULL;
        run->should_pause = true;
        break;
    case REDIS_REFUSED_CONNECTION:
        /* After a failover the same address may lead to the new primary. */
        redis_map_doubt(run->store);
        if (errand->reconnected || run->store->access.lent != NULL)
            finish(errand, SHMRL_STORE_FAILED, NULL);
        errand->reconnected = true;
        return run->store->access.lent == NULL;
    case REDIS_CLUSTER_DOWN:
        redis_map_doubt(run->store);
        /* fall through */
    case REDIS_REFUSED:
        finish(errand, SHMRL_STORE_FAILED, NULL);
        break;
    case REDIS_UNKNOWN_ERROR:
        finish(errand, SHMRL_STORE_UNANSWERED, NULL);
        break;
    }
    return false;
}

static redisReply *receive_for(const struct errand *errand, struct redis_connection *connection,
                               struct redis_attempt attempt)
{
    redisReply *reply = redis_receive(connection, attempt);
    if (reply == NULL || errand->importer == NULL)
        return reply;
    freeReplyObject(reply); /* to ASKING */
    return redis_receive(connection, attempt);
}

static void read_delivery(struct run *run, const struct delivery *delivery)
{
    struct redis_connection *connection = delivery->connection;
    bool in_step = true, replace = false;
    for (size_t i = 0; in_step && i < run->count; i++) {
        struct errand *errand = &run->errands[i];
        if (errand->node != delivery->node)
            continue;
        redisReply *reply = receive_for(errand, connection, run->attempt);
        if (reply == NULL) {
            in_step = false;
        } else if (reply->type == REDIS_REPLY_ERROR) {
            replace |= take_refusal(run, errand, delivery, reply);
        } else if (redis_read_answer(reply, errand->call)) {
            finish(errand, errand->call->result, NULL);
            errand->call->error[0] = '\0';
        } else {
            in_step = redis_fail(run->attempt.error, connection->address, "%s",
                                 redis_describe_surprise(reply));
            replace = true;
        }
        freeReplyObject(reply);
    }
    if (!in_step) {
        redis_map_doubt(run->store);
        finish_all(run, delivery->node, SHMRL_STORE_UNANSWERED);
    }
    connection->broken |= replace;
    redis_node_give_back(delivery->node, connection);
}

/* Returns whether any errand is left. */
static bool run_round(struct run *run)
{
    run->delivery_count = 0;
    run->should_pause = false;
    for (struct errand *errand = run->errands; errand < run->errands + run->count; errand++)
        if (!errand->finished && (!errand->follows || errand[-1].finished))
            route(run, errand);
    for (size_t i = 0; i < run->delivery_count; i++)
        send_delivery(run, &run->deliveries[i]);
    for (size_t i = 0; i < run->delivery_count; i++)
        if (run->deliveries[i].connection != NULL)
            read_delivery(run, &run->deliveries[i]);

    for (size_t i = 0; i < run->count; i++)
        if (!run->errands[i].finished)
            return true;
    return false;
}

static int compare_names(const shmrl_store_call *left, const shmrl_store_call *right)
{
    if (left->name_length != right->name_length)
        return left->name_length < right->name_length ? -1 : 1;
    return memcmp(left->name, right->name, left->name_length);
}

static int compare_errands(const void *left, const void *right)
{
    const struct errand *one = left, *other = right;
    int order = compare_names(one->call, other->call);
    return order != 0 ? order : one->position < other->position ? -1 : 1;
}

/* Of two calls for one name in the same round, the first might be sent back and the second not. */
static void plan(struct run *run, shmrl_store_call *const *calls)
{
    for (size_t i = 0; i < run->count; i++) {
        run->errands[i] = (struct errand){.call = calls[i], .position = i};
        calls[i]->error[0] = '\0';
    }
    if (run->count > 1)
        qsort(run->errands, run->count, sizeof run->errands[0], compare_errands);
    for (size_t i = 1; i < run->count; i++)
        run->errands[i].follows = !compare_names(run->errands[i - 1].call, run->errands[i].call);
}

static void run_rounds(struct run *run)
{
    if (!redis_map_prepare(run->store, run->attempt)) {
        finish_all(run, NULL, SHMRL_STORE_FAILED);
        return;
    }
    while (run_round(run) && (run->should_pause ? redis_pause(RETRY_PAUSE_US, run->attempt)
                                                : redis_time_left_us(run->attempt) > 0))
        redis_map_prepare(run->store, run->attempt);
    for (struct errand *errand = run->errands; errand < run->errands + run->count; errand++)
        if (!errand->finished)
            finish(errand, SHMRL_STORE_FAILED,
                   errand->call->error[0] == '\0' ? "timed out before it was sent" : NULL);
}

void redis_run(struct redis_store *store, shmrl_store_call *const *calls, size_t count,
               uint64_t deadline_us)
{
    char error[SHMRL_STORE_ERROR_SIZE];
    struct errand errands[ERRANDS_ON_STACK];
    struct delivery deliveries[ERRANDS_ON_STACK];
    bool few = count <= ERRANDS_ON_STACK;
    struct run run = {.store = store,
                      .errands = few ? errands : calloc(count, sizeof errands[0]),
                      .count = count,
                      .deliveries = few ? deliveries : calloc(count, sizeof deliveries[0]),
                      .attempt = {deadline_us, error}};
    error[0] = '\0';
    if (run.errands != NULL && run.deliveries != NULL) {
        plan(&run, calls);
        run_rounds(&run);
    } else {
        for (size_t i = 0; i < count; i++)
            finish(&(struct errand){.call = calls[i]}, SHMRL_STORE_FAILED, "out of memory");
    }
    if (!few) {
        free(run.errands);
        free(run.deliveries);
    }
}
