#include "uplink.h"

#include "bytes.h"
#include "crypto.h"
#include "port.h"

enum { VERSION_AT = 4, KIND_AT, NODE_AT = 8, BOOT_AT = 16, SEQUENCE_AT = 20, TICKET_AT = 24 };
enum { FLAG_SIMULATED = 1 };

void uplink_start(uplink_t *uplink, const identity_t *identity, uint8_t rate) {
    *uplink = (uplink_t){.identity = identity, .rate = rate};
    port_random(&uplink->boot, sizeof uplink->boot);
}

bool uplink_send(uplink_t *uplink, uint8_t kind, uint8_t channel, uint8_t *datagram, uint8_t *end) {
    const identity_t *identity = uplink->identity;
    if (uplink->sequence == UINT32_MAX) uplink_start(uplink, identity, uplink->rate);  // never repeat one
    uint8_t *at = put_bytes(datagram, MAGIC, 4);
    at = put_number(at, PROTOCOL_VERSION, 1);
    at = put_number(at, kind, 1);
    at = put_number(at, identity->chip == CHIP_VIRTUAL ? FLAG_SIMULATED : 0, 1);
    at = put_number(at, channel, 1);
    at = put_bytes(at, identity->mac, MAC_BYTES);
    at = put_number(at, uplink->rate, 2);
    at = put_number(at, uplink->boot, 4);
    at = put_number(at, uplink->sequence++, 4);
    put_number(at, uplink->ticket, 8);
    size_t size = (size_t)(end - datagram);
    return sign(identity->key, datagram, size) && port_upload(datagram, size + TAG_BYTES);
}

void uplink_receive(uplink_t *uplink, const uint8_t *datagram, size_t size) {
    if (size != WELCOME_BYTES || !is_signed(uplink->identity->key, datagram, HEADER_BYTES)) return;
    if (datagram[VERSION_AT] != PROTOCOL_VERSION || datagram[KIND_AT] != KIND_WELCOME) return;
    if (memcmp(datagram + NODE_AT, uplink->identity->mac, MAC_BYTES) != 0) return;
    if (get_number(datagram + BOOT_AT, 4) != uplink->boot) return;
    uint64_t answered = get_number(datagram + SEQUENCE_AT, 4);
    if (answered < uplink->ticket_since || answered >= uplink->sequence) return;
    uplink->ticket = get_number(datagram + TICKET_AT, 8);
    uplink->ticket_since = uplink->sequence;
}
