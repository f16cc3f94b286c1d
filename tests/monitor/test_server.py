"""The whole server on loopback, with a real model."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import httpx
import numpy as np
import pytest
from websockets.sync.client import connect

from radiopose import Estimator, Recording
from radiopose.core.errors import RadioposeError
from radiopose.formats.log import read_takes
from radiopose.monitor.alerts import Store
from radiopose.monitor.demo import DemoSite, serve_demo
from radiopose.monitor.models import Model
from radiopose.monitor.room import Room
from radiopose.monitor.server import Server
from radiopose.monitor.settings import MonitorSite, WatchedRoom
from radiopose.sensors.room import Frames
from radiopose.sensors.virtual import VirtualNodes, VirtualRuView
from tests.waiting import until

ANY_PORT = "127.0.0.1:0"


def get(server, path):
    return httpx.get(f"{server.url}api/{path}", trust_env=False).json()


def poses_from(socket, last_frame):
    poses = []
    while not poses or poses[-1]["frame"] < last_frame:
        poses += json.loads(socket.recv(60)).get("poses", [])
    return poses


def assert_same(poses, expected):
    assert any(pose["keypoints"] for pose in poses)
    for pose in poses:
        assert pose["state"] == expected.status[pose["frame"]] and pose["simulated"]
        if pose["keypoints"]:
            np.testing.assert_allclose(pose["keypoints"], expected.keypoints[pose["frame"]], atol=0.02)


def stream_of(server, query=""):
    return connect(f"{server.url.replace('http', 'ws')}api/stream{query}", proxy=None, close_timeout=0.1)


def test_live_poses_equal_those_of_predict_on_what_was_recorded(tiny_model, tiny_take, tmp_path):
    site = DemoSite.of(tiny_take, rooms=2)
    with (
        Server(tiny_model, site, http=ANY_PORT, udp=ANY_PORT, record=tmp_path / "live.mcap") as server,
        stream_of(server, "?room=room2") as socket,
        VirtualNodes(site, tiny_take, server.source.address),
    ):
        poses = poses_from(socket, 40)
    assert [pose["frame"] for pose in poses] == list(range(len(poses)))
    (logged,) = [take for take in read_takes(tmp_path / "live.mcap") if take.name.endswith("room2")]
    assert_same(poses, Estimator.load(tiny_model).predict(logged))
    with Server(tiny_model, http=ANY_PORT, replay=tmp_path / "live.mcap") as server:
        assert sorted(room["name"] for room in get(server, "rooms")) == ["room1", "room2"]


def test_a_replay_gives_the_poses_of_predict_once_and_then_waits(tiny_model, tiny_take, tmp_path):
    take = tiny_take.cut(0, 45)
    replace(take, csi=take.csi[:, ::-1], rssi=take.rssi[:, ::-1], links=take.links[::-1]).save(
        tmp_path / "take.npz"
    )
    with Server(tiny_model, http=ANY_PORT, replay=tmp_path / "take.npz") as server:
        readings = []
        server.engine.listeners.add(readings.extend)
        (room,) = until(
            lambda: [r for r in get(server, "rooms") if r["frame"] == 44 and r["state"] == "waiting"]
        )
        assert room["keypoints"] is None and not get(server, "alerts")
    assert_same([json.loads(reading.json) for reading in readings], Estimator.load(tiny_model).predict(take))


def test_a_new_model_is_taken_without_stopping_and_a_broken_one_is_not(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("radiopose.monitor.upkeep.LOOK_SECONDS", 0.05)
    site = tmp_path / "site.toml"
    site.write_text("[rooms.bay]\n")
    with Server(site=site, http=ANY_PORT, udp=ANY_PORT) as server:
        assert get(server, "rooms/bay")["model"] is None
        shutil.copytree(tiny_model, tmp_path / "first")
        site.write_text('[rooms.bay]\nmodel = "first"\n')
        until(lambda: get(server, "rooms/bay")["model"] == "first")
        first = server.engine.rooms["bay"].model
        (tmp_path / "first" / "model.onnx").write_bytes(b"half a download")
        assert "old settings and models stay" in until(lambda: get(server, "health")["problems"])[0]
        assert server.engine.rooms["bay"].model is first
        shutil.copytree(tiny_model, tmp_path / "first", dirs_exist_ok=True, copy_function=shutil.copy)
        until(lambda: server.engine.rooms["bay"].model is not first and not get(server, "health")["problems"])
        strangers = 'nodes = { a = "02:00:00:00:00:01", b = "02:00:00:00:00:02" }'
        site.write_text(f'[rooms.bay]\nmodel = "first"\n{strangers}')
        until(lambda: "stay in service. bay: it has 0 of" in str(get(server, "health")["problems"]))
        site.write_text("")
        until(lambda: "no longer has bay" in str(get(server, "health")["problems"]))
        assert get(server, "rooms/bay")["model"] == "first"


def test_stock_boards_that_are_never_heard_raise_an_alert(monkeypatch):
    monkeypatch.setattr("radiopose.monitor.room.START_SECONDS", 0)
    site = MonitorSite(rules={"lost_seconds": 0.1})
    with Server(site=site, http=ANY_PORT, udp=ANY_PORT, accept=["ruview"]) as server:
        (alert,) = until(lambda: get(server, "alerts"))
        assert alert["kind"] == "monitoring_lost" and get(server, "rooms/room")["state"] == "waiting"


def test_a_failed_room_shows_in_the_health_check(tiny_model, tiny_take):
    with (
        Server(tiny_model, http=ANY_PORT, udp=ANY_PORT, accept=["ruview"]) as server,
        VirtualRuView(tiny_take, server.source.address),
    ):
        assert "0 of the model's 12 links" in until(lambda: get(server, "health")["problems"])[0]


def test_a_model_is_tried_again_as_soon_as_more_links_are_heard(tiny_model, tiny_take):
    room = Room("bay", Store(), 0, replayed=False)
    room.configure(WatchedRoom(), Model.load(tiny_model), 0)

    def frames(links):
        radio = tiny_take.csi[:1, :links], tiny_take.rssi[:1, :links], tiny_take.links[:links]
        return Frames("bay", *radio, tiny_take.subcarriers, tiny_take.rate, 0, True, 6)

    with pytest.raises(RadioposeError) as failure:
        room.take(frames(1))
    room.fail(failure.value, frames(1))
    assert not room.take(frames(1)) and room.take(frames(12))


@pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals")
def test_sigint_stops_a_server_that_a_script_started_in_the_background(tmp_path):
    command = [sys.executable, "-m", "radiopose", "serve", "--http", ANY_PORT, "--udp", ANY_PORT]
    with subprocess.Popen(
        [*command, "--alerts", tmp_path / "alerts.sqlite"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),  # as `&` does
    ) as process:
        try:
            assert any(b"Ctrl-C" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_the_demo_serves_a_simulated_room_on_loopback(tiny_model, monkeypatch):
    seen = []

    def look(server):
        seen.extend(until(lambda: [room for room in get(server, "rooms") if room["keypoints"]]))
        assert server.source.address[0] == "127.0.0.1" and server.store.path is None

    monkeypatch.setattr(Server, "wait", look)
    serve_demo(tiny_model, ANY_PORT)
    assert [room["simulated"] for room in seen] == [True]


def test_mistakes_are_refused_at_the_start(tiny_model, tmp_path):
    site = tmp_path / "site.toml"
    site.write_text('[[rooms.bay.zones]]\nname = "z"\ncorners = [[0, 0], [0, 1], [1, 0]]\njoints = ["tail"]')
    Recording(rate=10, points=np.ones((5, 2, 5))).save(tmp_path / "points.npz")
    for cause, options in {
        "names tail": {"model": tiny_model, "site": site},
        "needs a model": {"site": site},
        "only a model can read": {"replay": tmp_path / "points.npz"},
        "holds `points`": {"model": tiny_model, "replay": tmp_path / "points.npz"},
        "leave out --udp": {"replay": tmp_path / "points.npz", "udp": ANY_PORT},
    }.items():
        with pytest.raises(RadioposeError, match=cause):
            Server(http=ANY_PORT, **options)


def test_the_plain_command_says_how_to_add_nodes_and_keeps_an_alert_through_a_crash(tmp_path):
    folders = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "APPDATA"], str(tmp_path))
    command = [sys.executable, "-m", "radiopose", "serve", "--http", ANY_PORT, "--udp", ANY_PORT]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, cwd=tmp_path, env=os.environ | folders
    ) as process:
        try:
            said = ""
            while "Ctrl-C" not in said and process.poll() is None:
                said += process.stderr.readline()
            api = httpx.Client(base_url=re.search(r"http://\S+/", said)[0] + "api", trust_env=False)
            assert "sensors provision" in said and api.get("rooms").json()[0]["state"] == "waiting"
            assert not list(tmp_path.iterdir())
            acknowledged = api.post(f"alerts/{api.post('alerts/test').json()['id']}/acknowledge").json()
        finally:
            process.kill()
    (kept,) = tmp_path.rglob("alerts.sqlite")
    with Server(http=ANY_PORT, udp=ANY_PORT, alerts=kept) as server:
        assert str(kept) in said and get(server, "alerts") == [acknowledged]
