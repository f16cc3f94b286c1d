"""Alerts and drawn zones. Memory holds the truth and SQLite follows it, so a full disk silences nothing."""

import logging
import sqlite3
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from radiopose.core.errors import RadioposeError
from radiopose.monitor.settings import Zone

log = logging.getLogger(__name__)

VERSION = 1
KEPT_IN_MEMORY = 500  # the file keeps them all
RETRY_SECONDS = 2.0
Kind = Literal["fall", "no_movement", "zone", "monitoring_lost", "test"]
_ZONES = TypeAdapter(list[Zone])
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE alerts (id TEXT PRIMARY KEY, began REAL, settled INTEGER, json TEXT);
    CREATE TABLE zones (room TEXT PRIMARY KEY, json TEXT);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class Alert(BaseModel):
    """One event. Times are Unix seconds."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    room: str
    kind: Kind
    zone: str | None = None
    message: str
    simulated: bool = False
    replayed: bool = False
    began: float = Field(default_factory=time.time)
    ended: float | None = None
    acknowledged: float | None = None
    undelivered: tuple[str, ...] = Field((), description="The outputs that have yet to take it.")

    @property
    def settled(self) -> bool:
        return self.ended is not None and self.acknowledged is not None and not self.undelivered

    @property
    def text(self) -> str:
        origin = "[simulated] " if self.simulated else "[replay] " if self.replayed else ""
        return f"{origin}{self.room}: {self.message}"

    def payload(self, site: str) -> bytes:
        """JSON for the outputs. `text` is the whole of it in one line."""
        return to_json({"site": site, "text": self.text, **self.model_dump(exclude={"undelivered"})})


class Store:
    """Safe to use from any thread. With no path nothing is kept; the file is made when first needed."""

    def __init__(self, path: Path | None = None, outputs: Sequence[str] = ()) -> None:
        self.path, self.outputs = path, tuple(outputs)
        self.problem = ""  # why the file cannot be written
        self.revision = 0  # rises with each change
        self._alerts: dict[str, Alert] = {}
        self._zones: dict[str, list[Zone]] = {}
        self._unsaved_alerts: dict[str, Alert] = {}
        self._unsaved_zones: dict[str, list[Zone]] = {}
        self._changed = threading.Condition()
        self._saving = threading.Lock()
        if path is not None and path.exists():
            self._load(path)

    def alerts(self) -> list[Alert]:
        """Newest first."""
        with self._changed:
            return list(reversed(self._alerts.values()))

    def add(self, alert: Alert) -> Alert:
        log.warning("%s", alert.text)
        with self._changed:
            alert = self._put(alert.model_copy(update={"undelivered": self.outputs}))
            if len(self._alerts) > KEPT_IN_MEMORY:
                # The oldest of those that matter least.
                least = min(
                    self._alerts.values(),
                    key=lambda old: (old.ended is None, bool(old.undelivered), old.acknowledged is None),
                )
                del self._alerts[least.id]
            return alert

    def stamp(self, alert_id: str, field: Literal["ended", "acknowledged"]) -> Alert | None:
        """Set a time that is not set yet. None if there is no such alert."""
        with self._changed:
            alert = self._alerts.get(alert_id)
            if alert is None or getattr(alert, field) is not None:
                return alert
            return self._put(alert.model_copy(update={field: time.time()}))

    def delivered(self, alert_id: str, output: str) -> None:
        with self._changed:
            if alert := self._alerts.get(alert_id):
                rest = tuple(name for name in alert.undelivered if name != output)
                self._put(alert.model_copy(update={"undelivered": rest}))

    def zones(self, room: str) -> list[Zone]:
        return self._zones.get(room, [])

    def set_zones(self, room: str, zones: list[Zone]) -> None:
        with self._changed:
            self._zones[room] = self._unsaved_zones[room] = zones
            self._announce()

    def wait(self, revision: int, timeout: float) -> None:
        """Until something has changed since `revision`."""
        with self._changed:
            self._changed.wait_for(lambda: self.revision != revision, timeout)

    def wake(self) -> None:
        with self._changed:
            self._announce()

    def keep_saving(self, stop: threading.Event) -> None:
        while not stop.is_set():
            revision = self.revision
            self.save()
            self.wait(revision, RETRY_SECONDS)

    def save(self) -> None:
        """Write what has changed. On failure, set `problem` and keep it for the next try."""
        with self._saving:
            with self._changed:
                alerts, zones = self._unsaved_alerts, self._unsaved_zones
                self._unsaved_alerts, self._unsaved_zones = {}, {}
            if self.path is None or not (alerts or zones):
                return
            try:
                _write(self.path, alerts, zones)
                self.problem = ""
            except (sqlite3.Error, OSError) as error:
                if not self.problem:
                    log.warning(
                        "%s: cannot be written (%s). Alerts still sound and are sent.", self.path, error
                    )
                self.problem = f"Alerts still sound, but cannot be saved to disk: {error}."
                with self._changed:
                    kept = {key: alert for key, alert in alerts.items() if key in self._alerts}
                    self._unsaved_alerts = kept | self._unsaved_alerts
                    self._unsaved_zones = zones | self._unsaved_zones

    def _put(self, alert: Alert) -> Alert:
        self._alerts[alert.id] = self._unsaved_alerts[alert.id] = alert
        self._announce()
        return alert

    def _announce(self) -> None:
        self.revision += 1
        self._changed.notify_all()

    def _load(self, path: Path) -> None:
        try:
            with closing(_connect(path)) as database:
                query = "SELECT json FROM alerts ORDER BY settled, began DESC LIMIT ?"
                alerts = [
                    Alert.model_validate_json(row[0]) for row in database.execute(query, [KEPT_IN_MEMORY])
                ]
                rows = database.execute("SELECT room, json FROM zones")
                self._zones = {room: _ZONES.validate_json(text) for room, text in rows}
        except (sqlite3.Error, ValidationError) as error:
            raise RadioposeError(
                f"{path}: not a readable file of alerts ({error}). Move it, or name another with --alerts."
            ) from error
        for alert in sorted(alerts, key=lambda alert: alert.began):
            alert.undelivered = tuple(name for name in alert.undelivered if name in self.outputs)
            self._alerts[alert.id] = alert


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path)
    try:
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise sqlite3.DatabaseError(
                f"its format version is {version}, and this radiopose reads {VERSION}"
            )
        if version == 0:
            if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise sqlite3.DatabaseError("it is another program's database")
            database.executescript(_SCHEMA)
    except sqlite3.Error:
        database.close()
        raise
    return database


def _write(path: Path, alerts: dict[str, Alert], zones: dict[str, list[Zone]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with closing(_connect(path)) as database, database:
        database.executemany(
            "REPLACE INTO alerts VALUES (?, ?, ?, ?)",
            [(alert.id, alert.began, alert.settled, alert.model_dump_json()) for alert in alerts.values()],
        )
        database.executemany(
            "REPLACE INTO zones VALUES (?, ?)",
            [(room, _ZONES.dump_json(drawn).decode()) for room, drawn in zones.items()],
        )
