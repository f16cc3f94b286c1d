"""Checking the nodes' datagrams, and setting up a large site, on loopback."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.speed.timing import Row, best_of, command
from radiopose.formats import wire
from radiopose.formats.session import Guard, Uplink
from radiopose.sensors import fleet
from radiopose.sensors.broker import broker
from radiopose.sensors.keys import add_secrets, ensure_key
from radiopose.sensors.remote import VirtualConfig
from radiopose.sensors.site import Site
from tests.sites import free_port

DATAGRAMS, ROOMS = 20_000, 50


def admitting() -> Row:
    key = bytes(32)
    guard, uplink = Guard(key), Uplink(key, bytes(6), 30)
    uplink.receive(guard.admit(uplink.heartbeat(wire.Health())).reply)
    records = wire.encode_records([bytes(6)] * 3, np.ones((3, 56)), np.zeros(3))
    batches = [[uplink.round(n, wire.HT20, records) for n in range(DATAGRAMS)] for _ in range(3)]
    seconds = best_of(lambda: wire.unpack([guard.admit(datagram) for datagram in batches.pop(0)]))
    note = f"{DATAGRAMS / seconds:,.0f} datagrams a second"
    return Row("authenticate and decode", "Python", f"{DATAGRAMS:,} datagrams of 3 links", seconds, note=note)


def write_site(path: Path, port: int, rate: int) -> Site:
    lines = ['udp = "127.0.0.1:5005"', f"mqtt.port = {port}"]
    lines += ['network = { ssid = "lab", collector = "collector.invalid" }']
    for room in range(ROOMS):
        lines += [f"[rooms.r{room}]", f"rate = {rate}"]
        lines += [f'nodes.n{node} = "02000000{room:02x}{node:02x}"' for node in range(4)]
    path.write_text("\n".join(lines))
    return Site.load(path)


def run() -> list[Row]:
    size = f"{ROOMS} rooms of 4 nodes"
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        path, port = Path(folder, "site.toml"), free_port()
        site = write_site(path, port, 30)
        ensure_key(site.secrets_file)
        add_secrets(site.secrets_file, wifi_password="")
        provisioning = best_of(lambda: command("sensors", "provision", "--site", path, "-o", folder))
        stack.enter_context(broker(site))
        for mac in site.nodes:
            stack.enter_context(VirtualConfig(site, mac))
        fleet.configure(site, wait=30)  # returns once they have all connected
        write_site(path, port, 20)
        began = time.perf_counter()
        command("sensors", "configure", "--site", path)
        configuring = time.perf_counter() - began
    return [
        admitting(),
        Row("sensors provision", "CLI", size, provisioning),
        Row("sensors configure", "CLI", size, configuring, note="virtual nodes, embedded broker"),
    ]
