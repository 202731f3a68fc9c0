/* What marks a database as shmrl's. These work on the bare file, under the caller's lock, because
 * any statement would let SQLite create files beside a stranger's database, or recover it. */
#ifndef SHMRL_SQLITE_FORMAT_H
#define SHMRL_SQLITE_FORMAT_H

#include "task.h"

#include <sqlite3.h>

enum format {
    FORMAT_EMPTY,
    FORMAT_WITHOUT_WAL, /* as VACUUM INTO writes a backup */
    FORMAT_READY
};

/* Fails unless the file is empty or ours. */
bool format_read(const struct task *task, sqlite3_file *file, enum format *out);

/* Takes the file from `format` to FORMAT_READY, durably. */
bool format_write(const struct task *task, sqlite3_file *file, enum format format);

bool format_check_version(const struct task *task, uint32_t version);

#endif
