"""Sending in real time, with faults on request."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, fields
from itertools import count
from random import Random
from typing import Protocol, Self

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.recording import Recording
from radiopose.sensors.inputs import udp_socket

REBOOT_SECONDS = 2.0  # for which a restarting node is silent


@dataclass(frozen=True)
class Faults:
    """Each is the chance that it befalls a datagram."""

    loss: float = 0.0
    duplicate: float = 0.0
    reorder: float = 0.0  # held back until the node's next
    junk: float = 0.0  # followed by a cut, altered or random one
    reboot: float = 0.0  # the node restarts after it

    @classmethod
    def parse(cls, texts: list[str]) -> "Faults":
        """From `NAME=CHANCE`."""
        names, chances = [field.name for field in fields(cls)], {}
        for text in texts:
            name, _, chance = text.partition("=")
            with suppress(ValueError):
                if name in names and 0 <= float(chance) <= 1:
                    chances[name] = float(chance)
                    continue
            raise RadioposeError(
                f"{text!r} is no fault. Give one of {listed(names)} a chance, as in loss=0.1."
            )
        return cls(**chances)


class Board(Protocol):
    """One virtual node's firmware."""

    def packets(self, number: int) -> Iterator[tuple[bytes, int]]:
        """What it sends in a round, each with the count of link packets in it."""

    def receive(self, datagram: bytes) -> None: ...

    def reboot(self) -> None: ...


class Player:
    """Sends what its boards say, round by round: with `run`, or from a thread while it is entered."""

    def __init__(self, boards: list[Board], rate: float, rounds: int | None, faults: Faults | None) -> None:
        self.sent = 0  # link packets
        self.began: float | None = None  # `time.time()` of round 0
        self._boards, self._rate, self._rounds, self._faults = boards, rate, rounds, faults
        self._random = Random(0)
        self._held: dict[int, list[bytes]] = {}
        self._silent_until: dict[int, float] = {}

    def __enter__(self) -> Self:
        self._stopping = threading.Event()
        self._failure: list[Exception] = []
        self._thread = threading.Thread(target=self._run_in_thread, name="virtual nodes", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.wait()

    def wait(self, timeout: float | None = None) -> bool:
        """Says whether the last round has been sent."""
        self._thread.join(timeout)
        if self._failure:
            raise self._failure.pop()
        return not self._thread.is_alive()

    def run(self, stopping: threading.Event | None = None) -> None:
        stopping = stopping or threading.Event()
        with ExitStack() as opened:
            self._connect(opened, stopping)
            self.began, began = time.time(), time.perf_counter()
            for number in count() if self._rounds is None else range(self._rounds):
                time.sleep(max(began + number / self._rate - time.perf_counter(), 0))
                if stopping.is_set():
                    break
                self._listen()
                for index, board in enumerate(self._boards):
                    if number >= self._silent_until.get(index, 0):
                        for data, links in board.packets(number):
                            for out in self._spoil(index, number, data) if self._faults else (data,):
                                self._send(out)
                            self.sent += links

    def _connect(self, opened: ExitStack, stopping: threading.Event) -> None:
        raise NotImplementedError

    def _send(self, data: bytes) -> None:
        raise NotImplementedError

    def _listen(self) -> None:
        """Hand replies to the boards, if the protocol has any."""

    def _run_in_thread(self) -> None:
        try:
            self.run(self._stopping)
        except Exception as error:  # raised again by `wait`
            self._failure.append(error)

    def _spoil(self, index: int, number: int, data: bytes) -> list[bytes]:
        faults, chance = self._faults or Faults(), self._random.random
        out = [] if chance() < faults.loss else [data] * (1 + (chance() < faults.duplicate))
        if index not in self._held and chance() < faults.reorder:
            self._held[index], out = out, []
        else:
            out += self._held.pop(index, [])
        if chance() < faults.junk:
            cut = self._random.randrange(1, len(data))
            out.append(self._random.choice([data[:cut], data + data[:cut], self._random.randbytes(cut)]))
        if chance() < faults.reboot:
            self._boards[index].reboot()
            self._silent_until[index] = number + REBOOT_SECONDS * self._rate
        return out


def rounds_of(recording: Recording, rate: float, seconds: float | None, loop: bool) -> int | None:
    wanted = None if seconds is None else round(seconds * rate)
    return wanted if loop else min(len(recording), len(recording) if wanted is None else wanted)


class UdpPlayer(Player):
    address: tuple[str, int]

    def _connect(self, opened: ExitStack, stopping: threading.Event) -> None:
        self._socket = opened.enter_context(udp_socket(self.address[0]))
        self._socket.connect(self.address)

    def _send(self, data: bytes) -> None:
        with suppress(ConnectionError, BlockingIOError):  # nobody is listening yet, or it is lost
            self._socket.send(data)
