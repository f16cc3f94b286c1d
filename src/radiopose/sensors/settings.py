"""What a node is told, and its form in flash and over MQTT (see docs/protocol.md)."""

import re
import struct
from dataclasses import dataclass, field, fields

from radiopose.core.errors import RadioposeError
from radiopose.formats.wire import MOST_NODES
from radiopose.sensors import mqtt
from radiopose.sensors.site import Site, is_loopback, parse_address

VERSION = 1
_NUMBERS = struct.Struct("<BBBBIHH48s")  # version, rate, peer count, TLS, revision, two ports, peers
# The texts in the order sent, each with the most bytes that the firmware takes.
_TEXTS = {
    "site": 32,
    "ssid": 32,
    "wifi_password": 64,
    "collector": 63,
    "mqtt_host": 63,
    "mqtt_username": 128,
    "mqtt_password": 256,
    "ca_file": 3000,
}


@dataclass(frozen=True)
class Settings:
    rate: int
    peers: tuple[bytes, ...]  # the room's nodes, this one too, in the order of their turns
    tls: bool
    udp_port: int
    mqtt_port: int
    site: str
    ssid: str
    wifi_password: str = field(repr=False)
    collector: str
    mqtt_host: str
    mqtt_username: str
    mqtt_password: str = field(repr=False)
    ca_file: str = field(repr=False)  # its text
    revision: int = field(default=1, compare=False)

    def encode(self) -> bytes:
        head = VERSION, self.rate, len(self.peers), self.tls, self.revision, self.udp_port, self.mqtt_port
        texts = [getattr(self, name).encode() + b"\0" for name in _TEXTS]
        return b"".join([_NUMBERS.pack(*head, b"".join(self.peers)), *texts])

    @classmethod
    def decode(cls, data: bytes) -> "Settings":
        *texts, rest = data[_NUMBERS.size :].decode(errors="replace").split("\0")
        if len(texts) != len(_TEXTS) or rest or data[0] != VERSION or data[2] > MOST_NODES:
            raise RadioposeError("A node holds settings of an unknown form. Upgrade radiopose.")
        _, rate, count, tls, revision, udp_port, mqtt_port, macs = _NUMBERS.unpack_from(data)
        peers = tuple(macs[6 * slot : 6 * slot + 6] for slot in range(count))
        named = dict(zip(_TEXTS, texts, strict=True))
        return cls(rate, peers, bool(tls), udp_port, mqtt_port, revision=revision, **named)

    def differences(self, other: "Settings") -> list[str]:
        names = [one.name for one in fields(self) if one.compare]
        return [name for name in names if getattr(self, name) != getattr(other, name)]


def require_usable(site: Site, wifi_password: str, mqtt_password: str) -> None:
    """Refuse what a real node cannot store, or what would leave it unable to reach the site."""
    for name in ("ssid", "collector"):
        if not getattr(site.network, name):
            raise RadioposeError(f"The site file needs {name} under [network], to tell the nodes.")
    for name, host in (("collector", site.network.collector), ("host", site.mqtt.host)):
        if is_loopback(host or "") or host == "0.0.0.0":
            raise RadioposeError(
                f"{name} is {host}, which to a node means the node itself. "
                "Give that computer's address on the nodes' network, such as 192.168.1.10."
            )
    texts = {
        "ssid": site.network.ssid or "",
        "mqtt_username": site.mqtt.username or "",
        "mqtt_password": mqtt_password,
        "ca_file": mqtt.authority(site),
    }
    for name, text in texts.items():
        if len(text.encode()) > _TEXTS[name] or "\0" in text:
            raise RadioposeError(
                f"A node takes at most {_TEXTS[name]} bytes as {name}, and no NUL character."
            )
    if not re.fullmatch(rb"|[^\0]{8,63}|[0-9a-fA-F]{64}", wifi_password.encode()):
        raise RadioposeError("A WiFi password has 8 to 63 characters, or none for an open network.")
    if not parse_address(site.udp)[1]:
        raise RadioposeError("Nodes need a fixed port to send to. Give one in udp, in the site file.")


def settings_of(site: Site) -> dict[str, Settings]:
    """The settings of each room's nodes."""
    broker = mqtt.login(site)
    wifi_password = site.secrets().text("wifi_password")
    authority = mqtt.authority(site)
    return {
        name: Settings(
            rate=room.rate,
            peers=tuple(sorted(room.nodes.values())),
            tls=site.mqtt.tls,
            udp_port=parse_address(site.udp)[1],
            mqtt_port=broker.port,
            site=site.name,
            ssid=site.network.ssid or "",
            wifi_password=wifi_password,
            collector=site.network.collector or "",
            mqtt_host=site.mqtt.host or site.network.collector or "",
            mqtt_username=broker.username,
            mqtt_password=broker.password,
            ca_file=authority,
        )
        for name, room in site.rooms.items()
    }
