// The ESP-IDF side of a node. What is passed in must live for ever.
#pragma once

#include "remote.h"

void network_start(const settings_t *settings);
void network_join(const settings_t *settings);
bool network_has_address(void);

void measure_start(const identity_t *identity, const settings_t *settings);
bool measure_find_collector(void);  // may block on DNS

void broker_start(remote_t *remote);
