"""Timed keypoints from a live camera. Pictures stay in memory for a frame or two."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import av
from av.container import InputContainer

from radiopose.camera.teacher import Sighting, Teacher
from radiopose.core.errors import RadioposeError, listed
from radiopose.formats.video import open_video, timed_frames, upright_size


class Webcam:
    """`with Webcam("0") as webcam: for sighting in webcam: ...`

    `device` is a number, a device's path or name, or a video file, which is played in real time.
    Pictures are stamped with `clock` as they arrive, and skipped when the teacher is busy.
    """

    image_size: tuple[int, int]

    def __init__(self, device: str = "0", clock: Callable[[], float] = time.monotonic) -> None:
        self._device, self._clock = device, clock
        self._changed = threading.Condition()
        self._newest: tuple[float, av.VideoFrame] | None = None
        self._stopped = threading.Event()
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._teacher = stack.enter_context(Teacher())
            reader = threading.Thread(target=self._read, daemon=True)
            reader.start()
            stack.callback(reader.join, 5)
            stack.callback(self.stop)
            if (first := self._next()) is None:
                raise RadioposeError(f"Camera {self._device} gave no picture. Try another.")
            self.image_size = upright_size(first[1])
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def __iter__(self) -> Iterator[Sighting]:
        while newest := self._next():
            yield self._teacher.see(*newest)

    def stop(self) -> None:
        with self._changed:
            self._stopped.set()
            self._changed.notify_all()

    def _next(self) -> tuple[float, av.VideoFrame] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._stopped.is_set())
            newest, self._newest = self._newest, None
        if newest is None and self._failure:
            raise self._failure
        return newest

    def _read(self) -> None:
        playing = Path(self._device).is_file()
        try:
            with open_video(Path(self._device)) if playing else _open_camera(self._device) as camera:
                began = time.monotonic()
                for seconds, frame in timed_frames(camera):
                    if self._stopped.wait(began + seconds - time.monotonic() if playing else 0):
                        break
                    with self._changed:
                        self._newest = self._clock(), frame
                        self._changed.notify_all()
        except Exception as error:  # raised again in the thread that iterates
            self._failure = error
        finally:
            self.stop()


@contextmanager
def _open_camera(device: str) -> Iterator[InputContainer]:
    try:
        if sys.platform == "win32":
            driver, address = "dshow", f"video={_windows_name(device)}"
        elif sys.platform == "darwin":
            driver, address = "avfoundation", f"{device}:none"
        else:
            driver, address = "v4l2", f"/dev/video{device}" if device.isdigit() else device
        # AVFoundation refuses FFmpeg's own default of 29.97 frames a second.
        options = {"framerate": "30"} if driver == "avfoundation" else {}
        with av.open(address, "r", format=driver, options=options) as camera:
            yield camera
    except av.FFmpegError as error:
        raise RadioposeError(
            f"Camera {device}: {error.strerror}. Check that it is plugged in, that no other program is "
            "using it, and that this one is allowed to."
        ) from error


def _windows_name(device: str) -> str:
    if not device.isdigit():
        return device
    cameras = [found.name for found in av.enumerate_input_devices("dshow") if "video" in found.media_types]
    if int(device) >= len(cameras):
        raise RadioposeError(f"There is no camera {device}. Counting from 0, there are: {listed(cameras)}.")
    return cameras[int(device)]
