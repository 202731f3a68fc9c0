/* The keyed digest of a subject: AES-CMAC (RFC 4493) or HMAC-SHA-256, cut to 128 bits. */
#ifndef SHMRL_SUBJECT_DIGEST_H
#define SHMRL_SUBJECT_DIGEST_H

#include "base/compiler.h"
#include "subject/kinds.h"

/* The EVP calls allocate for every digest; these older ones do not. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/aes.h>
#include <openssl/sha.h>

#define RULE_KEY_SIZE 32
#define AES_ROUNDS 10

/* Sixteen bytes in memory order. */
typedef uint64_t block __attribute__((vector_size(16)));

/* The two CMAC methods give the same bytes. */
enum digest_method { METHOD_CMAC_HARDWARE, METHOD_CMAC_PORTABLE, METHOD_HMAC };

struct digest_key {
    enum digest_method method;
    block whole_block_mask;
    block padded_block_mask;
    union {
        block round_keys[AES_ROUNDS + 1];
        AES_KEY portable;
        struct {
            SHA256_CTX inner;
            SHA256_CTX outer;
        } hmac;
    };
};

/* The fastest method that this CPU has for `kind`. */
enum digest_method digest_method_for(enum digest_kind kind);

/* HMAC reads RULE_KEY_SIZE bytes of `bytes`, and CMAC the first 16. */
void digest_key_init(struct digest_key *key, enum digest_method method, const uint8_t *bytes);

/* `length` is at least 1, and no byte outside it is read. With `fold_case`, ASCII capitals count as
 * small letters. */
block digest_bytes(const struct digest_key *key, const void *bytes, size_t length, bool fold_case);

/* The digest of exactly these 16 bytes. */
block digest_block(const struct digest_key *key, block bytes);

#endif
