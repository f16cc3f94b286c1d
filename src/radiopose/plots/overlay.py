"""Poses from radio, drawn over a video of the same take."""

import colorsys
import logging
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import StrPath, atomic_file, require_not_input
from radiopose.core.poses import Poses
from radiopose.core.skeleton import Skeleton
from radiopose.formats.video import open_video, timed_frames, upright_picture, upright_size

log = logging.getLogger(__name__)

SUFFIXES = (".mp4", ".gif")
VIDEO_SIDE, GIF_SIDE = 1280, 480  # pixels, at most
GIF_RATE, GIF_SECONDS = 10, 60  # A GIF is built in memory.
_TICK = Fraction(1, 1000)
_WORDS = {"person": "from radio", "empty": "empty room", "no_signal": "no signal", "unfamiliar": "unfamiliar"}

Timed = tuple[float, Image.Image]


def draw_over_video(poses: Poses, video: StrPath, output: StrPath, offset: float = 0.0) -> None:
    """Write an .mp4 or .gif. The video begins `offset` seconds after the first pose."""
    video, output = Path(video), Path(output)
    if output.suffix.lower() not in SUFFIXES:
        raise RadioposeError(f"{output}: poses over a video are written as {listed(SUFFIXES)}.")
    if poses.unit != "px" or poses.keypoints.shape[2] != 2:
        raise RadioposeError("This model answers in metres, not in a camera's pixels. Leave the video out.")
    require_not_input(output, video)
    as_gif = output.suffix.lower() == ".gif"
    pictures = _pictures(
        poses, video, offset, GIF_SIDE if as_gif else VIDEO_SIDE, GIF_RATE if as_gif else 500
    )
    if (first := next(pictures, None)) is None:
        raise RadioposeError(
            f"{video}: with an offset of {offset:g} s, none of it falls within the "
            f"{len(poses) / poses.rate:.1f} s of poses. Check the offset."
        )
    with atomic_file(output) as draft:
        (_write_gif if as_gif else _write_mp4)(chain([first], pictures), draft)


def _pictures(poses: Poses, path: Path, offset: float, side: int, rate: float) -> Iterator[Timed]:
    bones, shown = Skeleton(poses.joints).bones, -1
    with open_video(path) as video:
        for time, frame in timed_frames(video):
            if not (place := (time + offset) * poses.rate + 0.5) < len(poses):
                return
            if place < 0 or round(time * rate) <= shown:
                continue
            size = np.array(poses.image_size or upright_size(frame))
            picture = Image.fromarray(upright_picture(frame, side))
            if shown < 0 and abs(size[0] / size[1] * picture.height / picture.width - 1) > 0.02:
                log.warning(
                    f"{path} is not shaped like the {size[0]} x {size[1]} pictures that taught the model."
                )
            shown, row = round(time * rate), int(place)
            _draw_pose(picture, poses.keypoints[row] * picture.size / size, bones)
            words = [_WORDS[poses.status[row]], "" if poses.activity is None else poses.activity[row]]
            _draw_caption(picture, ", ".join(filter(None, words)) + "  (simulated data)" * poses.synthetic)
            yield time, picture


def _draw_pose(picture: Image.Image, joints: np.ndarray, bones: tuple[tuple[int, int], ...]) -> None:
    """A colour for each bone, as in the papers' figures."""
    pen, width = ImageDraw.Draw(picture), max(max(picture.size) // 160, 2)
    known = abs(joints).max(axis=1) < 4 * max(picture.size)
    for number, (parent, child) in enumerate(bones):
        if known[parent] and known[child]:
            colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(number / len(bones), 0.85, 1))
            pen.line(joints[[parent, child]].ravel().tolist(), colour, width)
    for x, y in joints[known].tolist():
        pen.ellipse([x - width, y - width, x + width, y + width], "white", "black")


def _draw_caption(picture: Image.Image, text: str) -> None:
    size = max(max(picture.size) // 45, 11)
    font = ImageFont.load_default(size)
    ImageDraw.Draw(picture).text(
        (size / 2, size / 2), text, "white", font, stroke_width=2, stroke_fill="black"
    )


def _write_mp4(pictures: Iterator[Timed], path: Path) -> None:
    first = next(pictures)
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", options={"preset": "veryfast"})
        stream.width, stream.height = (length // 2 * 2 for length in first[1].size)  # H.264 needs even sides.
        stream.time_base = stream.codec_context.time_base = _TICK
        for time, picture in chain([first], pictures):
            frame = av.VideoFrame.from_ndarray(np.asarray(picture), format="rgb24")
            frame.pts, frame.time_base = round((time - first[0]) / _TICK), _TICK
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


def _write_gif(pictures: Iterator[Timed], path: Path) -> None:
    times: list[float] = []
    frames = []
    for time, picture in pictures:
        if times and time - times[0] > GIF_SECONDS:
            log.warning(f"The GIF stops after {GIF_SECONDS} s. An .mp4 has no limit.")
            break
        times.append(time)
        frames.append(picture.quantize(method=Image.Quantize.FASTOCTREE))
    hundredths = np.diff(np.round(100 * np.array([*times, times[-1] + 1 / GIF_RATE]))).clip(2)
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=(10 * hundredths).tolist(), loop=0)
