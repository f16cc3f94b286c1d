// The room's clock, and the beacons that spread it. No node leads: each follows the fastest clock it hears.
#pragma once

#include "settings.h"

enum { BEACON_BYTES = 14 + 4 * MOST_NODES + TAG_BYTES };

typedef struct {
    const settings_t *settings;
    int slot;
    uint8_t key[KEY_BYTES];  // particular to the room's members and rate
    int64_t offset;          // the room's clock less this node's own
    // A random number for each node's present start, as last heard. A beacon repeats them all, and
    // so proves to each peer that it was made after that peer started.
    uint32_t starts[MOST_NODES];
    int64_t settled_until[MOST_NODES];  // own time until which a peer's number is not changed on hearsay
} schedule_t;

bool schedule_start(schedule_t *schedule, const identity_t *identity, const settings_t *settings);
int64_t schedule_round(const schedule_t *schedule, int64_t now);

// Own times in a round: the turns share its first half, and uploads follow at three quarters.
int64_t schedule_turn(const schedule_t *schedule, int64_t round);
int64_t schedule_upload(const schedule_t *schedule, int64_t round);

bool schedule_write_beacon(const schedule_t *schedule, int64_t now, uint8_t *beacon);

// Follow a peer's beacon. True if it is authentic and belongs to the present round.
bool schedule_hear(schedule_t *schedule, int64_t now, int slot, const uint8_t *beacon);
