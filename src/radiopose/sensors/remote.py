"""The sealed messages that configure nodes over MQTT, and a virtual node's side of that exchange."""

import secrets
import struct
import time
from contextlib import suppress
from typing import Any, NamedTuple, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from paho.mqtt.client import Client, MQTTMessage

from radiopose.core.errors import RadioposeError
from radiopose.sensors import mqtt
from radiopose.sensors.keys import derive
from radiopose.sensors.settings import Settings, settings_of
from radiopose.sensors.site import Site

VERSION = 1
ASK, STATUS, SET, KEEP = 1, 2, 3, 4
TRIAL_SECONDS = 60  # for which a node tries new settings before it goes back
_STATUS = struct.Struct("<8s6s8sB?")


class Seal:
    """AES-GCM under a key of the site: the broker can neither read nor make these messages."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(derive(key, "config"))

    def close(self, kind: int, body: bytes) -> bytes:
        head, nonce = bytes([VERSION, kind]), secrets.token_bytes(12)
        return head + nonce + self._cipher.encrypt(nonce, body, head)

    def open(self, message: bytes) -> tuple[int, bytes]:
        """The kind and the body; kind 0 for anything that is not ours."""
        if len(message) >= 30 and message[0] == VERSION:
            with suppress(InvalidTag):
                return message[1], self._cipher.decrypt(message[2:14], message[14:], message[:2])
        return 0, b""


class Status(NamedTuple):
    question: bytes  # echoes the ASK, so that an old answer cannot pass for a new one
    node: bytes
    challenge: bytes  # which the next SET or KEEP must hold
    chip: int
    on_trial: bool
    settings: Settings

    def encode(self) -> bytes:
        return _STATUS.pack(*self[:-1]) + self.settings.encode()

    @classmethod
    def decode(cls, body: bytes) -> "Status":
        settings = Settings.decode(body[_STATUS.size :])
        return cls._make([*_STATUS.unpack_from(body), settings])


def node_topic(site: Site, node: bytes | None) -> str:
    """Where one node, or every node, listens."""
    return mqtt.topic(site, "nodes", node.hex() if node else "all")


def status_topic(site: Site) -> str:
    return mqtt.topic(site, "nodes", "status")


class VirtualConfig:
    """Answers `sensors list` and `sensors configure` for a virtual node, as the firmware would."""

    def __init__(self, site: Site, mac: bytes) -> None:
        self.mac = mac
        self.settings = self._kept = settings_of(site)[site.nodes[mac][0]]
        self._site = site
        self._seal = Seal(site.require_key())
        self._challenge = secrets.token_bytes(8)
        self._trial_ends: float | None = None
        self._client = mqtt.client(site)
        self._client.reconnect_delay_set(1, 2)
        self._client.on_connect = self._subscribe
        self._client.on_message = self._receive

    def __enter__(self) -> Self:
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _subscribe(self, client: Client, *_: Any) -> None:
        client.subscribe([(node_topic(self._site, node), 0) for node in (None, self.mac)])

    def _receive(self, client: Client, _: object, message: MQTTMessage) -> None:
        if self._trial_ends and time.monotonic() > self._trial_ends:
            self._restart(self._kept, None)
        kind, body = self._seal.open(bytes(message.payload))
        if kind in (SET, KEEP) and body[8:22] == self.mac + self._challenge:
            if kind == KEEP:
                self._kept, self._trial_ends = self.settings, None
                self._challenge = secrets.token_bytes(8)
            else:
                with suppress(RadioposeError):
                    self._restart(Settings.decode(body[22:]), time.monotonic() + TRIAL_SECONDS)
        elif kind != ASK:
            return
        status = Status(body[:8], self.mac, self._challenge, 0, bool(self._trial_ends), self.settings)
        client.publish(status_topic(self._site), self._seal.close(STATUS, status.encode()))

    def _restart(self, settings: Settings, trial_ends: float | None) -> None:
        self.settings, self._trial_ends, self._challenge = settings, trial_ends, secrets.token_bytes(8)
