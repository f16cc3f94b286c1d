"""First settings for nodes: the site's files, and a flash image for each room."""

import io
import logging
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from esp_idf_nvs_partition_gen import nvs_partition_gen as nvs

from radiopose.core.errors import RadioposeError
from radiopose.core.files import atomic_file
from radiopose.core.toml import quoted
from radiopose.sensors.keys import add_secrets, ensure_key
from radiopose.sensors.settings import Settings, require_usable, settings_of
from radiopose.sensors.site import VERSION, Site, is_loopback, parse_address

log = logging.getLogger(__name__)

Ask = Callable[[str], str]  # takes a prompt, and gives a password that the secrets file lacks

# As in firmware/partitions.csv.
NVS_OFFSET = 0x9000
NVS_BYTES = 0x6000


def start_site(path: Path, ssid: str, collector: str, nodes: Mapping[str, str], ask: Ask) -> None:
    """Write a site file of one room, and its secrets."""
    values = {"network": {"ssid": ssid, "collector": collector}, "rooms": {"room": {"nodes": nodes}}}
    _complete_secrets(Site.from_values(values, path), ask)
    lines = [f"version = {VERSION}", "", "[network]", f"ssid = {quoted(ssid)}", f'collector = "{collector}"']
    lines += ["", "[rooms.room]", "rate = 30", "", "[rooms.room.nodes]"]
    lines += [f"{quoted(name)} = {quoted(mac)}" for name, mac in nodes.items()]
    with atomic_file(path) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8")


def provision(site: Site, folder: Path, ask: Ask) -> dict[str, Path]:
    """Make the site's key if it has none, and write an image for each room of nodes."""
    if not (rooms := [name for name, room in site.rooms.items() if room.nodes or not room.serial]):
        raise RadioposeError("The site file has no room for nodes. Add one, such as [rooms.workshop].")
    if is_loopback(parse_address(site.udp)[0]):
        log.warning("udp is %s, which no real node can reach. Remove it from the site file.", site.udp)
    _complete_secrets(site, ask)
    key, settings = site.require_key(), settings_of(site)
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


def _complete_secrets(site: Site, ask: Ask) -> None:
    assert site.secrets_file
    require_usable(site, "", "")
    known, typed = site.secrets(), {}
    if known.wifi_password is None:
        typed["wifi_password"] = ask(f"WiFi password of {site.network.ssid} (empty for an open network)")
    if known.mqtt_password is None and site.mqtt.username:
        typed["mqtt_password"] = ask(f"MQTT password of {site.mqtt.username}")
    require_usable(site, *(typed.get(name, known.text(name)) for name in ("wifi_password", "mqtt_password")))
    ensure_key(site.secrets_file)
    if typed:
        add_secrets(site.secrets_file, **typed)
