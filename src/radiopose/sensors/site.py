"""The site file: rooms, their nodes, and the network they share (see docs/nodes.md)."""

import ipaddress
import re
from collections import Counter
from collections.abc import Mapping
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, field_validator, model_validator

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath
from radiopose.core.link import Link
from radiopose.core.toml import FilePath, Table, checked, read_toml
from radiopose.formats.wire import MOST_NODES
from radiopose.sensors.keys import Secrets, read_secrets

VERSION = 1


def parse_mac(text: object) -> bytes:
    """Six bytes, from any of the usual spellings."""
    if isinstance(text, bytes):
        text = text.hex()
    if not isinstance(text, str) or not re.fullmatch(
        "[0-9a-fA-F]{12}", digits := re.sub(r"[-:.\s]", "", text)
    ):
        raise RadioposeError('a MAC address is six bytes in quotes, such as "24:0a:c4:12:34:56"')
    return bytes.fromhex(digits)


def parse_address(text: str) -> tuple[str, int]:
    """`HOST:PORT`, with an IPv6 host in brackets."""
    match = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})", text.strip(), re.ASCII)
    if not match or int(match[2]) > 65535:
        raise RadioposeError(f"{text!r} is not an address. Write HOST:PORT, such as 127.0.0.1:5005.")
    return match[1].strip("[]"), int(match[2])


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _address(text: str) -> str:
    parse_address(text)
    return text


def _name(text: str) -> str:
    if not text.strip() or len(text) > 64 or re.search(r"[\x00-\x1f\x7f-\x9f]", text):
        raise ValueError("a name is 1 to 64 printable characters")
    return text


def _node_name(text: str) -> str:
    if "/" in text or ">" in text:
        raise ValueError("a node's name cannot hold / or >, which separate the parts of a link's name")
    return text


def _matching(pattern: str, meaning: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"write {meaning}")
        return text

    return AfterValidator(check)


Mac = Annotated[bytes, BeforeValidator(parse_mac), PlainSerializer(lambda mac: mac.hex(":"))]
WholeNumber = Annotated[int, BeforeValidator(str)]  # by way of text, so that `true` is not taken for 1
Name = Annotated[str, AfterValidator(_name)]
NodeName = Annotated[Name, AfterValidator(_node_name)]
Address = Annotated[str, AfterValidator(_address)]
Host = Annotated[
    str, _matching("[A-Za-z0-9._-]{1,63}", "a host's name or IPv4 address, with no scheme or port")
]
SiteName = Annotated[
    str, _matching("[A-Za-z0-9_-]{1,32}", "1 to 32 of the letters a-z and A-Z, digits, - and _")
]


class Room(Table):
    nodes: Mapping[NodeName, Mac] = {}
    rate: WholeNumber = Field(30, ge=1, le=100)  # rounds a second
    model: FilePath | None = None
    serial: Mapping[NodeName, str] = {}  # the ports of boards with stock firmware
    baud: int = Field(921_600, gt=0)
    # The monitor's subclass checks these.
    zones: Any = None
    rules: Any = None

    @property
    def links(self) -> tuple[str, ...]:
        """Between its own nodes."""
        return tuple(str(Link(*pair)) for pair in permutations(self.nodes, 2))

    @field_validator("nodes")
    @classmethod
    def _count(cls, nodes: Mapping[str, bytes]) -> Mapping[str, bytes]:
        if len(nodes) == 1 or len(nodes) > MOST_NODES:
            raise ValueError(f"a room has 2 to {MOST_NODES} nodes, and this one has {len(nodes)}")
        return nodes


class Network(Table):
    """What `provision` tells the nodes."""

    ssid: str | None = None
    collector: Host | None = None  # this computer, as the nodes reach it


class Mqtt(Table):
    host: Host | None = None  # the site's own broker; with none, radiopose runs one
    port: int | None = Field(None, ge=1, le=65535)
    username: str | None = None
    tls: bool = False
    ca_file: FilePath | None = None

    @model_validator(mode="before")
    @classmethod
    def _authority_means_tls(cls, values: Any) -> Any:
        return {"tls": True, **values} if isinstance(values, dict) and values.get("ca_file") else values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.host and (self.tls or self.username):
            raise ValueError("username, tls and ca_file are for the site's own broker: give its host too")
        if self.ca_file and not self.tls:
            raise ValueError("there is a ca_file, but tls is false. Remove one of them")
        return self


class Site(Table):
    version: int = Field(VERSION, ge=1)
    name: SiteName = "site"  # part of every MQTT topic
    udp: Address = "0.0.0.0:5005"  # where the collector listens
    secrets_file: FilePath | None = None
    network: Network = Network()
    mqtt: Mqtt = Mqtt()
    rooms: Mapping[Name, Room] = Field({}, max_length=1000)
    # The monitor's subclass checks these.
    http: Any = None
    rules: Any = None
    webhook: Any = None

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls.from_values(read_toml(Path(path)), Path(path))

    @classmethod
    def from_values(cls, values: dict[str, Any], path: Path) -> Self:
        if isinstance(version := values.get("version"), int) and version > VERSION:
            raise RadioposeError(f"{path} is of version {version}, newer than {VERSION}. Upgrade radiopose.")
        secrets_file = f"{path.stem}.secrets.toml"
        for table, secret in (("network", "wifi_password"), ("mqtt", "mqtt_password")):
            if isinstance(keys := values.get(table), dict) and {"password", secret} & keys.keys():
                raise RadioposeError(
                    f"{path}: move the password in [{table}] to {secrets_file}, as {secret}."
                )
        return checked(cls, {"secrets_file": secrets_file, **values}, path)

    @model_validator(mode="after")
    def _each_device_once(self) -> Self:
        macs = [mac.hex(":") for room in self.rooms.values() for mac in room.nodes.values()]
        ports = [port for room in self.rooms.values() for port in room.serial.values()]
        if twice := [device for device, count in Counter(macs + ports).items() if count > 1]:
            raise ValueError(f"{listed(twice)} is listed twice. A node or port belongs to one room")
        return self

    @property
    def nodes(self) -> dict[bytes, tuple[str, str]]:
        """The room and name of each MAC."""
        return {mac: (room, name) for room in self.rooms for name, mac in self.rooms[room].nodes.items()}

    def secrets(self) -> Secrets:
        return read_secrets(self.secrets_file)

    def require_key(self) -> bytes:
        if key := self.secrets().site_key:
            return key
        raise RadioposeError(
            f"There is no site key in {self.secrets_file or 'RADIOPOSE_KEY'}. Copy it from the computer that "
            "provisioned the nodes, or begin with `radiopose sensors provision`."
        )
