"""Alerts and room states over MQTT, with Home Assistant's discovery. Poses never go this way."""

import hashlib
import logging
import queue
import threading
import time
from collections.abc import Iterator
from typing import Any, get_args

from radiopose.monitor import views
from radiopose.monitor.alerts import Kind
from radiopose.monitor.engine import Engine
from radiopose.monitor.readings import as_json
from radiopose.monitor.room import Room
from radiopose.sensors import mqtt
from radiopose.sensors.site import Site

log = logging.getLogger(__name__)

STATE_SECONDS = 0.5
# Unless states expire, a room that was taken out of the site would read as safe for ever.
REPEAT_SECONDS, EXPIRE_SECONDS = 20, 60
# Key in a room's state: Home Assistant's component, name and device class.
ENTITIES = {
    "state": ("sensor", "State", None),
    "activity": ("sensor", "Operation", None),
    "presence": ("binary_sensor", "Presence", "occupancy"),
    "motion": ("binary_sensor", "Motion", "motion"),
    "fall": ("binary_sensor", "Fall", "safety"),
    "no_movement": ("binary_sensor", "No movement", "safety"),
    "zone": ("binary_sensor", "Danger zone", "safety"),
    "monitoring_lost": ("binary_sensor", "Monitoring lost", "problem"),
}


class Publisher:
    name = "mqtt"

    def __init__(self, site: Site) -> None:
        self.problem = ""
        self._site, self._status = site, mqtt.topic(site, "status")
        self._client = mqtt.client(site, will=(self._status, "offline"))
        self._client.on_connect = self._on_connect
        self._client.on_connect_fail = lambda *_: self._report("cannot be reached")
        self._client.on_publish = lambda _client, _data, mid, *_: self._acknowledged.put(mid)
        self._acknowledged: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._in_flight: dict[int, str] = {}  # alert ids; the client repeats these itself on a new connection
        self._retained: dict[str, bytes] = {}
        self._repeat_at = 0.0

    def run(self, engine: Engine, stop: threading.Event) -> None:
        self._client.loop_start()
        try:
            while not stop.is_set():
                revision = engine.store.revision
                if self._client.is_connected():
                    self._send_alerts(engine)
                    self._retain(engine)
                engine.store.wait(revision, STATE_SECONDS)
        finally:
            self._client.publish(self._status, "offline", retain=True)
            self._client.disconnect()
            self._client.loop_stop()

    def _on_connect(self, _client: object, _data: object, _flags: object, reason: Any, _: object) -> None:
        self._retained = {}  # the broker may have forgotten them
        self._report(f"refuses: {str(reason).lower()}" if reason.is_failure else "")

    def _report(self, failure: str) -> None:
        problem = (
            failure and f"Alerts wait for the MQTT broker, which {failure}. Check [mqtt] in the site file."
        )
        if problem and problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem

    def _send_alerts(self, engine: Engine) -> None:
        while not self._acknowledged.empty():
            if alert_id := self._in_flight.pop(self._acknowledged.get(), None):
                engine.store.delivered(alert_id, self.name)
        for alert in reversed(engine.store.alerts()):
            if self.name in alert.undelivered and alert.id not in self._in_flight.values():
                sent = self._client.publish(
                    mqtt.topic(self._site, "alerts"), alert.payload(self._site.name), 1
                )
                self._in_flight[sent.mid] = alert.id

    def _retain(self, engine: Engine) -> None:
        retained = self._retained
        messages = {} if retained else dict(self._discovery(engine))
        for room in engine.rooms.values():
            messages[mqtt.topic(self._site, "rooms", room.name)] = as_json(room_state(room))
        messages[self._status] = b"online"  # last, so that no state from before an outage passes as live
        if repeat := time.monotonic() >= self._repeat_at:
            self._repeat_at = time.monotonic() + REPEAT_SECONDS
        for topic, payload in messages.items():
            if repeat or retained.get(topic) != payload:
                self._client.publish(topic, payload, retain=True)
                retained[topic] = payload

    def _discovery(self, engine: Engine) -> Iterator[tuple[str, bytes]]:
        site = self._site.name
        yield self._entity(
            "event",
            f"radiopose_{site}",
            "alert",
            f"radiopose {site}",
            name="Alert",
            state_topic=mqtt.topic(self._site, "alerts"),
            event_types=get_args(Kind),
            value_template="{{ {'event_type': value_json.kind, 'text': value_json.text} | to_json }}",
        )
        for room in engine.rooms:
            # Home Assistant allows only letters, digits, _ and - in an id, and a room's name is any text.
            device = f"radiopose_{site}_{hashlib.sha256(room.encode()).hexdigest()[:12]}"
            for key, (component, name, device_class) in ENTITIES.items():
                yield self._entity(
                    component,
                    device,
                    key,
                    room,
                    name=name,
                    state_topic=mqtt.topic(self._site, "rooms", room),
                    value_template=f"{{{{ value_json.{key} }}}}",
                    expire_after=EXPIRE_SECONDS,
                    json_attributes_topic=mqtt.topic(self._site, "rooms", room),
                    json_attributes_template="{{ {'simulated': value_json.simulated} | to_json }}",
                    **({"device_class": device_class} if device_class else {}),
                )

    def _entity(
        self, component: str, device: str, key: str, title: str, **config: object
    ) -> tuple[str, bytes]:
        config |= {
            "unique_id": f"{device}_{key}",
            "availability_topic": self._status,
            "device": {"identifiers": [device], "name": title, "manufacturer": "radiopose"},
        }
        return f"homeassistant/{component}/{device}/{key}/config", as_json(config)


def room_state(room: Room) -> dict[str, object]:
    """What the monitor cannot tell is null, which Home Assistant shows as unknown rather than safe."""
    reading, watch = views.current(room), room.watch
    summary = views.summary(room, reading)
    kinds = {event.kind for event in room.events}
    lost = "monitoring_lost" in kinds or views.stalled(room)
    watching = not lost and reading.state not in ("waiting", "no_signal")

    def switch(on: bool, known: bool) -> str | None:
        return "ON" if on else "OFF" if known else None

    return {key: summary[key] for key in ("name", "state", "activity", "simulated", "replayed")} | {
        "presence": switch(reading.state == "person" and watch.body.knows_empty, reading.state == "empty"),
        "motion": switch(reading.state == "motion", reading.state == "quiet"),
        "fall": switch("fall" in kinds, watching and watch.detects_falls),
        "no_movement": switch("no_movement" in kinds, watching and watch.still_seconds is not None),
        "zone": switch("zone" in kinds, watching and bool(watch.body.joints)),
        "monitoring_lost": switch(lost, reading.state != "waiting"),
    }
