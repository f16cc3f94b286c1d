"""Fifty rooms on one core, from the nodes' datagrams to a WebSocket client; and the HTTP API.

`radiopose serve` runs in a process of its own, held to one core where the system allows that. The nodes and
the clients, one of which never reads, run here. Alone: `python -m benchmarks.speed.monitor [MODEL [ROOMS]]`.
"""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from websockets.sync.client import connect

import radiopose
from benchmarks.speed.timing import Row, best_of
from radiopose.sensors.virtual import VirtualNodes, VirtualSite, simulated_take, virtual_site
from radiopose.simulation import Room, simulate_take

SECONDS = 20
WARM_UP_SECONDS = 2


def free_port(kind: int) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def get(connection: http.client.HTTPConnection, path: str) -> bytes:
    connection.request("GET", path)
    return connection.getresponse().read()


@contextmanager
def serving(model: Path, site: VirtualSite, folder: Path) -> Iterator[tuple[psutil.Process, int, int]]:
    """The server, its HTTP port and its UDP port. Its MQTT broker is dead, which must delay nothing."""
    web, udp = free_port(socket.SOCK_STREAM), free_port(socket.SOCK_DGRAM)
    lines = [
        f'udp = "127.0.0.1:{udp}"',
        "[mqtt]",
        'host = "127.0.0.1"',
        f"port = {free_port(socket.SOCK_STREAM)}",
    ]
    for name, room in site.rooms.items():
        lines += [
            f"[rooms.{name}.nodes]",
            *(f'{node} = "{mac.hex(":")}"' for node, mac in room.nodes.items()),
        ]
    (folder / "site.toml").write_text("\n".join(lines))
    arguments = ["serve", model, "--site", folder / "site.toml", "--http", f"127.0.0.1:{web}"]
    environment = os.environ | {"RADIOPOSE_KEY": site.key.get_secret_value()}
    server = psutil.Popen(
        [sys.executable, "-m", "radiopose", *arguments], env=environment, stderr=subprocess.DEVNULL
    )
    cores = server.cpu_affinity() if hasattr(server, "cpu_affinity") else []
    try:
        if cores:
            server.cpu_affinity(cores[-1:])
            psutil.Process().cpu_affinity(cores[:-1] or cores)
        while server.poll() is None:
            with suppress(ConnectionError):
                get(http.client.HTTPConnection("127.0.0.1", web), "/api/health")
                break
            time.sleep(0.1)
        yield server, web, udp
    finally:
        server.terminate()
        server.wait()
        if cores:
            psutil.Process().cpu_affinity(cores)


def measure(model: Path, rooms: int, folder: Path, seconds: float = SECONDS) -> list[Row]:
    take = simulated_take(10)
    site, size = virtual_site(take, rooms), f"{rooms} rooms of 4 nodes at 30 Hz"
    with serving(model, site, folder) as (server, web, udp):
        stream, messages, samples = f"ws://127.0.0.1:{web}/api/stream", [], []
        with (
            connect(stream, proxy=None, ping_interval=None, close_timeout=0.1),  # never reads
            connect(stream, proxy=None, max_queue=None, close_timeout=0.1) as client,
            VirtualNodes(site, take, ("127.0.0.1", udp), seconds=seconds) as nodes,
        ):
            while not nodes.wait(0):
                message = client.recv()
                messages.append((time.time(), message))
                if nodes.began and time.time() - nodes.began > WARM_UP_SECONDS + len(samples):
                    samples.append((time.time(), sum(server.cpu_times()[:2]), server.memory_info().rss / 1e6))
        connection = http.client.HTTPConnection("127.0.0.1", web)
        listing = best_of(lambda: get(connection, "/api/rooms"), 20)
        time.sleep(1.5)  # for the counts to be fresh
        details = [json.loads(get(connection, f"/api/rooms/{name}")) for name in site.rooms]
    assert nodes.began
    # A virtual node sends round k at began + k / rate, which is taken as that round's end.
    delays = np.array(
        [
            arrival - nodes.began - pose["frame"] / take.rate
            for arrival, message in messages
            for pose in json.loads(message).get("poses", ())
            if WARM_UP_SECONDS <= pose["frame"] / take.rate < seconds - 1
        ]
    )
    lost = nodes.sent - sum(link["packets"] for room in details for link in room["links"])
    late = sum(node["refused"].get("late", 0) for room in details for node in room["nodes"])
    (began, cpu_before, memory_before), (ended, cpu_after, memory_after) = (
        samples[len(samples) // 2],
        samples[-1],
    )
    note = (
        f"median {1000 * np.median(delays):.0f} ms; {len(delays):,} of "
        f"{round((seconds - 1 - WARM_UP_SECONDS) * take.rate * rooms):,} poses; "
        f"{lost} of {nodes.sent:,} packets lost, {late} datagrams late; "
        f"{(cpu_after - cpu_before) / (ended - began):.0%} of a core; "
        f"{memory_before:.0f} to {memory_after:.0f} MB in the second half"
    )
    return [
        Row("serve: 99 % of poses within", "WebSocket", size, float(np.percentile(delays, 99)), note=note),
        Row("serve: GET /api/rooms", "HTTP", size, listing),
    ]


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "model"  # its speed does not depend on how well it is trained
        takes = [
            simulate_take(Room(), activity, seed=n)
            for n, activity in enumerate(["walking", "falling", "empty"] * 2)
        ]
        radiopose.train(takes, model, epochs=1)
        return measure(model, 50, Path(scratch))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        numbers = [int(text) for text in sys.argv[2:]]
        rows = (
            measure(Path(sys.argv[1]), (numbers or [50])[0], Path(scratch), *numbers[1:])
            if sys.argv[1:]
            else run()
        )
        print(*rows, sep="\n")
