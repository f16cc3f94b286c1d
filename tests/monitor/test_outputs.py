import json
import re
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jinja2
import pytest

from radiopose.core.errors import RadioposeError
from radiopose.monitor.alerts import Store
from radiopose.monitor.mqtt import Publisher
from radiopose.monitor.webhook import Webhook
from radiopose.sensors import mqtt
from radiopose.sensors.broker import broker
from tests.monitor.acting import FALL, LYING, STANDING, hold, nobody
from tests.sites import free_port
from tests.waiting import until

# What Home Assistant accepts, from its discovery.py.
DISCOVERY_TOPIC = r"homeassistant/\w+/([a-zA-Z0-9_-]+/)?[a-zA-Z0-9_-]+/config"


@contextmanager
def sending(output, engine):
    stop = threading.Event()
    thread = threading.Thread(target=output.run, args=[engine, stop])
    thread.start()
    try:
        yield
    finally:
        stop.set()
        engine.store.wake()
        thread.join()


@pytest.fixture
def receiver():
    """A web server that answers with its `status`, and keeps the posts that it takes."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if (status := server.status) == 200:
                server.taken.append((self.headers, body))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.taken = 200, []
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("status", [500, 302])
def test_an_alert_that_the_webhook_missed_is_sent_once_after_a_restart(
    rehearse, receiver, tmp_path, caplog, status
):
    url, path = f"http://me:s%40cret@127.0.0.1:{receiver.server_port}/hook", tmp_path / "alerts.sqlite"
    before, hook, receiver.status = rehearse(Store(path, ["webhook"])), Webhook(url, "plant"), status
    with sending(hook, before.engine):
        before.play(FALL + hold(LYING, 6))
        assert str(status) in until(lambda: hook.problem)
    before.store.save()
    after, receiver.status = rehearse(Store(path, ["webhook"])), 200
    with sending(Webhook(url, "plant"), after.engine):
        until(lambda: not after.store.alerts()[0].undelivered)
        after.play(hold(STANDING, 3))
    ((headers, body),) = receiver.taken
    assert (body["site"], body["room"], body["kind"], body["id"]) == (
        "plant",
        "bay",
        "fall",
        before.store.alerts()[0].id,
    )
    assert headers["Authorization"] == "Basic bWU6c0BjcmV0" and "cret" not in caplog.text


@pytest.mark.parametrize(
    "url", ["example.org/hook", "ftp://example.org", "http://", "http://a:b/", "http://a/b c"]
)
def test_a_webhook_must_be_a_web_address(url):
    with pytest.raises(RadioposeError, match="not a web address"):
        Webhook(url, "plant")


def test_mqtt_waits_for_its_broker_and_home_assistant_can_read_it(rehearse, monkeypatch):
    monkeypatch.setenv("RADIOPOSE_KEY", "ab" * 32)
    room = "Küche/#1 {{ x }}"
    scene = rehearse(Store(outputs=["mqtt"]), rooms={room: {}}, udp="127.0.0.1:0", mqtt={"port": free_port()})
    monkeypatch.setattr("radiopose.monitor.views.STALLED_SECONDS", 1000)
    monkeypatch.setattr("radiopose.monitor.mqtt.REPEAT_SECONDS", 0.5)
    publisher, heard = Publisher(scene.site), {}

    def entities():
        """Each binary sensor's value, as Home Assistant would work it out."""
        configs = [json.loads(text) for topic, text in dict(heard).items() if "/binary_sensor/" in topic]
        return {
            config["name"]: jinja2.Template(config["value_template"]).render(value_json=json.loads(state))
            for config in configs
            if (state := heard.get(config["state_topic"]))
        }

    with ExitStack() as running:
        running.enter_context(sending(publisher, scene.engine))
        scene.play(FALL + hold(LYING, 6))
        assert "cannot be reached" in until(lambda: publisher.problem)
        with broker(scene.site), mqtt.connected(scene.site) as client:
            client.on_message = lambda _client, _data, message: heard.update({message.topic: message.payload})
            client.subscribe([("radiopose/#", 0), ("homeassistant/#", 0)])
            until(lambda: not scene.store.alerts()[0].undelivered)
            until(lambda: entities().get("Fall") == "ON" and heard.get("radiopose/site/status") == b"online")
            scene.play(hold(STANDING, 3) + nobody(13, "no_signal"), links=0)
            until(lambda: entities().get("Monitoring lost") == "ON" and entities()["Fall"] == "None")
            until(lambda: b"monitoring_lost" in heard.get("radiopose/site/alerts", b""))
            del heard[state := "radiopose/site/rooms/K%C3%BCche%2F%231%20%7B%7B%20x%20%7D%7D"]
            until(lambda: state in heard)  # again, though it has not changed
            running.close()
            until(lambda: heard["radiopose/site/status"] == b"offline")
    for topic in (topic for topic in heard if topic.startswith("homeassistant")):
        assert re.fullmatch(DISCOVERY_TOPIC, topic)
        assert json.loads(heard[topic])["availability_topic"] == "radiopose/site/status"
        assert "/event/" in topic or json.loads(heard[topic])["expire_after"] == 60
