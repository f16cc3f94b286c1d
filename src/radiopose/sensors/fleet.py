"""Finding a site's nodes over MQTT, and bringing their settings in line with the site file."""

import logging
import queue
import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from paho.mqtt.client import Client

from radiopose.core.errors import RadioposeError, listed
from radiopose.formats.wire import CHIPS
from radiopose.sensors import mqtt, remote
from radiopose.sensors.broker import broker
from radiopose.sensors.remote import Status
from radiopose.sensors.settings import Settings, require_usable, settings_of
from radiopose.sensors.site import Site, parse_mac

log = logging.getLogger(__name__)

ASK_EVERY = 0.5  # seconds
SETTLE_SECONDS = remote.TRIAL_SECONDS + 30  # time enough to try settings, go back and reconnect


class NodeReport(NamedTuple):
    mac: str
    room: str | None  # None for a node that has the site's key but is not in its file
    name: str | None
    # `list_nodes`: current, outdated, on trial, unlisted or no answer.
    # `configure`: current, updated, rolled back, unconfirmed or no answer.
    state: str
    chip: str | None = None
    simulated: bool = False
    rate: int | None = None
    revision: int | None = None
    differences: tuple[str, ...] = ()  # the names of its settings that are not the site file's


class _Line:
    """Sealed messages to and from the nodes, through one broker or two."""

    def __init__(self, key: bytes) -> None:
        self._seal, self._question = remote.Seal(key), secrets.token_bytes(8)
        self._routes: list[tuple[Site, Client]] = []
        self._heard: queue.Queue[bytes] = queue.Queue(10_000)
        self._next_ask = 0.0

    def add(self, site: Site, client: Client) -> None:
        def subscribe(*_: object) -> None:
            client.subscribe(remote.status_topic(site))

        client.on_connect = subscribe  # after a lost connection
        client.on_message = lambda _client, _data, message: self._hear(bytes(message.payload))
        subscribe()
        self._routes.append((site, client))

    def send(self, kind: int, node: bytes | None = None, body: bytes = b"") -> None:
        message = self._seal.close(kind, self._question + (node or b"") + body)
        for site, client in self._routes:
            client.publish(remote.node_topic(site, node), message)

    def next_status(self) -> Status | None:
        """The next answer, or None after a moment without one. Keeps asking, for nodes that join late."""
        try:
            return Status.decode(self._heard.get(timeout=0.05))
        except queue.Empty:
            if time.monotonic() >= self._next_ask:
                self._next_ask = time.monotonic() + ASK_EVERY
                self.send(remote.ASK)
            return None

    def _hear(self, message: bytes) -> None:
        kind, body = self._seal.open(message)
        if kind == remote.STATUS and body.startswith(self._question):
            with suppress(queue.Full):
                self._heard.put_nowait(body)


@contextmanager
def _line(*sites: Site) -> Iterator[_Line]:
    line = _Line(sites[0].require_key())
    with ExitStack() as stack:
        for site in sites:
            stack.enter_context(broker(site))
            line.add(site, stack.enter_context(mqtt.connected(site)))
        yield line


def list_nodes(site: Site, wait: float = 5) -> list[NodeReport]:
    """The nodes of the site file, then any others with its key that answer within `wait` seconds."""
    rooms, places = settings_of(site), site.nodes
    heard: dict[bytes, Status] = {}
    with _line(site) as line:
        deadline = time.monotonic() + wait
        while time.monotonic() < deadline:
            if status := line.next_status():
                heard[status.node] = status
    reports = []
    for mac, place in places.items():
        status, wanted = heard.pop(mac, None), rooms[place[0]]
        if status is None:
            state = "no answer"
        else:
            state = "on trial" if status.on_trial else "current" if status.settings == wanted else "outdated"
        reports.append(_report(mac, place, state, status, wanted))
    return reports + [_report(mac, (None, None), "unlisted", heard[mac], None) for mac in sorted(heard)]


def choose(site: Site, names: Collection[str]) -> list[bytes]:
    """The nodes meant by MACs, rooms, nodes' names or ROOM/NAME; with no names, all."""
    places = site.nodes
    if not places:
        raise RadioposeError(
            "The site file lists no nodes. Add them to a room; `sensors list` shows their MACs."
        )
    chosen = [] if names else list(places)
    for text in names:
        found = [mac for mac, (room, name) in places.items() if text in (room, name, f"{room}/{name}")]
        with suppress(RadioposeError):
            found = found or [mac for mac in [parse_mac(text)] if mac in places]
        known = listed("/".join(places[mac]) for mac in found or places)
        if not found:
            raise RadioposeError(f"The site file has no node or room {text!r}. It has {known}.")
        if len({places[mac][0] for mac in found}) > 1:
            raise RadioposeError(f"{text!r} could be {known}. Write ROOM/NAME.")
        chosen += found
    return list(dict.fromkeys(chosen))


def configure(
    site: Site, names: Collection[str] = (), wait: float = 10, via: Site | None = None
) -> list[NodeReport]:
    """Give nodes the settings of the site file, and have each confirm that it can be reached under them.

    `wait` is the seconds to wait for a node's first answer. `via` is the site as it was, when the nodes
    are to move to another broker.
    """
    rooms, places = settings_of(site), site.nodes
    wanted = {mac: rooms[places[mac][0]] for mac in choose(site, names)}
    heard: dict[bytes, Status] = {}
    offered: dict[bytes, bytes] = {}  # the challenge that each node's SET answered
    states: dict[bytes, str] = {}
    with _line(site, *([via] if via else [])) as line:
        found_by = settled_by = time.monotonic() + wait
        while len(states) < len(wanted) and time.monotonic() < (
            settled_by if len(heard) > len(states) else found_by
        ):
            status = line.next_status()
            if status is None or status.node not in wanted or status.node in states:
                continue
            mac, settings = status.node, wanted[status.node]
            if mac not in heard:
                settled_by = time.monotonic() + SETTLE_SECONDS
            heard[mac] = status
            if status.settings == settings and status.on_trial:
                line.send(remote.KEEP, mac, status.challenge)
            elif status.settings == settings:
                states[mac] = "updated" if mac in offered else "current"
            elif offered.get(mac, status.challenge) != status.challenge:
                states[mac] = "rolled back"
            else:
                if mac not in offered:
                    _announce(site, status, settings)
                offered[mac] = status.challenge
                newer = replace(settings, revision=(status.settings.revision + 1) % 2**32)
                line.send(remote.SET, mac, status.challenge + newer.encode())
    states = dict.fromkeys(wanted, "no answer") | dict.fromkeys(heard, "unconfirmed") | states
    return [_report(mac, places[mac], states[mac], heard.get(mac), wanted[mac]) for mac in wanted]


def _announce(site: Site, status: Status, settings: Settings) -> None:
    if status.chip:  # A virtual node needs no WiFi.
        require_usable(site, settings.wifi_password, settings.mqtt_password)
        if site.secrets().wifi_password is None:
            raise RadioposeError(f'{site.secrets_file} has no wifi_password. Add it: "" for an open network.')
    changes = ", ".join(settings.differences(status.settings))
    log.info("%s: changing %s.", "/".join(site.nodes[status.node]), changes)


def _report(
    mac: bytes,
    place: tuple[str | None, str | None],
    state: str,
    status: Status | None,
    wanted: Settings | None,
) -> NodeReport:
    if status is None:
        return NodeReport(mac.hex(":"), *place, state)
    held = status.settings
    differences = tuple(held.differences(wanted)) if wanted else ()
    chip = CHIPS.get(status.chip, "unknown")
    return NodeReport(
        mac.hex(":"), *place, state, chip, not status.chip, held.rate, held.revision, differences
    )
