import threading
from contextlib import contextmanager

import pytest
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from radiopose.core.errors import RadioposeError
from radiopose.monitor import views
from radiopose.monitor.access import require_token
from radiopose.monitor.api import create_app
from tests.monitor.acting import FALL, JOINTS, LYING, STANDING, hold

TOKEN = "a-token-of-some-length"
ODD_NAME = "bay 1/2 <b>?"
SQUARE = {"name": "press", "corners": [[-1, -1], [1, -1], [1, 1], [-1, 1]]}


def client_of(scene, token=None, host="localhost:8000"):
    client = TestClient(create_app(scene.engine, "plant", token, equipped=True), f"http://{host}")
    client.headers["Host"] = host
    return client


@contextmanager
def running(engine):
    stop = threading.Event()
    thread = threading.Thread(target=engine.run, args=[stop])
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_rooms_wait_and_then_show_the_frame_as_the_schema_says(rehearse):
    scene = rehearse()
    client = client_of(scene)
    (room,) = client.get("/api/rooms").json()
    assert (room["name"], room["state"], room["simulated"], room["keypoints"]) == (
        "bay",
        "waiting",
        False,
        None,
    )
    scene.play(hold(STANDING, 1))
    (room,) = client.get("/api/rooms").json()
    detail = client.get("/api/rooms/bay").json()
    assert room["state"] == "person" and room["keypoints"] == pytest.approx(STANDING, abs=1e-5)
    assert views.RoomDetail(**detail).figure.joints == JOINTS
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    assert room.keys() == schemas["RoomState"]["properties"].keys()
    assert detail.keys() == schemas["RoomDetail"]["properties"].keys()


def test_a_stalled_engine_shows_no_skeleton_and_fails_the_health_check(rehearse):
    scene = rehearse()
    scene.play(hold(STANDING, 1))
    client = client_of(scene)
    assert client.get("/api/health").status_code == 200
    scene.room.updated -= 10
    assert client.get("/api/health").status_code == 503
    assert [(room["state"], room["keypoints"]) for room in client.get("/api/rooms").json()] == [
        ("no_signal", None)
    ]


def test_acknowledging_does_not_end_an_alert_and_clearing_the_room_does(rehearse):
    scene = rehearse()
    scene.play(FALL + hold(LYING, 6))
    client = client_of(scene)
    (alert,) = client.get("/api/alerts").json()
    alert = client.post(f"/api/alerts/{alert['id']}/acknowledge").json()
    assert alert["acknowledged"] and not alert["ended"]
    assert client.post("/api/alerts/nothing/acknowledge").status_code == 404
    with running(scene.engine):
        assert client.post("/api/rooms/bay/clear").status_code == 204
    assert client.get("/api/alerts").json()[0]["ended"]


def test_a_drawn_zone_takes_effect_and_a_wrong_one_is_explained(rehearse):
    scene = rehearse(rooms={ODD_NAME: {}})
    client, path = client_of(scene), "/api/rooms/bay%201%2F2%20%3Cb%3E%3F/zones"
    for wrong, cause in [
        ([SQUARE | {"joints": ["tail"]}], "names tail"),
        ([SQUARE | {"unit": "px"}], "answers in m"),
        ([SQUARE | {"corners": [[0, 0], [1, 1], [2, 2]]}], "one line"),
        ([SQUARE, SQUARE], "same name"),
    ]:
        answer = client.put(path, json=wrong)
        assert answer.status_code == 422 and cause in answer.json()["detail"]
    assert client.put(path, content=b" " * 600_000).status_code == 413
    with running(scene.engine):
        assert client.put(path, json=[SQUARE]).status_code == 200
    scene.play(hold(STANDING, 1))
    assert scene.kinds == ["zone"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example:8000"},
        {"Host": "localhost.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:9000"},
        {"Origin": "null"},
    ],
)
def test_another_page_in_the_same_browser_gets_nothing(rehearse, headers):
    client = client_of(rehearse())
    assert client.get("/api/rooms", headers={"Origin": "http://localhost:8000"}).status_code == 200
    assert client.get("/api/rooms", headers=headers).status_code == 403
    assert client.post("/api/alerts/test", headers=headers).status_code == 403
    with pytest.raises(WebSocketDisconnect), client.websocket_connect("/api/stream", headers=dict(headers)):
        pass


def test_a_token_covers_the_page_the_api_and_the_stream(rehearse):
    client = client_of(rehearse(), TOKEN, "monitor.example")
    paths, stream = (
        ["/", "/page/app.js", "/openapi.json", "/api/rooms", "/api/alerts"],
        "ws://monitor.example/api/stream",
    )
    client.post("/login", data={"token": TOKEN + "x"})
    assert {client.get(path).status_code for path in paths} == {401}
    assert client.get("/api/rooms", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert client.get("/api/rooms", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    with pytest.raises(WebSocketDisconnect), client.websocket_connect(stream):
        pass
    client.post("/login", data={"token": TOKEN})
    assert {client.get(path).status_code for path in paths} == {200}
    with client.websocket_connect(stream) as socket:
        assert socket.receive_json() == {"type": "alerts", "alerts": []}


@pytest.mark.parametrize(
    ("host", "token"), [("0.0.0.0", None), ("::", None), ("pc.lan", None), ("0.0.0.0", "1234")]
)
def test_any_address_but_loopback_needs_a_good_token(host, token):
    with pytest.raises(RadioposeError, match="RADIOPOSE_TOKEN"):
        require_token(host, token)
