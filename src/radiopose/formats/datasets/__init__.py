"""Public data sets in their authors' own layouts, a module each."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from radiopose.core.source import Source, Split


@dataclass(frozen=True)
class Dataset:
    name: str
    recognises: Callable[[Path], bool]  # from a folder's own entries, without a deep search
    sources: Callable[..., list[Source]]  # given the folder, and `split` and `protocol` if it has a choice
    splits: tuple[str, ...] = ("official",)  # the first is the default
    protocols: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class DatasetSource(Source):
    """The layout names the subject and group, so they are known without loading."""

    subject: str | None = None
    group: str | None = None


def split_named(name: str) -> Split | None:
    """The part that a name such as `Train`, `test20singleperson` or `val` stands for."""
    match = re.match(r"(train|val|test)(ing|idate|idation|id)?(?![a-z])", name.lower())
    parts: dict[str, Split] = {"train": "train", "val": "validate", "test": "test"}
    return parts[match[1]] if match else None
