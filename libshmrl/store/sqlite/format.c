#include "format.h"

#include <endian.h>
#include <string.h>

#define APPLICATION_ID 0x73686d72 /* "shmr" */
#define VERSION 1

/* From SQLite's "Database File Format". */
#define MAGIC "SQLite format 3"
#define HEADER_SIZE 100
#define JOURNAL_MODE_AT 18
#define USER_VERSION_AT 60
#define APPLICATION_ID_AT 68
static const uint8_t wal_mode[2] = {2, 2};

#define QUOTED(text) #text
#define SET(pragma, number) "PRAGMA " pragma " = " QUOTED(number) ";"

static const char schema[] = SET("application_id", APPLICATION_ID) SET(
    "user_version", VERSION) "CREATE TABLE records (name TEXT PRIMARY KEY, record BLOB NOT NULL,"
                             " keep_until_ms INTEGER NOT NULL) WITHOUT ROWID;"
                             "CREATE INDEX records_by_end ON records (keep_until_ms);";

static uint32_t number_at(const uint8_t *header, size_t offset)
{
    uint32_t number = 0;
    memcpy(&number, header + offset, sizeof number);
    return be32toh(number);
}

bool format_check_version(const struct task *task, uint32_t version)
{
    return version == VERSION ||
           task_fail(task, "has format %u, and this shmrl reads format %d; upgrade shmrl", version,
                     VERSION);
}

bool format_read(const struct task *task, sqlite3_file *file, enum format *out)
{
    uint8_t header[HEADER_SIZE];
    sqlite3_int64 size = 0;
    int result = file->pMethods->xFileSize(file, &size);
    *out = FORMAT_EMPTY;
    if (result == SQLITE_OK && size == 0)
        return true;
    if (result == SQLITE_OK)
        result = file->pMethods->xRead(file, header, sizeof header, 0);
    if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ)
        return task_fail(task, "cannot be read: %s", sqlite3_errstr(result));
    if (result != SQLITE_OK || memcmp(header, MAGIC, sizeof MAGIC) != 0)
        return task_fail(task, "is not an SQLite database; choose another path");
    if (number_at(header, APPLICATION_ID_AT) != APPLICATION_ID)
        return task_fail(task, "is another application's database; choose another path");
    bool has_wal = memcmp(header + JOURNAL_MODE_AT, wal_mode, sizeof wal_mode) == 0;
    *out = has_wal ? FORMAT_READY : FORMAT_WITHOUT_WAL;
    return format_check_version(task, number_at(header, USER_VERSION_AT));
}

/* Built in memory and written at once, so that nobody finds half a schema. */
static int write_schema(sqlite3_file *file)
{
    sqlite3 *model = NULL;
    sqlite3_int64 size = 0;
    int result = sqlite3_open(":memory:", &model);
    if (result == SQLITE_OK)
        result = sqlite3_exec(model, schema, NULL, NULL, NULL);
    if (result == SQLITE_OK) {
        unsigned char *image = sqlite3_serialize(model, "main", &size, 0);
        result = image == NULL ? SQLITE_NOMEM : file->pMethods->xWrite(file, image, (int)size, 0);
        sqlite3_free(image);
    }
    if (result != SQLITE_OK)
        (void)file->pMethods->xTruncate(file, 0);
    (void)sqlite3_close(model);
    return result;
}

bool format_write(const struct task *task, sqlite3_file *file, enum format format)
{
    if (format == FORMAT_READY)
        return true;
    int result = format == FORMAT_EMPTY ? write_schema(file) : SQLITE_OK;
    if (result == SQLITE_OK)
        result = file->pMethods->xWrite(file, wal_mode, sizeof wal_mode, JOURNAL_MODE_AT);
    if (result == SQLITE_OK)
        result = file->pMethods->xSync(file, SQLITE_SYNC_FULL);
    return result == SQLITE_OK || task_fail(task, "cannot be set up: %s", sqlite3_errstr(result));
}
