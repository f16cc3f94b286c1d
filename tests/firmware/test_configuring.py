"""The firmware's settings and rollback, against the real `configure`."""

import random
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest

from radiopose.sensors import fleet, mqtt, remote
from radiopose.sensors.broker import broker
from radiopose.sensors.remote import ASK, KEEP, SET, Seal, Status
from radiopose.sensors.settings import Settings, settings_of
from tests.firmware.boards import SECOND
from tests.sites import free_port, mac_of, write_site

QUESTION = b"question"


def stored(board):
    return Settings.decode((board.folder / "settings").read_bytes())


@contextmanager
def on_network(board, site):
    """Carry a board's MQTT. With the name of any other WiFi it hears nothing, until its trial runs out."""
    subscribed = threading.Event()

    def receive(client, _, message):
        for channel, data in board.tell("mqtt", 0, message.payload):
            if channel == "mqtt":
                client.publish(remote.status_topic(site), data)
            if channel == "restart" and Talk(board, site).ask().settings.ssid != "lab":
                board.tell("tick", (remote.TRIAL_SECONDS + 1) * SECOND)

    with mqtt.connected(site) as client:
        client.on_message, client.on_subscribe = receive, lambda *_: subscribed.set()
        client.subscribe([(remote.node_topic(site, node), 0) for node in (None, board.mac)])
        assert subscribed.wait(30)
        yield


class Talk:
    def __init__(self, board, site):
        self.board, self.seal = board, Seal(site.require_key())
        self.wanted = replace(settings_of(site)["hall"], rate=7, revision=2)

    def send(self, message, now=0):
        """The status that it answers with, "restart", or None."""
        answers = [one for one in self.board.tell("mqtt", now, message) if one[0] in ("mqtt", "restart")]
        for channel, data in answers:
            return channel if channel == "restart" else Status.decode(self.seal.open(data)[1])
        return None

    def ask(self):
        return self.send(self.seal.close(ASK, QUESTION))

    def command(self, kind, body=b"", mac=None):
        return self.seal.close(kind, QUESTION + (mac or self.board.mac) + self.ask().challenge + body)


@pytest.fixture
def talk(flash, tmp_path):
    site = write_site(tmp_path)
    return Talk(flash(site)[0].power_on(), site)


def test_configure_updates_nodes_and_a_wrong_network_rolls_back(flash, tmp_path):
    port = f"port = {free_port()}"
    boards = flash(site := write_site(tmp_path, mqtt=port))
    with broker(site), ExitStack() as stack:
        for board in boards:
            stack.enter_context(on_network(board.power_on(), site))
        faster = write_site(tmp_path, rate=50, mqtt=port)
        assert [one.state for one in fleet.configure(faster, wait=30)] == ["updated"] * 2
        [report] = fleet.configure(write_site(tmp_path, rate=50, mqtt=port, ssid="typo"), ["n2"], wait=30)
        assert (report.state, report.differences) == ("rolled back", ("ssid",))
    for board in boards:
        assert stored(board) == settings_of(faster)["hall"] and stored(board).revision == 2
        assert not (board.folder / "trial").exists()


@pytest.mark.parametrize("ending", ["power cut", "time", "kept"])
def test_new_settings_last_only_if_kept(talk, ending):
    assert talk.send(talk.command(SET, talk.wanted.encode())) == "restart"
    assert talk.ask().on_trial and talk.ask().settings.rate == 7
    if ending == "kept":
        assert not talk.send(talk.command(KEEP)).on_trial
    if ending != "power cut":
        assert ("restart", b"") not in talk.board.tell("tick", remote.TRIAL_SECONDS * SECOND - 1)
        late = talk.board.tell("tick", remote.TRIAL_SECONDS * SECOND + 1)
        assert (("restart", b"") in late) == (ending == "time")
    talk.board.power_on()
    assert (talk.ask().on_trial, talk.ask().settings.rate) == (False, 7 if ending == "kept" else 30)


def test_commands_that_are_replayed_forged_or_for_another_node_do_nothing(talk):
    real = talk.command(SET, talk.wanted.encode())
    forged = Seal(bytes(32)).close(SET, talk.seal.open(real)[1])
    elsewhere = talk.command(SET, talk.wanted.encode(), mac_of(2))
    junk = [random.Random(size).randbytes(size) for size in (0, 1, 29, 30, 38, 3766, 3767, 9000)]
    short = [talk.seal.close(kind, bytes(size)) for kind in (SET, KEEP, 9) for size in (0, 8, 21)]
    for message in [forged, elsewhere, real[:-1], real[:1] + bytes([KEEP]) + real[2:], *junk, *short]:
        assert talk.send(message) is None
    assert talk.send(real) == "restart"
    talk.board.power_on()
    assert talk.send(real) is None and talk.ask().settings.rate == 30


def test_senseless_settings_are_refused_and_the_longest_are_taken(talk):
    changes = [{"rate": 0}, {"rate": 101}, {"peers": (mac_of(1),)}, {"peers": (mac_of(1),) * 2}, {"ssid": ""}]
    changes += [{"ssid": "x" * 33}, {"udp_port": 0}, {"ca_file": "x" * 3001}, {"peers": (mac_of(1),) * 9}]
    good = talk.wanted.encode()
    bad = [replace(talk.wanted, **change).encode() for change in changes]
    for body in [*bad, b"\2" + good[1:], good + b"x", *(good[:size] for size in range(0, len(good), 7))]:
        assert talk.send(talk.command(SET, body)).settings.rate == 30

    sizes = {"site": 32, "ssid": 32, "wifi_password": 64, "collector": 63, "mqtt_host": 63}
    sizes |= {"mqtt_username": 128, "mqtt_password": 256, "ca_file": 3000}
    longest = replace(talk.wanted, **{name: "a" * size for name, size in sizes.items()})
    assert talk.send(talk.command(SET, longest.encode())) == "restart"
    assert talk.ask().settings == longest


def test_a_damaged_trial_in_flash_leaves_the_kept_settings(talk):
    (talk.board.folder / "trial").write_bytes(talk.wanted.encode()[:70])
    talk.board.power_on()
    assert (talk.ask().on_trial, talk.ask().settings.rate) == (False, 30)
