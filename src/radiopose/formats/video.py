"""Pictures and their true times, from a video file or a camera."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from radiopose.core.errors import RadioposeError


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    # FFmpeg is given the open file and no protocols, so that a playlist cannot send it to the network.
    with path.open("rb") as file:
        try:
            with av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
                if not container.streams.video:
                    raise RadioposeError(f"{path}: it holds no pictures. Give a video.")
                container.streams.video[0].thread_type = "AUTO"
                yield container
        except av.FFmpegError as error:
            raise RadioposeError(
                f"{path}: not a readable video ({error.strerror}). Copy it again, or save it as MP4."
            ) from error


def timed_frames(container: InputContainer) -> Iterator[tuple[float, av.VideoFrame]]:
    """Each frame with its seconds since the first."""
    first = None
    for frame in container.decode(video=0):
        if frame.time is None:
            raise RadioposeError(f"{container.name}: its frames carry no times. Save it as MP4.")
        first = frame.time if first is None else first
        yield frame.time - first, frame
    if first is None:
        raise RadioposeError(f"{container.name}: it holds no pictures. Give a video.")


def upright_size(frame: av.VideoFrame) -> tuple[int, int]:
    """Width and height as a player shows it; phones store their pictures on their side."""
    return (frame.height, frame.width) if round(frame.rotation / 90) % 2 else (frame.width, frame.height)


def upright_picture(frame: av.VideoFrame, longest: int) -> np.ndarray:
    """(height, width, 3) RGB, shrunk to at most `longest` pixels a side."""
    scale = min(1, longest / max(frame.width, frame.height))
    width, height = (max(round(side * scale), 1) for side in (frame.width, frame.height))
    return np.rot90(frame.to_ndarray(format="rgb24", width=width, height=height), round(frame.rotation / 90))
