// The constants of docs/protocol.md.
#pragma once

#include <stdint.h>

#define MAGIC "RPOS"
#define SECOND INT64_C(1000000)  // every time is in microseconds

enum { PROTOCOL_VERSION = 1 };
enum { KIND_ROUND = 1, KIND_HEARTBEAT, KIND_WELCOME, KIND_BEACON };
enum { CHIP_VIRTUAL, CHIP_ESP32, CHIP_ESP32_S3, CHIP_ESP32_C3 };
enum { MAC_BYTES = 6, KEY_BYTES = 32, TAG_BYTES = 16, MOST_NODES = 8, MOST_RATE = 100 };

typedef struct {
    uint8_t mac[MAC_BYTES];
    uint8_t key[KEY_BYTES];  // the site's
    uint8_t chip;
} identity_t;
