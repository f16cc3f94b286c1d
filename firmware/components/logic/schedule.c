#include "schedule.h"

#include "bytes.h"
#include "crypto.h"
#include "port.h"

enum { CLOCK_BYTES = 7 };  // 2,000 years, and too few to overflow when multiplied by a rate
enum { VERSION_AT = 4, KIND_AT, SLOT_AT, CLOCK_AT, STARTS_AT = CLOCK_AT + CLOCK_BYTES };
enum { SIGNED_BYTES = BEACON_BYTES - TAG_BYTES };
enum { SETTLED_ROUNDS = 3 };

bool schedule_start(schedule_t *schedule, const identity_t *identity, const settings_t *settings) {
    *schedule = (schedule_t){.settings = settings, .slot = settings_slot(settings, identity->mac)};
    if (schedule->slot < 0) return false;
    uint32_t *start = &schedule->starts[schedule->slot];
    while (!*start) port_random(start, sizeof *start);  // 0 stands for a peer never heard

    static const char label[] = "radiopose room";
    uint8_t purpose[sizeof label + MOST_NODES * MAC_BYTES];
    uint8_t *at = put_bytes(purpose, label, sizeof label - 1);
    at = put_number(at, settings->rate, 1);
    at = put_bytes(at, settings->peers, (size_t)settings->peer_count * MAC_BYTES);
    return derive_key(identity->key, purpose, (size_t)(at - purpose), schedule->key);
}

static int64_t round_at(const schedule_t *schedule, int64_t clock) {
    return clock * schedule->settings->rate / SECOND;
}

int64_t schedule_round(const schedule_t *schedule, int64_t now) {
    return round_at(schedule, now + schedule->offset);
}

static int64_t moment(const schedule_t *schedule, int64_t round, int part, int parts) {
    int64_t rate = schedule->settings->rate;
    return (round * SECOND + part * SECOND / parts + rate - 1) / rate - schedule->offset;
}

int64_t schedule_turn(const schedule_t *schedule, int64_t round) {
    return moment(schedule, round, schedule->slot, 2 * schedule->settings->peer_count);
}

int64_t schedule_upload(const schedule_t *schedule, int64_t round) { return moment(schedule, round, 3, 4); }

bool schedule_write_beacon(const schedule_t *schedule, int64_t now, uint8_t *beacon) {
    uint8_t *at = put_bytes(beacon, MAGIC, 4);
    at = put_number(at, PROTOCOL_VERSION, 1);
    at = put_number(at, KIND_BEACON, 1);
    at = put_number(at, (uint64_t)schedule->slot, 1);
    at = put_number(at, (uint64_t)(now + schedule->offset), CLOCK_BYTES);
    for (int slot = 0; slot < MOST_NODES; slot++) at = put_number(at, schedule->starts[slot], 4);
    return sign(schedule->key, beacon, SIGNED_BYTES);
}

static uint32_t start_in(const uint8_t *beacon, int slot) {
    return (uint32_t)get_number(beacon + STARTS_AT + 4 * slot, 4);
}

bool schedule_hear(schedule_t *schedule, int64_t now, int slot, const uint8_t *beacon) {
    if (beacon[VERSION_AT] != PROTOCOL_VERSION || beacon[KIND_AT] != KIND_BEACON) return false;
    if (beacon[SLOT_AT] != slot || !is_signed(schedule->key, beacon, SIGNED_BYTES)) return false;

    bool present = false;
    if (start_in(beacon, schedule->slot) == schedule->starts[schedule->slot]) {
        // A beacon is always older than it says, so following it never runs ahead of its sender.
        int64_t clock = (int64_t)get_number(beacon + CLOCK_AT, CLOCK_BYTES);
        if (clock > now + schedule->offset) schedule->offset = clock - now;
        present = round_at(schedule, clock) == schedule_round(schedule, now);
    }
    if (present) schedule->settled_until[slot] = now + SETTLED_ROUNDS * SECOND / schedule->settings->rate;
    if (present || now >= schedule->settled_until[slot]) schedule->starts[slot] = start_in(beacon, slot);
    return present;
}
