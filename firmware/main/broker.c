// The MQTT client. It reconnects by itself, and messages are handled in its task.
#include <stdio.h>

#include "board.h"
#include "esp_crt_bundle.h"
#include "esp_mac.h"
#include "mqtt_client.h"
#include "port.h"

enum { TOPIC_BYTES = 64, STACK_BYTES = 8192, RECONNECT_MS = 2000, KEEPALIVE_SECONDS = 30 };

static esp_mqtt_client_handle_t client;
static char to_me[TOPIC_BYTES], to_all[TOPIC_BYTES], status[TOPIC_BYTES];

static void on_event(void *remote, esp_event_base_t base, int32_t id, void *data) {
    esp_mqtt_event_handle_t event = data;
    if (id == MQTT_EVENT_CONNECTED) {
        esp_mqtt_client_subscribe_single(client, to_me, 0);
        esp_mqtt_client_subscribe_single(client, to_all, 0);
    } else if (id == MQTT_EVENT_DATA && event->data_len == event->total_data_len) {  // Ours come whole.
        remote_receive(remote, (const uint8_t *)event->data, (size_t)event->data_len);
    }
}

void broker_start(remote_t *remote) {
    const settings_t *settings = remote->settings;
    char mac[2 * MAC_BYTES + 1], name[TOPIC_BYTES];
    snprintf(mac, sizeof mac, "%02x%02x%02x%02x%02x%02x", MAC2STR(remote->identity->mac));
    snprintf(name, sizeof name, "radiopose-%s", mac);
    snprintf(to_me, sizeof to_me, "radiopose/%.32s/nodes/%s", settings->site, mac);
    snprintf(to_all, sizeof to_all, "radiopose/%.32s/nodes/all", settings->site);
    snprintf(status, sizeof status, "radiopose/%.32s/nodes/status", settings->site);

    const esp_mqtt_client_config_t config = {
        .broker.address.hostname = settings->mqtt_host,
        .broker.address.port = settings->mqtt_port,
        .broker.address.transport = settings->tls ? MQTT_TRANSPORT_OVER_SSL : MQTT_TRANSPORT_OVER_TCP,
        .broker.verification.certificate = *settings->authority ? settings->authority : NULL,
        .broker.verification.crt_bundle_attach = *settings->authority ? NULL : esp_crt_bundle_attach,
        .credentials.client_id = name,
        .credentials.username = *settings->mqtt_username ? settings->mqtt_username : NULL,
        .credentials.authentication.password = *settings->mqtt_password ? settings->mqtt_password : NULL,
        .session.keepalive = KEEPALIVE_SECONDS,
        .network.reconnect_timeout_ms = RECONNECT_MS,
        .task.stack_size = STACK_BYTES,
        .buffer.size = REMOTE_MOST_BYTES + 2 * TOPIC_BYTES,
    };
    client = esp_mqtt_client_init(&config);
    ESP_ERROR_CHECK(client ? ESP_OK : ESP_ERR_NO_MEM);
    ESP_ERROR_CHECK(esp_mqtt_client_register_event(client, MQTT_EVENT_ANY, on_event, remote));
    ESP_ERROR_CHECK(esp_mqtt_client_start(client));
}

void port_publish(const uint8_t *message, size_t size) {
    esp_mqtt_client_publish(client, status, (const char *)message, (int)size, 0, 0);
}
