"""Poses as an animated GIF, drawn and written a frame at a time."""

import logging
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image, ImageChops, ImageDraw, ImageFont

from radiopose.core.files import StrPath, atomic_file
from radiopose.core.poses import Poses
from radiopose.core.recording import Recording
from radiopose.core.skeleton import Skeleton
from radiopose.plots.skeleton import bounds, upright, which_way_up

MOST_FRAMES = 1800  # two minutes; a longer recording plays faster
_FRAME_RATE = 15
_PANEL, _MARGIN, _TOP, _BOTTOM = (384, 320), 16, 52, 56  # pixels
_FINE = 2  # bodies are drawn this much larger and then shrunk, which smooths their edges
_LIMB = 5 * _FINE
_PAGE, _CARD = (11, 18, 32), (21, 31, 51)
_INK, _GREY, _TEAL, _AMBER = (226, 232, 240), (134, 150, 173), (45, 212, 191), (251, 191, 36)
_SHADOW = (58, 72, 98)
_STATUS = {
    "person": ("person", _TEAL),
    "unfamiliar": ("unfamiliar radio", _AMBER),
    "empty": ("empty room", _GREY),
    "no_signal": ("no signal", _AMBER),
}

Colour = tuple[int, int, int]
log = logging.getLogger(__name__)


def write_gif(poses: Poses, path: StrPath, truth: Recording | None = None, title: str = "") -> None:
    """Play the poses in real time, beside the labels of `truth` if it has any that can be compared."""
    frames, milliseconds = _timing(len(poses), poses.rate)
    speed = len(poses) / poses.rate / (len(frames) * milliseconds / 1000)
    if len(frames) == MOST_FRAMES and speed >= 1.05:
        log.info(f"The animation plays {speed:.1f} times as fast as the recording.")
        title = f"{title}  ({speed:.1f}x)".strip()
    scene = _Scene(poses, truth, frames, title)
    with atomic_file(path) as draft, draft.open("wb") as file:
        before = None
        for shown in range(len(frames)):
            picture = scene.picture(shown)
            # Only the box that changed is stored; the rest stays from the frame before.
            box = (
                (0, 0, *picture.size) if before is None else ImageChops.difference(picture, before).getbbox()
            )
            patch = picture.crop(box := box or (0, 0, 1, 1)).quantize(
                palette=_palette(), dither=Image.Dither.NONE
            )
            if before is None:
                file.writelines(GifImagePlugin.getheader(patch, info={"loop": 0})[0])
            file.writelines(GifImagePlugin.getdata(patch, box[:2], duration=milliseconds, disposal=1))
            before = picture
        file.write(b";")


def _timing(count: int, rate: float) -> tuple[np.ndarray, int]:
    """The frames to show, and for how long each: a GIF counts in hundredths of a second."""
    hundredths = min(round(100 / min(rate, _FRAME_RATE)), 1000)
    shown = int(np.clip(round(count / rate * 100 / hundredths), 1, MOST_FRAMES))
    return np.arange(shown) * count // shown, 10 * hundredths


class _Body:
    """A skeleton's course, in the fine pixels of a panel once `place` has been called."""

    def __init__(self, keypoints: np.ndarray, joints: tuple[str, ...], up: str | None) -> None:
        self.flat, skeleton = upright(keypoints, which_way_up(keypoints, joints, up)), Skeleton(joints)
        self.bones, self.head = skeleton.bones, skeleton.find_all("head", "nose")[:1]

    def place(self, low: np.ndarray, high: np.ndarray) -> None:
        size = _FINE * np.array(_PANEL)
        scale = 0.92 * (size / (high - low)).min()
        self.flat = ((self.flat - (low + high) / 2) * [scale, -scale] + size / 2).clip(-size, 2 * size)

    def draw(self, pen: ImageDraw.ImageDraw, shown: int, colour: Colour) -> None:
        points = {
            n: tuple(point) for n, point in enumerate(self.flat[shown].tolist()) if np.isfinite(point).all()
        }
        for parent, child in self.bones:
            if parent in points and child in points:
                pen.line([points[parent], points[child]], colour, _LIMB)
        for joint, (x, y) in points.items():
            radius = _LIMB * (2.0 if joint in self.head else 0.8)
            pen.ellipse([x - radius, y - radius, x + radius, y + radius], colour)


class _Scene:
    def __init__(self, poses: Poses, truth: Recording | None, frames: np.ndarray, title: str) -> None:
        self.poses, self.frames = poses, frames
        self.predicted = _Body(poses.keypoints[frames], poses.joints, poses.up)
        self.true = _true_body(truth, poses, frames) if truth else None
        bodies = [body for body in (self.predicted, self.true) if body]
        low, high = bounds(np.concatenate([body.flat.reshape(-1, 2) for body in bodies]))
        for body in bodies:
            body.place(low, high)
        self.lefts = [_MARGIN + n * (_PANEL[0] + _MARGIN) for n in range(len(bodies))]
        self.size = self.lefts[-1] + _PANEL[0] + _MARGIN, _TOP + _PANEL[1] + _BOTTOM
        self.page = Image.new("RGB", self.size, _PAGE)
        self.truth = truth
        self._print_page(title, poses.synthetic or bool(truth and truth.synthetic))

    def _print_page(self, title: str, synthetic: bool) -> None:
        right = self.size[0] - _MARGIN
        _write(self.page, (_MARGIN, 15), title or "radiopose", _INK, 17, room=right - 130)
        if synthetic:
            ImageDraw.Draw(self.page).rounded_rectangle([right - 98, 15, right, 37], 5, _AMBER)
            _write(self.page, (right - 86, 18), "SIMULATED", _PAGE, 13)
        ImageDraw.Draw(self.page).rectangle([_MARGIN, self.size[1] - 16, right, self.size[1] - 14], _SHADOW)

    def picture(self, shown: int) -> Image.Image:
        frame, picture = self.frames[shown], self.page.copy()
        text, colour = _STATUS[self.poses.status[frame]]
        self._panel(
            picture, self.lefts[0], "From radio", shown, (self.true, _SHADOW), (self.predicted, colour)
        )
        if self.poses.activity is not None and self.poses.activity[frame]:
            text += f"  \N{MIDDLE DOT}  {self.poses.activity[frame].replace('_', ' ')}"
        line = _TOP + _PANEL[1] + 10
        _write(picture, (_MARGIN, line), text, colour, 15, room=_PANEL[0] - (0 if self.true else 70))
        if self.true and self.truth:
            self._panel(picture, self.lefts[1], "Truth", shown, (self.true, _INK))
            told = "empty room" if self.truth.empty[frame] else (self.truth.activity or "").replace("_", " ")
            _write(picture, (self.lefts[1], line), told, _INK, 15, room=_PANEL[0] - 70)
        right, clock = self.size[0] - _MARGIN, f"{frame / self.poses.rate:.1f} s"
        _write(picture, (right - _lettering(clock, 15).width, line), clock, _GREY, 15)
        done = _MARGIN + (right - _MARGIN) * (shown + 1) // len(self.frames)
        ImageDraw.Draw(picture).rectangle([_MARGIN, self.size[1] - 16, done, self.size[1] - 14], _TEAL)
        return picture

    def _panel(
        self, picture: Image.Image, left: int, label: str, shown: int, *layers: tuple[_Body | None, Colour]
    ) -> None:
        fine = Image.new("RGB", (_FINE * _PANEL[0], _FINE * _PANEL[1]), _CARD)
        for body, colour in layers:
            if body:
                body.draw(ImageDraw.Draw(fine), shown, colour)
        picture.paste(fine.reduce(_FINE), (left, _TOP))
        _write(picture, (left + 12, _TOP + 9), label, _GREY, 13)


def _true_body(truth: Recording, poses: Poses, frames: np.ndarray) -> _Body | None:
    """Labels that are slower than the radio stay up until the next, for a quarter of a second at most."""
    keypoints, labelled = truth.keypoints, np.flatnonzero(truth.labelled)
    if keypoints is None or not len(labelled):
        return None
    if (truth.unit, keypoints.shape[2]) != (poses.unit, poses.keypoints.shape[2]):
        return None
    wanted = frames * truth.rate / poses.rate
    latest = labelled[(np.searchsorted(labelled, wanted + 0.5, "right") - 1).clip(0)]
    near = np.abs(wanted - latest) <= truth.rate / 4
    return _Body(np.where(near[:, None, None], keypoints[latest], np.nan), truth.joints, truth.up or poses.up)


def _write(
    picture: Image.Image, at: tuple[int, int], text: str, colour: Colour, size: int, room: int = 999
) -> None:
    mask = _lettering(text[:100], size)
    picture.paste(colour, at, mask.crop((0, 0, min(mask.width, room), mask.height)))


@lru_cache(maxsize=64)
def _lettering(text: str, size: int) -> Image.Image:
    font = _font(size)
    text = " ".join(text.splitlines())
    mask = Image.new("L", (int(font.getlength(text)) + 1, 3 * size // 2))
    ImageDraw.Draw(mask).text((0, 0), text, 255, font)
    return mask


@lru_cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's own, which has more alphabets than Pillow's, without the time that its import takes."""
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    return ImageFont.truetype(Path(matplotlib.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


@lru_cache
def _palette() -> Image.Image:
    """Each ink blended into each ground that it lies on."""
    pairs = [(_PAGE, ink) for ink in (_INK, _TEAL, _AMBER)] + [(_CARD, ink) for ink in (_INK, _TEAL, _AMBER)]
    ramps = [np.linspace(ground, ink, 9) for ground, ink in pairs]
    colours = np.concatenate([*ramps, np.linspace(_SHADOW, _TEAL, 5), np.linspace(_CARD, _GREY, 5)])
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours.round().astype(np.uint8).tobytes())
    return palette
