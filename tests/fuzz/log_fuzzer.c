/* The access logs of `shmrl replay`, under a rule on addresses and one on text. */
#include "cli/replay/log_entry.h"
#include "fuzz/replay.h"

void fuzz_start(void)
{
    fuzz_seed_texts("192.0.2.1 - - [31/Jan/2026:23:59:59 +0000] \"GET / HTTP/1.1\" 200 5\n"
                    "192.0.2.1 - a b [01/Feb/2026:00:59:58 +0100] \"GET /\" 200 5 \"-\" \"x\"\n",
                    "site.example:443 2001:db8::1 - - [29/Feb/2024:00:00:00 -0730] \"-\" 400 0\r\n"
                    "host.example - - [01/Jan/1970:00:00:00 +0000] \"\n"
                    "unix: id user [01/Sep/2096:00:00:60 +0000] \"\n",
                    "192.0.2.1 - - [31/Jan/2026:23:59");
}

static int replay_under_one_rule(shmrl_limiter *simulation, struct lines *lines)
{
    return replay_log(simulation, lines->total_bytes % 2 == 0 ? "a" : "c", lines);
}

/* The reader keeps lines in a large buffer, where no sanitizer sees a read past a line's end. */
static void parse_each_line_alone(const char *text, const char *end)
{
    struct log_parser parser = {0};
    while (text < end) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        const size_t length = (size_t)((newline != NULL ? newline : end) - text);
        struct line line = {.text = calloc(length + 1, 1), .length = length};
        struct log_entry entry;
        expect(line.text != NULL);
        memcpy(line.text, text, length);
        if (length > 0 && log_entry_parse(&parser, &line, &entry) == NULL)
            expect(entry.client >= line.text &&
                   entry.client + entry.client_length <= line.text + length);
        free(line.text);
        text += length + (newline != NULL);
    }
}

void fuzz_one(const uint8_t *bytes, size_t size)
{
    parse_each_line_alone((const char *)bytes, (const char *)bytes + size);
    fuzz_replay(bytes, size, replay_under_one_rule);
}
