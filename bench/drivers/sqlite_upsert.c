/* The least that a durable limiter on SQLite can do: one prepared statement, with a write-ahead log
 * that is synced at every commit. It has no window. */
#include "../driver.h"

#include <sqlite3.h>
#include <stdlib.h>

struct peer {
    struct setup setup;
    sqlite3 *database;
    sqlite3_stmt *upsert;
};

static void require(const struct peer *peer, int result, int expected)
{
    if (result != expected)
        fail("SQLite: %s", sqlite3_errmsg(peer->database));
}

static void execute(const struct peer *peer, const char *statements)
{
    require(peer, sqlite3_exec(peer->database, statements, NULL, NULL, NULL), SQLITE_OK);
}

static sqlite3_stmt *prepare(const struct peer *peer, const char *text)
{
    sqlite3_stmt *statement;
    require(peer, sqlite3_prepare_v2(peer->database, text, -1, &statement, NULL), SQLITE_OK);
    return statement;
}

static uint64_t ask(const struct peer *peer, sqlite3_stmt *statement)
{
    require(peer, sqlite3_step(statement), SQLITE_ROW);
    uint64_t answer = (uint64_t)sqlite3_column_int64(statement, 0);
    require(peer, sqlite3_step(statement), SQLITE_DONE);
    sqlite3_reset(statement);
    return answer;
}

static void *start(const struct setup *setup)
{
    struct peer *peer = allocate(1, sizeof *peer);
    char *path = format_text("%s/%s.db", scratch_folder(), setup->contender->name);
    peer->setup = *setup;
    require(peer, sqlite3_open(path, &peer->database), SQLITE_OK);
    free(path);
    execute(peer, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                  "CREATE TABLE counters (subject BLOB PRIMARY KEY, used INTEGER) WITHOUT ROWID");
    /* A log that is still growing syncs more slowly, and a run is too short to get past that. */
    execute(peer, "CREATE TABLE filler AS SELECT zeroblob(5000000); DROP TABLE filler;"
                  "PRAGMA wal_checkpoint(RESTART)");
    peer->upsert = prepare(peer, "INSERT INTO counters VALUES (?, 1) "
                                 "ON CONFLICT DO UPDATE SET used = used + 1 RETURNING used");
    return peer;
}

static struct tally run(void *state, size_t first, size_t end)
{
    const struct peer *peer = state;
    const struct subjects *subjects = &peer->setup.stream->subjects;
    bool is_together = peer->setup.contender->variant != NULL;
    struct tally tally = {0};
    if (is_together)
        execute(peer, "BEGIN");
    for (size_t i = first; i < end; i++) {
        sqlite3_bind_blob(peer->upsert, 1, subject_at(subjects, i), (int)subjects->lengths[i],
                          SQLITE_STATIC);
        tally.allowed += ask(peer, peer->upsert) <= contender_limit(peer->setup.contender);
    }
    if (is_together)
        execute(peer, "COMMIT");
    return tally;
}

static uint64_t charged(void *state)
{
    sqlite3_stmt *sum = prepare(state, "SELECT sum(used) FROM counters");
    uint64_t total = ask(state, sum);
    sqlite3_finalize(sum);
    return total;
}

static void stop(void *state)
{
    struct peer *peer = state;
    sqlite3_finalize(peer->upsert);
    sqlite3_close(peer->database);
    free(peer);
}

const struct driver sqlite_upsert_driver = {
    .start = start, .run = run, .stop = stop, .charged = charged};
