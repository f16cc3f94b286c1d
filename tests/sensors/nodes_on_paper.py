"""Nodes that send only when a test says so, to a collector whose clock moves only when the test moves it."""

import select
import socket
import struct

import numpy as np

from radiopose.formats import wire
from radiopose.formats.log import read_log
from radiopose.formats.pairing import to_recording
from radiopose.formats.session import Uplink
from radiopose.sensors.collector import Collector
from radiopose.sensors.site import Room
from radiopose.sensors.virtual import VirtualSite

MACS = {name: bytes([2, 0, 0, 0, 0, n]) for n, name in enumerate("abc")}
SITE = VirtualSite(rooms={"lab": Room(nodes=MACS)}, key="5a" * 32)
KEY = SITE.secrets().site_key


def ruview_frame(node, sequence, buffer, rssi=-48, megahertz=2437):
    """Packed from the format's description, and not by our encoder."""
    head = struct.pack(
        "<IBBHIIbbBB", 0xC5110001, node, 1, len(buffer) // 2, megahertz, sequence, rssi, -95, 7, 9
    )
    return head + bytes(buffer)


def legacy_buffer(value=0, order=np.r_[0:32, -32:0]):
    """Tone k is k + (value + 40)j, with the imaginary part first."""
    used = (abs(order) <= 26) & (order != 0)
    return (np.c_[np.full(64, value + 40), order] * used[:, None]).astype(np.int8).tobytes()


class Bench:
    def __init__(self, site=SITE, **options):
        self.now, self.frames = 1_800_000_000.25, []
        self.collector = Collector(site, "127.0.0.1:0", clock=lambda: self.now, **options)
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.settimeout(10)
        self.socket.connect(self.collector.address)
        self.uplinks = {}
        for name in MACS if site else ():
            self.boot(name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()
        self.collector.close()

    def boot(self, name, rate=30):
        uplink = self.uplinks[name] = Uplink(KEY, MACS[name], rate)
        self.send(uplink.heartbeat(wire.Health()))
        assert uplink.receive(self.socket.recv(2048))

    def datagram(self, name, number, layout=wire.HT20):
        """Each value is the round number (modulo 100), plus the sender's place times j."""
        peers = [mac for peer, mac in MACS.items() if peer != name]
        csi = np.array([[number % 100 + 1j * mac[-1]] * layout.bit_count() for mac in peers])
        return self.uplinks[name].round(number, layout, wire.encode_records(peers, csi, np.array([-40, -60])))

    def send(self, datagram):
        self.socket.send(datagram)
        select.select([self.collector._socket], [], [], 10)
        self.frames += self.collector.poll(0)

    def wait(self, seconds):
        self.now += seconds
        self.frames += self.collector.poll(0)

    def play(self, numbers, names="abc", period=1 / 30):
        for number in numbers:
            for name in names:
                self.send(self.datagram(name, number))
            self.wait(period)

    def rounds(self, link="a>b"):
        """The round number in each live frame so far, or -1."""
        values = [one.csi[:, one.links.index(link), 0].real for one in self.frames]
        return np.nan_to_num(np.concatenate([[], *values]), nan=-1).astype(int).tolist()

    def node(self, name):
        rooms = self.collector.health().rooms.values()
        return next(node for room in rooms for node in room.nodes if node.name == name)


def assert_log_gives(frames, log):
    """Converting the log gives the live frames, which may run on in silence."""
    recording = to_recording(read_log(log))
    assert (recording.start, recording.rate) == (frames[0].time, frames[0].rate)
    assert recording.subcarriers == frames[-1].subcarriers and set(recording.links) <= set(frames[-1].links)
    for key in ("csi", "rssi"):
        converted = getattr(recording, key)
        live = np.full((sum(len(one.csi) for one in frames), *converted.shape[1:]), np.nan, converted.dtype)
        at = 0
        for one in frames:
            for column, link in enumerate(one.links):
                values = getattr(one, key)[:, column]
                if link in recording.links:
                    live[at : at + len(values), recording.links.index(link)] = values
                else:
                    assert np.isnan(values).all()
            at += len(one.csi)
        np.testing.assert_array_equal(live[: len(recording)], converted)
        assert np.isnan(live[len(recording) :]).all()
