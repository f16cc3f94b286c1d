// Flash and random numbers. The rest of port.h is beside the radio or client that it uses.
#include "port.h"

#include "esp_random.h"
#include "nvs.h"

static const char *NAMESPACE = "radiopose";

void port_random(void *bytes, size_t size) { esp_fill_random(bytes, size); }

size_t port_read(const char *name, uint8_t *bytes, size_t room) {
    nvs_handle_t store;
    if (nvs_open(NAMESPACE, NVS_READONLY, &store) != ESP_OK) return 0;
    esp_err_t result = nvs_get_blob(store, name, bytes, &room);
    nvs_close(store);
    return result == ESP_OK ? room : 0;
}

bool port_write(const char *name, const uint8_t *bytes, size_t size) {
    nvs_handle_t store;
    if (nvs_open(NAMESPACE, NVS_READWRITE, &store) != ESP_OK) return false;
    bool done = nvs_set_blob(store, name, bytes, size) == ESP_OK && nvs_commit(store) == ESP_OK;
    nvs_close(store);
    return done;
}

bool port_erase(const char *name) {
    nvs_handle_t store;
    if (nvs_open(NAMESPACE, NVS_READWRITE, &store) != ESP_OK) return false;
    bool done = nvs_erase_key(store, name) == ESP_OK && nvs_commit(store) == ESP_OK;
    nvs_close(store);
    return done;
}
