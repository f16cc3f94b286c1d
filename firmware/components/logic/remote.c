#include "remote.h"

#include "bytes.h"
#include "port.h"

enum { ASK = 1, STATUS, SET, KEEP };
enum { NODE_AT = 8, CHALLENGE_AT = NODE_AT + MAC_BYTES, SETTINGS_AT = CHALLENGE_AT + 8 };
enum { TRIAL_SECONDS = 60 };

void remote_start(remote_t *remote, const identity_t *identity, const settings_t *settings, bool on_trial) {
    remote->identity = identity;
    remote->settings = settings;
    remote->on_trial = on_trial;
    remote->restarting = false;
    port_random(remote->challenge, sizeof remote->challenge);
}

static bool is_for_me_now(const remote_t *remote, size_t size) {
    return size >= SETTINGS_AT && memcmp(remote->body + NODE_AT, remote->identity->mac, MAC_BYTES) == 0 &&
           memcmp(remote->body + CHALLENGE_AT, remote->challenge, sizeof remote->challenge) == 0;
}

// The body still begins with the question, which the answer repeats.
static void answer(remote_t *remote) {
    uint8_t *at = put_bytes(remote->body + NODE_AT, remote->identity->mac, MAC_BYTES);
    at = put_bytes(at, remote->challenge, sizeof remote->challenge);
    at = put_number(at, remote->identity->chip, 1);
    at = put_number(at, remote->on_trial, 1);
    at = put_bytes(at, remote->settings->bytes, remote->settings->size);
    size_t size = (size_t)(at - remote->body);
    if (seal(remote->identity->key, STATUS, remote->body, size, remote->answer)) {
        port_publish(remote->answer, size + SEAL_BYTES);
    }
}

void remote_receive(remote_t *remote, const uint8_t *message, size_t size) {
    if (remote->restarting || size < SEAL_BYTES + NODE_AT || size > REMOTE_MOST_BYTES) return;
    size -= SEAL_BYTES;
    if (!unseal(remote->identity->key, message, size, remote->body)) return;
    uint8_t kind = message[1];
    if ((kind == SET || kind == KEEP) && is_for_me_now(remote, size)) {
        port_random(remote->challenge, sizeof remote->challenge);
        settings_t next;
        if (kind == KEEP) {
            if (remote->on_trial && settings_keep(remote->settings)) remote->on_trial = false;
        } else if (settings_parse(&next, remote->body + SETTINGS_AT, size - SETTINGS_AT) &&
                   settings_try(&next)) {
            remote->restarting = true;
            return;  // The next status comes from the restarted node.
        }
    } else if (kind != ASK) {
        return;
    }
    answer(remote);
}

bool remote_wants_restart(remote_t *remote, int64_t uptime) {
    return remote->restarting || (remote->on_trial && uptime > TRIAL_SECONDS * SECOND);
}
