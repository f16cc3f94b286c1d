"""Virtual boards with stock firmware. The recording's first sender stands for their router."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.core.recording import Recording
from radiopose.formats import ruview
from radiopose.formats.stock import SIMULATED_MAC
from radiopose.sensors.virtual.player import Board, Faults, Player, UdpPlayer, rounds_of
from radiopose.sensors.virtual.script import Script

CHANNEL = 6


class _Board:
    """Hears one link, and reports its legacy training field."""

    def __init__(self, script: Script, link: int, rate: float, node: int) -> None:
        self._script, self._link, self._rate, self._node = script, link, rate, node
        self._rounds = 0  # since its start

    def receive(self, datagram: bytes) -> None:
        """Stock firmware takes no replies."""

    def reboot(self) -> None:
        self._rounds = 0

    def packets(self, number: int) -> Iterator[tuple[bytes, int]]:
        self._rounds += 1
        frame = number % len(self._script.records)
        if self._script.heard[frame, self._link]:
            record, tones = self._script.records[frame, self._link], self._script.subcarriers
            legacy = (abs(tones) <= 26) & (tones != 0)
            pairs = np.zeros((64, 2), np.int8)  # in FFT order, imaginary first
            pairs[tones[legacy]] = record[8:].reshape(-1, 2)[legacy, ::-1]
            yield self._encode(int(record[6]), pairs.ravel()), 1

    def _encode(self, rssi: int, values: np.ndarray) -> bytes:
        return ruview.encode(self._node, self._rounds, CHANNEL, rssi, values.tobytes())


class _EspCsi(_Board):
    def _encode(self, rssi: int, values: np.ndarray) -> bytes:
        ticks = (round(self._rounds / self._rate * 1e6) + 2**31) % 2**32 - 2**31  # it prints them signed
        radio = f"{rssi},11,0,0,0,0,0,0,0,0,0,-92,0,{CHANNEL},0,{ticks},0,47,0"
        numbers = ",".join(map(str, values.tolist()))
        return f'CSI_DATA,{self._rounds},{SIMULATED_MAC}:00:01,{radio},128,1,"[{numbers}]"\r\n'.encode()


class VirtualRuView(UdpPlayer):
    def __init__(
        self,
        recording: Recording,
        address: tuple[str, int],
        faults: Faults | None = None,
        seconds: float | None = None,
        loop: bool = True,
    ) -> None:
        self.address, script, rate = address, Script(recording), recording.rate
        links = [n for n, link in enumerate(script.links) if link.sender == script.links[0].sender]
        boards: list[Board] = [_Board(script, link, rate, node) for node, link in enumerate(links, 1)]
        super().__init__(boards, rate, rounds_of(recording, rate, seconds, loop), faults)


class VirtualSerial(Player):
    """One esp-csi board behind the pseudo-terminal `device`, which lasts until it has been run."""

    def __init__(
        self,
        recording: Recording,
        faults: Faults | None = None,
        seconds: float | None = None,
        loop: bool = True,
    ) -> None:
        rate = recording.rate
        board = _EspCsi(Script(recording), 0, rate, 1)
        super().__init__([board], rate, rounds_of(recording, rate, seconds, loop), faults)
        if sys.platform == "win32":
            raise RadioposeError("Windows has no pseudo-terminals. Use --protocol radiopose or ruview.")
        import tty

        self._board_end, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        os.set_blocking(self._board_end, False)
        self.device = os.ttyname(self._host_end)

    def _connect(self, opened: ExitStack, stopping: threading.Event) -> None:
        opened.callback(os.close, self._board_end)
        opened.callback(os.close, self._host_end)
        opened.callback(time.sleep, 0.2)  # closing would discard the rows not yet read

    def _send(self, data: bytes) -> None:
        with suppress(BlockingIOError):  # as on a wire, what nobody reads is lost
            os.write(self._board_end, data)
