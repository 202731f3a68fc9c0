#include "subject/digest.h"

#include "subject/aes_hardware.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "blocks are built from integers");

#define BLOCK_SIZE sizeof(block)

INLINE uint64_t load_integer(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

INLINE block load_whole(const uint8_t *bytes)
{
    block value;
    memcpy(&value, bytes, BLOCK_SIZE);
    return value;
}

/* 1 to 15 bytes, then CMAC's padding. Overlapping loads stay inside the subject without a loop. */
INLINE block load_padded(const uint8_t *bytes, size_t length)
{
    uint64_t padding = UINT64_C(0x80) << (length % 8 * 8);
    if (length >= 8) {
        uint64_t rest = load_integer(bytes + length - 8, 8) >> 8 >> (15 - length) * 8;
        return (block){load_integer(bytes, 8), rest | padding};
    }
    if (length >= 4) {
        uint64_t rest = load_integer(bytes + length - 4, 4) << (length - 4) * 8;
        return (block){load_integer(bytes, 4) | rest | padding, 0};
    }
    uint64_t middle = (uint64_t)bytes[length / 2] << length / 2 * 8;
    return (block){bytes[0] | middle | (uint64_t)bytes[length - 1] << (length - 1) * 8 | padding,
                   0};
}

INLINE block load(const uint8_t *bytes, size_t length, bool fold_case)
{
    typedef int8_t letters __attribute__((vector_size(16)));
    letters text = (letters)(length >= BLOCK_SIZE ? load_whole(bytes) : load_padded(bytes, length));
    if (UNLIKELY(fold_case))
        text |= (letters)((text >= 'A') & (text <= 'Z')) & ('a' - 'A');
    return (block)text;
}

INLINE block encrypt_block(const struct digest_key *key, enum digest_method method, block input)
{
    if (method == METHOD_CMAC_HARDWARE)
        return aes_hardware_encrypt(&key->round_keys, input);
    AES_encrypt((const uint8_t *)&input, (uint8_t *)&input, &key->portable);
    return input;
}

INLINE block cmac(const struct digest_key *key, enum digest_method method, const uint8_t *bytes,
                  size_t length, bool fold_case)
{
    block chain = {0};
    for (; UNLIKELY(length > BLOCK_SIZE); bytes += BLOCK_SIZE, length -= BLOCK_SIZE)
        chain = encrypt_block(key, method, chain ^ load(bytes, BLOCK_SIZE, fold_case));
    block last = length == BLOCK_SIZE ? key->whole_block_mask ^ load(bytes, BLOCK_SIZE, fold_case)
                                      : key->padded_block_mask ^ load(bytes, length, fold_case);
    return encrypt_block(key, method, chain ^ last);
}

static block hmac(const struct digest_key *key, const uint8_t *bytes, size_t length, bool fold_case)
{
    SHA256_CTX context = key->hmac.inner;
    size_t piece = fold_case ? BLOCK_SIZE : length;
    for (size_t done = 0; done < length; done += piece) {
        block folded = load(bytes + done, length - done, fold_case);
        SHA256_Update(&context, fold_case ? (const void *)&folded : bytes,
                      min_u64(piece, length - done));
    }
    uint8_t hash[SHA256_DIGEST_LENGTH];
    SHA256_Final(hash, &context);
    context = key->hmac.outer;
    SHA256_Update(&context, hash, sizeof hash);
    SHA256_Final(hash, &context);
    return load_whole(hash);
}

static OUT_OF_LINE block digest_with_openssl(const struct digest_key *key, const uint8_t *bytes,
                                             size_t length, bool fold_case)
{
    return key->method == METHOD_HMAC ? hmac(key, bytes, length, fold_case)
                                      : cmac(key, METHOD_CMAC_PORTABLE, bytes, length, fold_case);
}

block digest_bytes(const struct digest_key *key, const void *bytes, size_t length, bool fold_case)
{
    if (LIKELY(key->method == METHOD_CMAC_HARDWARE))
        return cmac(key, METHOD_CMAC_HARDWARE, bytes, length, fold_case);
    return digest_with_openssl(key, bytes, length, fold_case);
}

block digest_block(const struct digest_key *key, block bytes)
{
    return digest_bytes(key, &bytes, sizeof bytes, false);
}

enum digest_method digest_method_for(enum digest_kind kind)
{
    if (kind == DIGEST_HMAC_SHA256)
        return METHOD_HMAC;
    return aes_hardware_is_available() ? METHOD_CMAC_HARDWARE : METHOD_CMAC_PORTABLE;
}

/* Multiplies by x in CMAC's field, where the first byte is the most significant. */
static block double_in_field(block value)
{
    uint64_t high = __builtin_bswap64(value[0]);
    uint64_t low = __builtin_bswap64(value[1]);
    return (block){__builtin_bswap64(high << 1 | low >> 63),
                   __builtin_bswap64(low << 1 ^ (high >> 63) * 0x87)};
}

static void absorb_padded_key(SHA256_CTX *context, const uint8_t *bytes, uint8_t pad)
{
    uint8_t padded[SHA256_CBLOCK];
    for (size_t index = 0; index < sizeof padded; index++)
        padded[index] = index < RULE_KEY_SIZE ? bytes[index] ^ pad : pad;
    SHA256_Init(context);
    SHA256_Update(context, padded, sizeof padded);
    explicit_bzero(padded, sizeof padded);
}

void digest_key_init(struct digest_key *key, enum digest_method method, const uint8_t *bytes)
{
    key->method = method;
    if (method == METHOD_HMAC) {
        absorb_padded_key(&key->hmac.inner, bytes, 0x36);
        absorb_padded_key(&key->hmac.outer, bytes, 0x5c);
        return;
    }
    if (method == METHOD_CMAC_HARDWARE)
        aes_hardware_expand(key->round_keys, load_whole(bytes));
    else
        AES_set_encrypt_key(bytes, 128, &key->portable);
    key->whole_block_mask = double_in_field(encrypt_block(key, method, (block){0}));
    key->padded_block_mask = double_in_field(key->whole_block_mask);
}
