#include "crypto.h"

#include <string.h>

#include "mbedtls/constant_time.h"
#include "mbedtls/gcm.h"
#include "mbedtls/md.h"
#include "port.h"

enum { NONCE_AT = 2, NONCE_BYTES = SEAL_HEAD - NONCE_AT };

static bool hmac(const uint8_t *key, const void *message, size_t size, uint8_t *digest) {
    const mbedtls_md_info_t *sha256 = mbedtls_md_info_from_type(MBEDTLS_MD_SHA256);
    return mbedtls_md_hmac(sha256, key, KEY_BYTES, message, size, digest) == 0;
}

bool sign(const uint8_t *key, uint8_t *message, size_t size) {
    uint8_t digest[KEY_BYTES];
    if (!hmac(key, message, size, digest)) return false;
    memcpy(message + size, digest, TAG_BYTES);
    return true;
}

bool is_signed(const uint8_t *key, const uint8_t *message, size_t size) {
    uint8_t digest[KEY_BYTES];
    return hmac(key, message, size, digest) && mbedtls_ct_memcmp(digest, message + size, TAG_BYTES) == 0;
}

bool derive_key(const uint8_t *key, const void *purpose, size_t size, uint8_t *derived) {
    return hmac(key, purpose, size, derived);
}

static bool start_cipher(mbedtls_gcm_context *cipher, const uint8_t *key) {
    static const char purpose[] = "radiopose config";
    uint8_t derived[KEY_BYTES];
    mbedtls_gcm_init(cipher);
    return derive_key(key, purpose, sizeof purpose - 1, derived) &&
           mbedtls_gcm_setkey(cipher, MBEDTLS_CIPHER_ID_AES, derived, 8 * KEY_BYTES) == 0;
}

bool seal(const uint8_t *key, uint8_t kind, const uint8_t *body, size_t body_size, uint8_t *message) {
    message[0] = PROTOCOL_VERSION;
    message[1] = kind;
    port_random(message + NONCE_AT, NONCE_BYTES);
    uint8_t *secret = message + SEAL_HEAD;
    mbedtls_gcm_context cipher;
    bool done =
        start_cipher(&cipher, key) &&
        mbedtls_gcm_crypt_and_tag(&cipher, MBEDTLS_GCM_ENCRYPT, body_size, message + NONCE_AT, NONCE_BYTES,
                                  message, NONCE_AT, body, secret, TAG_BYTES, secret + body_size) == 0;
    mbedtls_gcm_free(&cipher);
    return done;
}

bool unseal(const uint8_t *key, const uint8_t *message, size_t body_size, uint8_t *body) {
    const uint8_t *secret = message + SEAL_HEAD;
    mbedtls_gcm_context cipher;
    bool done = start_cipher(&cipher, key) && message[0] == PROTOCOL_VERSION &&
                mbedtls_gcm_auth_decrypt(&cipher, body_size, message + NONCE_AT, NONCE_BYTES, message,
                                         NONCE_AT, secret + body_size, TAG_BYTES, secret, body) == 0;
    mbedtls_gcm_free(&cipher);
    return done;
}
