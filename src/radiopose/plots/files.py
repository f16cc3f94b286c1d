"""One picture of a capture, recording, label file, prediction or model."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from radiopose.core.capture import Capture
from radiopose.core.errors import RadioposeError, listed
from radiopose.core.files import atomic_file
from radiopose.core.labels import Labels
from radiopose.core.poses import Poses
from radiopose.core.recording import Recording
from radiopose.formats.pairing.frames import find_takes
from radiopose.plots.radio import draw_csi, draw_points
from radiopose.plots.skeleton import PREDICTED, draw_skeleton, frame_axes, upright, which_way_up

if TYPE_CHECKING:
    from radiopose.inference.card import Card

log = logging.getLogger(__name__)

SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
SNAPSHOTS = 6
_STATUS_COLOURS = {"empty": "#cbd5e1", "no_signal": "#f87171", "unfamiliar": "#fbbf24"}


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise RadioposeError(f"{path}: name the picture with one of {listed(SUFFIXES)}.")


def plot(
    thing: "Capture | Recording | Labels | Poses | Card", path: Path, title: str, link: str | None = None
) -> None:
    check_suffix(path)
    timed = not (isinstance(thing, Capture) and thing.clock == "none")
    if isinstance(thing, Capture):
        thing = _framed(thing, title, link)
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    if isinstance(thing, Recording):
        seen = bool(thing.labelled.any())
        figure.set_figheight(10 if seen else 6.5)
        radio, *body = figure.subfigures(1 + seen, squeeze=False, height_ratios=[3, 2][: 1 + seen])[:, 0]
        if thing.csi is None:
            draw_points(radio, thing)
        else:
            draw_csi(radio, thing, link, timed)
        if seen:
            _draw_body(body[0], thing, np.arange(len(thing)) / thing.rate)
    elif isinstance(thing, Labels):
        _draw_body(figure, thing, None if thing.time is None else thing.time - thing.time.min())
    elif isinstance(thing, Poses):
        _draw_body(figure, thing, np.arange(len(thing)) / thing.rate)
    else:
        _draw_curves(figure, thing, title)
    figure.suptitle(title + " (simulated data)" * thing.synthetic, parse_math=False, weight="bold")
    with atomic_file(path) as draft:
        figure.savefig(draft, dpi=110)


def _framed(capture: Capture, name: str, link: str | None) -> Recording:
    links = [name for stream in capture.streams for name in stream.links]
    layouts = find_takes(capture, 1.0 if capture.clock == "none" else None, name, links if link else ())
    takes = [take for parts in layouts for take in parts]
    if len(takes) > 1:
        log.info(f"{name}: one of its {len(takes)} layouts or stretches of time is drawn.")
    return max(takes, key=lambda take: (link in take.links, take.packets)).frame()


def _draw_body(figure: Figure | SubFigure, body: Recording | Labels | Poses, time: np.ndarray | None) -> None:
    """A few poses, over the height of each joint through time."""
    assert body.keypoints is not None
    keypoints, up = body.keypoints, which_way_up(body.keypoints, body.joints, body.up)
    along = np.arange(len(keypoints)) if time is None else time
    seen = np.flatnonzero(np.isfinite(keypoints).any(axis=(1, 2)))
    shown = (
        np.unique(seen[np.linspace(0, len(seen) - 1, SNAPSHOTS).round().astype(int)]) if len(seen) else seen
    )
    grid = figure.add_gridspec(2, max(len(shown), 1), height_ratios=[3, 2])
    for column, frame in enumerate(shown):
        axes = figure.add_subplot(grid[0, column])
        draw_skeleton(axes, keypoints[frame], body.joints, up=up, linewidth=1.5)
        frame_axes(axes, keypoints[shown], up)
        axes.set(xticks=[], yticks=[])
        axes.set_title(f"frame {frame}" if time is None else f"{time[frame]:.1f} s", size=10)
    axes = figure.add_subplot(grid[1, :] if len(seen) else grid[:, :])
    rows = seen[:: len(seen) // 1500 + 1]
    if len(rows):
        height = upright(keypoints[rows], up)[..., 1]
        axes.plot(
            along[rows], height - np.nanmin(height), ".", markersize=1.5, color=PREDICTED, rasterized=True
        )
    else:
        axes.text(0.5, 0.5, "no frame has a skeleton", ha="center", transform=axes.transAxes)
    axes.set(xlabel="frame" if time is None else "time (s)", ylabel=f"joints' height ({body.unit})")
    if len(along) > 1 and np.ptp(along):
        axes.set_xlim(along.min(), along.max())
    if isinstance(body, Poses):
        _shade(axes, along, {status: body.status == status for status in _STATUS_COLOURS})
    elif isinstance(body, Recording):
        _shade(axes, along, {"empty": body.empty})


def _shade(axes: Axes, time: np.ndarray, states: dict[str, np.ndarray]) -> None:
    for state, frames in states.items():
        if frames.any():
            style = {
                "color": _STATUS_COLOURS[state],
                "alpha": 0.5,
                "linewidth": 0,
                "label": state.replace("_", " "),
            }
            axes.fill_between(time, 0, 1, frames, transform=axes.get_xaxis_transform(), **style)  # type: ignore[arg-type]
            axes.legend(loc="upper right", fontsize=8)


def _draw_curves(figure: Figure, card: "Card", name: str) -> None:
    curves = {curve: values for curve, values in card.curves.items() if curve not in ("epoch", "progress")}
    if not curves:
        raise RadioposeError(f"{name}: this model kept no learning curves. `radiopose info` describes it.")
    columns = min(len(curves), 3)
    rows = -(-len(curves) // columns)
    figure.set_figheight(0.5 + 2.8 * rows)
    for place, (curve, values) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        epochs = card.curves.get("epoch", [])
        axes.plot(
            epochs if len(epochs) == len(values) else range(1, len(values) + 1), values, ".-", color=PREDICTED
        )
        axes.set_title(curve.replace("_", " "), parse_math=False, size=10)
        axes.set_xlabel("epoch")
        axes.locator_params(axis="x", integer=True)
        axes.grid(alpha=0.3)
