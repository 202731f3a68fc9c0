#include "base/quote.h"

#include "base/compiler.h"

#include <stdio.h>
#include <string.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define SHORTEST_KEY_CHARACTERS 43

static bool looks_like_key(const char *text)
{
    size_t length = strspn(text, CAPITALS SMALL_LETTERS "0123456789+/= \r\n");
    if (text[length] != '\0' || strcspn(text, " \r\n") < SHORTEST_KEY_CHARACTERS)
        return false;
    return strchr(text, '=') != NULL ||
           (strpbrk(text, CAPITALS) != NULL && strpbrk(text, SMALL_LETTERS) != NULL);
}

const char *quote_into(const char *text, char out[QUOTE_SIZE])
{
    if (looks_like_key(text))
        return "(text that looks like a key)";
    if (strstr(text, "://") != NULL)
        return "(text that looks like a url)";
    size_t used = 0;
    out[used++] = '"';
    for (; *text != '\0' && used + sizeof "\\xff...\"" <= QUOTE_SIZE; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte >= ' ' && byte <= '~')
            out[used++] = *text;
        else
            used += (size_t)snprintf(out + used, QUOTE_SIZE - used, "\\x%02x", byte);
    }
    (void)snprintf(out + used, QUOTE_SIZE - used, "%s\"", *text != '\0' ? "..." : "");
    return out;
}
