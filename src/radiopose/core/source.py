"""A recording that is known by name and loaded only when needed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from radiopose.core.recording import Recording

Split = Literal["train", "validate", "test"]


@dataclass(frozen=True, eq=False)
class Source:
    """Lets a data set larger than memory be listed, split and read one take at a time."""

    name: str  # unique within its data set, and fit to be a relative file name without a suffix
    load: Callable[[], Recording]
    split: Split | None = None  # its part in the data set's official split, if there is one
