// Datagrams to the collector: their header, their tag, and the ticket that makes them fresh.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "protocol.h"

enum { HEADER_BYTES = 32, WELCOME_BYTES = HEADER_BYTES + TAG_BYTES };

typedef struct {
    const identity_t *identity;
    uint8_t rate;
    uint32_t boot, sequence;
    uint64_t ticket;
    uint32_t ticket_since;  // a welcome that answers an earlier datagram is a replay
} uplink_t;

void uplink_start(uplink_t *uplink, const identity_t *identity, uint8_t rate);

// The body lies from `datagram + HEADER_BYTES` to `end`, with room for a tag after it.
bool uplink_send(uplink_t *uplink, uint8_t kind, uint8_t channel, uint8_t *datagram, uint8_t *end);

void uplink_receive(uplink_t *uplink, const uint8_t *datagram, size_t size);
