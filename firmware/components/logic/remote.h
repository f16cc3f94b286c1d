// Configuration over MQTT: a node answers who it is, tries new settings, and keeps them when told to.
#pragma once

#include <stdatomic.h>

#include "crypto.h"
#include "settings.h"

enum { REMOTE_MOST_BODY = 24 + SETTINGS_MOST_BYTES, REMOTE_MOST_BYTES = REMOTE_MOST_BODY + SEAL_BYTES };

typedef struct {
    const identity_t *identity;
    const settings_t *settings;
    uint8_t challenge[8];  // each command must hold it, and uses it up
    atomic_bool on_trial, restarting;
    uint8_t body[REMOTE_MOST_BODY], answer[REMOTE_MOST_BYTES];
} remote_t;

void remote_start(remote_t *remote, const identity_t *identity, const settings_t *settings, bool on_trial);
void remote_receive(remote_t *remote, const uint8_t *message, size_t size);

// True when there are new settings to try, or a trial has run out. Safe from another task.
bool remote_wants_restart(remote_t *remote, int64_t uptime);
