// The radio and the UDP socket, and the task that runs the node's logic on them.
#include <string.h>

#include "board.h"
#include "esp_now.h"
#include "esp_task_wdt.h"
#include "esp_timer.h"
#include "esp_wifi.h"
#include "freertos/FreeRTOS.h"
#include "freertos/queue.h"
#include "freertos/task.h"
#include "lwip/netdb.h"
#include "lwip/sockets.h"
#include "node.h"
#include "port.h"

enum { ESP_NOW_HEAD = 15 };  // the bytes of an action frame's body before ESP-NOW's own
enum { QUEUE_LENGTH = 32, STACK_BYTES = 6144, PRIORITY = 10, MOST_REPLIES = 4 };

static const uint8_t EVERYONE[MAC_BYTES] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
static node_t node;
static QueueHandle_t queue;
static atomic_uint overflows;
static int udp;
static atomic_uint collector;  // its IPv4 address; 0 until known

// Runs in the WiFi task, which frees `info` on return and must not be kept waiting.
static void on_csi(void *unused, wifi_csi_info_t *info) {
    const wifi_pkt_rx_ctrl_t *radio = &info->rx_ctrl;
    if (!info->buf || radio->rx_state || settings_slot(node.settings, info->mac) < 0) return;
    if (!info->payload || info->payload_len < ESP_NOW_HEAD + BEACON_BYTES) return;
    const uint8_t *beacon = info->payload + ESP_NOW_HEAD;
    if (memcmp(beacon, MAGIC, 4) != 0) return;  // such as a peer's upload

    heard_t heard = {
        .rssi = radio->rssi,
        .noise_floor = radio->noise_floor,
        .channel = radio->channel,
        .sig_mode = radio->sig_mode,
        .wide = radio->cwb,
        .stbc = radio->stbc,
        .secondary_channel = radio->secondary_channel,
        .csi_size = info->len,
    };
    memcpy(heard.sender, info->mac, MAC_BYTES);
    memcpy(heard.beacon, beacon, BEACON_BYTES);
    memcpy(heard.csi, info->buf, info->len < sizeof heard.csi ? info->len : sizeof heard.csi);
    if (xQueueSend(queue, &heard, 0) != pdTRUE) overflows++;
}

static void run(void *unused) {
    ESP_ERROR_CHECK(esp_task_wdt_add(NULL));
    for (;;) {
        esp_task_wdt_reset();
        uint8_t reply[WELCOME_BYTES + 1];
        for (int i = 0; i < MOST_REPLIES; i++) {
            ssize_t size = recv(udp, reply, sizeof reply, MSG_DONTWAIT);
            if (size < 0) break;
            uplink_receive(&node.uplink, reply, (size_t)size);
        }
        node.dropped += atomic_exchange(&overflows, 0);

        int64_t now = esp_timer_get_time();
        int64_t wait = node_tick(&node, now) - now;
        heard_t heard;
        if (xQueueReceive(queue, &heard, pdMS_TO_TICKS((wait + 999) / 1000)) == pdTRUE) {
            node_hear(&node, esp_timer_get_time(), &heard);
        }
    }
}

static void start_radio(void) {
    ESP_ERROR_CHECK(esp_now_init());
    esp_now_peer_info_t peer = {.channel = 0 /* the access point's */, .ifidx = WIFI_IF_STA};
    memcpy(peer.peer_addr, EVERYONE, MAC_BYTES);
    ESP_ERROR_CHECK(esp_now_add_peer(&peer));
    // The default rate is one of 802.11b, whose frames yield no CSI.
    esp_now_rate_config_t rate = {.phymode = WIFI_PHY_MODE_HT20, .rate = WIFI_PHY_RATE_MCS0_LGI};
    ESP_ERROR_CHECK(esp_now_set_peer_rate_config(EVERYONE, &rate));

    // Only a sniffing station gets the CSI of other stations. ESP-NOW frames are management frames.
    wifi_promiscuous_filter_t filter = {.filter_mask = WIFI_PROMIS_FILTER_MASK_MGMT};
    ESP_ERROR_CHECK(esp_wifi_set_promiscuous_filter(&filter));
    ESP_ERROR_CHECK(esp_wifi_set_promiscuous(true));
    wifi_csi_config_t fields = {.lltf_en = true, .htltf_en = true};  // neither merged nor smoothed
    ESP_ERROR_CHECK(esp_wifi_set_csi_rx_cb(on_csi, NULL));
    ESP_ERROR_CHECK(esp_wifi_set_csi_config(&fields));
    ESP_ERROR_CHECK(esp_wifi_set_csi(true));
}

void measure_start(const identity_t *identity, const settings_t *settings) {
    node_start(&node, identity, settings);
    queue = xQueueCreate(QUEUE_LENGTH, sizeof(heard_t));
    udp = socket(AF_INET, SOCK_DGRAM, IPPROTO_UDP);
    ESP_ERROR_CHECK(queue && udp >= 0 ? ESP_OK : ESP_ERR_NO_MEM);
    start_radio();
    BaseType_t made = xTaskCreate(run, "measure", STACK_BYTES, NULL, PRIORITY, NULL);
    ESP_ERROR_CHECK(made == pdPASS ? ESP_OK : ESP_ERR_NO_MEM);
}

bool measure_find_collector(void) {
    const struct addrinfo wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
    struct addrinfo *found = NULL;
    if (getaddrinfo(node.settings->collector, NULL, &wanted, &found) != 0 || !found) return false;
    collector = ((struct sockaddr_in *)found->ai_addr)->sin_addr.s_addr;
    freeaddrinfo(found);
    return true;
}

bool port_broadcast(const uint8_t *beacon, size_t size) {
    // While it looks for the access point, the radio is on other channels.
    return network_has_address() && esp_now_send(EVERYONE, beacon, size) == ESP_OK;
}

bool port_upload(const uint8_t *datagram, size_t size) {
    struct sockaddr_in to = {
        .sin_family = AF_INET,
        .sin_port = htons(node.settings->udp_port),
        .sin_addr.s_addr = collector,
    };
    if (!to.sin_addr.s_addr) return false;
    return sendto(udp, datagram, size, MSG_DONTWAIT, (struct sockaddr *)&to, sizeof to) >= 0;
}
