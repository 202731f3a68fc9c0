#include "migrate.h"

#include "direct.h"

#include <stdlib.h>

long slot_of(const struct test_redis *node, const char *name)
{
    return strtol(test_redis_cli(node, "cluster keyslot '%s'", name), NULL, 10);
}

static const char *id_of(const struct test_redis *node)
{
    return test_redis_cli(node, "cluster myid");
}

void migration_begin(struct migration migration)
{
    configure(migration.to, "cluster setslot %ld importing %s", migration.slot,
              id_of(migration.from));
    configure(migration.from, "cluster setslot %ld migrating %s", migration.slot,
              id_of(migration.to));
}

void migration_move_keys(struct migration migration)
{
    const char *name;
    while (*(name = test_redis_cli(migration.from, "cluster getkeysinslot %ld 1", migration.slot)))
        configure(migration.from, "migrate 127.0.0.1 %d '%s' 0 20000 replace auth2 tester tester",
                  migration.to->port, name);
}

void migration_end(struct migration migration)
{
    const char *id = id_of(migration.to);
    configure(migration.to, "cluster setslot %ld node %s", migration.slot, id);
    configure(migration.from, "cluster setslot %ld node %s", migration.slot, id);
}
