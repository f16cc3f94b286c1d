#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "protocol.h"

// Append a tag to `size` bytes, or check the tag that follows them.
bool sign(const uint8_t *key, uint8_t *message, size_t size);
bool is_signed(const uint8_t *key, const uint8_t *message, size_t size);

// `derived` takes KEY_BYTES.
bool derive_key(const uint8_t *key, const void *purpose, size_t size, uint8_t *derived);

// A sealed message is a version, a kind, a nonce, the encrypted body and a tag.
enum { SEAL_HEAD = 14, SEAL_BYTES = SEAL_HEAD + TAG_BYTES };
bool seal(const uint8_t *key, uint8_t kind, const uint8_t *body, size_t body_size, uint8_t *message);
bool unseal(const uint8_t *key, const uint8_t *message, size_t body_size, uint8_t *body);
