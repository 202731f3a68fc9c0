/* A database and its -wal and -shm files are only sound as a set. With one of another set, SQLite
 * would corrupt the database, or let two groups of workers each write their own log. */
#include "connection.h"
#include "format.h"
#include "vfs.h"

#define RETRY_AFTER_US 1000

enum progress { ATTACHED, REFUSED, LOCKED, IN_USE };

struct survey {
    enum format format;
    struct sighting wal;
    struct sighting shm;
    bool wal_is_anothers;
};

static bool open_database(struct connection *connection)
{
    const struct task *task = connection->task;
    const struct place *place = &connection->place;
    char path[FILE_PATH_SIZE];
    struct sighting file;
    if (!place_find(task, &connection->place) || !file_inspect(task, place, FILE_DATABASE, &file))
        return false;
    if (file.identity == 0 && task->starting &&
        !(file_create(task, place, FILE_DATABASE) &&
          file_inspect(task, place, FILE_DATABASE, &file)))
        return false;
    /* A worker that started a new one would forgive everybody, and nobody would know. */
    if (file.identity == 0)
        return task_fail(task, "does not exist; put it back, or apply the policy to start afresh");
    connection->identities[FILE_DATABASE] = file.identity;
    return connection_check(
        connection,
        sqlite3_open_v2(file_path(place, FILE_DATABASE, path), &connection->database,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE,
                        vfs_name()));
}

static bool take_survey(struct connection *connection, sqlite3_file *file, struct survey *out)
{
    const struct task *task = connection->task;
    const struct place *place = &connection->place;
    if (!format_read(task, file, &out->format))
        return false;
    if (out->format == FORMAT_EMPTY && !task->starting)
        return task_fail(task, "is empty; put it back, or apply the policy to start afresh");
    if (!file_inspect(task, place, FILE_WAL, &out->wal) ||
        !file_inspect(task, place, FILE_SHM, &out->shm))
        return false;
    if (connection->queue == NULL)
        connection->queue = queue_open(task, place);
    if (connection->queue == NULL)
        return false;
    out->wal_is_anothers = out->wal.identity != 0 && out->wal.identity == connection->queue->wal &&
                           connection->identities[FILE_DATABASE] != connection->queue->database;
    if (out->wal_is_anothers && out->wal.size > 0 && out->format != FORMAT_EMPTY)
        return task_fail(task, "was replaced, but its -wal file is the earlier database's; remove "
                               "that, or put the earlier one back");
    return true;
}

static bool is_whole(const struct survey *survey)
{
    return survey->format == FORMAT_READY && survey->wal.identity != 0 &&
           survey->shm.identity != 0 && !survey->wal_is_anothers;
}

/* Under the exclusive lock, so nobody has this database open. Workers may still have the -shm file
 * mapped for an earlier one, which is why it is always made anew. */
static bool make_whole(struct connection *connection, sqlite3_file *file,
                       const struct survey *survey)
{
    const struct task *task = connection->task;
    const struct place *place = &connection->place;
    bool drop_wal = survey->format == FORMAT_EMPTY || survey->wal_is_anothers;
    return file_remove(task, place, FILE_SHM) &&
           (!drop_wal || file_remove(task, place, FILE_WAL)) &&
           file_create(task, place, FILE_WAL) && file_create(task, place, FILE_SHM) &&
           files_sync(task, place) && format_write(task, file, survey->format);
}

static enum progress explain_lock(struct connection *connection, int result, enum progress if_busy)
{
    if (result == SQLITE_BUSY)
        return if_busy;
    (void)connection_check(connection, result);
    return REFUSED;
}

/* Every connection in WAL mode holds the shared lock for as long as it is open. */
static enum progress try_attach(struct connection *connection, sqlite3_file *file)
{
    struct survey survey;
    int result = file->pMethods->xLock(file, SQLITE_LOCK_SHARED);
    if (result != SQLITE_OK)
        return explain_lock(connection, result, LOCKED);
    if (!take_survey(connection, file, &survey))
        return REFUSED;
    if (!is_whole(&survey)) {
        result = file->pMethods->xLock(file, SQLITE_LOCK_RESERVED);
        if (result != SQLITE_OK)
            return explain_lock(connection, result, LOCKED);
        /* A try that fails keeps newcomers out, so those who are only looking soon drain away. */
        for (int tries = 0; tries < 20; tries++) {
            result = file->pMethods->xLock(file, SQLITE_LOCK_EXCLUSIVE);
            if (result != SQLITE_BUSY || !task_pause(connection->task, RETRY_AFTER_US))
                break;
        }
        if (result != SQLITE_OK)
            return explain_lock(connection, result, IN_USE);
        if (!make_whole(connection, file, &survey) || !take_survey(connection, file, &survey) ||
            !connection_check(connection, file->pMethods->xUnlock(file, SQLITE_LOCK_SHARED)))
            return REFUSED;
    }
    connection->identities[FILE_WAL] = survey.wal.identity;
    connection->identities[FILE_SHM] = survey.shm.identity;
    return ATTACHED;
}

static bool attach_in_time(struct connection *connection, sqlite3_file *file)
{
    bool in_use = false;
    do {
        enum progress progress = try_attach(connection, file);
        if (progress == ATTACHED || progress == REFUSED)
            return progress == ATTACHED;
        in_use |= progress == IN_USE;
        (void)file->pMethods->xUnlock(file, SQLITE_LOCK_NONE);
    } while (task_pause(connection->task, 4 * RETRY_AFTER_US));
    return in_use ? task_fail(connection->task, "was emptied, or lost its -wal or -shm file, while "
                                                "in use; restart the processes that have it open")
                  : task_fail_locked(connection->task);
}

bool connection_attach(struct connection *connection)
{
    const struct task *task = connection->task;
    sqlite3_file *file = NULL;
    if (!open_database(connection) ||
        !connection_check(connection, sqlite3_file_control(connection->database, "main",
                                                           SQLITE_FCNTL_FILE_POINTER, &file)) ||
        !attach_in_time(connection, file))
        return false;
    if (!connection_is_current(connection))
        return task_fail(task, "was deleted or replaced while it was being opened");
    connection->queue->database = connection->identities[FILE_DATABASE];
    connection->queue->wal = connection->identities[FILE_WAL];
    return true;
}

bool connection_is_current(const struct connection *connection)
{
    for (enum file file = FILE_DATABASE; file < FILE_QUEUE; file++) {
        if (!file_is_in_place(connection->task, &connection->place, file,
                              connection->identities[file]))
            return false;
    }
    return true;
}
