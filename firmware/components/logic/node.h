// Measuring: a node takes its turn, keeps its peers' CSI, and uploads it. Call all of it from one task.
#pragma once

#include "schedule.h"
#include "uplink.h"

enum { FIELD_BYTES = 128, TONES = 56, RECORD_BYTES = MAC_BYTES + 2 + 2 * TONES };

// A beacon as the radio received it.
typedef struct {
    uint8_t sender[MAC_BYTES];
    uint8_t beacon[BEACON_BYTES];
    int8_t rssi, noise_floor;
    uint8_t channel, sig_mode, wide, stbc, secondary_channel;  // as in ESP-IDF's rx_ctrl
    uint16_t csi_size;
    int8_t csi[2 * FIELD_BYTES];  // L-LTF then HT-LTF, each tone imaginary first
} heard_t;

typedef struct {
    const settings_t *settings;
    bool in_room;
    schedule_t schedule;
    uplink_t uplink;
    int64_t round;
    bool turn_taken, uploaded;
    uint8_t channel;
    uint8_t in_round, since_heartbeat;  // a bit for each slot that was measured
    uint8_t records[MOST_NODES][RECORD_BYTES];
    int64_t next_heartbeat;
    uint32_t measured, dropped, refused, unreadable;
} node_t;

void node_start(node_t *node, const identity_t *identity, const settings_t *settings);
void node_hear(node_t *node, int64_t now, const heard_t *heard);

// Do what is due, and say when to call again. Call it after each `node_hear` too.
int64_t node_tick(node_t *node, int64_t now);
