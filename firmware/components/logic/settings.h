// A node's settings, and their way through flash: new ones get one start in which to be confirmed.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "protocol.h"

enum { SETTINGS_MOST_BYTES = 3712 };

// A view into `bytes`, which must outlive it.
typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint8_t rate;          // rounds a second
    uint8_t peer_count;    // 0, or 2 to MOST_NODES
    const uint8_t *peers;  // the MACs of the room's nodes, this one too, in the order of their turns
    bool tls;
    uint32_t revision;
    uint16_t udp_port, mqtt_port;
    const char *site, *ssid, *wifi_password, *collector;
    const char *mqtt_host, *mqtt_username, *mqtt_password, *authority;
} settings_t;

bool settings_parse(settings_t *settings, const uint8_t *bytes, size_t size);
int settings_slot(const settings_t *settings, const uint8_t *mac);  // -1 if it is not in the room

typedef enum { SETTINGS_NONE, SETTINGS_KEPT, SETTINGS_ON_TRIAL } settings_state_t;

// `bytes` has room for SETTINGS_MOST_BYTES.
settings_state_t settings_load(settings_t *settings, uint8_t *bytes);
bool settings_try(const settings_t *settings);  // at the next start
bool settings_keep(const settings_t *settings);
