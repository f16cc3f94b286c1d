"""Connecting to the site's MQTT broker, be it the embedded one or the site's own."""

import queue
import secrets
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import quote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from radiopose.core.errors import RadioposeError
from radiopose.core.files import read_text
from radiopose.sensors.keys import derive
from radiopose.sensors.site import Site, parse_address

CONNECT_SECONDS = 10
KEEPALIVE_SECONDS = 30


class Login(NamedTuple):
    port: int
    username: str
    password: str


def login(site: Site) -> Login:
    port = site.mqtt.port or (8883 if site.mqtt.tls else 1883)
    if not site.mqtt.host:
        return Login(port, "radiopose", derive(site.require_key(), "broker").hex())
    password = site.secrets().text("mqtt_password")
    if password and not site.mqtt.username:
        raise RadioposeError(
            "There is an mqtt_password but no username. Add it under [mqtt] in the site file."
        )
    return Login(port, site.mqtt.username or "", password)


def authority(site: Site) -> str:
    """The certificates of `ca_file` as PEM text, or nothing for the usual public authorities."""
    if not (site.mqtt.tls and site.mqtt.ca_file):
        return ""
    text = read_text(site.mqtt.ca_file, 1_000_000)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with suppress(ssl.SSLError, ValueError):
        context.load_verify_locations(cadata=text.encode("ascii", "ignore").decode())
    if not (certificates := context.get_ca_certs(binary_form=True)):
        raise RadioposeError(
            f"{site.mqtt.ca_file} holds no authority's certificate in PEM form. "
            "As ca_file, give the certificate that signed the broker's."
        )
    return "".join(map(ssl.DER_cert_to_PEM_cert, certificates))  # without any private key in the file


def topic(site: Site, *parts: str) -> str:
    """`radiopose/SITE/PART/...`, escaped so that no name adds a level or a wildcard."""
    return "/".join(["radiopose", site.name, *(quote(part, safe="") for part in parts)])


def client(site: Site, will: tuple[str, str | bytes] | None = None) -> Client:
    """A client that connects, and reconnects, in the background once `loop_start` is called.

    `will` is a topic and the payload that the broker retains there if the client vanishes.
    """
    port, username, password = login(site)
    host = site.mqtt.host or parse_address(site.udp)[0]
    made = Client(CallbackAPIVersion.VERSION2, f"radiopose-{secrets.token_hex(6)}")
    if username:
        made.username_pw_set(username, password or None)
    if site.mqtt.tls:
        made.tls_set_context(ssl.create_default_context(cadata=authority(site) or None))
    if will:
        made.will_set(*will, qos=1, retain=True)
    made.reconnect_delay_set(1, 10)
    made.connect_async({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port, KEEPALIVE_SECONDS)
    return made


@contextmanager
def connected(site: Site) -> Iterator[Client]:
    """A client that the broker has accepted, or an error that says why not."""
    made = client(site)
    outcomes: queue.SimpleQueue[str] = queue.SimpleQueue()
    made.on_connect = lambda _client, _data, _flags, reason, _properties: outcomes.put(
        _refusal(site, str(reason)) if reason.is_failure else ""
    )
    made.on_connect_fail = lambda *_: outcomes.put(_failure(sys.exception()))
    made.on_disconnect = lambda *_: outcomes.put("it hung up. Check port and tls under [mqtt].")
    made.loop_start()
    try:
        try:
            problem = outcomes.get(timeout=CONNECT_SECONDS)
        except queue.Empty:
            problem = "it does not answer. Check host, port and tls under [mqtt]."
        if problem:
            raise RadioposeError(f"Cannot use the MQTT broker at {made.host}, port {made.port}: {problem}")
        made.on_connect = made.on_connect_fail = made.on_disconnect = None
        yield made
    finally:
        made.disconnect()
        made.loop_stop()


def _refusal(site: Site, reason: str) -> str:
    if site.mqtt.host:
        return f"{reason.lower()}. Check username under [mqtt], and mqtt_password in {site.secrets_file}."
    return "another broker holds this port. Under [mqtt], give its host and username, or choose another port."


def _failure(error: BaseException | None) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"its certificate is not trusted ({error.verify_message}). Check host and ca_file under [mqtt]."
        )
    cause = getattr(error, "strerror", None) or error
    return f"{cause}. Check that it runs, and host, port and tls under [mqtt]."
