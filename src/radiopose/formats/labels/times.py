"""Frame times: a file with a line for each video frame, or a table's column."""

import logging
import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from radiopose.core.errors import RadioposeError
from radiopose.core.files import StrPath, read_text

log = logging.getLogger(__name__)

MAX_BYTES = 256 << 20
TITLE_LINES = 5
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"}
_ELAPSED = re.compile(r"(?:(\d{1,5}) days?,? )?(\d{1,5}):(\d\d):(\d\d(?:\.\d+)?)")
_DATED = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[ T_](\d\d?)(:\d\d:\d\d.*)")
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d{1,2})?")
UNITS = {
    "seconds": 1,
    "milliseconds": 1e-3,
    "microseconds": 1e-6,
    "ticks of 100 ns": 1e-7,
    "nanoseconds": 1e-9,
}


def is_times(head: str) -> bool:
    lines = [line for line in head.splitlines() if line.strip()][: 4 * TITLE_LINES]
    is_json = head.lstrip().startswith(("{", "["))  # which, indented, has a number a line too
    return not is_json and 2 * sum(_parse(line) is not None for line in lines) > len(lines)


def read_times(path: StrPath) -> tuple[np.ndarray, str]:
    """Seconds for each frame, and their clock: "unix", "relative", or "local" for wall time read as UTC."""
    path = Path(path)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        from radiopose.formats.video import open_video, timed_frames

        with open_video(path) as video:
            return np.array([time for time, _ in timed_frames(video)]), "relative"
    lines = {n: line for n, line in enumerate(read_text(path, MAX_BYTES).splitlines(), 1) if line.strip()}
    for number in list(lines)[:TITLE_LINES]:
        if _parse(lines[number]) or re.match(r"\W*\d", lines[number]):  # a time, whole or damaged
            break
        del lines[number]
    return parse_times(path, lines)


def parse_times(path: Path, texts: dict[int, str]) -> tuple[np.ndarray, str]:
    """As `read_times`, from texts by line number."""
    seconds, clock = [], None
    for line, text in texts.items():
        if (parsed := _parse(text)) is None or parsed[1] != (clock := clock or parsed[1]):
            raise RadioposeError(
                f"{path}: line {line}: {text[:40]!r} is not a time like the others. Write seconds, or the "
                "year first, as in 2023-02-14 08:41:31.529."
            )
        seconds.append(parsed[0])
    if clock is None:
        raise RadioposeError(f"{path}: it holds no times. Give a line for each video frame.")
    time = np.array(seconds)
    if clock != "number":
        return time, clock
    if (steps := np.diff(np.unique(time))).size:
        unit = _unit_by_spacing(float(np.median(steps)))
        if (dated := unix_unit(time[0])) and np.median(steps) * UNITS[dated] <= 10:  # however sparse
            unit = dated
        if np.median(steps) * UNITS[unit] < 1e-3:
            raise RadioposeError(
                f"{path}: its times are too close together for a camera's. Give seconds, not days."
            )
        if unit != "seconds":
            log.info(f"{path}: its times are taken as {unit}.")
        time *= UNITS[unit]
    return time, "unix" if 1e9 < time[0] < 4e9 else "relative"


def unix_unit(stamp: float) -> str | None:
    """The unit in which a number is a Unix time of this century, if there is one."""
    return next((unit for unit, size in UNITS.items() if 1.2e9 < stamp * size < 2.5e9), None)


def _unit_by_spacing(step: float) -> str:
    """Whichever brings the rate nearest to a camera's 30 frames a second, and not over 300."""
    units = [unit for unit, size in UNITS.items() if step * size >= 1 / 300] or ["seconds"]
    return min(units, key=lambda unit: abs(np.log(30 * UNITS[unit] * step)))


def _parse(text: str) -> tuple[float, str] | None:
    text = re.sub(r"(?<=\d),(?=\d)", ".", " ".join(text[:80].split()).strip("\"',; "))
    if _NUMBER.fullmatch(text):
        return float(text), "number"
    if match := _ELAPSED.fullmatch(text):
        days, hours, minutes, seconds = map(float, match.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds, "relative"
    if not (match := _DATED.fullmatch(text)):
        return None
    try:
        moment = datetime.fromisoformat("{}-{:0>2}-{:0>2} {:0>2}{}".format(*match.groups()))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), "unix" if moment.tzinfo else "local"
