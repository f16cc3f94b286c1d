"""`info`, `plot`, `convert`, `label` and `pair`."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from radiopose.cli.options import JsonFlag, ProtocolOption, SplitOption
from radiopose.core.errors import RadioposeError

app = typer.Typer()
log = logging.getLogger(__name__)


File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A capture, log, label file, recording, prediction or model.")
]
Chip = Annotated[str | None, typer.Option(metavar="NAME", help="Nexmon: the chip, if the file does not say.")]
Field = Annotated[
    str | None, typer.Option(metavar="L-LTF", help="ESP32: this training field in place of the widest.")
]
Rate = Annotated[float | None, typer.Option(metavar="HZ", help="Frames a second to frame the packets at.")]
Senders = Annotated[
    list[str] | None, typer.Option("--sender", metavar="MAC", help="Keep this transmitter alone. Repeatable.")
]


@app.command()
def info(file: File, as_json: JsonFlag = False, chip: Chip = None, field: Field = None) -> None:
    """Say what a file holds: links, rates, loss, duration, and what was skipped and why."""
    from radiopose.cli.contents import open_file
    from radiopose.cli.facts import facts_of, log_facts

    facts = facts_of(open_file(file, chip, field))
    if facts["format"] == "radiopose-log":
        facts |= log_facts(file)
    _report(facts, as_json)


@app.command()
def plot(
    file: File,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PICTURE", help=".png, .svg or .pdf")],
    link: Annotated[
        str | None, typer.Option(metavar="NAME", help="The link to show, or its number from 1.")
    ] = None,
    chip: Chip = None,
    field: Field = None,
) -> None:
    """Draw amplitude over time, a Doppler spectrogram, skeletons, or a model's learning curves."""
    from radiopose.cli.contents import FrameTimes, open_file
    from radiopose.core.files import require_not_input
    from radiopose.plots.files import check_suffix, plot

    check_suffix(output)
    require_not_input(output, file)
    thing = open_file(file, chip, field)
    if isinstance(thing, list | FrameTimes):
        raise RadioposeError(f"{file}: nothing to draw. Give one capture, label file, recording or model.")
    if getattr(thing, "format", "") == "radiopose-log":
        from radiopose.formats.log import read_takes

        thing, *others = read_takes(file, split=False)
        if others:
            log.warning(f"Only {thing.name} is drawn. `radiopose convert` writes the log's other takes.")
    plot(thing, output, file.name, link)
    log.info(f"Wrote {output}")


@app.command()
def convert(
    source: Annotated[
        Path,
        typer.Argument(metavar="SOURCE", help="A capture, a folder of them, a log or a public data set."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    rate: Rate = None,
    split: SplitOption = None,
    protocol: ProtocolOption = None,
    senders: Senders = None,
    chip: Chip = None,
    field: Field = None,
) -> None:
    """Turn captures, a log or a public data set into recordings."""
    from radiopose.core.files import atomic_folder, require_free_folder
    from radiopose.formats.pairing.convert import sources_in

    require_free_folder(output)
    sources = sources_in(source, rate, split, protocol, senders or (), chip, field)
    count = frames = synthetic = 0
    with atomic_folder(output) as draft, _progress("Converting") as advance:
        for one in sources:
            recording = one.load()
            if rate not in (None, recording.rate):
                raise RadioposeError(
                    f"{source} is framed already, at {recording.rate:g} Hz. Leave --rate out."
                )
            path = draft / f"{one.name}.npz"
            if path.exists():
                raise RadioposeError(f"{source}: two recordings would be called {path.name}. Rename a file.")
            recording.save(path)
            count, frames, synthetic = count + 1, frames + len(recording), synthetic + recording.synthetic
            advance(count, len(sources) if isinstance(sources, list) else 0)
    simulated = f", {synthetic:,} of them simulated" if synthetic else ""
    typer.echo(f"Wrote {count:,} recording{'s' * (count != 1)}{simulated} ({frames:,} frames) to {output}")


@app.command()
def label(
    video: Annotated[Path | None, typer.Argument(metavar="VIDEO", help="One person, seen whole.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="LABELS", help=".json or .npz")
    ] = None,
    install: Annotated[
        bool, typer.Option("--install", help="Fetch the pose model (160 MB on disk). Needed once.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find a person's joints in each frame of a video, on this machine alone."""
    from radiopose.camera import environment

    if install:
        environment.install()
        log.info(f"The camera teacher is ready in {environment.folder()}")
        if video is None:
            return
    if video is None or output is None:
        raise RadioposeError("Give a video and an output: radiopose label VIDEO -o LABELS.json")
    from radiopose.camera.video import label_video
    from radiopose.cli.facts import label_facts
    from radiopose.core.files import require_not_input
    from radiopose.formats.labels.native import check_output, write_labels

    require_not_input(output, video)
    check_output(output)
    with _progress("Labelling") as advance:
        labels = label_video(video, advance)
    write_labels(output, labels)
    _report(facts := label_facts(labels), as_json)
    if crowded := labels.unlabelled.get("several people"):
        log.warning(
            f"{crowded:,} frames show several people and are left unlabelled. A mirror or poster counts."
        )
    if not facts["labelled"]:
        log.warning("No frame is labelled. The camera must see one whole person, in fair light.")
    log.info(f"Wrote {output}")


@app.command()
def pair(
    captures: Annotated[
        list[Path],
        typer.Argument(metavar="CAPTURE...", help="A capture for each receiver, a log or a recording."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="RECORDING", help="An .npz file.")],
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="From `label`, AlphaPose, OpenPose, COCO or a Kinect.")
    ] = None,
    empty: Annotated[bool, typer.Option("--empty", help="Nobody was in the room.")] = False,
    subject: Annotated[str | None, typer.Option(metavar="NAME", help="Who it is.")] = None,
    activity: Annotated[str | None, typer.Option(metavar="NAME", help="What they do throughout.")] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="The day or room, for splits.")] = None,
    times: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The labels' video, or a file of its frames' times.")
    ] = None,
    fps: Annotated[float | None, typer.Option(metavar="N", help="The labels' steady frame rate.")] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of local times, such as +11 or Europe/Berlin.")
    ] = None,
    offsets: Annotated[
        list[float] | None,
        typer.Option(
            "--offset",
            metavar="SECONDS",
            help="Added to the labels' times: without a wall clock on both sides, how long after the "
            "first packet the video began. Once for each capture with a clock of its own.",
        ),
    ] = None,
    find_offset: Annotated[
        bool,
        typer.Option(
            "--find-offset", help="Match radio motion to body motion. The default without a common clock."
        ),
    ] = False,
    skeleton: Annotated[
        str | None, typer.Option(metavar="NAME", help="Convert the joints, as to coco17 or openpose18.")
    ] = None,
    joint_order: Annotated[
        str | None, typer.Option(metavar="NAME", help="The labels' own skeleton, if their count misleads.")
    ] = None,
    rate: Rate = None,
    senders: Senders = None,
    chip: Chip = None,
    field: Field = None,
    as_json: JsonFlag = False,
) -> None:
    """Put captures and labels on one clock, as a recording to train on."""
    from dataclasses import replace

    from radiopose.cli.facts import pairing_facts
    from radiopose.core.files import require_not_input
    from radiopose.formats.kinds import check_recording_output
    from radiopose.formats.labels import read_labels
    from radiopose.formats.pairing.pair import pair

    if labels is None and (times or fps or skeleton or joint_order):
        raise RadioposeError("--times, --fps, --skeleton and --joint-order describe labels. Give --labels.")
    require_not_input(output, *captures, *filter(None, [labels, times]))
    check_recording_output(output)
    paired = pair(
        captures,
        read_labels(labels, times=times, fps=fps, order=joint_order, skeleton=skeleton) if labels else None,
        offsets=offsets or (),
        timezone=timezone,
        find_offset=find_offset,
        empty=empty,
        rate=rate,
        senders=senders or (),
        chip=chip,
        field=field,
    )
    names: dict[str, Any] = {"subject": subject, "activity": activity, "group": group}
    recording = replace(paired.recording, **{key: name for key, name in names.items() if name})
    recording.save(output)
    _report(pairing_facts(paired._replace(recording=recording)), as_json)
    if not (recording.labelled.any() or recording.empty.any() or recording.activity):
        log.warning("With no --labels, --empty or --activity, it can be predicted on but teaches nothing.")
    log.info(f"Wrote {output}")


def _report(facts: dict[str, Any], as_json: bool) -> None:
    from radiopose.cli.fact_text import as_text

    typer.echo(json.dumps(facts, allow_nan=False) if as_json else as_text(facts))


@contextmanager
def _progress(doing: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal's standard error. Call what it yields with the count done and the total, or 0."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
