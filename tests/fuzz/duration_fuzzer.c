/* A duration is in range, and reads back from its printed form. */
#include "fuzz/fuzz.h"

#include "algorithm/numbers.h"

void fuzz_start(void)
{
    fuzz_seed_texts("0", "60", "250ms", "1.5s", "1h30m", "1w 2d", "1 minute", "365 days", "1,5s");
}

void fuzz_one(const uint8_t *bytes, size_t size)
{
    char *text = fuzz_text(bytes, size);
    uint64_t duration_ms = 0;
    if (fuzz_succeeded(shmrl_parse_duration(text, &duration_ms))) {
        char printed[SHMRL_DURATION_SIZE];
        uint64_t again_ms = 0;
        expect(duration_ms <= DURATION_MAX_MS);
        expect(shmrl_parse_duration(shmrl_format_duration(duration_ms, printed), &again_ms) ==
               SHMRL_OK);
        expect(again_ms == duration_ms);
    }
    free(text);
}
