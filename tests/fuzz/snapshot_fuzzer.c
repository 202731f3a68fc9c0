/* A snapshot and its key file, each with its checksum put right. The input is the keys, then the
 * snapshot. */
#include "fuzz/fuzz.h"

#include "upkeep/image.h"
#include "upkeep/sealed_file.h"

#include <stdio.h>

#define TAKEN_AT_MS 1000000

static shmrl_policy *policy;

static shmrl_limiter *start_limiter(uint64_t now_ms)
{
    shmrl_limiter *limiter = fuzz_simulate(policy);
    expect(shmrl_clock_set(limiter, now_ms) == SHMRL_OK);
    fuzz_populate(limiter);
    return limiter;
}

static void seed_from_new_limiter(void)
{
    shmrl_limiter *limiter = start_limiter(TAKEN_AT_MS);
    const char *path = fuzz_write("snapshot", "", 0);
    expect(shmrl_snapshot(limiter, path, NULL) == SHMRL_OK);
    shmrl_close(limiter);

    struct {
        struct image_secrets secrets;
        uint8_t snapshot[2048];
    } seed;
    secrets_load(path, &seed.secrets);
    FILE *file = fopen(path, "re");
    expect(file != NULL);
    const size_t size = fread(seed.snapshot, 1, sizeof seed.snapshot, file);
    expect(size > SEAL_SIZE && feof(file) && fclose(file) == 0);
    fuzz_seed(&seed, sizeof seed.secrets + size - SEAL_SIZE);
    seed.secrets.count = SECRETS_MAX + 1;
    fuzz_seed(&seed, sizeof seed.secrets + size - SEAL_SIZE);
}

/* The first has the random key that each run's segment will have, and the second has another. */
void fuzz_start(void)
{
    policy = fuzz_policy(fuzz_policy_text);
    seed_from_new_limiter();
    seed_from_new_limiter();
}

static const char *write_sealed(const char *name, const uint8_t *bytes, size_t size)
{
    uint8_t *sealed = malloc(size + SEAL_SIZE);
    expect(sealed != NULL);
    memcpy(sealed, bytes, size);
    (void)SHA256(bytes, size, sealed + size);
    const char *path = fuzz_write(name, sealed, size + SEAL_SIZE);
    free(sealed);
    return path;
}

void fuzz_one(const uint8_t *bytes, size_t size)
{
    const size_t keys_size = sizeof(struct image_secrets);
    if (size < keys_size)
        return;
    shmrl_limiter *limiter = start_limiter(TAKEN_AT_MS + 100);
    (void)write_sealed("snapshot.key", bytes, keys_size);
    const char *path = write_sealed("snapshot", bytes + keys_size, size - keys_size);
    shmrl_upkeep upkeep = {0};
    (void)fuzz_succeeded(shmrl_restore(limiter, path, &upkeep));
    if (upkeep.counters > 0)
        fuzz_exercise(limiter);
    shmrl_close(limiter);
}
