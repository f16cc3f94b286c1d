"""The firmware's C logic as processes, in a room whose clock and radio the test controls."""

import heapq
import itertools
import socket
import struct
import subprocess

import numpy as np

SECOND = 1_000_000
TONES = [k for k in range(-28, 29) if k]
HEARD = struct.Struct("<6s62sbbBBBBBxH256s")  # heard_t


def channel_of(sender, receiver):
    """A channel that differs for each link and tone, and between its real and imaginary parts."""
    return np.array(TONES) + sender[-1] + 1j * (3 * receiver[-1] - 2 * np.array(TONES))


def heard(sender, receiver, beacon, secondary=0, sig_mode=1, wide=0, stbc=0, size=256):
    """As ESP-IDF's guide lays it out: L-LTF then HT-LTF, imaginary first, in FFT order with no secondary."""
    order = list(range(-32, 32)) if secondary else [*range(32), *range(-32, 0)]
    values = dict(zip(TONES, channel_of(sender, receiver), strict=True))
    field = [part for k in order for part in (values.get(k, 99j).imag, values.get(k, 99).real)]
    csi = np.array([77] * 128 + field, np.int8).tobytes()
    return HEARD.pack(sender, beacon, -40 - sender[-1], -95, 11, sig_mode, wide, stbc, secondary, size, csi)


class Board:
    def __init__(self, program, folder, mac, key, settings):
        self.program, self.folder, self.mac = program, folder / mac.hex(), mac
        self.folder.mkdir()
        (self.folder / "key").write_bytes(key)
        (self.folder / "settings").write_bytes(settings.encode())
        self.process = self.wake = None

    def power_on(self):
        self.power_off()
        command = [self.program, self.folder, self.mac.hex()]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self

    def power_off(self):
        if self.process:
            self.process.communicate()
            assert self.process.returncode == 0, "a sanitizer found a fault"
            self.process = None

    def tell(self, command, now, data=b""):
        """What it sends in answer, as (channel, bytes). It has restarted if the last channel says so."""
        print(command, now, data.hex(), file=self.process.stdin, flush=True)
        sent = []
        while True:
            channel, *rest = self.process.stdout.readline().split()
            if channel == "next":
                self.wake = int(rest[0])
                return sent
            if channel == "restart":
                self.power_on()
                return [*sent, ("restart", b"")]
            sent.append((channel, bytes.fromhex(rest[0])))


class Room:
    """Boards with crystals up to 100 ppm apart, which upload over loopback to `collector`."""

    def __init__(self, boards):
        self.boards, self.now = boards, 0
        self.collector = None
        self.frames, self.beacons, self.uploads = [], [], []
        self.lost = lambda sender, receiver: False
        self.radio = {}
        self.sockets = {}
        self._speed = dict(zip(boards, 1 + np.linspace(-50e-6, 50e-6, len(boards)), strict=True))
        self._started, self._due, self._events, self._order = {}, {}, [], itertools.count()

    def clock(self):
        return 1.8e9 + self.now / SECOND

    def power_on(self, *boards):
        for board in boards:
            self._started[board.power_on()] = self.now
            if board not in self.sockets:
                self.sockets[board] = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
                self.sockets[board].bind(("127.0.0.1", 0))
                self.sockets[board].setblocking(False)
            self.tell(board, "tick")

    def close(self):
        for board, udp in self.sockets.items():
            udp.close()
            board.power_off()

    def run(self, seconds):
        """Returns each link's packets in the frames of that time, by name."""
        end, first = self.now + round(seconds * SECOND), len(self.frames)
        while self._events and self._events[0][0] <= end:
            self.now, _, board, command, data = heapq.heappop(self._events)
            if board.process and (command != "tick" or self._due[board] == self.now):
                self.tell(board, command, data)
        self.now = end
        if not (frames := self.frames[first:]):
            return {}
        csi = np.concatenate([one.csi for one in frames])
        return dict(zip(frames[0].links, np.isfinite(csi).all(-1).sum(0), strict=True))

    def tell(self, board, command, data=b""):
        own_time = int((self.now - self._started[board]) * self._speed[board])
        sent = board.tell(command, own_time, data)
        due = self._started[board] + int(board.wake / self._speed[board]) + 2
        if self._due.get(board) != due:
            self._due[board] = due
            self._later(due, board, "tick")
        for channel, message in sent:
            if channel == "air":
                self.beacons.append((self.now, board.mac, message))
                self.broadcast(board.mac, message)
            else:
                self._upload(board, message)

    def broadcast(self, sender, beacon):
        for board in self.boards:
            if board.mac != sender and not self.lost(sender, board.mac):
                self._later(self.now + 400, board, "air", heard(sender, board.mac, beacon, **self.radio))

    def _later(self, time, board, command, data=b""):
        heapq.heappush(self._events, (time, next(self._order), board, command, data))

    def _upload(self, board, datagram):
        self.uploads.append(datagram)
        if self.collector:
            self.sockets[board].sendto(datagram, self.collector.address)
            self.frames += self.collector.poll(0)
            try:
                self._later(self.now + 2000, board, "udp", self.sockets[board].recv(2048))
            except BlockingIOError:
                return
