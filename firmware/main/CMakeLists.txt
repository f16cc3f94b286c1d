idf_component_register(
    SRCS main.c broker.c measure.c network.c port.c
    PRIV_REQUIRES logic esp_event esp_netif esp_timer esp_wifi lwip mbedtls mqtt nvs_flash
    WHOLE_ARCHIVE)  # `logic` calls back into port.c
