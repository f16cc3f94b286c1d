import sqlite3
from contextlib import closing

import pytest

from radiopose.core.errors import RadioposeError
from radiopose.monitor import alerts
from radiopose.monitor.alerts import Alert, Store
from radiopose.monitor.settings import Zone

ZONE = Zone(name="press", corners=((0, 0), (1, 0), (0, 1)))


def fall(**fields):
    return Alert(room="bay", kind="fall", message="Fall.", **fields)


def test_nothing_is_written_until_there_is_something_to_keep(tmp_path):
    Store(tmp_path / "new" / "alerts.sqlite").save()
    assert not list(tmp_path.iterdir())


def test_alerts_acknowledgements_deliveries_and_zones_are_kept(tmp_path):
    store = Store(tmp_path / "alerts.sqlite", ["webhook", "mqtt"])
    first, _ = store.add(fall(began=1)), store.add(fall(began=2))
    store.stamp(first.id, "acknowledged")
    store.delivered(first.id, "mqtt")
    store.set_zones("bay", [ZONE])
    store.save()
    again = Store(store.path, store.outputs)
    assert again.alerts() == store.alerts() and again.zones("bay") == [ZONE]
    assert [alert.undelivered for alert in again.alerts()] == [("webhook", "mqtt"), ("webhook",)]


def test_a_full_disk_silences_nothing_and_loses_nothing_once_there_is_room(tmp_path, monkeypatch):
    store = Store(tmp_path / "alerts.sqlite")
    store.add(fall())
    store.save()
    connect = alerts._connect

    def without_room(path):
        database = connect(path)
        database.execute("PRAGMA max_page_count = 1")  # SQLite then fails exactly as on a full disk
        return database

    with monkeypatch.context() as patch:
        patch.setattr(alerts, "_connect", without_room)
        for _ in range(100):
            store.add(fall())
        store.save()
    assert "full" in store.problem and len(store.alerts()) == 101
    store.save()
    assert not store.problem and len(Store(store.path).alerts()) == 101


def test_memory_is_bounded_and_an_open_alert_is_the_last_to_go():
    store = Store()
    going_on = store.add(fall())
    for _ in range(alerts.KEPT_IN_MEMORY + 20):
        store.add(fall(ended=1))
    assert len(store.alerts()) == alerts.KEPT_IN_MEMORY and going_on in store.alerts()


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("PRAGMA user_version = 2", "version is 2"), ("CREATE TABLE mine (a)", "another program")],
)
def test_other_databases_are_refused_and_left_alone(tmp_path, statement, cause):
    with closing(sqlite3.connect(path := tmp_path / "other.sqlite")) as database:
        database.execute(statement)
    before = path.read_bytes()
    with pytest.raises(RadioposeError, match=cause):
        Store(path)
    assert path.read_bytes() == before
