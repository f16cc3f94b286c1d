// One node of the firmware's logic on a PC. The test is its clock, its radio and its network.
//
// usage: host FOLDER MAC, where FOLDER holds a file for each value in flash.
// Each line in is `COMMAND MICROSECONDS HEX`. The answer is a line `CHANNEL HEX` for each thing sent,
// then `next MICROSECONDS` or `restart`.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "node.h"
#include "port.h"
#include "remote.h"

void port_random(void *bytes, size_t size) {
    if (getentropy(bytes, size)) abort();
}

size_t port_read(const char *name, uint8_t *bytes, size_t room) {
    FILE *file = fopen(name, "rb");
    if (!file) return 0;
    size_t size = fread(bytes, 1, room, file);
    if (fgetc(file) != EOF) size = 0;
    fclose(file);
    return size;
}

bool port_write(const char *name, const uint8_t *bytes, size_t size) {
    FILE *file = fopen(name, "wb");
    return file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0;
}

bool port_erase(const char *name) { return remove(name) == 0; }

static bool emit(const char *channel, const uint8_t *bytes, size_t size) {
    printf("%s ", channel);
    for (size_t i = 0; i < size; i++) printf("%02x", bytes[i]);
    return puts("") >= 0;
}

bool port_broadcast(const uint8_t *beacon, size_t size) { return emit("air", beacon, size); }
bool port_upload(const uint8_t *datagram, size_t size) { return emit("udp", datagram, size); }
void port_publish(const uint8_t *message, size_t size) { emit("mqtt", message, size); }
access_point_t port_access_point(void) { return (access_point_t){{2, 0, 0, 0, 0, 0xa9}, 11, -47}; }

static int digit(char letter) { return letter <= '9' ? letter - '0' : letter - 'a' + 10; }

// Exactly as long as its content, so that the sanitizer sees any read beyond it.
static uint8_t *from_hex(const char *text, size_t *size) {
    *size = strspn(text, "0123456789abcdef") / 2;
    uint8_t *bytes = malloc(*size);
    for (size_t i = 0; i < *size; i++) bytes[i] = (uint8_t)(digit(text[2 * i]) << 4 | digit(text[2 * i + 1]));
    return bytes;
}

int main(int count, char **arguments) {
    static identity_t identity = {.chip = CHIP_VIRTUAL};
    static uint8_t stored[SETTINGS_MOST_BYTES];
    static settings_t settings;
    static node_t node;
    static remote_t remote;
    static char line[32768];

    if (count != 3 || chdir(arguments[1])) return 2;
    size_t size;
    uint8_t *bytes = from_hex(arguments[2], &size);
    memcpy(identity.mac, bytes, MAC_BYTES);
    free(bytes);
    settings_state_t state = settings_load(&settings, stored);
    if (state == SETTINGS_NONE || port_read("key", identity.key, KEY_BYTES) != KEY_BYTES) return 3;
    node_start(&node, &identity, &settings);
    remote_start(&remote, &identity, &settings, state == SETTINGS_ON_TRIAL);

    while (fgets(line, sizeof line, stdin)) {
        char command[16];
        int64_t now;
        int used;
        if (sscanf(line, "%15s %" SCNd64 " %n", command, &now, &used) != 2) return 2;
        bytes = from_hex(line + used, &size);
        if (strcmp(command, "air") == 0) {
            heard_t heard;
            if (size != sizeof heard) return 2;
            memcpy(&heard, bytes, size);
            node_hear(&node, now, &heard);
        }
        if (strcmp(command, "udp") == 0) uplink_receive(&node.uplink, bytes, size);
        if (strcmp(command, "mqtt") == 0) remote_receive(&remote, bytes, size);
        if (strcmp(command, "age") == 0) node.uplink.sequence = UINT32_MAX - 3;
        free(bytes);
        int64_t next = node_tick(&node, now);
        if (remote_wants_restart(&remote, now)) return puts("restart") < 0;
        printf("next %" PRId64 "\n", next);
        fflush(stdout);
    }
    return 0;
}
