/* Users' text, made safe for a message. */
#ifndef SHMRL_BASE_QUOTE_H
#define SHMRL_BASE_QUOTE_H

#define QUOTE_SIZE 200

/* Puts the text in double quotes, cut short if need be and with all but printable ASCII escaped.
 * Text that looks like a key or a url, pasted where it does not belong, is withheld. */
const char *quote_into(const char *text, char out[QUOTE_SIZE]);

/* Lasts until the end of the enclosing block. */
#define QUOTE(text) quote_into(text, (char[QUOTE_SIZE]){0})

#endif
