#include "lines.h"

#include "../memory.h"
#include "../output.h"
#include "../text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES ((size_t)128 * 1024)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const struct {
    const char *signature;
    const char *explanation;
} other_formats[] = {
    {"\x1f\x8b", "is compressed with gzip; pipe it through zcat and read it as -"},
    {"BZh", "is compressed with bzip2; pipe it through bzcat and read it as -"},
    {"\xfd\x37zXZ", "is compressed with xz; pipe it through xzcat and read it as -"},
    {"\x28\xb5\x2f\xfd", "is compressed with zstd; pipe it through zstdcat and read it as -"},
    {"\xff\xfe", "is in UTF-16; save it as UTF-8"},
    {"\xfe\xff", "is in UTF-16; save it as UTF-8"},
};

static void show_progress(struct lines *lines)
{
    char text[sizeof "18446744073709551615 lines"];

    if (!progress_is_due(&lines->progress))
        return;
    snprintf(text, sizeof text, "%" PRIu64 " lines", lines->number);
    progress_show(&lines->progress, text, lines->read_bytes, lines->total_bytes);
}

int lines_open(struct lines *lines, const char *path, bool show_progress)
{
    bool is_standard_input = strcmp(path, "-") == 0;
    int descriptor = is_standard_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat file;

    if (descriptor < 0)
        return fail("cannot open %s: %s", path, strerror(errno));
    *lines = (struct lines){
        .name = is_standard_input ? "(standard input)" : path,
        .descriptor = descriptor,
        .buffer = allocate(BUFFER_BYTES + 1, 1),
        .progress = progress_start(show_progress),
        .total_bytes = fstat(descriptor, &file) == 0 ? (uint64_t)file.st_size : 0,
    };
    return EXIT_DONE;
}

void lines_close(struct lines *lines)
{
    progress_end(&lines->progress);
    if (lines->descriptor != STDIN_FILENO)
        close(lines->descriptor);
    free(lines->buffer);
}

static void refill(struct lines *lines)
{
    lines->end -= lines->start;
    memmove(lines->buffer, lines->buffer + lines->start, lines->end);
    lines->start = 0;
    /* Whoever feeds events through a pipe may be waiting for the answers so far. */
    fflush(stdout);

    ssize_t count = TEMP_FAILURE_RETRY(
        read(lines->descriptor, lines->buffer + lines->end, BUFFER_BYTES - lines->end));
    if (count > 0) {
        lines->end += (size_t)count;
        lines->read_bytes += (size_t)count;
        show_progress(lines);
        return;
    }
    if (count < 0) {
        fail("cannot read %s: %s", lines->name, strerror(errno));
        lines->failed = true;
    }
    lines->at_end = true;
    progress_end(&lines->progress);
}

static bool take_line(struct lines *lines, bool may_read, struct line *out)
{
    while (!lines->failed) {
        char *text = lines->buffer + lines->start;
        size_t available = lines->end - lines->start;
        char *newline = memchr(text, '\n', available);

        if (!newline && !lines->at_end && available < BUFFER_BYTES) {
            if (!may_read)
                return false;
            refill(lines);
            continue;
        }
        if (available == 0)
            return false;

        bool is_rest = lines->discarding;
        lines->discarding = !newline && !lines->at_end;
        *out =
            (struct line){text, newline ? (size_t)(newline - text) : available, lines->discarding};
        lines->start += out->length + (newline != NULL);
        if (!is_rest)
            return true;
    }
    return false;
}

static bool starts_with(const struct line *line, const char *prefix)
{
    return line->length >= strlen(prefix) && memcmp(line->text, prefix, strlen(prefix)) == 0;
}

/* NUL counts as white space: truncating a log under its writer leaves a run of them. */
static bool is_blank(char character)
{
    return character == ' ' || character == '\t' || character == '\r' || character == '\0';
}

static void trim(struct line *line)
{
    const char *end = line->text + line->length;

    /* On any line, since files are joined with cat. */
    if (starts_with(line, BYTE_ORDER_MARK))
        line->text += strlen(BYTE_ORDER_MARK);
    while (line->text < end && is_blank(*line->text))
        line->text++;
    while (line->text < end && is_blank(end[-1]))
        end--;
    line->length = (size_t)(end - line->text);
    line->text[line->length] = '\0';
}

/* Judged by the first line. NULL if it is plain text. */
static const char *other_format(const struct line *line)
{
    for (size_t i = 0; i < COUNT_OF(other_formats); i++) {
        if (starts_with(line, other_formats[i].signature))
            return other_formats[i].explanation;
    }
    if (memchr(line->text, '\r', line->length))
        return "has lines that end in CR alone; save it with LF or CRLF";
    return NULL;
}

static bool next_line(struct lines *lines, bool may_read, struct line *out)
{
    while (take_line(lines, may_read, out)) {
        trim(out);

        const char *explanation = ++lines->number == 1 ? other_format(out) : NULL;
        if (explanation) {
            fail("%s %s", lines->name, explanation);
            lines->failed = true;
        } else if (out->length > 0 && out->text[0] != '#') {
            return true;
        }
    }
    return false;
}

bool lines_next(struct lines *lines, struct line *out)
{
    return next_line(lines, true, out);
}

bool lines_next_buffered(struct lines *lines, struct line *out)
{
    return next_line(lines, false, out);
}
