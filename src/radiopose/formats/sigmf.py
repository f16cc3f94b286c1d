"""SigMF recordings: JSON metadata beside raw samples, read a stretch at a time."""

import hashlib
import json
import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from radiopose.core.errors import RadioposeError
from radiopose.core.files import StrPath, atomic_file, read_text

log = logging.getLogger(__name__)


class _Core(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: f"core:{name}", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: object) -> object:
        """Some writers leave null or "" for what they do not know."""
        return (
            {k: v for k, v in fields.items() if v not in (None, "")} if isinstance(fields, dict) else fields
        )


class _Global(_Core):
    datatype: str
    sample_rate: float = Field(gt=0, le=1e12)
    version: str = "1"
    num_channels: int = Field(1, ge=1, le=16)
    offset: int = Field(0, ge=0)
    trailing_bytes: int = Field(0, ge=0)
    dataset: str | None = None
    sha512: str | None = None
    hw: str = ""


class _Segment(_Core):
    sample_start: int = Field(0, ge=0)
    global_index: int | None = None
    header_bytes: int = Field(0, ge=0)
    frequency: float | None = Field(None, gt=0, le=1e12)
    time: datetime | None = Field(None, alias="core:datetime")


class _Metadata(BaseModel):
    about: _Global = Field(alias="global")
    captures: list[_Segment] = []


class Sigmf:
    """One continuous recording of complex samples at one frequency."""

    def __init__(self, path: StrPath) -> None:
        self.path = _metadata_path(Path(path))
        about, segments = self._read_metadata()
        self.sample_rate, self.channels = about.sample_rate, about.num_channels
        self.synthetic = "simulat" in about.hw.lower()  # where GNU Radio's sink asks for it to be said
        self.frequency = self._one_frequency(segments)
        self._dtype = self._number_type(about.datatype)
        self._width = 2 * self._dtype.itemsize * self.channels
        self.data = self.path.with_suffix(".sigmf-data")
        if about.dataset:
            self.data = self.path.with_name(Path(about.dataset).name or self.data.name)
        if not self.data.is_file():
            raise self.refuse(f"its samples, {self.data.name}, are missing. Put that file beside it.")
        self._locate(about, segments)
        self.start = None  # Unix seconds of the first sample
        if time := segments[0].time:
            self.start = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        if about.sha512:
            self._verify(about.sha512)

    def read(self, first: int, count: int) -> np.ndarray:
        """(channels, count), complex64; whole numbers are scaled to a full scale of 1."""
        numbers = np.empty((count, self.channels, 2), self._dtype)
        with self.data.open("rb") as file:
            for start, stop, position in self._stretches:
                if (low := max(start, first)) < (high := min(stop, first + count)):
                    file.seek(position + (low - start) * self._width)
                    file.readinto(numbers[low - first : high - first].view(np.uint8).data)
        with np.errstate(over="ignore", invalid="ignore"):
            values = numbers.astype(np.float32, copy=False)
        if self._dtype.kind != "f":
            half = 2.0 ** (8 * self._dtype.itemsize - 1)
            values = values / half - (self._dtype.kind == "u")
        elif not (sound := np.abs(values) < 1e15).all():
            raise self.refuse(
                f"sample {first + sound.argmin() // (2 * self.channels):,} is not a usable number. "
                "Check that `core:datatype` is right, or record again."
            )
        return values.view(np.complex64)[..., 0].T

    def refuse(self, problem: str) -> RadioposeError:
        return RadioposeError(f"{self.path}: {problem}")

    def _read_metadata(self) -> tuple[_Global, list[_Segment]]:
        try:
            metadata = _Metadata.model_validate_json(read_text(self.path, limit_bytes=50_000_000))
        except ValidationError as errors:
            error = errors.errors()[0]
            if not error["loc"]:
                raise self.refuse(f"not SigMF metadata. {error['msg']}.") from None
            if error["type"] == "missing":
                raise self.refuse(f"`{error['loc'][-1]}` is missing. Add it.") from None
            raise self.refuse(f"`{error['loc'][-1]}` is {error['input']!r:.60}. {error['msg']}.") from None
        if metadata.about.version.lstrip("v").partition(".")[0] not in ("0", "1"):
            raise self.refuse(f"it is SigMF {metadata.about.version:.20}; radiopose reads version 1.")
        return metadata.about, metadata.captures

    def _one_frequency(self, segments: list[_Segment]) -> float:
        frequencies = sorted({segment.frequency for segment in segments if segment.frequency})
        if not frequencies:
            raise self.refuse("`core:frequency` is missing. Add the carrier, in Hz, to its first capture.")
        if len(frequencies) > 1:
            raise self.refuse(
                f"its captures differ in `core:frequency`: {frequencies[0]:g} and {frequencies[-1]:g} Hz. "
                "Split it where the carrier changes."
            )
        return frequencies[0]

    def _number_type(self, datatype: str) -> np.dtype:
        if not (match := re.fullmatch(r"c(f32|f64|[iu](?:8|16|32))(?:_(le|be))?", datatype)):
            raise self.refuse(
                f"the sample type (`core:datatype`) {datatype!r:.30} is not supported. "
                "Dechirped samples must be complex, such as cf32_le or ci16_le."
            )
        return np.dtype(f"{'>' if match[2] == 'be' else '<'}{match[1][0]}{int(match[1][1:]) // 8}")

    def _locate(self, about: _Global, segments: list[_Segment]) -> None:
        """Find each segment's samples in the data file, counting from the first segment."""
        for before, after in pairwise(segments):
            lags = [0 if s.global_index is None else s.global_index - s.sample_start for s in (before, after)]
            if after.sample_start < before.sample_start:
                raise self.refuse("its captures are not in order of `core:sample_start`. Sort them.")
            if after.global_index is not None and lags[0] != lags[1]:
                raise self.refuse(
                    f"samples were lost before sample {after.sample_start:,} (`core:global_index` jumps), "
                    "so sweeps no longer line up. Split it there."
                )
        first = segments[0].sample_start
        skipped = first - about.offset if first >= about.offset else first
        headers = np.cumsum([segment.header_bytes for segment in segments], dtype=object)
        stored, spare = divmod(self.data.stat().st_size - about.trailing_bytes - headers[-1], self._width)
        self.samples: int = max(stored - skipped, 0)
        starts = [segment.sample_start - first for segment in segments]
        if starts[-1] >= self.samples:
            raise self.refuse(
                f"{self.data.name} is empty or cut short: it ends before the capture that starts at "
                f"sample {segments[-1].sample_start:,}. Copy it again."
            )
        if spare:
            log.warning("%s is cut in the middle of a sample; reading what is whole.", self.data)
        self._stretches = [
            (start, stop, header + (skipped + start) * self._width)
            for (start, stop), header in zip(pairwise([*starts, self.samples]), headers, strict=True)
        ]

    def _verify(self, sha512: str) -> None:
        with self.data.open("rb") as file:
            if hashlib.file_digest(file, "sha512").hexdigest() != sha512.lower():
                raise self.refuse(
                    f"{self.data.name} does not match the checksum, so it was cut or changed. "
                    "Copy it again, or remove `core:sha512` to read it as it is."
                )


def write_sigmf(
    path: Path, blocks: Iterable[np.ndarray], sample_rate: float, frequency: float, hardware: str
) -> None:
    """Write blocks of (channels, samples) as cf32_le."""
    with atomic_file(path) as metadata, atomic_file(path.with_suffix(".sigmf-data")) as data:
        with data.open("wb") as file:
            for block in blocks:
                file.write(block.T.astype("<c8").tobytes())
        about = {"datatype": "cf32_le", "version": "1.2.0", "sample_rate": sample_rate}
        about |= {"num_channels": len(block), "hw": hardware}
        content = {
            "global": {f"core:{key}": value for key, value in about.items()},
            "captures": [{"core:sample_start": 0, "core:frequency": frequency}],
            "annotations": [],
        }
        metadata.write_text(json.dumps(content, indent=2), encoding="utf-8")


def _metadata_path(path: Path) -> Path:
    if path.suffix == ".sigmf":
        raise RadioposeError(
            f"{path} is a SigMF archive. Unpack it with `tar -xf`, and give the .sigmf-meta."
        )
    if path.suffix == ".sigmf-data":
        return path.with_suffix(".sigmf-meta")
    named = Path(f"{path}.sigmf-meta")
    return named if not path.exists() and named.exists() else path
