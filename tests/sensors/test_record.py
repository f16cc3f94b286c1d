import json
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from mcap.reader import make_reader

from radiopose.camera import environment
from radiopose.formats.log import read_log, read_log_labels, read_takes
from radiopose.sensors.collector import Collector
from radiopose.sensors.guide import Step, plan
from radiopose.sensors.recorder import Recorder, open_camera
from radiopose.sensors.virtual import VirtualRuView, simulated_take
from tests.sensors.nodes_on_paper import legacy_buffer, ruview_frame
from tests.waiting import until

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals and limits")


@contextmanager
def running(*arguments, **options):
    """A command that listens for RuView frames, and a function that sends it some."""
    command = [
        sys.executable,
        "-m",
        "radiopose",
        *map(str, arguments),
        "--udp=127.0.0.1:0",
        "--accept=ruview",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen(command, **pipes, **options) as process,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        try:
            port = int(
                re.search(r"UDP 127\.0\.0\.1:(\d+) \(this computer only", process.stderr.readline())[1]
            )

            def send(numbers):
                for number in numbers:
                    udp.sendto(ruview_frame(4, number, legacy_buffer()), ("127.0.0.1", port))

            yield process, send
        finally:
            process.kill()


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_keeps_every_packet_and_is_no_error(tmp_path, stop):
    with running("record", "-o", tmp_path / "log.mcap") as (process, send):
        send(range(100))
        process.send_signal(stop)
        assert process.wait(20) == 0 and "Recorded 100 packets" in process.stderr.read()
    capture = read_log(tmp_path / "log.mcap")
    assert capture.frames == 100 and not capture.synthetic
    assert {"subcarrier": -26, "rx": 0, "tx": 0, "re": -26, "im": 40}.items() <= capture.first_packet()[
        0
    ].items()


def test_a_killed_recorder_leaves_a_finished_file(tmp_path, cli):
    with running("record", "-o", log := tmp_path / "log.mcap") as (_, send):
        send(range(100))
        until(lambda: read_log(log).frames == 100)
    with log.open("rb") as file:
        assert len(list(make_reader(file).iter_messages())) == 100
    info = json.loads(cli("info", log, "--json").stdout)
    assert info["frames"] == 100 and not info["skipped"] and len(info["first_packet"]) == 51


@posix
def test_a_full_disk_stops_the_recorder_and_leaves_a_readable_log(tmp_path):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, 15_000))

    with running("record", "-o", log := tmp_path / "log.mcap", preexec_fn=limit) as (process, send):
        send(range(50))
        until(lambda: read_log(log).frames == 50)
        send(range(50, 150))
        assert process.wait(20) == 1
        assert re.search(r"error: .*log\.mcap: cannot write .* Free some disk space", process.stderr.read())
    capture = read_log(log)
    assert capture.frames >= 50 and not capture.skipped


@posix
def test_check_reports_links_and_says_what_to_try(cli):
    with running("sensors", "check", "--seconds", 60, "--json") as (process, send):
        send([1, 2, 2])
        process.send_signal(signal.SIGINT)
        (room,) = json.loads(process.stdout.read())["rooms"].values()
        assert process.wait(20) == 0
    assert [(node["name"], node["used"], node["refused"]) for node in room["nodes"]] == [
        ("node4", 2, {"duplicate": 1})
    ]
    silent = cli("sensors", "check", "--udp", "127.0.0.1:0", "--seconds", 0, fails=True)
    assert "Nothing came" in silent.stdout


def test_the_guide_interleaves_all_that_a_model_needs():
    takes = [step.activity for step in plan(["open_door,hang_sign", "lying"], 30) if step.activity]
    assert takes == ["empty", "walking", "open_door", "hang_sign", "standing", "lying"] * 2
    assert "lying" not in [step.activity for step in plan([], 30, floor=False)]


def record(log, steps=(), stopping=None, device=None, seconds=None):
    with (
        Collector(udp="127.0.0.1:0", accept=["ruview"], log=log, framing=False) as collector,
        VirtualRuView(simulated_take(1), collector.address),
    ):
        if device is None:
            Recorder(collector, stopping or threading.Event()).run(seconds, steps)
            return
        with open_camera(device, collector.now) as camera:
            Recorder(collector, stopping or threading.Event(), camera).run(seconds, steps)


def test_an_empty_take_that_somebody_came_back_to_stop_is_not_used(tmp_path):
    steps, stopping = [Step("", 0.5, "walking"), Step("", 60, "empty")], threading.Event()
    log = tmp_path / "log.mcap"

    def come_back():
        until(lambda: log.exists() and b'"empty"' in log.read_bytes())
        stopping.set()

    threading.Thread(target=come_back, daemon=True).start()
    record(log, steps, stopping)
    (take,) = read_takes(log)
    assert take.activity == "walking" and take.synthetic and not take.empty.any()


def test_a_webcam_leaves_keypoints_on_the_packets_clock_and_no_pictures(tmp_path, shared, need):
    need(environment.is_installed(), "the camera teacher is not installed")
    log, stopping = tmp_path / "log.mcap", threading.Event()

    def stop_once_seen():
        def seen():
            labels = log.exists() and log.stat().st_size and read_log_labels(log)
            return labels and np.isfinite(labels.keypoints[..., 0]).any(axis=1).sum() >= 5

        try:
            until(seen)
        finally:
            stopping.set()

    threading.Thread(target=stop_once_seen, daemon=True).start()
    record(log, stopping=stopping, device=str(shared / "video" / "walk-then-fall.mp4"))
    (take,) = read_takes(log)
    assert take.labelled.any() and take.keypoints.shape[1:] == (17, 2) and take.image_size
    with log.open("rb") as file:
        assert max(len(message.data) for *_, message in make_reader(file).iter_messages()) == 17 * 3 * 4
