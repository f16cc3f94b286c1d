"""Listing and configuring virtual nodes, through the embedded broker and through Mosquitto."""

import datetime
import getpass
import ipaddress
import json
import os
import queue
import shutil
import socket
import subprocess
from contextlib import ExitStack

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from radiopose import RadioposeError
from radiopose.sensors import fleet, mqtt, remote
from radiopose.sensors.broker import broker
from radiopose.sensors.remote import VirtualConfig
from radiopose.sensors.settings import settings_of
from radiopose.sensors.site import Site
from tests.sites import free_port, mac_of, write_site
from tests.waiting import until


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_certificate(path):
    """A self-signed one for 127.0.0.1, followed by its private key."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={path.stem}")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    draft = draft.add_extension(x509.BasicConstraints(True, None), True)
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    signed = draft.add_extension(x509.SubjectAlternativeName([address]), False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + private)


@pytest.fixture(scope="module")
def mosquitto(need, tmp_path_factory):
    """The [mqtt] table of a broker that wants TLS and a password."""
    program = need(
        shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin"), "no Mosquitto"
    )
    need(shutil.which("mosquitto_passwd"), "no mosquitto_passwd")
    folder, port = tmp_path_factory.mktemp("mosquitto"), free_port()
    write_certificate(pem := folder / "broker.pem")
    (users := folder / "users").write_text("plant:mqtt-secret\n")
    subprocess.run(["mosquitto_passwd", "-U", users], check=True, capture_output=True)
    lines = [f"user {getpass.getuser()}", f"listener {port} 127.0.0.1", f"password_file {users}"]
    (folder / "conf").write_text("\n".join([*lines, f"certfile {pem}", f"keyfile {pem}"]))
    with subprocess.Popen([program, "-c", folder / "conf"], stderr=subprocess.DEVNULL) as process:
        until(lambda: listening(port))
        yield f"host = '127.0.0.1'\nport = {port}\nusername = 'plant'\nca_file = '{pem}'"
        process.terminate()


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def run_nodes(stack, site, *numbers):
    return [stack.enter_context(VirtualConfig(site, mac_of(number))) for number in numbers]


def states(reports):
    return [report.state for report in reports]


@pytest.mark.parametrize("kind", ["embedded", "mosquitto"])
def test_one_node_then_all_are_configured(kind, request, stack, tmp_path):
    table = request.getfixturevalue(kind) if kind == "mosquitto" else f"port = {free_port()}"
    site = write_site(tmp_path, 3, mqtt=table, mqtt_password="mqtt-secret")
    stack.enter_context(broker(site))
    nodes = run_nodes(stack, site, 1, 2, 3)
    assert states(fleet.configure(site, wait=30)) == ["current"] * 3

    site = write_site(tmp_path, 2, rate=10, mqtt=table, mqtt_password="mqtt-secret")
    [report] = fleet.configure(site, ["02-00-00-00-00-02"], wait=30)
    assert (report.name, report.state, report.rate, report.revision) == ("n2", "updated", 10, 2)
    assert [node.settings.rate for node in nodes] == [30, 10, 30]
    reports = until(
        lambda: len(found := fleet.list_nodes(site, 0.3)) == 3 and all(r.chip for r in found) and found
    )
    assert states(reports) == ["outdated", "current", "unlisted"] and reports[0].differences == (
        "rate",
        "peers",
    )
    assert states(fleet.configure(site, wait=30)) == ["updated", "current"]


def test_the_broker_learns_no_secret_and_cannot_replay_a_command(mosquitto, stack, tmp_path):
    def site_at(rate):
        return write_site(tmp_path, rate=rate, mqtt=mosquitto, mqtt_password="mqtt-secret")

    [node] = run_nodes(stack, site := site_at(30), 1)
    heard, subscribed = [], queue.SimpleQueue()
    listener = stack.enter_context(mqtt.connected(site))
    listener.on_message = lambda _client, _data, message: heard.append(message)
    listener.on_subscribe = lambda *_: subscribed.put(True)
    listener.subscribe("#")
    subscribed.get(timeout=30)
    for rate in (10, 20):
        assert states(fleet.configure(site_at(rate), ["n1"], wait=30)) == ["updated"]
    assert not any(b"secret" in message.payload for message in heard)
    assert "PRIVATE" not in settings_of(site)["hall"].ca_file
    commands = [one for one in heard if one.topic == remote.node_topic(site, mac_of(1))]
    for message in commands[:2]:
        listener.publish(message.topic, message.payload, qos=1).wait_for_publish(30)
    assert (
        states(fleet.configure(site_at(20), ["n1"], wait=30)) == ["current"] and node.settings.revision == 3
    )
    assert {message.payload[1] for message in commands} == {remote.SET, remote.KEEP}


def test_nodes_are_reached_through_the_old_broker_to_move_them(mosquitto, stack, tmp_path, monkeypatch):
    monkeypatch.setenv("RADIOPOSE_KEY", "ab" * 32)
    old = write_site(tmp_path, name="old")
    new = write_site(tmp_path, mqtt=mosquitto, mqtt_password="mqtt-secret")
    stack.enter_context(broker(old))
    nodes = run_nodes(stack, old, 1, 2)
    assert states(fleet.configure(new, wait=30, via=old)) == ["updated"] * 2
    assert all(node.settings.tls and node.settings.mqtt_username == "plant" for node in nodes)


def test_each_failure_to_connect_says_what_to_check(mosquitto, tmp_path):
    write_certificate(tmp_path / "other.pem")
    (tmp_path / "junk.pem").write_text("é")
    plain = mosquitto.rpartition("\n")[0]
    for table, password, message in [
        (mosquitto, "hunter2", "not authorized. Check username"),
        (f"{plain}\nca_file = 'other.pem'", "mqtt-secret", "certificate is not trusted"),
        (f"{plain}\ntls = true", "mqtt-secret", "certificate is not trusted"),
        (f"{plain}\nca_file = 'junk.pem'", "mqtt-secret", "no authority's certificate"),
        (plain, "mqtt-secret", r"tls under \[mqtt\]"),
        (f"host = '127.0.0.1'\nport = {free_port()}", "", "Check that it runs"),
    ]:
        with pytest.raises(RadioposeError, match=message) as caught:
            fleet.list_nodes(write_site(tmp_path, mqtt=table, mqtt_password=password))
        assert "hunter2" not in str(caught.value) and "mqtt-secret" not in str(caught.value)


def test_the_embedded_broker_admits_only_password_holders_and_outlasts_junk(stack, tmp_path):
    site = write_site(tmp_path, mqtt_password="for-others")
    stack.enter_context(broker(site))
    port = site.mqtt.port
    for junk in (b"GET / HTTP/1.1\r\n\r\n", b"\x10\xff\xff\xff\x7f\xff\xff", b"\x10\x00", b"\xff" * 9, b""):
        with socket.create_connection(("127.0.0.1", port), 30) as caller:
            caller.sendall(junk)

    def guest(password, username="\nusername = 'home'"):
        table = f"host = '127.0.0.1'\nport = {port}{username}"
        return mqtt.connected(write_site(tmp_path, mqtt=table, name="guest", mqtt_password=password))

    assert stack.enter_context(guest("for-others")).is_connected()
    for refused in (guest("guess"), guest("", "")):
        with pytest.raises(RadioposeError, match="not authorized"):
            stack.enter_context(refused)
    with pytest.raises(RadioposeError, match="another broker holds this port"):
        fleet.list_nodes(write_site(tmp_path, mqtt=f"port = {port}", name="neighbour"))


def test_a_second_command_shares_the_embedded_broker_and_takes_it_over(stack, tmp_path):
    site = write_site(tmp_path)
    with broker(site):
        stack.enter_context(broker(site))
    until(lambda: listening(site.mqtt.port))
    assert stack.enter_context(mqtt.connected(site)).is_connected()


def test_the_command_fails_and_names_a_node_that_does_not_answer(cli, tmp_path):
    write_site(tmp_path)
    done = cli("sensors", "configure", "n2", "--wait", 0.1, "--json", cwd=tmp_path, fails=True)
    assert [(one["name"], one["state"]) for one in json.loads(done.stdout)] == [("n2", "no answer")]
    assert "1 of 1 nodes" in done.stderr


def test_nodes_are_chosen_by_room_name_or_mac():
    rooms = {
        room: {"nodes": {"door": mac_of(first), room * 2: mac_of(first + 1)}}
        for room, first in [("a", 1), ("b", 3)]
    }
    site = Site(rooms=rooms)
    assert fleet.choose(site, ["b", "aa", "a/door", "020000000003"]) == [mac_of(n) for n in (3, 4, 2, 1)]
    with pytest.raises(RadioposeError, match="a/door, b/door"):
        fleet.choose(site, ["door"])
    with pytest.raises(RadioposeError, match="no node or room 'c'"):
        fleet.choose(site, ["c"])


def test_names_add_no_level_or_wildcard_to_a_topic():
    assert mqtt.topic(Site(), "rooms", "a/#+") == "radiopose/site/rooms/a%2F%23%2B"
