"""The one error that stands for a user's mistake."""

from collections.abc import Iterable


class RadioposeError(ValueError):
    """Bad input. The message names the file, the place, the cause and the remedy."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short when there are many."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest or "none"
