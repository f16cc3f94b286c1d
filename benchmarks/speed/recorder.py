"""The recorder and the collector under load from another process, on loopback."""

import json
import multiprocessing
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from mcap.writer import Writer

from benchmarks.speed.timing import Row, best_of
from radiopose.formats import ruview
from radiopose.formats.log import read_log
from radiopose.formats.log.layout import RUVIEW, Origin
from radiopose.formats.log.writer import LogWriter
from radiopose.sensors.collector import Collector
from radiopose.sensors.site import Site
from radiopose.sensors.virtual import VirtualNodes, save_site, simulated_take, virtual_site

SECONDS = 8
RATE = 20_000  # link packets a second
BUFFER = np.random.default_rng(0).integers(-40, 40, 128, np.int8).tobytes()


@contextmanager
def recorder(log: Path, *options: object):
    """Yields the address of a running `radiopose record`, and a function that samples its CPU and memory."""
    command = [sys.executable, "-m", "radiopose", "record", "-o", log, "--udp", "127.0.0.1:0", *options]
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as running:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", running.stderr.readline())[1])
            process = psutil.Process(running.pid)
            yield ("127.0.0.1", port), lambda: (sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6)
        finally:
            running.send_signal(signal.SIGTERM)
            running.communicate()


def report(name: str, log: Path, sent: int, samples: list[tuple[float, float]]) -> list[Row]:
    """`samples` are taken a second apart."""
    cpu, memory = np.array(samples).T
    began = time.perf_counter()
    recorded = read_log(log).frames
    reading = time.perf_counter() - began
    note = (
        f"{sent - recorded:,} of {sent:,} lost; {(cpu[-1] - cpu[0]) / (len(cpu) - 1):.0%} of a core; "
        f"memory {memory[1]:.0f} MB, then {memory[-1]:.0f} MB"
    )
    return [
        Row("record", "CLI", f"{name}, {sent / SECONDS:,.0f} link packets/s", SECONDS, note=note),
        Row("read a log", "Python", f"{name}, {recorded:,} link packets", reading),
    ]


def record_nodes(folder: Path, take) -> list[Row]:
    take.csi = np.nan_to_num(take.csi, nan=1)
    rooms = -(-RATE // round(len(take.links) * take.rate))
    save_site(virtual_site(take, rooms), site := folder / "site.toml")
    with (
        recorder(log := folder / "nodes.mcap", "--site", site) as (address, sample),
        VirtualNodes(Site.load(site), take, address, seconds=SECONDS) as nodes,
    ):
        samples = []
        while not nodes.wait(1):
            samples.append(sample())
    return report(f"{rooms} rooms of 4 nodes", log, nodes.sent, samples)


def record_ruview(folder: Path) -> list[Row]:
    """The hard case: a datagram for each link packet."""
    with (
        recorder(log := folder / "ruview.mcap", "--accept", "ruview") as (address, sample),
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        samples, began = [], time.perf_counter()
        for number in range(SECONDS * RATE):
            if number % 20 == 0:
                time.sleep(max(began + number / RATE - time.perf_counter(), 0))
            if number % RATE == 0:
                samples.append(sample())
            udp.sendto(ruview.encode(number % 8, number // 8, 6, -50, BUFFER), address)
    return report("RuView frames", log, SECONDS * RATE, samples)


def live_frames(take, rooms: int = 50) -> Row:
    site, frames = virtual_site(take, rooms), 0
    with Collector(site, "127.0.0.1:0") as collector:
        nodes = multiprocessing.Process(target=play, args=(site, take, collector.address))
        nodes.start()
        began = time.process_time()
        while nodes.is_alive():
            frames += sum(len(one.csi) for one in collector.poll())
        cpu = time.process_time() - began
        refused = json.dumps(collector.refused())
    note = f"{cpu / SECONDS:.0%} of a core; {frames:,} frames; refused {refused}"
    return Row("live frames", "Python", f"{rooms} rooms of 4 nodes at 30 Hz", SECONDS, note=note)


def play(site, take, address) -> None:
    VirtualNodes(site, take, address, seconds=SECONDS).run()


def write_log(folder: Path, count: int = 100_000) -> Row:
    datagram, names, now = ruview.encode(1, 1, 6, -50, BUFFER), iter(range(99)), time.time()

    def ours() -> None:
        log, origin = LogWriter(folder / f"{next(names)}.mcap"), Origin(RUVIEW, "room")
        for _ in range(count):
            log.packet(origin, now, now, datagram)
        log.close()

    def theirs() -> None:
        with (folder / f"{next(names)}.mcap").open("wb") as file:
            writer = Writer(file)
            writer.start()
            channel = writer.register_channel("ruview", "ruview", 0)
            for _ in range(count):
                writer.add_message(channel, int(now * 1e9), datagram, int(now * 1e9))
            writer.finish()

    return Row("write a log", "Python", f"{count:,} packets", best_of(ours), "mcap.Writer", best_of(theirs))


def run() -> list[Row]:
    take = simulated_take(SECONDS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [*record_nodes(folder, take), *record_ruview(folder), live_frames(take), write_log(folder)]
