import os
import sys
import time

import numpy as np
import pytest

from radiopose import RadioposeError, read_capture
from radiopose.formats.log import read_log
from radiopose.sensors import inputs
from radiopose.sensors.collector import Collector
from radiopose.sensors.site import Site
from tests.sensors.nodes_on_paper import assert_log_gives, legacy_buffer

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")


def tool_row(number):
    values = " ".join(map(str, np.frombuffer(legacy_buffer(number), np.int8)))
    radio = f"-61,11,0,0,0,0,0,0,0,0,0,-93,0,6,0,{number * 10_000},0,60,0"
    return f"CSI_DATA,STA,3C:71:BF:6D:2A:78,{radio},0,1.5,128,[{values} ]\r\n".encode()


def plug_in(link):
    """The board's end of a pseudo-terminal, whose other end is at `link`."""
    board, host = os.openpty()
    link.unlink(missing_ok=True)
    link.symlink_to(os.ttyname(host))
    os.close(host)
    return board


def poll_until(collector, condition):
    frames, deadline = [], time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        frames += collector.poll(0.01)
    return frames


def packets(collector):
    return sum(link.packets for link in collector.health().rooms["room"].links)


@pytest.mark.parametrize(
    "name", ["espcsi_ht40_first_word.csv", "tool_one_short_row.csv", "c5_index_column.csv"]
)
def test_a_real_boards_text_gives_what_its_file_gives(shared, tmp_path, name):
    path = shared / "captures" / "esp32" / name
    wanted, board = read_capture(path), plug_in(tmp_path / "port")
    with Collector(serial=[str(tmp_path / "port")], log=tmp_path / "log.mcap", framing=False) as collector:
        with open(board, "wb", closefd=False) as port:
            port.write(path.read_bytes() + b"\n")
        poll_until(collector, lambda: packets(collector) >= wanted.frames)
    os.close(board)
    capture = read_log(tmp_path / "log.mcap")
    assert (capture.frames, capture.skipped) == (wanted.frames, wanted.skipped)
    assert capture.first_packet() == wanted.first_packet()
    for ours, theirs in zip(capture.streams, wanted.streams, strict=True):
        assert ours.links == theirs.links
        np.testing.assert_array_equal(ours.csi, theirs.csi)


def test_a_port_may_be_unplugged_and_come_back(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "RETRY_SECONDS", 0.02)
    port, frames = tmp_path / "port", []
    board = plug_in(port)
    with Collector(serial=[f"desk={port}@115200"], log=tmp_path / "log.mcap") as collector:
        assert collector.address is None
        for first in (0, 5):
            frames += poll_until(collector, lambda: not collector.health().inputs[str(port)])
            for number in range(first, first + 5):
                os.write(board, b"I (312) wifi: \xff connected\r\n" + tool_row(number))
                frames += poll_until(collector, lambda number=number: packets(collector) > number)
            os.write(board, tool_row(0)[:200])
            port.unlink()
            os.close(board)
            frames += poll_until(collector, lambda: collector.health().inputs[str(port)])
            board = plug_in(port)
        end = collector.now() + 0.1
        frames += poll_until(collector, lambda: collector.now() > end) + collector.poll()
    os.close(board)
    assert frames[0].links == ("3c:71:bf:6d:2a:78>desk",)
    capture = read_log(tmp_path / "log.mcap")
    assert capture.frames + capture.skipped.get("late", 0) == 10
    assert_log_gives(frames, tmp_path / "log.mcap")


def test_a_port_that_vanishes_while_it_is_opened_is_tried_again(monkeypatch):
    import termios

    def vanish(*_, **__):
        tries.append(1)
        raise termios.error(5, "Input/output error")

    tries = []
    monkeypatch.setattr(inputs, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(inputs.serial, "Serial", vanish)
    with Collector(Site(rooms={"room": {"serial": {"desk": "COM3"}}})) as collector:
        poll_until(collector, lambda: len(tries) > 2)
        assert "Input/output error" in collector.health().inputs["COM3"]


def test_a_missing_port_is_explained(tmp_path):
    with pytest.raises(RadioposeError, match=r"No such file.*Check the cable"):
        Collector(serial=[str(tmp_path / "port")])


def test_boards_are_named_after_their_ports():
    ports = inputs.parse_ports(["/dev/ttyUSB0", "door=COM3@115200"])
    assert ports == {"ttyUSB0": ("/dev/ttyUSB0", 921_600), "door": ("COM3", 115_200)}
    with pytest.raises(RadioposeError, match="not a serial port"):
        inputs.parse_ports(["COM3@fast"])
