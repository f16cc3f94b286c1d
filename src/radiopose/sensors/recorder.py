"""`record`: packets, the camera's keypoints and the guide's cues into one log, with live rates."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from radiopose.core.errors import RadioposeError
from radiopose.formats.log.layout import Cue
from radiopose.formats.log.writer import LogWriter
from radiopose.sensors.advice import SILENT_SECONDS, advise
from radiopose.sensors.collector import Collector
from radiopose.sensors.guide import Step
from radiopose.sensors.health import Health

ADVISE_AFTER = 5.0  # seconds with no packet
RETURN_SECONDS = 20.0  # that it may take to come back into the room and reach the keyboard
PLAIN_STATUS_EVERY = 10  # seconds, where the output is no terminal


@contextmanager
def open_camera(device: str, clock: Callable[[], float]) -> Iterator[tuple[Any, dict[str, object]]]:
    """The camera, and what its keypoints are, as fields of `Labels`."""
    if device.lower() == "kinect":
        from radiopose.camera import kinect

        with kinect.Kinect(clock) as sensor:
            yield sensor, {"joints": kinect.JOINTS, "unit": "m", "up": "+y"}
    else:
        from radiopose.camera.teacher import JOINTS
        from radiopose.camera.webcam import Webcam

        with Webcam(device, clock) as webcam:
            yield webcam, {"joints": JOINTS, "unit": "px", "image_size": webcam.image_size}


class Watcher:
    """Logs a camera's keypoints from a thread."""

    def __init__(self, camera: Any, about: dict[str, object], log: LogWriter) -> None:
        self.sees = "starting"
        self.pictures = self.labelled = 0
        self.failure: Exception | None = None
        self._camera = camera
        self._thread = threading.Thread(target=self._watch, args=(about, log), name="camera", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._camera.stop()
        self._thread.join()

    def _watch(self, about: dict[str, object], log: LogWriter) -> None:
        try:
            for sighting in self._camera:
                log.keypoints(
                    about, sighting.time, np.column_stack([sighting.keypoints, sighting.confidence])
                )
                self.sees = sighting.cause or "one person"
                self.pictures += 1
                self.labelled += not sighting.cause
            self.sees = "ended"
        except Exception as error:  # raised again by the recorder
            self.failure = error


class Recorder:
    """Polls a collector that has a log. `camera` is from `open_camera`."""

    def __init__(
        self,
        collector: Collector,
        stopping: threading.Event,
        camera: tuple[Any, dict[str, object]] | None = None,
    ) -> None:
        assert collector.log
        self._collector, self._log, self._stopping, self._camera = collector, collector.log, stopping, camera
        self._watcher: Watcher | None = None
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._line = Live(console=self._console, auto_refresh=False, transient=True)
        self._began = self._shown = collector.now()
        self._statuses, self._advised = 0, False

    def run(self, seconds: float | None = None, steps: Sequence[Step] = ()) -> None:
        """Until the guide ends, `seconds` pass, or it is asked to stop."""
        end = self._began + (math.inf if seconds is None else seconds)
        with ExitStack() as running:
            if self._console.is_terminal:
                running.enter_context(self._line)
            if self._camera:
                self._watcher = Watcher(*self._camera, self._log)
                running.callback(self._watcher.close)
            if steps:
                self._guide(steps, end)
            else:
                self._poll_until(end)

    def summary(self) -> str:
        """Once the collector is closed."""
        health, seconds = self._collector.health(), self._collector.now() - self._began
        packets = sum(link.packets for room in health.rooms.values() for link in room.links)
        simulated = " simulated" if _simulated(health) else ""
        lines = [f"Recorded {packets:,}{simulated} packets in {seconds:.1f} s to {self._log.path}."]
        if watcher := self._watcher:
            lines.append(f"The camera saw one person in {watcher.labelled:,} of {watcher.pictures:,} frames.")
        return "\n".join(lines + advise(health))

    def _guide(self, steps: Sequence[Step], end: float) -> None:
        now = self._collector.now
        self._log.cue(Cue(now(), None))
        self._console.print(f"The guide takes {sum(step.seconds for step in steps) / 60:.1f} minutes.")
        while not _heard_links(self._collector.health()):  # nobody should perform for a deaf recorder
            if not self._poll_until(min(now() + 0.1, end)) or now() >= end:
                return
        for number, step in enumerate(steps):
            self._log.cue(Cue(began := now(), step.activity, step.present))
            place = f"[{number // 2 + 1}/{len(steps) // 2}] {'RECORDING' if step.activity else 'Next'}"
            self._console.print(Text(f"{place} ({step.seconds:g} s): {step.instruction}", "bold"))
            self._console.bell()
            before = (self._watcher.labelled, self._watcher.pictures) if self._watcher else None
            if not self._poll_until(min(now() + step.seconds, end), step) or now() >= end:
                if not step.present and self._stopping.is_set():  # somebody came back in to stop it
                    self._log.cue(Cue(max(now() - RETURN_SECONDS, began), None))
                return
            if self._watcher and before and step.activity and step.present:
                share = (self._watcher.labelled - before[0]) / max(self._watcher.pictures - before[1], 1)
                if share < 0.5:
                    self._console.print(
                        f"The camera saw you for {share:.0%} of that take. Stay in its view, alone."
                    )

    def _poll_until(self, end: float, step: Step | None = None) -> bool:
        """Says whether it got there."""
        while (now := self._collector.now()) < end:
            if failure := self._log.error or (self._watcher and self._watcher.failure):
                raise failure if isinstance(failure, RadioposeError) else RadioposeError(f"Camera: {failure}")
            if self._stopping.is_set():
                return False
            if now - self._shown >= 1:
                self._shown = now
                self._show(f"{end - now:.0f} s left" if step else f"{now - self._began:.0f} s")
            self._collector.poll(min(0.1, end - now))
        return True

    def _show(self, clock: str) -> None:
        health = self._collector.health()
        links = [link for room in health.rooms.values() for link in room.links]
        refused = sum(self._collector.refused().values())
        parts = [
            f"SIMULATED {clock}" if _simulated(health) else clock,
            f"{sum(link.rate for link in links):,.0f} packets/s",
            f"{_heard_links(health)}/{len(links)} links",
            f"{refused:,} refused",
            f"camera: {self._watcher.sees}" if self._watcher else f"{self._log.size / 1e6:.1f} MB",
        ]
        self._statuses += 1
        if self._console.is_terminal:
            self._line.update(Text(", ".join(parts)), refresh=True)
        elif self._statuses % PLAIN_STATUS_EVERY == 2:
            self._console.print(", ".join(parts))
        deaf = not _heard_links(health)
        if deaf and not self._advised and self._shown - self._began >= ADVISE_AFTER:
            self._console.print("\n".join(advise(health)))
            self._advised = True
        self._advised &= deaf


def _heard_links(health: Health) -> int:
    silences = [link.silent_seconds for room in health.rooms.values() for link in room.links]
    return sum(seconds is not None and seconds < SILENT_SECONDS for seconds in silences)


def _simulated(health: Health) -> bool:
    return any(room.simulated for room in health.rooms.values())
