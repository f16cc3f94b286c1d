idf_component_register(
    SRCS crypto.c node.c remote.c schedule.c settings.c uplink.c
    INCLUDE_DIRS .
    PRIV_REQUIRES mbedtls)
