"""Public data sets in their authors' own layouts, a module each."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from radiopose.core.source import Source


@dataclass(frozen=True)
class Dataset:
    name: str
    recognises: Callable[[Path], bool]  # from a folder's own entries, without a deep search
    sources: Callable[..., list[Source]]  # given the folder, and `split` and `protocol` if it has a choice
    splits: tuple[str, ...] = ("official",)  # the first is the default
    protocols: tuple[str, ...] = ()
