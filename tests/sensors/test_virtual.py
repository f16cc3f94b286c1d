import sys
from dataclasses import replace

import numpy as np
import pytest

from radiopose import RadioposeError, Recording
from radiopose.formats.log import read_log
from radiopose.sensors import virtual
from radiopose.sensors.collector import Collector
from radiopose.sensors.site import Site
from radiopose.sensors.virtual import Faults, player


@pytest.fixture(scope="module")
def take():
    """At 100 frames a second, so that it is soon over."""
    return replace(virtual.simulated_take(2), rate=100)


def hear(log, nodes_at, site=None, **options):
    with (
        Collector(site, "127.0.0.1:0", log=log, framing=False, **options) as collector,
        nodes_at(collector.address) as nodes,
    ):
        while not nodes.wait(0):
            collector.poll(0.02)
    return read_log(log), nodes, collector.health()


def assert_same_packets(stream, take, link):
    csi = take.csi[:, take.links.index(link)]
    heard = np.isfinite(csi[:, 0])
    np.testing.assert_array_equal(stream.csi[:, 0, 0], csi[heard])
    np.testing.assert_array_equal(stream.rssi, take.rssi[heard, take.links.index(link)])


def test_virtual_nodes_send_the_recording_to_every_room(take, tmp_path):
    virtual.save_site(virtual.virtual_site(take, rooms=2), tmp_path / "site.toml")
    site = Site.load(tmp_path / "site.toml")
    capture, nodes, _ = hear(
        tmp_path / "log.mcap", lambda to: virtual.VirtualNodes(site, take, to, loop=False), site
    )
    assert capture.synthetic and capture.frames == nodes.sent and len(capture.streams) == 24
    for stream in capture.streams:
        assert_same_packets(stream, take, f"{stream.sender[6:]}>{stream.receiver[6:]}")


def test_virtual_nodes_play_for_a_collector_that_hears_only_one_room(take, tmp_path):
    site = virtual.virtual_site(take, rooms=2)
    capture, _, _ = hear(
        tmp_path / "log.mcap",
        lambda to: virtual.VirtualNodes(site, take, to, seconds=0.2),
        site,
        only="room2",
    )
    assert capture.frames == np.isfinite(take.csi[:20, :, 0]).sum()


def test_each_fault_shows_in_the_counts(take, tmp_path, monkeypatch):
    monkeypatch.setattr(player, "REBOOT_SECONDS", 0.02)
    site = virtual.virtual_site(take)
    faults = Faults.parse(["loss=0.1", "duplicate=0.1", "reorder=0.1", "junk=0.1", "reboot=0.02"])
    capture, nodes, health = hear(
        tmp_path / "log.mcap", lambda to: virtual.VirtualNodes(site, take, to, faults, seconds=1.5), site
    )
    assert 0.8 * nodes.sent < capture.frames < 0.95 * nodes.sent
    assert {"replayed", "junk", "wrong length"} <= capture.skipped.keys()
    assert all(sum(getattr(node, key) for node in health.rooms["room"].nodes) for key in ("lost", "restarts"))


def test_virtual_ruview_nodes_are_marked(take, tmp_path):
    capture, _, _ = hear(
        tmp_path / "log.mcap", lambda to: virtual.VirtualRuView(take, to, loop=False), accept=["ruview"]
    )
    assert capture.synthetic and len(capture.streams) == 3
    first = next(stream for stream in capture.streams if stream.receiver == "node1")
    assert_same_packets(first, take, take.links[0])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")
def test_a_virtual_serial_board_is_marked(take, tmp_path):
    board = virtual.VirtualSerial(take.cut(0, 20), loop=False)
    capture, _, _ = hear(tmp_path / "log.mcap", lambda _: board, serial=[board.device])
    assert capture.synthetic
    assert_same_packets(capture.streams[0], take.cut(0, 20), take.links[0])


def test_what_cannot_be_played_is_explained():
    with pytest.raises(RadioposeError, match="one antenna"):
        virtual.virtual_site(Recording(30, np.ones((5, 3, 30))))
    with pytest.raises(RadioposeError, match=r"loss=0\.1"):
        Faults.parse(["loss=10"])
