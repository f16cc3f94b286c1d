"""`predict`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radiopose.core.errors import RadioposeError

if TYPE_CHECKING:
    from collections import Counter

    from radiopose.core.poses import Poses
    from radiopose.core.recording import Recording

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder from `train`.")],
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A recording, capture or log, or a folder.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="OUTPUT",
            help=".npz, .csv, .json (COCO results) or .gif. For a folder, a new folder of .npz files.",
        ),
    ],
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the poses over this video, as .mp4 or .gif.")
    ] = None,
    offset: Annotated[
        float, typer.Option(metavar="SECONDS", help="How far into the radio data the video starts.")
    ] = 0.0,
) -> None:
    """Estimate a pose for every frame."""
    from collections import Counter

    from radiopose.core.files import atomic_folder, require_not_input
    from radiopose.formats.data import find_sources
    from radiopose.formats.predictions import write_poses
    from radiopose.inference.estimator import Estimator

    estimator, statuses = Estimator.load(model), Counter[str]()
    radio, synthetic = estimator.card.radio, False
    if source.is_dir():
        if video:
            raise RadioposeError(f"--video goes with one recording, but {source} is a folder.")
        with atomic_folder(output) as draft:
            for each in find_sources(source, rate=radio.rate):
                poses = estimator.predict(each.load())
                write_poses(poses, draft / f"{each.name}.npz")
                statuses.update(poses.status.tolist())
                synthetic |= poses.synthetic
    else:
        require_not_input(output, source, *model.iterdir(), *([video] if video else []))
        recording = _read(source, radio.rate, radio.links)
        poses = estimator.predict(recording)
        _write(poses, output, recording, video, offset)
        statuses.update(poses.status.tolist())
        synthetic = poses.synthetic
    _tell(output, statuses, synthetic, estimator.card.body.knows_empty)


def _read(path: Path, rate: float, links: tuple[str, ...]) -> "Recording":
    from radiopose.core.recording import Recording
    from radiopose.formats.kinds import kind_of

    if kind_of(path) not in (None, "log"):
        return Recording.load(path)
    from radiopose.formats.captures import read_capture
    from radiopose.formats.pairing import to_recording

    return to_recording(read_capture(path), rate, name=str(path), links=links)


def _write(poses: "Poses", output: Path, recording: "Recording", video: Path | None, offset: float) -> None:
    from radiopose.formats.predictions import write_poses

    if video:
        from radiopose.plots.overlay import draw_over_video

        draw_over_video(poses, video, output, offset)
    elif output.suffix.lower() == ".gif":
        from radiopose.plots.animation import write_gif

        write_gif(poses, output, recording)
    else:
        write_poses(poses, output)


def _tell(output: Path, statuses: "Counter[str]", synthetic: bool, knows_empty: bool) -> None:
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    log.info("Wrote %s%s. Frames: %s.", output, " (SIMULATED)" if synthetic else "", counts)
    if not knows_empty:
        log.info("The model was taught no empty room, so it cannot tell whether anyone is there.")
    if statuses["unfamiliar"] > 0.05 * statuses.total():
        log.warning(
            "The model does not know this radio: another room, moved or swapped nodes, or a second person. "
            "Do not trust the `unfamiliar` poses. If the room has changed, run `radiopose adapt`."
        )
