#include <string.h>

#include "board.h"
#include "esp_event.h"
#include "esp_log.h"
#include "esp_netif.h"
#include "esp_wifi.h"
#include "port.h"

static const char *TAG = "radiopose";
static atomic_bool has_address;

static void on_event(void *unused, esp_event_base_t base, int32_t id, void *data) {
    has_address = base == IP_EVENT && id == IP_EVENT_STA_GOT_IP;
    if (base == WIFI_EVENT) {
        const wifi_event_sta_disconnected_t *event = data;
        ESP_LOGW(TAG, "Not on the WiFi (reason %d); trying again.", event->reason);
        esp_wifi_connect();
    }
}

void network_start(const settings_t *settings) {
    ESP_ERROR_CHECK(esp_netif_init());
    ESP_ERROR_CHECK(esp_event_loop_create_default());
    esp_netif_create_default_wifi_sta();
    ESP_ERROR_CHECK(esp_event_handler_register(WIFI_EVENT, WIFI_EVENT_STA_DISCONNECTED, on_event, NULL));
    ESP_ERROR_CHECK(esp_event_handler_register(IP_EVENT, IP_EVENT_STA_GOT_IP, on_event, NULL));
    ESP_ERROR_CHECK(esp_event_handler_register(IP_EVENT, IP_EVENT_STA_LOST_IP, on_event, NULL));

    wifi_init_config_t defaults = WIFI_INIT_CONFIG_DEFAULT();
    ESP_ERROR_CHECK(esp_wifi_init(&defaults));
    ESP_ERROR_CHECK(esp_wifi_set_mode(WIFI_MODE_STA));
    wifi_config_t config = {
        .sta = {
            .scan_method = WIFI_ALL_CHANNEL_SCAN,
            .threshold.authmode = *settings->wifi_password ? WIFI_AUTH_WPA2_PSK : WIFI_AUTH_OPEN,
            .sae_pwe_h2e = WPA3_SAE_PWE_BOTH,
        }};
    // Either may fill its field, with no NUL after it.
    memcpy(config.sta.ssid, settings->ssid, strlen(settings->ssid));
    memcpy(config.sta.password, settings->wifi_password, strlen(settings->wifi_password));
    ESP_ERROR_CHECK(esp_wifi_set_config(WIFI_IF_STA, &config));
    ESP_ERROR_CHECK(esp_wifi_set_bandwidth(WIFI_IF_STA, WIFI_BW_HT20));
    ESP_ERROR_CHECK(esp_wifi_start());
    ESP_ERROR_CHECK(esp_wifi_set_ps(WIFI_PS_NONE));  // A sleeping radio misses beacons.
}

void network_join(const settings_t *settings) {
    ESP_LOGI(TAG, "Joining %s.", settings->ssid);
    ESP_ERROR_CHECK(esp_wifi_connect());
}

bool network_has_address(void) { return has_address; }

access_point_t port_access_point(void) {
    access_point_t found = {0};
    wifi_ap_record_t record;
    if (has_address && esp_wifi_sta_get_ap_info(&record) == ESP_OK) {
        found = (access_point_t){.channel = record.primary, .rssi = record.rssi};
        memcpy(found.bssid, record.bssid, sizeof found.bssid);
    }
    return found;
}
