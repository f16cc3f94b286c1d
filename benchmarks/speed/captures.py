"""`read_capture` beside csiread, on public captures repeated to 40 MB; and on one of 1 GB."""

import logging
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import csiread

from benchmarks.speed.timing import Row, best_of, command
from radiopose.formats.captures import read_capture

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "data" / "captures"
MEGABYTES = 40


def picoscenes(tones: int, rx: int) -> Callable:
    return partial(csiread.Picoscenes, pl_size={"CSI": (tones, rx, 1)})


# csiread is told the format and the sizes. It has no reader for FeitCSI.
PEERS = {
    "esp32/tool_two_transmitters.csv": csiread.ESP32,
    "esp32/espcsi_negative_timestamps.csv": None,  # nor one for esp-csi's columns
    "nexmon/bcm43455c0_80mhz_rssi.pcap": partial(csiread.Nexmon, chip="43455c0", bw=80),
    "nexmon/bcm4366c0_80mhz.pcap": partial(csiread.Nexmon, chip="4366c0", bw=80),
    "intel5300/gesture_1khz.dat": partial(csiread.Intel, nrxnum=3, ntxnum=1),
    "intel5300/access_point_3x2.dat": partial(csiread.Intel, nrxnum=3, ntxnum=2),
    "intel5300/with_payload_records.dat": partial(csiread.Intel, nrxnum=3, ntxnum=1),
    "atheros/little_endian_3x2.dat": partial(csiread.Atheros, nrxnum=3, ntxnum=2),
    "picoscenes/iwl5300_3x1.csi": picoscenes(30, 3),
    "picoscenes/qca9300_3x1.csi": picoscenes(56, 3),
    "picoscenes/ax200_mixed_ht_legacy.csi": picoscenes(56, 2),
    "feitcsi/vht80.csi": None,
}


def repeated(name: str, megabytes: int, folder: Path) -> Path:
    data = (SAMPLES / name).read_bytes()
    if name.startswith("esp32"):  # csiread fails on a header row
        data = data[data.find(b"\n") + 1 :]
    header = 24 if name.startswith("nexmon") else 0
    path = folder / "capture"
    with path.open("wb") as file:
        file.write(data[:header])
        while file.tell() < megabytes * 1e6:
            file.write(data[header:])
    return path


def peak_memory(path: Path) -> str:
    tracemalloc.start()
    capture = read_capture(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"peak memory {peak / sum(stream.csi.nbytes for stream in capture.streams):.1f}x the decoded CSI"


def read_with(peer: Callable, path: Path) -> None:
    peer(str(path), if_report=False).read()


def run() -> list[Row]:
    if not SAMPLES.is_dir():
        print("Skipped: the public captures are not in ../shared/data.")
        return []
    logging.getLogger("radiopose.formats.captures").setLevel(logging.ERROR)  # repeated clocks restart
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, peer in PEERS.items():
            path = repeated(name, MEGABYTES, Path(folder))
            ours = best_of(partial(read_capture, path), 5)
            theirs = best_of(partial(read_with, peer, path), 5) if peer else None
            size = f"{name}, {MEGABYTES} MB"
            rows.append(
                Row("read_capture", "Python", size, ours, "csiread" * bool(peer), theirs, peak_memory(path))
            )
        name = next(iter(PEERS))
        for megabytes in (100, 1000):
            seconds = best_of(partial(read_capture, repeated(name, megabytes, Path(folder))), 1)
            rate = f"{megabytes / seconds:.0f} MB/s"
            rows.append(Row("read_capture", "Python", f"{name}, {megabytes} MB", seconds, note=rate))
    rows.append(Row("info", "CLI", f"{name}, 0.5 MB", best_of(partial(command, "info", SAMPLES / name))))
    return rows
