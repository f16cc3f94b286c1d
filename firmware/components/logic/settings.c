#include "settings.h"

#include "bytes.h"
#include "port.h"

enum { PEERS_AT = 12, TEXTS_AT = PEERS_AT + MOST_NODES * MAC_BYTES };

static bool parse_texts(settings_t *settings) {
    const struct {
        const char **text;
        size_t least, most;
    } fields[] = {
        {&settings->site, 1, 32},           {&settings->ssid, 1, 32},
        {&settings->wifi_password, 0, 64},  {&settings->collector, 1, 63},
        {&settings->mqtt_host, 1, 63},      {&settings->mqtt_username, 0, 128},
        {&settings->mqtt_password, 0, 256}, {&settings->authority, 0, 3000},
    };
    const char *at = (const char *)settings->bytes + TEXTS_AT;
    size_t left = settings->size - TEXTS_AT;
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        const char *end = memchr(at, 0, left);
        if (!end) return false;
        size_t length = (size_t)(end - at);
        if (length < fields[i].least || length > fields[i].most) return false;
        *fields[i].text = at;
        at += length + 1;
        left -= length + 1;
    }
    return left == 0;
}

bool settings_parse(settings_t *settings, const uint8_t *bytes, size_t size) {
    if (size < TEXTS_AT || bytes[0] != PROTOCOL_VERSION) return false;
    *settings = (settings_t){
        .bytes = bytes,
        .size = size,
        .rate = bytes[1],
        .peer_count = bytes[2],
        .tls = bytes[3],
        .revision = (uint32_t)get_number(bytes + 4, 4),
        .udp_port = (uint16_t)get_number(bytes + 8, 2),
        .mqtt_port = (uint16_t)get_number(bytes + 10, 2),
        .peers = bytes + PEERS_AT,
    };
    if (settings->rate < 1 || settings->rate > MOST_RATE) return false;
    if (settings->peer_count == 1 || settings->peer_count > MOST_NODES) return false;
    for (int slot = 0; slot < settings->peer_count; slot++) {
        if (settings_slot(settings, settings->peers + slot * MAC_BYTES) != slot) return false;
    }
    return settings->udp_port && settings->mqtt_port && parse_texts(settings);
}

int settings_slot(const settings_t *settings, const uint8_t *mac) {
    for (int slot = 0; slot < settings->peer_count; slot++) {
        if (memcmp(settings->peers + slot * MAC_BYTES, mac, MAC_BYTES) == 0) return slot;
    }
    return -1;
}

settings_state_t settings_load(settings_t *settings, uint8_t *bytes) {
    // Erased before use, so that any restart, be it a crash or a power cut, goes back to the kept ones.
    size_t size = port_read("trial", bytes, SETTINGS_MOST_BYTES);
    if (size && port_erase("trial") && settings_parse(settings, bytes, size)) return SETTINGS_ON_TRIAL;
    size = port_read("settings", bytes, SETTINGS_MOST_BYTES);
    return settings_parse(settings, bytes, size) ? SETTINGS_KEPT : SETTINGS_NONE;
}

bool settings_try(const settings_t *settings) { return port_write("trial", settings->bytes, settings->size); }

bool settings_keep(const settings_t *settings) {
    return port_write("settings", settings->bytes, settings->size);
}
