#include "board.h"
#include "esp_log.h"
#include "esp_mac.h"
#include "esp_system.h"
#include "esp_timer.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"
#include "nvs_flash.h"
#include "port.h"

#if CONFIG_IDF_TARGET_ESP32
#define CHIP CHIP_ESP32
#elif CONFIG_IDF_TARGET_ESP32S3
#define CHIP CHIP_ESP32_S3
#elif CONFIG_IDF_TARGET_ESP32C3
#define CHIP CHIP_ESP32_C3
#else
#error "Only the ESP32, S3 and C3 are supported: other chips lay their CSI out differently."
#endif

enum { LOOK_UP_SECONDS = 60, OFFLINE_SECONDS = 300 };

static const char *TAG = "radiopose";
static identity_t identity = {.chip = CHIP};
static uint8_t stored[SETTINGS_MOST_BYTES];
static settings_t settings;
static remote_t remote;

static settings_state_t load(void) {
    // Flash that cannot be read is left as it is: erasing it would lose the key.
    if (nvs_flash_init() != ESP_OK || port_read("key", identity.key, KEY_BYTES) != KEY_BYTES) {
        return SETTINGS_NONE;
    }
    return settings_load(&settings, stored);
}

void app_main(void) {
    ESP_ERROR_CHECK(esp_read_mac(identity.mac, ESP_MAC_WIFI_STA));
    ESP_LOGI(TAG, "node " MACSTR, MAC2STR(identity.mac));
    settings_state_t state = load();
    if (state == SETTINGS_NONE) {
        ESP_LOGE(TAG, "No settings. Flash the image that `radiopose sensors provision` makes.");
        return;
    }
    if (settings_slot(&settings, identity.mac) < 0) {
        ESP_LOGW(TAG, "In no room. Add the MAC to the site file and run `radiopose sensors configure`.");
    }

    network_start(&settings);  // first, because random numbers are only true with the radio on
    measure_start(&identity, &settings);
    network_join(&settings);
    remote_start(&remote, &identity, &settings, state == SETTINGS_ON_TRIAL);

    bool broker_started = false;
    int64_t last_online = 0, next_look_up = 0;
    for (;;) {
        vTaskDelay(pdMS_TO_TICKS(250));
        int64_t now = esp_timer_get_time();
        if (remote_wants_restart(&remote, now) || now - last_online > OFFLINE_SECONDS * SECOND) esp_restart();
        if (!network_has_address()) continue;
        last_online = now;
        if (!broker_started) broker_start(&remote);
        broker_started = true;
        if (now >= next_look_up && measure_find_collector()) next_look_up = now + LOOK_UP_SECONDS * SECOND;
    }
}
