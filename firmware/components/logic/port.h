// What the portable logic needs of a machine. main/ provides it on an ESP32, and the tests on a PC.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void port_random(void *bytes, size_t size);

// Flash. A write replaces the whole value or, if power fails, nothing.
size_t port_read(const char *name, uint8_t *bytes, size_t room);  // 0 if absent or too long
bool port_write(const char *name, const uint8_t *bytes, size_t size);
bool port_erase(const char *name);

bool port_broadcast(const uint8_t *beacon, size_t size);  // to the peers, at an OFDM rate
bool port_upload(const uint8_t *datagram, size_t size);   // to the collector
void port_publish(const uint8_t *message, size_t size);   // on the status topic

typedef struct {
    uint8_t bssid[6];
    uint8_t channel;
    int8_t rssi;
} access_point_t;

access_point_t port_access_point(void);  // zeros while not joined
