"""First settings for nodes: the site's files, and a flash image for each room."""

import io
import ipaddress
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from esp_idf_nvs_partition_gen import nvs_partition_gen as nvs

from radiopose.core.errors import RadioposeError
from radiopose.core.files import atomic_file
from radiopose.sensors.keys import add_secrets, ensure_key
from radiopose.sensors.settings import Settings, settings_of
from radiopose.sensors.site import VERSION, Site
from radiopose.sensors.tables import checked

# As in firmware/partitions.csv.
NVS_OFFSET = 0x9000
NVS_BYTES = 0x6000


def start_site(path: Path, ssid: str, collector: str, nodes: Mapping[str, str]) -> None:
    """Write a site file of one room."""

    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    lines = [
        f"version = {VERSION}",
        "",
        "[network]",
        f"ssid = {quoted(ssid)}",
        f"collector = {quoted(collector)}",
    ]
    lines += ["", "[rooms.room]", "rate = 30", "", "[rooms.room.nodes]"]
    lines += [f"{quoted(name)} = {quoted(mac)}" for name, mac in nodes.items()]
    values = {"network": {"ssid": ssid, "collector": collector}, "rooms": {"room": {"nodes": nodes}}}
    _require_reachable(checked(Site, values, path))
    with atomic_file(path) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8")


def provision(site: Site, folder: Path, ask: Callable[[str], str]) -> dict[str, Path]:
    """Make the site's key if it has none, and write an image for each room of nodes.

    `ask` is called with a prompt for each password that the secrets file lacks.
    """
    assert site.secrets_file
    _require_reachable(site)
    if not (rooms := [name for name, room in site.rooms.items() if room.nodes or not room.serial]):
        raise RadioposeError("The site file has no room for nodes. Add one, such as [rooms.workshop].")
    key = ensure_key(site.secrets_file)
    blank = replace(settings_of(site)[rooms[0]], wifi_password="")
    blank.check()
    known, typed = site.secrets(), {}
    if known.wifi_password is None:
        typed["wifi_password"] = ask(f"WiFi password of {site.network.ssid} (empty for an open network)")
    if known.mqtt_password is None and site.mqtt.username:
        typed["mqtt_password"] = ask(f"MQTT password of {site.mqtt.username}")
    if typed:
        replace(blank, **typed).check()  # type: ignore[arg-type]
        add_secrets(site.secrets_file, **typed)

    settings = settings_of(site)
    settings[rooms[0]].check()
    images: dict[str, Path] = {}
    for room in rooms:
        stem = re.sub(r"\W+", "-", room.casefold())
        while (path := folder / f"nvs-{stem}.bin") in images.values():
            stem += "_"
        with atomic_file(path) as draft:
            draft.touch(0o600)
            draft.write_bytes(nvs_image(key, settings[room]))
        images[room] = path
    return images


def nvs_image(key: bytes, settings: Settings) -> bytes:
    """The node's NVS partition, built in memory so that no secret passes through a temporary file."""
    image = io.BytesIO()
    usable, _ = nvs.check_size(hex(NVS_BYTES))
    with nvs.nvs_open(image, usable, nvs.Page.VERSION2) as partition:
        nvs.write_entry(partition, "radiopose", "namespace", "", "")
        nvs.write_entry(partition, "key", "data", "hex2bin", key.hex())
        nvs.write_entry(partition, "settings", "data", "hex2bin", settings.encode().hex())
    return image.getvalue()


def _require_reachable(site: Site) -> None:
    for name, host in (("collector", site.network.collector), ("host", site.mqtt.host)):
        local = host == "localhost"
        with suppress(ValueError):
            address = ipaddress.ip_address(host or "")
            local = address.is_loopback or address.is_unspecified
        if local:
            raise RadioposeError(
                f"{name} is {host}, which to a node means the node itself. "
                "Give that computer's address on the nodes' network, such as 192.168.1.10."
            )
