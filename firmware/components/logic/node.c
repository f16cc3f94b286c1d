#include "node.h"

#include "bytes.h"
#include "port.h"

#define HT20_LAYOUT UINT64_C(0x1ffffffefffffff0)  // bit k + 32 for subcarriers -28..28 without 0

void node_start(node_t *node, const identity_t *identity, const settings_t *settings) {
    *node = (node_t){.settings = settings, .round = -1};
    node->in_room = schedule_start(&node->schedule, identity, settings);
    uplink_start(&node->uplink, identity, settings->rate);
}

static void upload_round(node_t *node) {
    uint8_t datagram[HEADER_BYTES + 12 + sizeof node->records + TAG_BYTES];
    uint8_t *at = put_number(datagram + HEADER_BYTES, (uint64_t)node->round, 4);
    at = put_number(at, HT20_LAYOUT, 8);
    for (int slot = 0; slot < MOST_NODES; slot++) {
        if (node->in_round >> slot & 1) at = put_bytes(at, node->records[slot], RECORD_BYTES);
    }
    if (node->in_round && !uplink_send(&node->uplink, KIND_ROUND, node->channel, datagram, at))
        node->dropped++;
    node->uploaded = true;
}

static void upload_heartbeat(node_t *node, int64_t now) {
    access_point_t access_point = port_access_point();
    unsigned heard = 0;
    for (int slot = 0; slot < MOST_NODES; slot++) heard += node->since_heartbeat >> slot & 1;
    node->since_heartbeat = 0;

    uint8_t datagram[HEADER_BYTES + 34 + TAG_BYTES];
    uint8_t *at = put_number(datagram + HEADER_BYTES, (uint64_t)(now / SECOND), 4);
    at = put_bytes(at, access_point.bssid, MAC_BYTES);
    at = put_bytes(at, &access_point.rssi, 1);
    at = put_number(at, node->uplink.identity->chip, 1);
    at = put_number(at, node->in_room ? node->settings->peer_count - 1u : 0, 1);
    at = put_number(at, heard, 1);
    at = put_number(at, node->settings->revision, 4);
    at = put_number(at, node->measured, 4);
    at = put_number(at, node->dropped, 4);
    at = put_number(at, node->refused, 4);
    at = put_number(at, node->unreadable, 4);
    if (!uplink_send(&node->uplink, KIND_HEARTBEAT, access_point.channel, datagram, at)) node->dropped++;
}

static void enter_round(node_t *node, int64_t now) {
    int64_t round = schedule_round(&node->schedule, now);
    if (round == node->round) return;
    if (!node->uploaded) upload_round(node);
    node->round = round;
    node->turn_taken = node->uploaded = false;
    node->in_round = 0;
}

// Put the HT-LTF's occupied tones in ascending order, real part first. The first word of the L-LTF,
// which the original ESP32 spoils, is not among them.
static bool write_record(uint8_t *record, const heard_t *heard) {
    if (heard->sig_mode != 1 || heard->wide || heard->stbc || heard->csi_size != 2 * FIELD_BYTES)
        return false;
    uint8_t *at = put_bytes(record, heard->sender, MAC_BYTES);
    at = put_bytes(at, &heard->rssi, 1);
    at = put_bytes(at, &heard->noise_floor, 1);
    for (int k = -TONES / 2; k <= TONES / 2; k++) {
        if (k == 0) continue;
        int position = heard->secondary_channel ? k + 32 : (k + 64) % 64;
        const int8_t *tone = heard->csi + FIELD_BYTES + 2 * position;
        at = put_bytes(at, tone + 1, 1);
        at = put_bytes(at, tone, 1);
    }
    return true;
}

void node_hear(node_t *node, int64_t now, const heard_t *heard) {
    int slot = settings_slot(node->settings, heard->sender);
    if (!node->in_room || slot < 0 || slot == node->schedule.slot) return;
    bool present = schedule_hear(&node->schedule, now, slot, heard->beacon);
    enter_round(node, now);
    uint8_t bit = (uint8_t)(1u << slot);
    if (!present || node->uploaded || node->in_round & bit) {
        node->refused++;
    } else if (!write_record(node->records[slot], heard)) {
        node->unreadable++;
    } else {
        node->in_round |= bit;
        node->since_heartbeat |= bit;
        node->channel = heard->channel;
        node->measured++;
    }
}

static int64_t tick_round(node_t *node, int64_t now) {
    const schedule_t *schedule = &node->schedule;
    enter_round(node, now);
    if (!node->turn_taken) {
        if (now < schedule_turn(schedule, node->round)) return schedule_turn(schedule, node->round);
        uint8_t beacon[BEACON_BYTES];
        if (!schedule_write_beacon(schedule, now, beacon) || !port_broadcast(beacon, sizeof beacon)) {
            node->dropped++;
        }
        node->turn_taken = true;
    }
    if (!node->uploaded) {
        if (now < schedule_upload(schedule, node->round)) return schedule_upload(schedule, node->round);
        upload_round(node);
    }
    return schedule_turn(schedule, node->round + 1);
}

int64_t node_tick(node_t *node, int64_t now) {
    int64_t next = node->in_room ? tick_round(node, now) : INT64_MAX;
    if (now >= node->next_heartbeat) {
        upload_heartbeat(node, now);
        node->next_heartbeat = now + SECOND;
    }
    return next < node->next_heartbeat ? next : node->next_heartbeat;
}
